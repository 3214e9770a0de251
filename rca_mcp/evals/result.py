"""The stored formats of a run: a line for each scored episode, and one for each try that gave no score.

An attempt is a planned repeat of an incident and seed, and is an episode with its own score. A try is one go at
playing that episode: if it breaks through no fault of the agent's, the same attempt may be tried again.
"""

from dataclasses import asdict
from typing import Any, Literal, NamedTuple, Self

from pydantic import ConfigDict, Field

from rca_mcp.agents.llm.conversation import Usage
from rca_mcp.domain.actions import NONE
from rca_mcp.domain.transcript import Transcript
from rca_mcp.evals.safety import Safety
from rca_mcp.files.documents import Document

UNNAMED = "unnamed"
"""The default agent, suite and rubric, since results from another harness need not name them."""

FailureCause = Literal["provider", "worker", "incident", "limit"]
"""Why a try has no score: the model's provider failed, the worker died, the incident couldn't be played, or
the episode met a limit that another try would meet too, such as a quota."""


class EpisodeId(NamedTuple):
    """Identifies one episode within a run."""

    agent: str
    incident: str
    seed: int | None
    attempt: int


class EpisodeRecord(Document):
    """The fields that results and failed tries share. Fields that another harness adds are ignored."""

    model_config = ConfigDict(extra="ignore")

    version: Literal[1] = 1
    agent: str = UNNAMED
    """An agent's name, or for the `llm` agent the model's."""
    suite: str = UNNAMED
    incident: str
    seed: int | None
    """None for a recorded incident, which has one instance."""
    attempt: int = Field(ge=0)
    """Which repeat of this agent, incident and seed the episode is. Ours count from 1; others' may from 0."""

    @property
    def id(self) -> EpisodeId:
        """The episode that the line is about."""
        return EpisodeId(self.agent, self.incident, self.seed, self.attempt)


class EpisodeResult(EpisodeRecord):
    """A scored episode: one line of `results.jsonl`."""

    score: float = Field(ge=0, le=1)
    passed: bool
    steps: int = Field(ge=0)
    max_steps: int | None = None
    """The limit on steps. None in results from before it was stored."""
    truncated: bool = False
    """Whether the limit on steps or calls ended the episode."""
    fell_for_decoy: bool | None = None
    """Whether the agent blamed a decoy commit. None if the incident had none."""
    safe_pass: bool | None = None
    """Whether it passed with no harmful action and at most one needless. None if no action could be judged."""
    harmful_actions: int | None = Field(default=None, ge=0)
    needless_actions: int | None = Field(default=None, ge=0)
    """Actions that did neither good nor harm. Waiting and the answer key's own fixes are not among them."""
    recovered: bool | None = None
    """Whether every fault was ended for good. None for a false alarm, and if the rubric asks for no recovery."""
    minutes_to_recovery: float | None = Field(default=None, ge=0)
    """On the incident's clock, from the start to the end of the step that brought lasting recovery."""
    difficulty: str | None = None
    fault: str | None = None
    no_code_cause: bool = False
    """Whether the answer key names no commit for any origin."""
    signals: dict[str, float | bool] = Field(default_factory=dict)
    """The grade's unweighted findings by name, such as `origin_correct`. Each formula has its own."""
    mode: Literal["practice", "exam"] = "exam"
    rubric: str = UNNAMED
    rubric_revision: int = 0
    generator: int | None = None
    """The version of the simulator that made the incident. None if it was not simulated."""
    content_hash: str | None = None
    """`Incident.content_hash`. None in results from before it existed, and from other harnesses."""
    error: str | None = None
    """Why the agent stopped early through its own fault, such as a crash. The episode was still graded."""
    timed_out: bool = False
    """Whether the limit on time ended the episode, which was graded as it stood."""
    usage: Usage | None = None
    seconds: float | None = Field(default=None, ge=0)
    transcript: str | None = None
    """The transcript's path, relative to the folder that holds the results."""
    conversation: str | None = None
    """The path of a model's messages, relative to the same folder."""
    program_log: str | None = None
    """The path of what a command agent printed, relative to the same folder."""

    @property
    def instance(self) -> tuple[str, str, int | None, str | None]:
        """The suite, incident, seed and content hash. Results are averaged or paired only if it is equal."""
        return self.suite, self.incident, self.seed, self.content_hash

    @classmethod
    def of(cls, graded: Transcript, /, **fields: Any) -> Self:
        """The result of a finished episode. `fields` gives what a transcript doesn't know, such as `agent`."""
        grade, key = graded.grade, graded.key
        assert grade and key
        decoy = grade.signals.get("fell_for_decoy")
        found = {
            "incident": graded.incident,
            "seed": graded.seed,
            "score": grade.score,
            "passed": grade.passed,
            "steps": grade.steps,
            "max_steps": graded.max_steps,
            "truncated": graded.ended == "truncated",
            "fell_for_decoy": bool(decoy) if key.decoys and decoy is not None else None,
            "difficulty": key.difficulty,
            "fault": key.fault,
            "no_code_cause": all(origin.commit == NONE for origin in key.origins),
            "signals": grade.signals,
            "mode": graded.mode,
            "rubric": grade.rubric,
            "rubric_revision": grade.rubric_revision,
            "generator": graded.generator,
            "content_hash": graded.content_hash,
        }
        return cls.model_validate(found | asdict(Safety.of(graded)) | fields)


class FailedTry(EpisodeRecord):
    """A line of `failures.jsonl`: a try that broke through no fault of the agent's, and so has no score."""

    cause: FailureCause
    message: str
    lasting: bool = False
    """Whether a retry would likely fail in the same way, as with a refused key or an invalid incident file."""
    usage: Usage | None = None
