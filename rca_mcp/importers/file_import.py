"""Imports files one by one, and records what was stored, assumed and lost."""

from collections.abc import Iterator
from pathlib import Path

from rca_mcp.errors import InputError
from rca_mcp.importers.detection import FORMATS, Format, UnknownFormatError, format_of
from rca_mcp.importers.formats.bulk import blocks
from rca_mcp.importers.formats.json_values import responses_of
from rca_mcp.importers.held_rows import HeldRows
from rca_mcp.importers.inputs import Input
from rca_mcp.importers.reading import Reading
from rca_mcp.importers.responses import ApiResponse, error_page_in
from rca_mcp.importers.series_batches import SeriesBatches
from rca_mcp.importers.summary import ImportedFile, count_stored, rows_written
from rca_mcp.snapshot import Writer
from rca_mcp.snapshot.rows import Row

EMPTY_RESULT = "an empty result"
"""The format of a file that is valid and holds no records, such as `[]`."""
MAX_ERROR_PAGE_BYTES = 4096
MANY_LOST_SHARE = 0.05
"""The agent is told once this share of a file is not understood, or has no time."""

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


class FileImporter:
    """Stores the rows of files, in their order. Storing has a fixed cost, so small files' rows are stored together."""

    def __init__(self, writer: Writer) -> None:
        self._held = HeldRows(writer)
        self._connection = writer.connection

    def add(self, source: Input, reading: Reading) -> ImportedFile:
        """Reads a file. One that is no export is skipped; any other failure is an `InputError`.

        What the result says of stored rows is complete only after `flush`.
        """
        with reading.writer:
            file, rows = self._read(source, reading)
            file.rows, file.offered = rows_written(reading.writer), reading.writer.offered
        if file.rows:
            self._finish([file])
        else:
            self._held.add(file, rows, reading.writer.service, len(reading.source.first_bytes) if rows else 0)
            if self._held.is_full:
                self.flush()
        return file

    def flush(self) -> None:
        """Stores the rows that are still held."""
        self._finish(self._held.store())

    def _read(self, source: Input, reading: Reading) -> tuple[ImportedFile, list[Row]]:
        """The file, and those of its rows that are not stored yet."""
        name = source.name
        if source.copy_of:
            return ImportedFile(name, notes=[f"is a copy of {source.copy_of}"]), []
        if source.unreadable:
            return _skipped(source, source.unreadable), []
        reading.writer.service = reading.named_source.service
        try:
            if source.size <= MAX_ERROR_PAGE_BYTES and (message := error_page_in(reading.source.head)):
                return ImportedFile(name, responses=[ApiResponse("the server", error=message)]), []
            rows = self._rows(format_of(reading), reading)
        except UnknownFormatError as error:
            return _skipped(source, source.damage or str(error)), []
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        except PermissionError as error:
            raise InputError(f"{name}: can't be read: {error.strerror}") from error
        return _described(source, reading), rows

    def _rows(self, found: Format, reading: Reading) -> list[Row]:
        # Any other format may store rows itself, and a small Parquet file may hold millions.
        if found in FORMATS and blocks.is_small(reading.source):
            reading.held_notes = []
            return [*found.read(reading), *reading.held_notes]
        self.flush()
        reading.series = SeriesBatches(reading.writer, reading.times)
        reading.writer.write(found.read(reading))
        reading.series.flush()
        return []

    def _finish(self, files: list[ImportedFile]) -> None:
        count_stored(files, self._connection)
        for file in files:
            if file.format:
                file.notes += _notes_on_rows(file)
                _warn_of_losses(file)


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


def _notes_on_rows(file: ImportedFile) -> Iterator[str]:
    if untimed := sum(stored.without_time for stored in file.tables):
        yield f"records with no time: {untimed:,}; if a field holds it, pass --field time=NAME"
    if (outside := file.offered - file.records) > 0:
        yield f"records outside the window, left out: {outside:,}"


def _warn_of_losses(file: ImportedFile) -> None:
    total = file.records + file.not_understood
    if file.not_understood > max(1, MANY_LOST_SHARE * total):
        text = (
            f"{file.not_understood:,} of its {total:,} lines or records were not understood, and are left out"
        )
        file.warn(text, "missing", file.table)
    for logs in (stored for stored in file.tables if stored.table == "logs"):
        if logs.without_time > MANY_LOST_SHARE * logs.records:
            text = f"{logs.without_time:,} of its {logs.records:,} records have no time, so no time window finds them"
            file.warn(text, "suspect", "logs")
