"""The transcript: everything that happened in an episode, enough to replay it and to regrade it."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError

from rca_mcp.domain.actions import Action, Effect
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.errors import InputError
from rca_mcp.files.documents import Document, cause_of, is_unset
from rca_mcp.files.text_files import read_text, write_text

MAX_TRANSCRIPT_BYTES = 200_000_000


class Call(Document):
    """One tool call, whether or not it cost a step."""

    tool: str
    arguments: dict[str, Any]
    text: str
    is_error: bool = False
    step: int | None = None
    """The step that it took, counted from 1; None for a free or refused call."""
    clock: datetime | None = None
    """The incident's clock after the call."""
    reward: float = 0.0
    focus: str | None = None
    """The one service that a query was about."""
    shown: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """The services that the result showed, by the tool whose kind of evidence it was."""
    move: Action | None = Field(default=None, discriminator="kind")
    """The action that the call took, if it took one."""
    effect: Effect | None = None
    """How the action was judged, if it was carried out on a live system."""


class Component(Document):
    """One part of a score. Penalties are negative, so the parts add up to the score."""

    name: str
    score: float
    max: float
    explanation: str


class Grade(Document):
    """A rubric's verdict on a transcript."""

    score: float
    passed: bool
    components: tuple[Component, ...]
    steps: int
    rubric: str
    rubric_revision: int
    signals: dict[str, float | bool] = Field(default_factory=dict)
    """The formula's unweighted findings by name, such as `origin_correct` and `fell_for_decoy`."""


class Transcript(Document):
    """A stored episode. It holds nothing that differs between transports, processes or runs."""

    version: Literal[1] = 1
    incident: str
    seed: int | None = None
    generator: int | None = None
    """The version of the simulator that made the incident. None if it was not simulated."""
    content_hash: str | None = None
    """`Incident.content_hash`. Transcripts from before it existed have none."""
    rubric: str | None = None
    rubric_revision: int | None = None
    mode: Literal["practice", "exam"] = "practice"
    max_steps: int | None = None
    calls: tuple[Call, ...] = ()
    ended: Literal["graded", "truncated"] | None = None
    recovery: float | None = None
    """The share of the faults that stayed away after the end; None where nothing is simulated."""
    harmed_requests: int | None = Field(default=None, ge=0, exclude_if=is_unset)
    """How many requests were harmed while the agent worked. Set at the end, if the system counts them."""
    edges: tuple[tuple[str, str], ...] = ()
    """The dependency graph as (caller, callee), so that a report needs no snapshot. Set at the end."""
    key: AnswerKey | None = None
    """The answer key. It is set only at the end, so that a transcript being written gives no answer away."""
    grade: Grade | None = None

    @property
    def steps(self) -> int:
        """How many calls cost a step."""
        return sum(call.step is not None for call in self.calls)

    def save(self, path: Path) -> None:
        """Writes the transcript to `path` as JSON, whole or not at all."""
        write_text(path, self.model_dump_json(indent=1, exclude_none=True) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads a file that `save` wrote. Raises an `InputError` if it is no transcript."""
        try:
            return cls.model_validate(json.loads(read_text(path, MAX_TRANSCRIPT_BYTES)))
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise InputError(f"{path}: not a transcript: {where}: {cause_of(first)}") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: not a transcript: invalid JSON: {error}") from error
