"""What an import made of each file, counted from the rows that it stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from rca_mcp.importers.responses import ApiResponse
from rca_mcp.snapshot import TABLES, Writer
from rca_mcp.snapshot.masking import MASKED_COLUMNS, masks_in
from rca_mcp.snapshot.rows import NoteKind, NoteRow

TELEMETRY_TABLES = ("logs", "metrics", "spans")
"""The tables whose records come all the time, and so show what time an export covers."""


@dataclass(frozen=True)
class Stored:
    """The rows that one file gave to one table."""

    table: str
    records: int
    first: datetime | None
    last: datetime | None
    without_time: int
    masked: int


@dataclass(frozen=True)
class FileSummary:
    """What the user is told about one file. One that was skipped has no format, and its first note says why."""

    path: str
    format: str | None
    tables: list[Stored] = field(default_factory=list)
    not_understood: int = 0
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Those of the notes that are also stored in the snapshot, for the agent."""

    @property
    def records(self) -> int:
        return sum(stored.records for stored in self.tables)

    @property
    def masked(self) -> int:
        return sum(stored.masked for stored in self.tables)


@dataclass(eq=False)
class ImportedFile:
    """One file after it was read. The checks that compare files with one another add their warnings here."""

    name: str
    format: str | None = None
    stem: str = ""
    """Its name without the suffixes that rotation and compression add."""
    rows: dict[str, range] = field(default_factory=dict)
    """The `rowid`s of its rows in each table."""
    tables: list[Stored] = field(default_factory=list)
    offered: int = 0
    """How many records it had, with those outside the import's window."""
    not_understood: int = 0
    notes: list[str] = field(default_factory=list)
    warnings: list[NoteRow] = field(default_factory=list)
    responses: list[ApiResponse] = field(default_factory=list)
    damage: str | None = None
    """Why it could not be read to its end."""
    assumed_utc: bool = False
    """Whether it has times with no zone, which were read as UTC."""

    @property
    def records(self) -> int:
        return sum(stored.records for stored in self.tables)

    @property
    def table(self) -> str | None:
        """The table that got its records, unless they went to several or there are none."""
        timed = [stored.table for stored in self.tables if "ts" in TABLES[stored.table].columns]
        return timed[0] if len(timed) == 1 else None

    def warn(self, text: str, kind: NoteKind, table: str | None = None) -> None:
        """Adds a warning for the user and the agent. The agent gets no folder's name, which may hold the answer."""
        self.warnings.append(NoteRow(Path(self.name).name, table, kind, text))

    def summary(self, stored_notes: set[str]) -> FileSummary:
        """`stored_notes` has the text of each note in the snapshot, where readers put their own warnings."""
        own = [warning.text for warning in self.warnings]
        if self.format is None and self.notes:
            # The summary's line for a skipped file says all that its warning does.
            own = []
        notes = list(dict.fromkeys([*own, *self.notes]))
        warnings = [text for text in notes if text in own or text in stored_notes]
        return FileSummary(self.name, self.format, self.tables, self.not_understood, notes, warnings)


def count_stored(files: Sequence[ImportedFile], connection: DuckDBPyConnection) -> None:
    """Sets each file's `tables` from the rows as they now stand."""
    for file in files:
        file.tables = []
    for table in sorted({table for file in files for table in file.rows}):
        owners = {file.rows[table].start: file for file in files if file.rows.get(table)}
        for first_row, *facts in _counts(connection, table, [file.rows[table] for file in owners.values()]):
            owners[first_row].tables.append(Stored(table, *facts))


def rows_written(writer: Writer) -> dict[str, range]:
    """The `rowid`s of what `writer` stored, by table. Nothing else may have been stored since it began."""
    rows = {}
    for table, first in writer.first_rows.items():
        end = f"SELECT coalesce(max(rowid) + 1, $first) FROM {table} WHERE rowid >= $first"
        rows[table] = range(first, writer.connection.execute(end, {"first": first}).fetchall()[0][0])
    return rows


def time_range(tables: Sequence[Stored]) -> str | None:
    """The first and the last time in `tables`, as text. None if they have no times."""
    times = [time for stored in tables for time in (stored.first, stored.last) if time]
    return f"{min(times):%Y-%m-%d %H:%M:%S} to {max(times):%Y-%m-%d %H:%M:%S} UTC" if times else None


def _counts(connection: DuckDBPyConnection, table: str, ranges: list[range]) -> list[tuple[Any, ...]]:
    """For each range of `rowid`s that has rows: its start, and the fields of `Stored`. The ranges must adjoin."""
    if not ranges:
        return []
    columns = TABLES[table].columns
    masks = " + ".join(masks_in(name) for name in columns if name in MASKED_COLUMNS) or "0"
    times = "min(ts), max(ts), count(*) - count(ts)" if "ts" in columns else "NULL, NULL, 0"
    start, stop = ranges[0].start, ranges[-1].stop
    rows = f"(SELECT {'ts, ' * ('ts' in columns)}rowid AS number, {masks} AS masks FROM {table})"
    if len(ranges) == 1:
        owned = f"(SELECT *, {start} AS first_row FROM {rows})"
    else:
        starts = f"(SELECT unnest({[one.start for one in ranges]}) AS first_row)"
        owned = f"(FROM {rows} WHERE number >= {start}) ASOF JOIN {starts} ON number >= first_row"
    return connection.execute(
        f"""
        SELECT first_row, count(*), {times}, sum(masks)
        FROM {owned} WHERE number >= {start} AND number < {stop} GROUP BY first_row
        """
    ).fetchall()
