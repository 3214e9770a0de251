"""Keeps what the tools showed of an instance and how each play went, so that no audit does that work twice."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from rca_mcp.catalogue import CatalogueEntry
from rca_mcp.domain.step import Step
from rca_mcp.errors import InputError
from rca_mcp.files.packaged import GRADERS, digest_of_files
from rca_mcp.files.text_files import read_text, write_text

_MAX_BYTES = 200_000_000
_CODE_THAT_COUNTS = (
    *("analysis", "domain", "grading", "lab", "results", "sandbox", "sim", "snapshot", "tools"),
    *("agents/oracle.py", "agents/shortcuts/guess.py", "agents/shortcuts/fault_guesses.py", "episode.py"),
)


class Attempt(BaseModel, frozen=True):
    """How one shortcut did."""

    score: float | None
    """None if it wasn't graded, since its diagnosis could not have passed."""
    passed: bool
    named_culprit: bool
    named_origin: bool
    right_diagnosis: bool | None = None
    """In the lab, whether the commits, locations and cohorts were all right."""


class OracleResult(BaseModel, frozen=True):
    """How the oracle did."""

    score: float
    passed: bool
    steps: int
    problems: tuple[str, ...]


class SavedWork(BaseModel):
    """The work done on one instance. It is a cache: one that doesn't fit is dropped, and the work is done again."""

    version: Literal[1] = 1
    content_hash: str | None = None
    oracle: OracleResult | None = None
    attempts: dict[str, Attempt] = {}
    """By the guess that was played."""
    results: dict[str, Step] = {}
    """By the call, for the tools that only read."""


def work_file(folder: Path, entry: CatalogueEntry, seed: int | None) -> Path:
    """The instance's file. Its name changes with any code that could change a result or a grade."""
    digest = hashlib.sha256(repr((entry.reference, _code_digest())).encode()).hexdigest()[:12]
    return folder / f"{Path(entry.name).name[:80]}-{seed}-{digest}.json"


def load_work(path: Path) -> SavedWork:
    """What `path` holds. That is nothing if it is missing or damaged."""
    try:
        return SavedWork.model_validate_json(read_text(path, _MAX_BYTES))
    except (InputError, ValueError):
        return SavedWork()


def save_work(path: Path, work: SavedWork) -> None:
    """Writes the file whole or not at all."""
    write_text(path, work.model_dump_json())


@cache
def _code_digest() -> str:
    package = Path(__file__).parents[1]
    parts = [package / name for name in _CODE_THAT_COUNTS]
    files = [file for part in parts for file in (sorted(part.rglob("*.py")) if part.is_dir() else [part])]
    return digest_of_files([*files, *sorted(GRADERS.glob("*.yaml"))])
