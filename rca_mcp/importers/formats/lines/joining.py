"""Making records of lines: a stack trace, or any other continuation, joins the record above it in its stream."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from itertools import groupby, islice, pairwise
from typing import Generic, TypeVar

from rca_mcp.importers.formats.lines import failures, multiline
from rca_mcp.importers.formats.lines.parts import SECOND, Envelope
from rca_mcp.importers.formats.lines.unwrapping import Header, Line, Unwrapper
from rca_mcp.importers.reading import Reading
from rca_mcp.snapshot.rows import LogRow, Row

R = TypeVar("R", bound=Row)

MAX_JOINED_LINES = 2_000
MAX_OPEN_RECORDS = 2_000
"""A record can be continued until this many later ones have started, in any stream."""
MAX_PAUSE = 5 * SECOND
"""The longest time between two lines of one stack trace, by their wrappers' clock."""
SORTED_TOGETHER = 50_000

_ALWAYS_FIRST = (Header.TIME, Header.WHOLE)
_ERRORS = ("error", "fatal")
_TROUBLE = ("warn", *_ERRORS)


class _Record:
    """A record to which more lines may come."""

    __slots__ = (
        "collected",
        "has_exception",
        "has_frames",
        "header",
        "in_python",
        "last",
        "log",
        "more",
        "stream",
    )

    def __init__(self, line: Line, log: LogRow, stream: Hashable) -> None:
        self.stream = stream
        self.log, self.header, self.collected, self.last = log, line.header, line.collected, line.text
        self.more: list[str] = []
        self.has_frames = self.has_exception = self.in_python = False
        if line.may_be_failure:
            self._notice(line.text)

    def add(self, line: Line) -> None:
        self.collected = line.collected or self.collected
        if len(self.more) < MAX_JOINED_LINES:
            self.more.append(line.log.message if line.header is Header.ADDITION else line.text)
        if line.text:
            self._notice(line.text)
            self.last = line.text

    def is_continued_by(self, line: Line) -> bool:
        """Whether `line`, the next of this record's stream, is part of it."""
        text, level = line.text, self.log.level
        pause = (
            0 if line.collected is None or self.collected is None else abs(line.collected - self.collected)
        )
        if pause > MAX_PAUSE or self.header is Header.WHOLE:
            return False
        if line.header is Header.ADDITION or not text or self._expects(text):
            return True
        if line.may_be_failure and failures.crash_level(text):
            # A logger's own stack trace follows its warning or error. After anything else, it is a crash.
            if failures.PYTHON_TRACEBACK.match(text):
                return level in _TROUBLE and not self.has_frames
            return level in _ERRORS and not (self.has_frames or failures.crash_level(self.log.message))
        # With no time from a wrapper, a line that has none of its own can only be part of the one above.
        lacks_a_time = line.collected is None and self.log.ts is not None
        if line.header is Header.LEVEL:
            return lacks_a_time and level in _ERRORS and line.log.level in _ERRORS
        if lacks_a_time or (text[0].isspace() and line.collected is None):
            return True
        if line.may_be_failure and (failures.CONTINUATION.match(text) or failures.FRAME.match(text)):
            return True
        if text.startswith(("\t", "  ")):
            # A program's plain output, such as a banner or a table, is indented too.
            is_open = self.has_frames or self.has_exception or self.log.message.endswith(("{", "["))
            return is_open or self.header is not Header.NONE or level in _TROUBLE
        if line.may_be_failure and failures.EXCEPTION.match(text):
            is_announced = level in _TROUBLE or (self.header is not Header.NONE and pause < SECOND)
            return is_announced and not (self.has_frames or self.has_exception)
        if level in _TROUBLE and failures.GO_FUNCTION.match(text):
            return True
        is_cut_in_lines = self.header is Header.TIME or self.has_exception
        return (
            is_cut_in_lines
            and level in _TROUBLE
            and pause < SECOND
            and not (self.has_frames or line.log.level)
        )

    def row(self) -> LogRow:
        if not self.more:
            return self.log
        log = multiline.joined(self.log, self.more)
        return log._replace(level="error") if log.level is None and self.has_frames else log

    def _expects(self, text: str) -> bool:
        """Whether the layout of the lines so far calls for a line like `text`."""
        if self.in_python or self.last.startswith(failures.PYTHON_CHAIN):
            return True
        if self.last.endswith(":") and failures.RUST_PANIC.match(self.last):
            return True
        if self.header is Header.NONE:
            return False
        if self.header is Header.TIME and not (self.log.message or self.more):
            # Oracle, Erlang and MySQL's slow log give the time a line of its own.
            return True
        is_second = not self.more and multiline.is_second_line(self.log, text)
        return is_second or multiline.is_in_slow_query(self.log, self.more, text)

    def _notice(self, text: str) -> None:
        if failures.FRAME.match(text):
            self.has_frames = True
            # A traceback's frames are indented, and the first line that is not names the exception.
            self.in_python = self.in_python or text.startswith('  File "')
        elif not text[:1].isspace():
            self.in_python = False
            self.has_exception = self.has_exception or bool(failures.EXCEPTION.match(text))


