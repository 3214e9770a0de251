"""Exports the incidents of a suite into a new folder. If the export fails, the folder gets no task at all."""

import hashlib
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from rca_mcp import catalogue
from rca_mcp.catalogue import CatalogueEntry, Instance
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.errors import InputError
from rca_mcp.exporters import harbor, rootcausebench, team_files
from rca_mcp.exporters.task import ExportTask, UnsupportedIncidentError

TaskWriter = Callable[[ExportTask], None]
"""Writes one task. If it raises `UnsupportedIncidentError`, it does so before it has written anything."""

FORMATS: dict[str, TaskWriter] = {
    "harbor": harbor.write,
    "rootcausebench": rootcausebench.write,
    "exports": team_files.write,
}


@dataclass(frozen=True)
class ExportOutcome:
    """The result for one incident: the name of its `task` folder, or why it was `left_out`."""

    incident: str
    seed: int | None
    task: str | None = None
    left_out: str | None = None


def instances(suite: str | Path, seeds: range | None = None) -> list[Instance]:
    """Each incident of `suite` with each seed. Recorded data has one instance, whatever the seeds."""
    return catalogue.instances(catalogue.suite(suite), seeds)


def export(chosen: Iterable[Instance], format_name: str, output: Path) -> list[ExportOutcome]:
    """Writes a task for each instance that the format can hold, into `output`, which is new or empty."""
    with _new_folder(output) as scratch:
        outcomes = [_export_one(entry, seed, FORMATS[format_name], scratch) for entry, seed in chosen]
        if not any(outcome.task for outcome in outcomes):
            cause = f": {outcomes[0].incident} {outcomes[0].left_out}" if outcomes else ""
            raise InputError(f"nothing could be exported{cause}")
    return outcomes


def _export_one(entry: CatalogueEntry, seed: int | None, write: TaskWriter, scratch: Path) -> ExportOutcome:
    if entry.in_lab and write is rootcausebench.write:  # It needs no draw to tell.
        return ExportOutcome(entry.name, seed, left_out=rootcausebench.NO_LAB)
    incident = catalogue.load_incident(entry.reference, seed)
    outcome = ExportOutcome(entry.name, incident.seed)
    with closing(incident.snapshot):
        if incident.key is None:
            return replace(
                outcome, left_out="has no answer key to grade against; put NAME.key.yaml beside it"
            )
        folder = scratch / _neutral_name(outcome, incident.key)
        if folder.exists():
            return replace(outcome, left_out=f"is a copy of {folder.name}")
        try:
            write(ExportTask(entry, incident, incident.key, folder))
        except UnsupportedIncidentError as reason:
            return replace(outcome, left_out=str(reason))
    return replace(outcome, task=folder.name)


def _neutral_name(outcome: ExportOutcome, key: AnswerKey) -> str:
    """A folder name that hides the incident's, since the agent can read it in container names and paths."""
    identity = ascii((outcome.incident, outcome.seed, key.origins, key.decoys, key.debrief))
    return f"incident-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"


@contextmanager
def _new_folder(path: Path) -> Iterator[Path]:
    """Yields a scratch folder, whose contents are at `path` once the block has succeeded."""
    existed = _is_empty_folder(path)
    # An empty folder may be a mount point or somebody's working directory, so it is filled, not replaced.
    scratch = (path if existed else path.parent) / f".export-{secrets.token_hex(4)}.part"
    try:
        scratch.mkdir(parents=True)
        yield scratch
        if existed:
            for task in list(scratch.iterdir()):
                task.rename(path / task.name)
        else:
            scratch.rename(path)
    except OSError as error:
        raise InputError(f"{path}: can't be written: {error.strerror}") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _is_empty_folder(path: Path) -> bool:
    """True for an empty folder and False if nothing is at `path`. Anything else raises `InputError`."""
    try:
        if not (path.exists() or path.is_symlink()):
            return False
        found = next(path.iterdir(), None) if path.is_dir() else path
    except OSError as error:
        raise InputError(f"{path}: can't be written: {error.strerror}") from error
    if found:
        what = "is not a folder" if found == path else f"already holds {found.name}"
        raise InputError(f"{path} {what}, and an export overwrites nothing; give a new or empty folder")
    return True
