"""What an import made of each file, counted from the rows that it stored."""

from dataclasses import dataclass, field
from datetime import datetime

from duckdb import DuckDBPyConnection

from rca_mcp.importers.masking import MASKED_COLUMNS, masks_in
from rca_mcp.snapshot.schema import TABLES, TIMED_TABLES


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
    """A file that was skipped has no format, and its note says why."""

    path: str
    format: str | None
    tables: list[Stored] = field(default_factory=list)
    not_understood: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def records(self) -> int:
        return sum(stored.records for stored in self.tables)

    @property
    def masked(self) -> int:
        return sum(stored.masked for stored in self.tables)


class Ledger:
    """Tells which rows of a snapshot are new."""

    def __init__(self, connection: DuckDBPyConnection) -> None:
        self._connection = connection
        self._counts = dict.fromkeys(TIMED_TABLES, 0)

    def new_rows(self) -> list[Stored]:
        """The rows stored since the last call. None may have been deleted meanwhile."""
        counts = ", ".join(f"(SELECT count(*) FROM {table})" for table in TIMED_TABLES)
        (totals,) = self._connection.execute(f"SELECT {counts}").fetchall()
        before, self._counts = self._counts, dict(zip(TIMED_TABLES, totals, strict=True))
        return [self._stored(table, start) for table, start in before.items() if self._counts[table] > start]

    def _stored(self, table: str, first_row: int) -> Stored:
        masks = " + ".join(masks_in(name) for name in TABLES[table].columns if name in MASKED_COLUMNS)
        (facts,) = self._connection.execute(
            f"SELECT count(*), min(ts), max(ts), count(*) - count(ts), sum({masks}) FROM {table} WHERE rowid >= ?",
            [first_row],
        ).fetchall()
        return Stored(table, *facts)
