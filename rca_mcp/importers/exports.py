"""Imports a team's exports and repositories into an empty snapshot, and checks them against one another."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from rca_mcp.analysis.window import from_micros
from rca_mcp.errors import InputError
from rca_mcp.importers import git
from rca_mcp.importers.code.from_git import store_code, unused_name
from rca_mcp.importers.completeness import warn_of_cuts
from rca_mcp.importers.file_import import FileImporter
from rca_mcp.importers.file_reading import EMPTY_RESULT
from rca_mcp.importers.git_deploys import link_deploys
from rca_mcp.importers.git_process import clone_filters
from rca_mcp.importers.inputs import Input
from rca_mcp.importers.metric_overrides import load_overrides, store_overrides
from rca_mcp.importers.options import ImportOptions
from rca_mcp.importers.read_ahead import ReadAhead
from rca_mcp.importers.reading import Reading
from rca_mcp.importers.shifted_files import warn_of_shifted_files
from rca_mcp.importers.source import Source
from rca_mcp.importers.stray_times import set_aside_stray_times
from rca_mcp.importers.summary import FileSummary, ImportedFile, count_stored, rows_written
from rca_mcp.importers.times import micros_of
from rca_mcp.snapshot import Snapshot, Writer

Progress = Callable[[str, int, int], None]
"""Gets the file being read, the bytes of all files read so far, and their total."""


def fill(
    snapshot: Snapshot,
    inputs: Sequence[Input],
    options: ImportOptions,
    scratch: Path,
    progress: Progress = lambda name, done, total: None,
) -> list[FileSummary]:
    """Imports everything. A file of a folder that is no export is skipped; any other failure is an error."""
    overrides = load_overrides(options.metric_overrides) if options.metric_overrides else []
    files = []
    done, total = 0, sum(one.size for one in inputs)
    with snapshot.writer(options) as writer:
        importer = FileImporter(writer)
        with ReadAhead(inputs, options, scratch) as ahead:
            for number, one in enumerate(inputs):
                source = Source(one.path, one.name, partial(_report, progress, one.name, done, total))
                if read := ahead.take(number):
                    files.append(importer.add_read(read))
                    progress(one.name, done + one.size, total)
                else:
                    files.append(
                        importer.add(one, Reading(source, snapshot, options, scratch, named=one.named))
                    )
                done += one.size
        importer.flush()
        set_aside_stray_times(files, writer)
        warn_of_cuts(files)
        warn_of_shifted_files(files)
        ends = [stored.last for file in files for stored in file.tables if stored.last]
        until = options.until or (micros_of(max(ends)) if ends else None)
        repositories = [
            _import_repository(path, until, snapshot.writer(options)) for path in options.repositories
        ]
        files += repositories
        _check_not_empty(files)
        if options.metric_overrides:
            files.append(store_overrides(options.metric_overrides, overrides, writer))
        for repository in options.repositories:
            snapshot.catch_up("deploys")  # The inferred ones are linked too.
            writer.edit(partial(link_deploys, repository))
        if options.code and repositories:
            snapshot.catch_up("services")
            _import_code(options.repositories, repositories, until, writer)
        if options.onset is not None:
            writer.set_meta("onset", f"{from_micros(options.onset).isoformat()}Z")
        stored_notes = {text for (text,) in writer.connection.execute("SELECT text FROM notes").fetchall()}
        writer.write(warning for file in files for warning in file.warnings)
    return [file.summary(stored_notes) for file in files]


def _report(progress: Progress, name: str, before: int, total: int, position: int) -> None:
    progress(name, before + position, total)


def _import_repository(path: Path, until: int | None, writer: Writer) -> ImportedFile:
    """Stores the commits up to `until`, the end of the telemetry: a later one is no cause, and may be the fix."""
    total, in_time = git.count_commits(path), git.count_commits(path, until)
    repository = ImportedFile(str(path), "git")
    if not in_time:
        until, in_time = None, total
        repository.warn(
            "every commit is later than the telemetry; is this the right repository?", "suspect", "commits"
        )
    if total > in_time:
        repository.notes.append(
            f"commits later than the telemetry, left out: {total - in_time:,}; --until moves that limit"
        )
    if in_time > git.MAX_COMMITS:
        left_out = in_time - git.MAX_COMMITS
        repository.warn(
            f"commits before the latest {git.MAX_COMMITS:,}, left out: {left_out:,}", "cut", "commits"
        )
    if clone_filters(path):
        text = "this is a partial clone, so its commits have no diffs; a whole clone gives them"
        repository.warn(text, "missing", "commits")
    writer.write(git.read_commits(path, until))
    repository.rows = rows_written(writer)
    count_stored([repository], writer.connection)
    return repository


def _import_code(
    paths: Sequence[Path], repositories: Sequence[ImportedFile], until: int | None, writer: Writer
) -> None:
    for path, imported in zip(paths, repositories, strict=True):
        stored = store_code(path, unused_name(path, writer), until, writer)
        imported.notes.append(stored.summary)
        imported.warnings += stored.warnings


def _check_not_empty(files: list[ImportedFile]) -> None:
    """An import with no records fails, unless its files are valid results that say there are none."""
    faulty = [file for file in files if file.warnings or file.format not in (None, EMPTY_RESULT)]
    if any(file.records for file in files) or (not faulty and any(file.format for file in files)):
        return
    if not files:
        raise InputError("there are no files to import; name files or folders of exports, or - for stdin")
    first = (faulty or files)[0].summary(set())
    cause = "; ".join(first.notes) or "has no records"
    others = f"none of the {len(files)} files has records; " if len(files) > 1 else ""
    raise InputError(f"{others}{first.path}: {cause}")
