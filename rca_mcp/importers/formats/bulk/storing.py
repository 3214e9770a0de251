"""Storing the rows that SQL made of a block."""

import duckdb

from rca_mcp.importers.reading import Reading
from rca_mcp.snapshot.rows import LogRow

UNREADABLE = (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.OutOfMemoryException)
"""What DuckDB raises for a block that is better left to Python, such as one with a line of many megabytes."""


def store_parsed(rows: str, reading: Reading, has_wrapper_times: bool = False) -> None:
    """Stores the relation `rows`, which has the columns of a `LogRow` and `lacks_zone`, and notes what they show."""
    ((count, lacks_zone, has_levels),) = reading.writer.connection.execute(
        f"SELECT count(*), bool_or(lacks_zone), bool_or(level IS NOT NULL) FROM {rows}"
    ).fetchall()
    reading.times.assumed_utc |= bool(lacks_zone) and not (has_wrapper_times or reading.options.zone)
    reading.has_levels = reading.has_levels or has_levels
    reading.writer.insert(LogRow, rows, count)
