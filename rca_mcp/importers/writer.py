"""Storing rows in a snapshot, in batches, with secrets masked on the way in."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from rca_mcp.importers.rows import TABLE_OF, Row
from rca_mcp.snapshot import TABLES
from rca_mcp.snapshot.patterns import insert_logs

BATCH_ROWS = 50_000

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False, default=str).encode


class Writer:
    """Fills the tables of one snapshot."""

    def __init__(self, connection: DuckDBPyConnection) -> None:
        self.connection = connection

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

    def insert(self, table: str, source: str) -> None:
        """Stores the rows of the relation `source`, which has the columns of `table`'s row type."""
        if table == "logs":
            insert_logs(self.connection, source)
        else:
            self.connection.execute(f"INSERT INTO {table} BY NAME SELECT * FROM {source}")

    def _write_batch(self, rows: list[Row]) -> None:
        table = TABLE_OF[type(rows[0])]
        types = {name: TABLES[table].columns[name] for name in rows[0]._fields}
        columns = zip(types, zip(*rows, strict=True), strict=True)
        self.connection.register("batch", {name: _as_array(values, types[name]) for name, values in columns})
        casts = ", ".join(
            f"{name}::JSON::{kind} AS {name}" if kind.endswith("[]") else f"{name}::{kind} AS {name}"
            for name, kind in types.items()
        )
        self.insert(table, f"(SELECT {casts} FROM batch)")
        self.connection.unregister("batch")


def _as_array(values: Sequence[Any], sql_type: str) -> NDArray[Any]:
    if sql_type == "TIMESTAMP":
        return np.array(values, dtype="datetime64[us]")
    if sql_type == "DOUBLE":
        return np.array(values, dtype="float64")
    if sql_type == "JSON":
        values = [_json_of(value) if value else "{}" for value in values]
    elif sql_type == "VARCHAR[]":
        values = [None if value is None else _encode(value) for value in values]
    if sql_type.startswith(("JSON", "VARCHAR")):
        # JSON can spell half of a surrogate pair, which no database stores.
        values = [
            text if not text or text.isascii() else text.encode(errors="replace").decode() for text in values
        ]
    return np.fromiter(values, dtype=object, count=len(values))


def _json_of(attributes: Any) -> str:
    try:
        return _encode(attributes)
    except ValueError:
        return _encode(_finite(attributes))


def _finite(value: Any) -> Any:
    """`value` with NaN and the infinities, which JSON lacks, as text."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
