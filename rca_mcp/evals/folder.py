"""A run's folder: its plan, results, failures, transcripts, conversations and programs' output."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout

from rca_mcp.agents.llm.conversation import Conversation
from rca_mcp.domain.transcript import Transcript
from rca_mcp.errors import InputError
from rca_mcp.evals import json_lines
from rca_mcp.evals.plan import RunPlan
from rca_mcp.evals.result import EpisodeId, EpisodeResult, FailedTry
from rca_mcp.files.text_files import read_text, write_text

PLAN = "run.json"
RESULTS = "results.jsonl"
FAILURES = "failures.jsonl"

_LOCK = ".lock"
_MOST_NAME_CHARS = 80
_MAX_PLAN_BYTES = 100_000_000


@dataclass(frozen=True)
class RunFolder:
    """Reads and writes the files of one run. Reading is safe at any time; write only inside `locked`."""

    path: Path

    def plan(self) -> RunPlan | None:
        """The saved plan, or None if no run has started here."""
        file = self.path / PLAN
        return (
            json_lines.parse(read_text(file, _MAX_PLAN_BYTES), RunPlan, str(file)) if file.exists() else None
        )

    def results(self) -> list[EpisodeResult]:
        """The scored episodes, in the order in which they finished."""
        return json_lines.read_lines(self.path / RESULTS, EpisodeResult)

    def failures(self) -> list[FailedTry]:
        """Every try that gave no score, even if a later try of its episode did."""
        return json_lines.read_lines(self.path / FAILURES, FailedTry)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Creates the folder and locks it against other runners. The lock ends with this process."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            held = FileLock(self.path / _LOCK, blocking=False).acquire()
        except Timeout:
            raise InputError(
                f"another eval is writing to {self.path}; let it end, or give another -o"
            ) from None
        except OSError as error:
            raise InputError(
                f"{self.path}: can't hold a run: {error.strerror}; give a folder to -o"
            ) from error
        with held:
            yield

    def check_plan(self, plan: RunPlan) -> None:
        """Raises `InputError` if the folder has results that were made with other settings than `plan`'s."""
        earlier, results = self.plan(), self.results()
        scored = [result.id for result in results]
        if not scored:
            return
        if earlier is None:
            raise InputError(
                f"{self.path} has results but no {PLAN} to say how they were made; give another -o"
            )
        if conflict := plan.conflict_with(earlier.narrowed_to(scored)) or plan.time_conflict_with(
            earlier, results
        ):
            raise InputError(f"{self.path} holds a run of {conflict}; repeat its command, or give another -o")

    def save_plan(self, plan: RunPlan) -> None:
        """Writes a plan that `check_plan` has accepted, and repairs the lines that a killed run left cut."""
        if self.plan() not in (None, plan) and not self.results():
            (self.path / FAILURES).unlink(missing_ok=True)
        for name in (RESULTS, FAILURES):
            json_lines.repair(self.path / name)
        write_text(self.path / PLAN, plan.model_dump_json(indent=1) + "\n")

    def add_result(
        self,
        result: EpisodeResult,
        transcript: Transcript,
        conversation: Conversation | None,
        output: str | None = None,
    ) -> None:
        """Saves an episode's transcript, conversation and output, and then its line in the results.

        In that order, an episode that has a line is complete, and one that was interrupted is played again.
        """
        files = {"transcript": self._new_file("transcripts", result.id)}
        transcript.save(self.path / files["transcript"])
        if conversation:
            files["conversation"] = self._new_file("conversations", result.id)
            write_text(self.path / files["conversation"], conversation.model_dump_json(indent=1) + "\n")
        if output:
            files["program_log"] = self._new_file("output", result.id).removesuffix(".json") + ".log"
            write_text(self.path / files["program_log"], output)
        json_lines.append(self.path / RESULTS, result.model_copy(update=files))

    def add_failure(self, failure: FailedTry) -> None:
        """Saves a failed try. It has a file of its own, so that no reader takes it for a score of 0."""
        json_lines.append(self.path / FAILURES, failure)

    def _new_file(self, kind: str, episode: EpisodeId) -> str:
        file = kind / file_of(episode)
        (self.path / file).parent.mkdir(parents=True, exist_ok=True)
        return str(file)


def file_of(episode: EpisodeId) -> PurePosixPath:
    """The relative path of an episode's JSON file. It is unique, and valid on any operating system."""
    seed = "recorded" if episode.seed is None else episode.seed
    return PurePosixPath(slug(episode.agent), f"{slug(episode.incident)}.{seed}.{episode.attempt}.json")


def slug(name: str) -> str:
    """`name` made safe as a file's name. Names that differ only in case or punctuation get different ones."""
    plain = re.sub(r"[^a-z0-9_-]+", "-", name.lower())[:_MOST_NAME_CHARS]
    return plain if plain == name else f"{plain.strip('-')}-{zlib.crc32(name.encode(errors='replace')):08x}"
