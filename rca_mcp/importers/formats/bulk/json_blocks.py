"""Storing the regular lines of a block of JSON lines."""

import numpy as np

from rca_mcp.importers.formats.bulk import expressions as sql
from rca_mcp.importers.formats.bulk.blocks import LineBlock
from rca_mcp.importers.formats.bulk.json_layout import Layout
from rca_mcp.importers.formats.bulk.json_records import record_steps
from rca_mcp.importers.formats.bulk.storing import UNREADABLE, store_parsed
from rca_mcp.importers.reading import Reading

_OBJECTS = "read_ndjson_objects($path, ignore_errors = true, hive_partitioning = false)"


def store_regular_lines(block: LineBlock, reading: Reading) -> list[tuple[int, str]] | None:
    """Stores the lines that fit the block's layout, and gives the others with their numbers.

    None, with nothing stored, if there is no layout or DuckDB can't split the block into the same lines as we do.
    """
    if not block.path or not (layout := Layout.of(block.sample(), reading)):
        return None
    connection = reading.writer.connection
    try:
        ((count,),) = connection.execute(
            f"""
            CREATE OR REPLACE TEMP TABLE parsed AS
            SELECT written AS ts, service, level, message, stated_id AS trace_id, lacks_zone, fits_layout,
                {sql.with_file_facts("attributes", "service", reading)}::JSON AS attributes
            FROM {sql.query_of(_OBJECTS, record_steps(layout, reading))}
            """,
            {"path": block.path},
        ).fetchall()
    except UNREADABLE:
        return None
    odd = {row for (row,) in connection.execute("SELECT rowid FROM parsed WHERE NOT fits_layout").fetchall()}
    if (left := _lines_left(block, count, odd)) is not None:
        store_parsed("(FROM parsed WHERE fits_layout)", reading)
    connection.execute("DROP TABLE parsed")
    return left


def _lines_left(block: LineBlock, rows: int, odd_rows: set[int]) -> list[tuple[int, str]] | None:
    """DuckDB gives no row for a blank line, and no text for a malformed one."""
    if not odd_rows and rows == block.line_count:
        return []
    lines = block.data.split(b"\n")[:-1]
    blank = [offset for offset, line in enumerate(lines) if not line or line.isspace()]
    if rows + len(blank) != len(lines):
        return None
    offsets = np.delete(np.arange(len(lines)), blank)[list(odd_rows)].tolist()
    return [(block.first_line + offset, lines[offset].decode()) for offset in sorted(offsets + blank)]