class Joiner(Generic[R]):
    """Turns the lines of one file into rows, in the order of their first lines."""

    def __init__(self) -> None:
        self.line_number = 0
        """That of the line to be added next, for a caller that wants to know where each record starts."""
        self.last_start = 0
        """The `line_number` at which the latest record started."""
        self.must_start = False
        """Makes the next line start a record, for a caller that has skipped the lines before it."""
        self._started = 0
        self._waiting: deque[tuple[int, int, _Record | R]] = deque()
        """Each with the count of records up to it, and its line's number."""
        self._latest: dict[Hashable, _Record] = {}
        self._stream: Hashable = None

    def continue_with(self, line: Line) -> bool:
        """Adds `line` to the latest record of its stream, if it is part of that. Says whether it was."""
        if line.stream is not None or line.header is not Header.NONE:
            self._stream = line.stream
        if line.header in _ALWAYS_FIRST or self.must_start:
            return False
        record = self._latest.get(self._stream)
        if record is None or not record.is_continued_by(line):
            # An empty line is no record, unless its wrapper says something of it.
            return not (line.text or line.log.level or line.log.trace_id)
        if (
            not record.has_frames
            and record.log.level not in _TROUBLE
            and failures.NODE_FRAME.match(line.text)
        ):
            record = self._split_at_exception(record, line)
        record.add(line)
        return True

    def start_with(self, line: Line) -> None:
        """Starts a record with `line`, which `continue_with` has refused. With no time, it gets the last one's."""
        log = line.log
        if log.ts is None and (before := self._latest.get(self._stream)):
            log = log._replace(ts=before.log.ts, service=log.service or before.log.service)
        if line.may_be_failure and log.level not in _TROUBLE and failures.EXCEPTION.match(line.text):
            log = log._replace(level="error")
        self._latest[self._stream] = record = _Record(line, log, self._stream)
        self._wait(record)

    def add(self, line: Line) -> None:
        """Continues a record with `line`, or else starts one."""
        if not self.continue_with(line):
            self.start_with(line)

    def add_row(self, row: R) -> None:
        """Adds a row that is already whole, so that it keeps its place among the others."""
        self._wait(row)

    def skip(self, records: int) -> None:
        """Counts records that were read elsewhere, so that earlier ones are finished at the same point."""
        self._started += records

    def finished(self, keep: int = MAX_OPEN_RECORDS) -> Iterator[R | LogRow]:
        """Removes and gives the rows of all records but the latest `keep`."""
        return (row for _, row in self.numbered(keep))

    def numbered(self, keep: int = MAX_OPEN_RECORDS) -> Iterator[tuple[int, R | LogRow]]:
        """As `finished`, with the `line_number` at which each started."""
        while self._waiting and self._started - self._waiting[0][0] >= keep:
            _, number, record = self._waiting.popleft()
            if isinstance(record, _Record):
                if self._latest.get(record.stream) is record:
                    del self._latest[record.stream]
                yield number, record.row()
            else:
                yield number, record

    def _wait(self, record: _Record | R) -> None:
        self._started += 1
        self.last_start = self.line_number
        self._waiting.append((self._started, self.line_number, record))

    def _split_at_exception(self, record: _Record, frame: Line) -> _Record:
        """Node.js prints an uncaught `TypeError: …` under whatever was logged last. Its first frame shows that."""
        named = failures.EXCEPTION.match(record.last) if record.more and record.more[-1] else None
        if not named or named["package"] or record.log.level is None:
            return record
        text = record.more.pop()
        log = record.log._replace(
            ts=frame.collected or record.log.ts, level="error", message=text, trace_id=None
        )
        self.start_with(frame._replace(log=log, text=text))
        return self._latest[self._stream]


def joined(rows: Iterable[R], reading: Reading) -> Iterator[R | LogRow]:
    """`rows`, with every `Envelope` unwrapped and joined. Other rows pass through."""
    joiner, unwrapper, has_envelopes = Joiner[R](), Unwrapper(reading), False
    for row in rows:
        if isinstance(row, Envelope):
            has_envelopes = True
            if line := unwrapper.read(row.message, row):
                joiner.add(line)
        elif has_envelopes:
            joiner.add_row(row)
        else:
            yield row
            continue
        yield from joiner.finished()
    for line in unwrapper.unfinished():
        joiner.add(line)
    yield from joiner.finished(keep=0)


def in_time_order(rows: Iterable[R]) -> Iterator[R | Envelope]:
    """`rows`, with each run of envelopes from the oldest on. Many downloads have the newest line first."""
    for is_envelope, run in groupby(rows, key=lambda row: isinstance(row, Envelope)):
        if not is_envelope:
            yield from run
            continue
        while envelopes := [row for row in islice(run, SORTED_TOGETHER) if isinstance(row, Envelope)]:
            times = [row.ts for row in envelopes if row.ts is not None]
            if len(times) == len(envelopes):
                # Lines with the same time are in the order of the whole download.
                if sum((late < early) - (late > early) for early, late in pairwise(times)) > 0:
                    envelopes.reverse()
                envelopes.sort(key=lambda row: row.ts or 0)
            yield from envelopes


def log_rows(rows: Iterable[R], reading: Reading) -> Iterator[R | LogRow]:
    """The rows to store for a file's records, some of which may be envelopes, in any order of time."""
    return with_file_facts(joined(in_time_order(rows), reading), reading)


def with_file_facts(rows: Iterable[R], reading: Reading) -> Iterator[R | LogRow]:
    """`rows`, with the pod or instance that the file's name gives. Notes it if no log line has a level."""
    for row in rows:
        yield with_named_source(row, reading) if isinstance(row, LogRow) else row
    if reading.has_levels is False:
        reading.warn(
            "no line has a level, so none counts as an error; if a field holds it, pass --field level=NAME",
            "logs",
        )


def with_named_source(log: LogRow, reading: Reading) -> LogRow:
    """One row of `with_file_facts`."""
    source = reading.named_source
    reading.has_levels = reading.has_levels or log.level is not None
    if source.attributes and log.service in (None, source.service):
        return log._replace(attributes={**source.attributes, **log.attributes})
    return log
