"""Taking a line out of all its wrappers, and reading what it says of itself.

Wrappers nest in any order: CloudWatch may hold Fluent Bit's JSON, which holds a CRI line, which holds log4j's.
The innermost level, time and service win, and the attributes of every layer are kept.
"""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import lru_cache
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any, NamedTuple, Protocol

from rca_mcp.importers.fields import Fields, fold
from rca_mcp.importers.formats.lines import (
    access_log,
    aws_lambda,
    failures,
    klog,
    logfmt,
    plain,
    proxy_log,
    syslog,
    untimed,
    wrappers,
)
from rca_mcp.importers.formats.lines.parts import Addition, Envelope, Fragment, inside_of
from rca_mcp.importers.formats.lines.structured import log_of_record
from rca_mcp.importers.levels import level_in, level_outside_prose
from rca_mcp.importers.reading import Reading, voters
from rca_mcp.importers.trace_ids import trace_id_in
from rca_mcp.snapshot.rows import LogRow, Micros

MAX_WRAPPERS = 20
MAX_FRAGMENTS = 1_000
MIN_RAW_SHARE = 0.2
JSON = "JSON lines"
OUTLINE_CHARS = 11
MAX_OUTLINES = 10_000
MAX_REMEMBERED_CHARS = 500

_NO_WRAPPER = LogRow(None, None, None, "")
_TO_OUTLINE = bytes.maketrans(
    (digits + ascii_lowercase + ascii_uppercase).encode(), b"0" * 10 + b"a" * 26 + b"A" * 26
)
_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_STREAM_FIELD = re.compile(
    r"(?:stream|pod|container|host|instance|file|log|task)(?:name|id|path)$"
    r"|(?:stream|pod|container|host|instance|dyno|file|source|pid|executionid)$"
)


class Dialect(Protocol):
    """A module of `lines` that reads one family of layouts."""

    NAME: str
    START: re.Pattern[str]
    """Matches the outline of every line in this dialect, so that other lines need not be tried.

    An outline is a line's first `OUTLINE_CHARS` characters, with each digit as `0` and each letter as `a` or `A`.
    """

    def parse(self, line: str, reading: Reading) -> LogRow | None:
        """The row of `line`, if it is in this dialect. A wrapper gives an `Envelope`."""


DIALECTS: tuple[Dialect, ...] = (
    klog,
    proxy_log,
    access_log,
    wrappers,
    syslog,
    aws_lambda,
    plain,
    logfmt,
    untimed,
)
_AFTER_A_HEADER: tuple[Dialect, ...] = (klog, proxy_log, access_log, logfmt)


class Header(Enum):
    """What shows that a line starts a record."""

    NONE = auto()
    LEVEL = auto()
    """A level or a time of day, but no date."""
    TIME = auto()
    WHOLE = auto()
    """JSON or a request's line, which no other line continues."""
    ADDITION = auto()
    """The line has a time, but adds to the record above."""


class Line(NamedTuple):
    """One line, out of its wrappers."""

    log: LogRow
    """Its row, should it start a record."""
    text: str
    """The line as the application wrote it."""
    header: Header
    stream: Hashable
    """Equal for the lines of one process's output. None for a line with no wrapper."""
    collected: Micros | None
    """The time that its wrappers give it."""
    dialect: str
    """The name of its outermost format, or ""."""
    may_be_failure: bool = False
    """Whether it has no header, and looks like something in `failures`."""


