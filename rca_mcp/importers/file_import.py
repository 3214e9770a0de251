"""Imports files one by one, and records what was stored and lost."""

from collections.abc import Iterator

from rca_mcp.importers.detection import Format
from rca_mcp.importers.file_reading import ReadFile, read_file
from rca_mcp.importers.held_rows import HeldRows
from rca_mcp.importers.inputs import Input
from rca_mcp.importers.reading import Reading
from rca_mcp.importers.series_batches import SeriesBatches
from rca_mcp.importers.summary import ImportedFile, count_stored, rows_written
from rca_mcp.snapshot import Writer

MANY_LOST_SHARE = 0.05
"""The agent is told once this share of a file is not understood, or has no time."""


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
            read = read_file(source, reading, self._store)
            read.file.rows, read.file.offered = rows_written(reading.writer), reading.writer.offered
        return self.add_read(read)

    def add_read(self, read: ReadFile) -> ImportedFile:
        """As `add`, for a file that has been read."""
        if read.file.rows:
            self._finish([read.file])
        else:
            self._held.add(*read)
            if self._held.is_full:
                self.flush()
        return read.file

    def flush(self) -> None:
        """Stores the rows that are still held."""
        self._finish(self._held.store())

    def _store(self, found: Format, reading: Reading) -> None:
        self.flush()
        reading.series = SeriesBatches(reading.writer, reading.times)
        reading.writer.write(found.read(reading))
        reading.series.flush()

    def _finish(self, files: list[ImportedFile]) -> None:
        count_stored(files, self._connection)
        for file in files:
            if file.format:
                file.notes += _notes_on_rows(file)
                _warn_of_losses(file)


def _notes_on_rows(file: ImportedFile) -> Iterator[str]:
    if untimed := sum(stored.without_time for stored in file.tables):
        # Kubernetes objects have no field that the user could name.
        advice = "" if "resources" in file.rows else "; if a field holds it, pass --field time=NAME"
        yield f"records with no time: {untimed:,}{advice}"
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
