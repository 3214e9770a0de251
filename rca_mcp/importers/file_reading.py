"""Reads one file in whichever format it has, and says what was assumed and lost."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from rca_mcp.errors import InputError
from rca_mcp.importers.detection import FORMATS, Format, UnknownFormatError, format_of
from rca_mcp.importers.formats.bulk import blocks
from rca_mcp.importers.formats.json_values import responses_of
from rca_mcp.importers.inputs import Input
from rca_mcp.importers.reading import Reading
from rca_mcp.importers.responses import ApiResponse, error_page_in
from rca_mcp.importers.summary import ImportedFile
from rca_mcp.snapshot.rows import Row

EMPTY_RESULT = "an empty result"
"""The format of a file that is valid and holds no records, such as `[]`."""
MAX_ERROR_PAGE_BYTES = 4096

_NOT_DATA = (
    ".md",
    ".rst",
    ".pdf",
    ".png",
    ".jpg",
    ".jpeg",
    ".gif",
    ".svg",
    ".sh",
    ".py",
    ".duckdb",
    ".bundle",
)
"""Skipping such a file loses no telemetry, so the agent is not told."""


class ReadFile(NamedTuple):
    """A file that was read, and those of its rows that are not stored yet."""

    file: ImportedFile
    rows: list[Row]
    log_service: str | None = None
    """For the log lines that name none."""
    size: int = 0
    """The bytes that the rows came from."""


def read_file(source: Input, reading: Reading, store: Callable[[Format, Reading], None]) -> ReadFile:
    """A small file's rows are returned, and any other file is given to `store`.

    One that is no export is skipped; any other failure is an `InputError`.
    """
    name = source.name
    if source.copy_of:
        return ReadFile(ImportedFile(name, notes=[f"is a copy of {source.copy_of}"]), [])
    if source.unreadable:
        return ReadFile(_skipped(source, source.unreadable), [])
    service = reading.writer.service = reading.named_source.service
    rows: list[Row] = []
    try:
        if source.size <= MAX_ERROR_PAGE_BYTES and (message := error_page_in(reading.source.head)):
            return ReadFile(ImportedFile(name, responses=[ApiResponse("the server", error=message)]), [])
        found = format_of(reading)
        # Any other format may store rows itself, and a small Parquet file may hold millions.
        if found in FORMATS and blocks.is_small(reading.source):
            reading.held_notes = []
            rows = [*found.read(reading), *reading.held_notes]
        else:
            store(found, reading)
    except UnknownFormatError as error:
        return ReadFile(_skipped(source, source.damage or str(error)), [])
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except PermissionError as error:
        raise InputError(f"{name}: can't be read: {error.strerror}") from error
    return ReadFile(
        _described(source, reading), rows, service, len(reading.source.first_bytes) if rows else 0
    )


def _described(source: Input, reading: Reading) -> ImportedFile:
    responses = responses_of(reading)
    if not reading.formats and (reading.not_understood or not responses):
        unusable = "has no records with a time or a message; name their fields with --field"
        losses = (loss for response in responses for loss in response.losses)
        return _skipped(source, next(losses, None) or next(iter(reading.notes), unusable))
    return ImportedFile(
        source.name,
        ", ".join(reading.formats) or (None if any(one.error for one in responses) else EMPTY_RESULT),
        reading.stem,
        not_understood=reading.not_understood,
        notes=list(_notes_on_reading(reading)),
        responses=responses,
        damage=source.damage or reading.source.damage or _broken_last_line(reading),
        assumed_utc=reading.times.assumed_utc,
    )


def _skipped(source: Input, cause: str) -> ImportedFile:
    file = ImportedFile(source.name, notes=[cause])
    if (source.size or source.unreadable or source.damage) and Path(
        source.name
    ).suffix.lower() not in _NOT_DATA:
        file.warn(f"was not imported: {cause}", "missing")
    return file


def _broken_last_line(reading: Reading) -> str | None:
    is_told = any(response.api == "JSON" and response.losses for response in responses_of(reading))
    return "its last line breaks off" if reading.source.ends_inside_object and not is_told else None


def _notes_on_reading(reading: Reading) -> Iterator[str]:
    yield from reading.notes
    if lines := sorted(reading.first_not_understood):
        more = ", ..." if reading.not_understood > len(lines) else ""
        yield f"not understood: line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}{more}"
    if year := reading.times.assumed_year:
        yield f"its times have no year, and were read as in {year}; if that is wrong, pass --year"
    if reading.times.assumed_utc:
        yield "its times have no zone, and were read as UTC; if that is wrong, pass --time-zone"
    if reading.gaps:
        yield f"samples with no value, left out: {reading.gaps:,}"
