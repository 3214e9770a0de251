"""The file in which a run's workers add up what they spend, and one episode's view of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import Field, NonNegativeFloat, ValidationError

from rca_mcp.agents.provider import LimitError
from rca_mcp.errors import InputError
from rca_mcp.files.documents import Document
from rca_mcp.files.text_files import read_text, write_text

_MAX_BYTES = 10_000_000


class Spending(Document):
    """What a run's models have cost, in US dollars, over all the commands that played into its folder."""

    version: Literal[1] = 1
    ended_usd: NonNegativeFloat = 0
    """The cost of the tries that have ended, with a score or without."""
    running_usd: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """The cost so far of each episode that is being played, or was when its runner was killed."""

    @property
    def total_usd(self) -> float:
        """The cost of all tries, ended or not."""
        return round(self.ended_usd + sum(self.running_usd.values()), 9)


@dataclass(frozen=True)
class SpendingFile:
    """Holds a `Spending`. Any process may read it at any time, and change it while holding `locked`."""

    path: Path

    def read(self) -> Spending:
        """The file's content. Raises `InputError` if it is damaged."""
        try:
            return Spending.model_validate_json(read_text(self.path, _MAX_BYTES))
        except ValidationError:
            raise InputError(
                f"{self.path}: not the JSON that `rca-mcp eval` writes; delete it to count from the results again"
            ) from None

    def write(self, spending: Spending) -> None:
        """Replaces the file, whole or not at all."""
        write_text(self.path, spending.model_dump_json(indent=1) + "\n")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other processes from changing the file for the length of the block."""
        with FileLock(self.path.with_name(f".{self.path.name}.lock")):
            yield


@dataclass(frozen=True)
class EpisodeAccount:
    """Where one episode records its cost, and learns whether the run may spend more.

    A cluster's node may not see the file. It then knows only `spent_before_usd` and the episode's own cost.
    """

    file: SpendingFile
    episode: str
    limit_usd: float | None
    spent_before_usd: float
    """What the run had spent when the episode was handed out."""

    def record(self, cost_usd: float | None) -> None:
        """Saves the episode's cost so far. Raises `LimitError` if that is unknown and there is a limit to keep."""
        if cost_usd is None and self.limit_usd is not None:
            raise LimitError(
                "the provider reports no token counts, so --max-cost can't be kept", lasting=True
            )
        if cost_usd is not None and self.file.path.exists():
            with self.file.locked():
                spending = self.file.read()
                running = spending.running_usd | {self.episode: cost_usd}
                self.file.write(Spending(ended_usd=spending.ended_usd, running_usd=running))

    def check(self, cost_usd: float | None) -> None:
        """Raises `LimitError` unless the run may pay for another request. `cost_usd` is the episode's so far."""
        if self.limit_usd is None:
            return
        spent = self.spent_before_usd + (cost_usd or 0)
        if self.file.path.exists():
            with self.file.locked():  # On Windows, a file can't be replaced while it is being read.
                spent = max(spent, self.file.read().total_usd)
        if spent >= self.limit_usd:
            raise LimitError(f"the run has reached its limit of ${self.limit_usd:g}")
