"""The one way into a snapshot. It masks secrets, gives log lines their templates, and counts each change."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from rca_mcp.snapshot.arrays import as_array, as_stored, labels_as_stored
from rca_mcp.snapshot.masking import MASKED_COLUMNS, masked, may_hold_secret
from rca_mcp.snapshot.meta import write_meta
from rca_mcp.snapshot.patterns import insert_logs, sql_literal
from rca_mcp.snapshot.revisions import Edits, Revisions
from rca_mcp.snapshot.rows import TABLE_OF, Micros, NoteKind, NoteRow, Row
from rca_mcp.snapshot.schema import TABLES

BATCH_ROWS = 50_000

Columns = Mapping[str, NDArray[Any] | Sequence[Any]]
"""Rows of one table, column by column. Columns left out are null; JSON columns hold JSON text."""

# A change or an alert from before the window may be the very thing that explains it.
_CUT_AT_START = ("logs", "metrics", "spans", "events")


class SeriesSamples(NamedTuple):
    """The samples of one series of no stated kind. The values are finite."""

    service: str | None
    metric: str
    labels: Mapping[str, Any]
    times: NDArray[np.int64]
    values: NDArray[np.float64]


@dataclass(frozen=True)
class WriteOptions:
    """What a writer does to rows on their way in."""

    service: str | None = None
    """Given to each row that names no service, commits aside."""
    since: Micros | None = None
    """Earlier logs, samples, spans and events are left out."""
    until: Micros | None = None
    """Later rows of any table are left out."""
    mask: bool = True
    """False only for synthetic data, or where the user said so."""

    def window(self, table: str) -> tuple[Micros | None, Micros | None]:
        """The first and the last time that `table` takes. A row with no time is always taken."""
        return (
            self.since if table in _CUT_AT_START else None,
            self.until if "ts" in TABLES[table].columns else None,
        )


class Writer:
    """Stores rows in one snapshot, from one thread. Other threads may query and write meanwhile."""

    def __init__(
        self, connect: Callable[[], DuckDBPyConnection], revisions: Revisions, options: WriteOptions
    ) -> None:
        self._connect = connect
        self.options = options
        self.service: str | None = None
        """Given to log lines that name none, unless the options have one."""
        self.first_rows: dict[str, int] = {}
        """In each table to which `write` or `insert` has added records, the `rowid` at which they begin."""
        self.offered = 0
        """The records given to `write` and `insert` so far, with those outside the options' window."""
        self._revisions = revisions

    @cached_property
    def connection(self) -> DuckDBPyConnection:
        """This writer's own, for reading and for the temporary tables that `insert` takes."""
        return self._connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if "connection" in vars(self):
            self.connection.close()

    def write(self, rows: Iterable[Row]) -> None:
        """Stores all of `rows`, whatever their tables."""
        batches: dict[type[Row], list[Row]] = defaultdict(list)
        for row in rows:
            batch = batches[type(row)]
            batch.append(row)
            if len(batch) == BATCH_ROWS:
                self._write_batch(batches.pop(type(row)))
        for batch in batches.values():
            self._write_batch(batch)

    def append(self, table: str, columns: Columns) -> None:
        """Stores rows of one table that are given column by column, which is faster than `write`."""
        if self._register(table, columns):
            self._store(table, "batch", columns.keys())

    def insert(self, kind: type[Row], source: str, count: int) -> None:
        """Stores the `count` rows of the SQL relation `source`, which has the columns of `kind`."""
        table = TABLE_OF[kind]
        with self._revisions.lock:
            self._count(table, count)
            self._store(table, source, kind._fields)

    def write_series(self, series: Sequence[SeriesSamples]) -> None:
        """As `write` for each sample, but a series' names are converted and masked only once."""
        names = {
            "service": as_stored([one.service for one in series], "VARCHAR"),
            "metric": as_stored([one.metric for one in series], "VARCHAR"),
            "labels": labels_as_stored([one.labels for one in series]),
        }
        if not self._register("metrics", names):
            return
        source = "(SELECT service::VARCHAR AS service, metric::VARCHAR AS metric, labels::JSON AS labels FROM batch)"
        columns = ", ".join(f"{self._value('metrics', name, source)} AS {name}" for name in names)
        self.connection.register("lengths", {"length": np.array([len(one.times) for one in series])})
        samples = {
            "ts": np.concatenate([one.times for one in series]).astype("datetime64[us]"),
            "value": np.concatenate([one.values for one in series]),
        }
        self.connection.register("samples", samples)
        with self._revisions.lock:
            self._count("metrics", len(samples["ts"]))
            # `unnest` repeats the names without copying them, and unlike a join on a key it keeps the order.
            self.connection.execute(
                f"""
                INSERT INTO metrics BY NAME
                SELECT ts, value, service, metric, labels
                FROM samples POSITIONAL JOIN (
                    SELECT *, unnest(range(length)) FROM (SELECT {columns} FROM {source}) POSITIONAL JOIN lengths
                )
                WHERE {" AND ".join(self._limits("metrics")) or "true"}
                """
            ).unregister("batch").unregister("lengths").unregister("samples")
            self._revisions.count_append("metrics")

    def next_row(self, table: str) -> int:
        """The `rowid` at which the next rows of `table` will begin."""
        return int(
            self.connection.execute(f"SELECT coalesce(max(rowid) + 1, 0) FROM {table}").fetchall()[0][0]
        )

    def note(self, source: str, kind: NoteKind, text: str, table: str | None = None) -> None:
        """Records what is wrong with the data from `source`, in `table` or in general. An agent may read it."""
        self.write([NoteRow(source, table, kind, text)])

    def clear_notes(self, source: str) -> None:
        """Removes the notes of `source`, as when a later top-up has fetched what was missing."""
        stored = masked("source", "VARCHAR") if self.options.mask else "source"

        def delete(connection: DuckDBPyConnection) -> Edits:
            connection.execute(
                f"DELETE FROM notes WHERE source = (SELECT {stored} FROM (SELECT ? AS source))", [source]
            )
            return {"notes": 0}

        self.edit(delete)

    def set_meta(self, key: str, value: str) -> None:
        """Records a fact about the whole snapshot, such as `onset`, in place of its earlier value."""
        with self._revisions.lock:
            write_meta(self.connection, key, value)

    def edit(self, change: Callable[[DuckDBPyConnection], Edits]) -> None:
        """Runs `change`, which updates or deletes stored rows, in one transaction. It masks nothing."""
        with self._revisions.lock:
            self.connection.begin()
            try:
                edits = change(self.connection)
            except BaseException:
                self.connection.rollback()
                raise
            self.connection.commit()
            self._revisions.count_edits(edits)

    def _count(self, table: str, rows: int) -> None:
        if not TABLES[table].descriptive:
            self.offered += rows
            if table not in self.first_rows:
                self.first_rows[table] = self.next_row(table)

    def _register(self, table: str, columns: Columns) -> bool:
        """Makes `columns` the relation `batch`, unless there are no rows."""
        types = TABLES[table].columns
        batch = {name: as_array(values, types[name]) for name, values in columns.items()}
        if not batch or not len(next(iter(batch.values()))):
            return False
        self.connection.register("batch", batch)
        return True

    def _write_batch(self, rows: list[Row]) -> None:
        kind = type(rows[0])
        types = TABLES[TABLE_OF[kind]].columns
        fields = dict(zip(kind._fields, zip(*rows, strict=True), strict=True))
        columns = {name: as_stored(fields[name], types[name]) for name in fields if name != "labels"}
        if "labels" in fields:
            columns["labels"] = labels_as_stored(fields["labels"])
        self._register(TABLE_OF[kind], columns)
        casts = ", ".join(
            f"{name}{'::JSON' if types[name].endswith('[]') else ''}::{types[name]} AS {name}"
            for name in fields
        )
        self.insert(kind, f"(SELECT {casts} FROM batch)", len(rows))
        self.connection.unregister("batch")

    def _store(self, table: str, source: str, given: Collection[str]) -> None:
        """Every row that enters a snapshot passes through here, but for the samples of `write_series`."""
        schema = TABLES[table]
        types = {
            name: kind for name, kind in schema.columns.items() if (table, name) != ("logs", "pattern_id")
        }
        typed = ", ".join(f"{name if name in given else 'NULL'}::{types[name]} AS {name}" for name in types)
        cast = f"(SELECT {typed} FROM {source})"
        values = [self._value(table, name, cast) for name in types]
        limits = self._limits(table)
        is_changed = bool(limits) or values != list(types)
        # A simulator stores a few rows at each step, and planning the casts would take longer than storing them.
        if is_changed or schema.descriptive or table == "logs":
            source = cast
        else:
            source = f"(SELECT {', '.join(given)} FROM {source})"
        if is_changed:
            named = ", ".join(f"{value} AS {name}" for value, name in zip(values, types, strict=True))
            source = f"(SELECT {named} FROM {source} WHERE coalesce({' AND '.join(limits) or 'true'}, true))"
        if schema.descriptive:
            source = _without_repeats(table, source)
        with self._revisions.lock:
            if table == "logs":
                insert_logs(self.connection, source)
                self._revisions.count_append("patterns")
            else:
                self.connection.execute(f"INSERT INTO {table} BY NAME {source}")
            self._revisions.count_append(table)

    def _value(self, table: str, column: str, source: str) -> str:
        # Preparing the rules takes tens of milliseconds, and most batches have nothing for them.
        if column in MASKED_COLUMNS and self.options.mask and self._has_row(source, may_hold_secret(column)):
            return masked(column, TABLES[table].columns[column])
        service = self.options.service or (self.service if table == "logs" else None)
        if column == "service" and service and table != "commits":
            return f"coalesce(service, {sql_literal(service)})"
        return column

    def _has_row(self, source: str, condition: str) -> bool:
        return bool(self.connection.execute(f"SELECT 1 FROM {source} WHERE {condition} LIMIT 1").fetchall())

    def _limits(self, table: str) -> list[str]:
        ends = zip((">=", "<="), self.options.window(table), strict=True)
        return [f"epoch_us(ts) {operator} {end:d}" for operator, end in ends if end is not None]


def _without_repeats(table: str, source: str) -> str:
    """SQL for the rows of `source`, in order, but for those that it repeats or that `table` has already."""
    columns = TABLES[table].columns
    return f"""(
        SELECT * EXCLUDE (position)
        FROM (SELECT *, row_number() OVER () AS position FROM {source}) given
        ANTI JOIN {table} ON {" AND ".join(f"given.{name} IS NOT DISTINCT FROM {table}.{name}" for name in columns)}
        QUALIFY position = min(position) OVER (PARTITION BY {", ".join(columns)})
        ORDER BY position
    )"""
