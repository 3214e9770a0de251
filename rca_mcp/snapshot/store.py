"""Opening, filling, querying and saving a snapshot."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol, Self

import duckdb

from rca_mcp.errors import InputError, RcaError
from rca_mcp.snapshot.derived import DERIVED_STEPS, DerivedStep
from rca_mcp.snapshot.file import OFFLINE, USE_FILE, SnapshotFile, open_file
from rca_mcp.snapshot.meta import read_meta
from rca_mcp.snapshot.patterns import sql_literal
from rca_mcp.snapshot.revisions import Revisions
from rca_mcp.snapshot.schema import TABLES, create_statements
from rca_mcp.snapshot.table_names import tables_read
from rca_mcp.snapshot.writer import Columns, WriteOptions, Writer

# An episode's data is small and hundreds may be open, so it gets no threads of its own.
_SMALL: dict[str, Any] = {**OFFLINE, "threads": 1, "async_threads": 0, "temp_directory": ""}


class RowSource(Protocol):
    """A source of rows that keeps growing. It is asked only when a query needs the table."""

    def take(self, table: str) -> Columns | None:
        """The rows of `table` that exist by now and were not taken before."""


class Snapshot:
    """A DuckDB database with the tables of `schema.TABLES`. Queries and writes may come from several threads.

    Before a query reads a table, the table gets the feed's new rows, and the derived steps that fill it run.
    """

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        feed: RowSource | None = None,
        path: Path | None = None,
        *,
        synthetic: bool = False,
        steps: Sequence[DerivedStep] | None = None,
    ) -> None:
        self.connection = connection
        """What is written through it directly is not masked, and no cache learns of it: use `writer`."""
        self.path = path
        """The file behind a read-only snapshot. It may name the answer: never show it to an agent."""
        self.file: SnapshotFile | None = None
        self.closed = False
        self.feed = feed
        self._synthetic = synthetic
        self._steps = steps if steps is not None else () if synthetic else DERIVED_STEPS
        self._revisions = Revisions()
        self._derived_at: dict[DerivedStep, int] = dict.fromkeys(self._steps, 0)

    @classmethod
    def in_memory(
        cls,
        feed: RowSource | None = None,
        *,
        synthetic: bool = False,
        steps: Sequence[DerivedStep] | None = None,
    ) -> Self:
        """An empty snapshot, to be filled by a `writer` or by `feed`.

        A `synthetic` feed has no secrets and states its own services, edges and counters. So its rows are not
        masked, and only the derived steps named in `steps` run. Otherwise all of them do.
        """
        connection = duckdb.connect(config=_SMALL)
        connection.execute(create_statements())
        return cls(connection, feed, synthetic=synthetic, steps=steps)

    @classmethod
    def copy_of(
        cls, path: Path, *, synthetic: bool = False, steps: Sequence[DerivedStep] | None = None
    ) -> Self:
        """As `in_memory`, with the rows of a file that `copy_to` wrote. No derived step runs until more are added."""
        connection = duckdb.connect(config=_SMALL)
        try:
            connection.execute(f"ATTACH {sql_literal(str(path))} AS saved (READ_ONLY, TYPE duckdb)")
            connection.execute("COPY FROM DATABASE saved TO memory; DETACH saved")
        except duckdb.Error as error:
            connection.close()
            cause = str(error).splitlines()[0]
            raise InputError(f"{path}: can't be opened as a snapshot: {cause}") from error
        return cls(connection, synthetic=synthetic, steps=steps)

    @classmethod
    def open(cls, path: Path) -> Self:
        """A snapshot file, read-only. It keeps its data even if the file is then replaced or deleted."""
        file = open_file(path)
        snapshot = cls(file.connection.cursor().execute(USE_FILE), path=path.resolve(), steps=())
        snapshot.file = file
        return snapshot

    @property
    def lock(self) -> AbstractContextManager[object]:
        """While a thread holds it, no other writes. Hold it to make several writes, or queries, count as one."""
        return self._revisions.lock

    def cursor(self) -> duckdb.DuckDBPyConnection:
        """A connection for one thread's reading. Call `catch_up` first for the tables that it will read."""
        if self.file is None:
            return self.connection.cursor()
        self.file.check_unchanged()
        return self.connection.cursor().execute(USE_FILE)

    def writer(self, options: WriteOptions | None = None) -> Writer:
        """A writer for one thread. Unless `options` say otherwise, it masks secrets."""
        if self.file:
            raise RcaError("a snapshot file is read-only; import its data again with the new rows")
        return Writer(self._quiet_cursor, self._revisions, options or WriteOptions())

    def _quiet_cursor(self) -> duckdb.DuckDBPyConnection:
        cursor = self.connection.cursor()
        if not self._synthetic:
            cursor.execute("SET enable_progress_bar = false")  # DuckDB would draw it on standard output.
        return cursor

    def append(self, table: str, columns: Columns, *, mask: bool = True) -> None:
        """Stores rows, given column by column, as a `writer` does."""
        with self.writer(WriteOptions(mask=mask)) as writer:
            writer.append(table, columns)

    def rows(self, sql: str, /, **parameters: Any) -> list[tuple[Any, ...]]:
        """The rows of a trusted query, on up-to-date tables."""
        with self._cursor_for(sql) as cursor:
            return cursor.execute(sql, parameters).fetchall()

    def arrays(self, sql: str, /, **parameters: Any) -> dict[str, Any]:
        """As `rows`, but one NumPy array per column."""
        with self._cursor_for(sql) as cursor:
            return dict(cursor.execute(sql, parameters).fetchnumpy())

    def meta(self, key: str) -> str | None:
        """A fact about the whole snapshot: `format_version`, or the user's `onset` in ISO 8601."""
        with self.cursor() as cursor:
            return read_meta(cursor, key)

    def catch_up(self, *tables: str) -> None:
        """Brings `tables` up to date: takes the feed's new rows, and runs the derived steps that are due."""
        # Templates come from lines, so reading them needs the lines first.
        needed = dict.fromkeys(("logs", *tables) if "patterns" in tables else tables)
        steps: list[DerivedStep] = []
        for step in reversed(self._steps):
            if not needed.keys().isdisjoint(step.writes):
                steps.insert(0, step)
                needed |= dict.fromkeys(step.reads)
        with self.lock:
            for table in needed:
                if self.feed and (columns := self.feed.take(table)):
                    self.append(table, columns, mask=not self._synthetic)
            for step in steps:
                if self._derived_at[step] != self._revisions.of(step.reads):
                    self._derive(step)

    def revision(self, *tables: str) -> int:
        """A number that grows whenever one of `tables` changes, for caches to compare."""
        self.catch_up(*tables)
        return self._revisions.of(tables)

    def was_edited(self, table: str, revision: int, below_row: int) -> bool:
        """Whether a row with a `rowid` under `below_row` was updated or deleted after the table's `revision`.

        If not, a cache that holds those rows needs only the ones after them.
        """
        return self._revisions.was_edited(table, revision, below_row)

    def copy_to(self, path: Path, until: datetime | None = None) -> None:
        """Writes everything to a new snapshot file at `path`, but for what a feed gave after `until`."""
        with self.lock, self.cursor() as cursor:
            self.catch_up(*TABLES)
            ((source,),) = cursor.execute("SELECT current_database()").fetchall()
            source = source.replace('"', '""')
            # The snapshots of one file share their attached databases, so each copy has a name of its own.
            copy = f"copy_{id(self)}"
            cursor.execute(f"ATTACH {sql_literal(str(path))} AS {copy} (READ_WRITE)")
            try:
                cursor.execute(f'COPY FROM DATABASE "{source}" TO {copy}')
                for name, table in TABLES.items():
                    if until and self.feed and "ts" in table.columns:
                        cursor.execute(f"DELETE FROM {copy}.{name} WHERE ts > ?", [until])
            finally:
                cursor.execute(f"DETACH {copy}")

    def close(self) -> None:
        """Frees the database, once a write that is under way has finished."""
        with self.lock:
            self.connection.close()
            self.file, self.closed = None, True

    def _cursor_for(self, sql: str) -> duckdb.DuckDBPyConnection:
        if self.feed or self._steps:
            self.catch_up(*tables_read(sql, self.connection))
        return self.cursor()

    def _derive(self, step: DerivedStep) -> None:
        # What a step changes is no reason to run again those that ran before it.
        current = [one for one in self._steps if self._derived_at[one] == self._revisions.of(one.reads)]
        with self.writer() as writer:
            writer.edit(step.run)
        for one in self._steps[: self._steps.index(step) + 1]:
            if one is step or one in current:
                self._derived_at[one] = self._revisions.of(one.reads)
