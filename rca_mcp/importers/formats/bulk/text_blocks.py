"""Reading a text log block by block: the regular lines in SQL, and the others in Python."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from rca_mcp.importers.formats.bulk import blocks
from rca_mcp.importers.formats.bulk.handover import Handover
from rca_mcp.importers.formats.bulk.storing import store_parsed
from rca_mcp.importers.formats.bulk.text_parsing import parse_block
from rca_mcp.importers.formats.bulk.wrappers import SqlWrapper
from rca_mcp.importers.formats.lines.joining import with_named_source
from rca_mcp.importers.formats.lines.line_reader import LineReader
from rca_mcp.importers.reading import Reading
from rca_mcp.snapshot.arrays import as_array, as_stored
from rca_mcp.snapshot.rows import LogRow
from rca_mcp.snapshot.schema import TABLES


def read_lines(reader: LineReader, wrapper: SqlWrapper | None, reading: Reading) -> Iterator[LogRow]:
    """The rows that `reader` makes of the file, in order. Those of a large file may be stored and not given."""
    if wrapper is None or blocks.is_small(reading.source):
        yield from reader.rows(reading.lines())
        return
    for block in blocks.blocks_of(reading):
        if reader.can_skip(block.data) and parse_block(block, wrapper, reading):
            _store_block(block, reader, reading, wrapper.is_timed)
            continue
        rows = reader.rows(reading.within_limit(block.lines()), has_more=not block.is_last)
        if block.is_last:
            yield from rows
        else:
            # Rows that were given would wait for their batch, and a later block would overtake them.
            _write(rows, reading)


def _store_block(block: blocks.LineBlock, reader: LineReader, reading: Reading, is_timed: bool) -> None:
    connection = reading.writer.connection
    lines = connection.execute("SELECT is_regular, stream, line_bytes FROM parsed").fetchnumpy()
    handover = Handover(np.asarray(lines["is_regular"]), np.asarray(lines["stream"]), not block.is_last)
    earlier, own, later = [], {}, []
    for number, row in _records(block, np.cumsum(lines["line_bytes"]).data, handover, reader):
        if number < block.first_line:
            earlier.append(row)
        elif number < block.first_line + block.line_count:
            own[number - block.first_line] = with_named_source(row, reading)
        else:
            later.append(row)
    _write(earlier, reading)
    _replace_rows(own, np.frombuffer(handover.is_handed, bool), reading)
    store_parsed("parsed", reading, is_timed)
    connection.execute("DROP TABLE parsed")
    _write(later, reading)


def _records(
    block: blocks.LineBlock, ends: Sequence[int], handover: Handover, reader: LineReader
) -> Iterator[tuple[int, LogRow]]:
    """The records that Python finishes while it reads its lines of the block, each with its first line's number.

    `ends` has the position after each line's break.
    """
    joiner, last = reader.joiner, -1
    for offset in handover:
        if offset > last + 1:
            joiner.skip(offset - last - 1)
            yield from joiner.numbered()
        joiner.must_start = handover.follows_a_gap(offset)
        number, is_whole, last = block.first_line + offset, not reader.unwrapper.has_fragments, offset
        text = block.data[ends[offset - 1] if offset else 0 : ends[offset] - 1].decode()
        reader.add(number, text, block.is_last and offset == block.line_count - 1)
        handover.report(offset, is_whole and joiner.last_start == number)
        if joiner.last_start == number:
            yield from joiner.numbered()
    if block.is_last:
        reader.finish()
        yield from joiner.numbered(keep=0)


def _replace_rows(rows: dict[int, LogRow], is_handed: NDArray[np.bool_], reading: Reading) -> None:
    """Puts each of Python's records in the place of its first line in `parsed`, and deletes its other lines."""
    connection, types = reading.writer.connection, TABLES["logs"].columns
    offsets, is_gone = np.fromiter(rows, np.int64), is_handed.copy()
    is_gone[offsets] = False
    connection.register("gone", {"line": np.flatnonzero(is_gone)})
    connection.execute("DELETE FROM parsed WHERE rowid IN (FROM gone)").unregister("gone")
    if not rows:
        return
    fields = dict(zip(LogRow._fields, zip(*rows.values(), strict=True), strict=True))
    columns = {name: as_array(as_stored(values, types[name]), types[name]) for name, values in fields.items()}
    connection.register("joined", {"line": offsets, **columns})
    connection.execute(
        f"""
        UPDATE parsed SET lacks_zone = false, {", ".join(f"{name} = joined.{name}" for name in columns)}
        FROM joined WHERE parsed.rowid = joined.line
        """
    ).unregister("joined")


def _write(rows: Iterable[LogRow], reading: Reading) -> None:
    reading.writer.write(with_named_source(row, reading) for row in rows)
