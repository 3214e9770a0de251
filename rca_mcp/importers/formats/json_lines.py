"""Logs with a JSON object on each line: zap, pino, bunyan, logrus, ECS, Serilog, log4j and the like."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from rca_mcp.importers.fields import Fields
from rca_mcp.importers.formats import json_documents, service_edges, text_log
from rca_mcp.importers.formats.bulk.blocks import blocks_of
from rca_mcp.importers.formats.bulk.json_blocks import store_regular_lines
from rca_mcp.importers.formats.kinds import kind_of
from rca_mcp.importers.formats.lines.joining import log_rows
from rca_mcp.importers.formats.lines.structured import log_of_record
from rca_mcp.importers.formats.lines.unwrapping import holds_raw_lines
from rca_mcp.importers.reading import SAMPLE_RECORDS, Reading, voters
from rca_mcp.snapshot.rows import LogRow, Micros

LINES_SEARCHED_FOR_A_TIME = 20

_TimeBefore = Callable[[int], Micros | None]


def matches(reading: Reading) -> bool:
    lines = [line for line in reading.source.head[:SAMPLE_RECORDS] if line.strip()]
    records = reading.first_objects
    # The lines of a document may be objects too, but then a bracket opens it.
    if not records or lines[0].strip() in ("[", "{") or lines[0].lstrip().startswith("[{"):
        return False
    if not lines[0].startswith("{") and 5 * len(records) < len(lines):
        return False
    if _are_mostly_documents(voters(records), reading):
        return False
    if service_edges.edge_reader(records, reading):
        return False
    reading.learn_time_field(records)
    kind = kind_of(records, reading)
    return kind == "logs" or (kind is None and (len(records) > 1 or reading.named))


def _are_mostly_documents(records: Sequence[dict[str, Any]], reading: Reading) -> bool:
    """Whether at least half are. It stops once most are known not to be."""
    others = (record for record in records if not json_documents.is_document(record, reading))
    return next(islice(others, len(records) // 2, None), None) is None


def read(reading: Reading) -> Iterator[LogRow]:
    reading.found("JSON lines")
    return log_rows(_records(reading), reading)


def _records(reading: Reading) -> Iterator[LogRow]:
    """The records that DuckDB doesn't store itself."""
    is_raw = holds_raw_lines(reading.first_objects, reading)
    for block in blocks_of(reading):
        left = None if is_raw else store_regular_lines(block, reading)
        lines = reading.within_limit(block.lines() if left is None else left)
        yield from _logs(lines, _Clock(block.data, block.first_line, reading).before, is_raw, reading)


class _Clock:
    """Finds a time for a line that has none. DuckDB may have stored the lines above it, so they are read again."""

    def __init__(self, block: bytes, first_line: int, reading: Reading) -> None:
        self._block, self._first_line, self._reading = block, first_line, reading

    @cached_property
    def _lines(self) -> list[bytes]:
        return self._block.split(b"\n")

    def before(self, number: int) -> Micros | None:
        """The time of the last record above line `number`."""
        end = number - self._first_line
        for line in reversed(self._lines[max(end - LINES_SEARCHED_FOR_A_TIME, 0) : end]):
            record = self._reading.json_object(line.decode())
            if record and (ts := self._reading.records.time(Fields(record))):
                return ts
        return None


def _logs(
    lines: Iterable[tuple[int, str]], time_before: _TimeBefore, is_raw: bool, reading: Reading
) -> Iterator[LogRow]:
    """A process that logs JSON still starts and crashes in plain text, so the text between records is read too."""

    def records_in(text: list[tuple[int, str]]) -> Iterator[LogRow]:
        for log in text_log.join_lines(text, reading):
            yield log if log.ts is not None else log._replace(ts=time_before(text[0][0]))

    text: list[tuple[int, str]] = []
    for number, line in lines:
        record = reading.shared_json_object(line)
        if text and (record is not None or number != text[-1][0] + 1):
            yield from records_in(text)
            text = []
        if record is not None:
            yield log_of_record(Fields(record), reading, is_envelope=is_raw)
        elif line.lstrip().startswith('{"'):
            reading.reject(number)
        else:
            text.append((number, line))
    yield from records_in(text)