class Unwrapper:
    """Reads the lines of one file. It holds the parts of a long line until the last one comes."""

    def __init__(self, reading: Reading, dialects: tuple[Dialect, ...] = DIALECTS) -> None:
        self._reading, self._dialects = reading, dialects
        self._fragments: dict[Hashable, list[LogRow]] = {}
        self._by_outline: dict[bytes, list[Dialect]] = {}

    def read(self, text: str, outer: LogRow | None = None) -> Line | None:
        """The line `text`, which is inside the wrapper `outer`, if any. None while it is incomplete."""
        outermost, stream, reading = "", None, self._reading
        for _ in range(MAX_WRAPPERS):
            if outer is not None:
                stream = stream_of(outer)
                if self._fragments or type(outer) is Fragment:
                    if (outer := self._completed(outer, stream)) is None:
                        return None
                    text = outer.message
                reading = self._reading.inside_wrapper(outer.ts is not None, outer.service is not None)
            text = without_escapes(text)
            name, log = self._parse(text, reading, outer)
            outermost = outermost or name
            if not isinstance(log, Envelope):
                break
            outer = log if outer is None else inside_of(outer, log, reading.times.was_exact)
            text, log = log.message, None
        text, collected = text.rstrip(), outer and outer.ts
        if log is None:
            ts, service, guessed, _, trace_id, attributes = outer or _NO_WRAPPER
            read_words = _read_short_words if len(text) <= MAX_REMEMBERED_CHARS else _read_words
            may_be_failure, level, named_id = read_words(text, guessed)
            log = LogRow(ts, service, level, text, trace_id or named_id, attributes)
            return Line(log, text, Header.NONE, stream, collected, outermost, may_be_failure)
        header, is_exact = _header_of(log, name), reading.times.was_exact
        if header is Header.LEVEL and collected is not None:
            log = log._replace(message=plain.without_level(log.message))
        elif header is Header.TIME and name == plain.NAME:
            log = self._with_fields(log)
        if name != JSON:
            log = _with_hints(log, text)
        if outer is not None:
            log = inside_of(outer, log, is_exact)
        return Line(log, text, header, stream, collected, outermost)

    @property
    def has_fragments(self) -> bool:
        """Whether a long line still waits for its last part."""
        return bool(self._fragments)

    def unfinished(self) -> list[Line]:
        """The long lines whose last part never came."""
        lines: list[Line | None] = []
        while self._fragments:
            first = self._fragments[next(iter(self._fragments))][0]
            lines.append(self.read("", Envelope(*first._replace(message=""))))
        return [line for line in lines if line]

    def _completed(self, part: LogRow, stream: Hashable) -> LogRow | None:
        parts = self._fragments.pop(stream, [])
        parts.append(part)
        if type(part) is Fragment and len(parts) < MAX_FRAGMENTS:
            self._fragments[stream] = parts
            return None
        return Envelope(*parts[0]._replace(message="".join(one.message for one in parts)))

    def _parse(self, text: str, reading: Reading, outer: LogRow | None) -> tuple[str, LogRow | None]:
        is_timed = outer is not None and outer.ts is not None
        if text.startswith(("{", " {")) and (record := reading.json_object(text)):
            fields, roles = Fields(record), reading.records.roles
            is_record = is_timed or fields.has(roles["level"], roles["message"])
            structured = log_of_record(fields, reading)
            # Other JSON is data, printed under a line that announced it.
            return JSON, structured if is_record or structured.ts is not None else None
        if is_timed and (envelope := wrappers.parse_after_time(text)):
            return wrappers.NAME, envelope
        first, line_break, more = text.partition("\n")
        for dialect in self._candidates(first):
            if log := dialect.parse(first, reading):
                return dialect.NAME, log._replace(message=f"{log.message}\n{more}") if line_break else log
        return "", None

    def _candidates(self, text: str) -> list[Dialect]:
        outline = text[:OUTLINE_CHARS].encode("ascii", "replace").translate(_TO_OUTLINE)
        if outline not in self._by_outline:
            if len(self._by_outline) == MAX_OUTLINES:
                self._by_outline.clear()
            self._by_outline[outline] = [one for one in self._dialects if one.START.match(outline.decode())]
        return self._by_outline[outline]

    def _with_fields(self, log: LogRow) -> LogRow:
        """After its time and level, a line may have JSON, logfmt or a request. zap puts JSON after a tab."""
        reading, text = self._reading.inside_wrapper(True, log.service is not None), log.message
        start = 0 if text.startswith("{") else text.find("\t{") + 1 or None
        inner = None
        if start is not None and (record := reading.json_object(text[start:])):
            fields = Fields(record)
            if start:
                service, trace_id = reading.records.service(fields), reading.records.trace_id(fields)
                inner = LogRow(None, service, None, text[: start - 1], trace_id, fields.rest)
            else:
                inner = reading.records.log(fields)
                inner = inner._replace(
                    level=inner.level if fields.has(reading.records.roles["level"]) else None
                )
        elif log.level is None and untimed.DOTNET.match(text):
            inner = untimed.parse(text, reading)
        elif "\n" not in text and ("=" in text or "]" in text or '"' in text):
            for dialect in self._candidates(text):
                if dialect in _AFTER_A_HEADER and (inner := dialect.parse(text, reading)):
                    break
        return inside_of(log, inner._replace(ts=None), is_exact=False) if inner else log


def unwrap(envelope: LogRow, reading: Reading) -> LogRow:
    """The row of one whole record whose message may be a line with a time, a level or fields of its own."""
    unwrapper = Unwrapper(reading)
    line = unwrapper.read(envelope.message, Envelope(*envelope)) or unwrapper.unfinished()[0]
    return LogRow(*line.log)


def holds_raw_lines(sample: Sequence[Mapping[str, Any]], reading: Reading) -> bool:
    """Whether the messages of these records are lines as an application wrote them, so that all are envelopes."""
    unwrapper, reader = Unwrapper(reading.on_trial()), reading.records

    def messages_of(records: Iterable[Fields]) -> Iterator[Line]:
        for fields in records:
            if isinstance(text := fields.peek(reader.roles["message"]), str) and (
                line := unwrapper.read(text)
            ):
                yield line

    with_no_level = (fields for fields in map(Fields, sample) if reader.level(fields) is None)
    if any(_is_raw(line) and line.dialect != JSON for line in messages_of(with_no_level)):
        return True
    are_raw = list(map(_is_raw, messages_of(map(Fields, voters(sample)))))
    return sum(are_raw) > MIN_RAW_SHARE * len(are_raw)


def _is_raw(line: Line) -> bool:
    return (
        line.header in (Header.TIME, Header.WHOLE)
        or line.stream is not None
        or bool(failures.FRAME.match(line.text) or untimed.DOTNET.match(line.text))
    )


def without_escapes(text: str) -> str:
    """`text` without a terminal's colours and cursor moves."""
    return _ESCAPE.sub("", text) if "\x1b" in text else text


def _header_of(log: LogRow, dialect: str) -> Header:
    if dialect in (JSON, access_log.NAME):
        return Header.WHOLE
    if type(log) is Addition:
        return Header.ADDITION
    return Header.LEVEL if log.ts is None else Header.TIME


def _with_hints(log: LogRow, text: str) -> LogRow:
    """`log` with the level and the trace id that its words give, where its layout gave none."""
    level = log.level or level_in(log.message) or failures.implied_level(log.message)
    trace_id = log.trace_id or trace_id_in(text)
    if type(log) is LogRow and (level, trace_id) == (log.level, log.trace_id) and log.message[-1:].strip():
        return log
    return LogRow(log.ts, log.service, level, log.message.rstrip(), trace_id, log.attributes)


def _read_words(text: str, guessed: str | None) -> tuple[bool, str | None, str | None]:
    """Whether a line with no header may be part of a failure, its level, and its trace id.

    A wrapper's level is often only `guessed` from the stream, so the line's own words come first.
    """
    may_be_failure = failures.ANY_OF_THESE.match(text) is not None
    stated = level_outside_prose(text) if guessed else level_in(text)
    level = (failures.implied_level(text) if may_be_failure else None) or stated or guessed
    return may_be_failure, level, trace_id_in(text)


# The same stack frames come again and again.
_read_short_words = lru_cache(maxsize=4096)(_read_words)


def stream_of(envelope: LogRow) -> Hashable:
    """A value that is equal for the envelopes of one process's output."""
    values = envelope.attributes
    return envelope.service, *map(str, map(values.__getitem__, _stream_keys(tuple(values))))


@lru_cache(maxsize=256)
def _stream_keys(keys: tuple[str, ...]) -> list[str]:
    return sorted(key for key in keys if _STREAM_FIELD.search(fold(key)))
