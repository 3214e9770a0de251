"""Text logs. A line in one of the dialects of `lines/` starts a record, and the lines after it continue it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from rca_mcp.importers.fields import workload_of
from rca_mcp.importers.file_names import source_named_by
from rca_mcp.importers.formats.bulk.text_blocks import read_lines
from rca_mcp.importers.formats.bulk.wrappers import text_wrapper
from rca_mcp.importers.formats.lines import (
    access_log,
    failures,
    late_time,
    plain,
    prefixes,
    untimed,
    wrappers,
)
from rca_mcp.importers.formats.lines.joining import log_rows, with_file_facts
from rca_mcp.importers.formats.lines.line_reader import LineReader
from rca_mcp.importers.formats.lines.parts import Envelope, inside_of
from rca_mcp.importers.formats.lines.unwrapping import (
    DIALECTS,
    Dialect,
    Header,
    Line,
    Unwrapper,
    without_escapes,
)
from rca_mcp.importers.levels import level_in
from rca_mcp.importers.reading import SAMPLE_RECORDS, VOTERS, Reading
from rca_mcp.snapshot.rows import LogRow

_LOG_FILE = re.compile(r"(?:[._-]|^)(?:logs?|out|err)(?:[.-]\d+|\.txt|\.gz|\.zst)*$", re.IGNORECASE)
_JOURNAL_HEADER = re.compile(r"-- (?:Logs|Journal) begins? at .*ends? at \w+ (\d{4})-(\d\d)")
# What `kubectl cluster-info dump`, `tail` and `journalctl` write between the lines of logs.
_HEADING = re.compile(
    r"==== START logs for container (?P<container>\S+) of pod (?P<namespace>[^/\s]+)/(?P<pod>\S+) ====$"
    r"|==> (?P<path>.+) <==$|==== END logs for .*|-- (?:Boot \w+|Reboot|No entries) --$"
)
_NAMING_HEADING = re.compile(rb"==(?:== START logs for |> .+ <==\n)")
_COMMON_LABELS = "Common labels: "
_DIGIT = re.compile(r"\d")


def matches(reading: Reading) -> bool:
    lines = reading.source.head[:SAMPLE_RECORDS]
    if is_named_csv(reading):
        return False
    if reading.named or _LOG_FILE.search(reading.source.path.name):
        return True
    # A note or a README may quote a line or two, and is still no log.
    is_prose = reading.source.path.suffix.lower() in (".md", ".rst", ".html", ".yaml", ".yml", ".py", ".sh")
    return not is_prose and bool(
        _dialects_in(lines, reading) or 2 * sum(map(bool, map(level_in, lines))) > len(lines)
    )


def is_named_csv(reading: Reading) -> bool:
    """A table whose header was not found would pass for a text log, and lose its columns in silence."""
    return bool({".csv", ".tsv"} & set(map(str.lower, reading.source.path.suffixes)))


def read(reading: Reading) -> Iterator[LogRow]:
    head = reading.source.head
    if header := _JOURNAL_HEADER.match(head[0]):
        reading.times.written_in(int(header[1]), int(header[2]))
    # If the first lines leave no doubt, the others need not be read twice.
    seen = _dialects_in(head[:VOTERS], reading)
    if list(seen.values()) == [VOTERS] and access_log.NAME not in seen:
        counted = head[:VOTERS]
    else:
        counted, seen = head, _dialects_in(head, reading)
    reading.found(seen.most_common(1)[0][0] if seen else plain.NAME)
    if (
        2 * sum(bool(wrappers.GRAFANA.match(line) or wrappers.LOGCLI.match(line)) for line in counted)
        > seen.total()
    ):
        return log_rows(_downloaded_lines(reading), reading)
    dialects, prefix = DIALECTS, _prefix_in(head)
    texts = [text for text, _ in (_split(line, prefix) for line in head)] if not seen else []
    if texts and late_time.fits(texts, reading.on_trial()):
        dialects, seen = (late_time, *DIALECTS), Counter([late_time.NAME])
    elif any(map(untimed.CLOCK.match, texts)):
        reading.note("its times have no date; export it again with --timestamps, or log the date")
    only_requests = set(seen) == {access_log.NAME} and prefix is None
    reader = _TextReader(reading, bool(seen), only_requests, prefix, dialects)
    wrapper = text_wrapper(prefix, head[:SAMPLE_RECORDS]) if dialects is DIALECTS else None
    return with_file_facts(read_lines(reader, wrapper, reading), reading)


def join_lines(
    lines: Iterable[tuple[int, str]], reading: Reading, is_timed: bool = True, is_strict: bool = True
) -> Iterator[LogRow]:
    """The records in these numbered lines.

    In a file that `is_timed`, plain text above the first record is a banner, and is counted as not understood.
    If `is_strict`, so is any plain text that continues no record.
    """
    return _TextReader(reading, is_timed, is_strict).rows(lines)


class _TextReader(LineReader):
    def __init__(
        self,
        reading: Reading,
        is_timed: bool,
        is_strict: bool,
        prefix: re.Pattern[str] | None = None,
        dialects: tuple[Dialect, ...] = DIALECTS,
    ) -> None:
        super().__init__(reading, dialects)
        self._is_timed, self._is_strict, self._prefix = is_timed, is_strict, prefix
        self._section: Envelope | None = None
        self._first_line = ""
        """That of the latest record."""

    def can_skip(self, block: bytes) -> bool:
        """A heading gives its service to all the lines below it."""
        return self._section is None and not _NAMING_HEADING.search(block)

    def read(self, number: int, written: str, is_last: bool) -> None:
        if written.startswith(("==", "-- ")) and (heading := _HEADING.match(written)):
            self._section = _section_under(heading)
            return
        text, outer = _split(written, self._prefix)
        if (section := self._section) is not None:
            outer = inside_of(section, outer, is_exact=False) if outer else section._replace(message=text)
        if (line := self.unwrapper.read(text, outer)) is None:
            return
        is_bare = self._is_timed and line.header is Header.NONE and line.collected is None
        is_cut_off = is_bare and is_last and not self.reading.source.ends_with_newline
        if is_cut_off and _starts_alike(written, self._first_line):
            self.reading.reject(number)
        elif not self.joiner.continue_with(line):
            is_stray = is_bare and line.stream is None and (self._is_strict or not self._first_line)
            if is_stray and not _is_failure(line):
                self.reading.reject(number)
            else:
                self.joiner.start_with(line)
                self._first_line = written


def _downloaded_lines(reading: Reading) -> Iterator[Envelope]:
    """The entries of Grafana's text download or of logcli, in which a line with no time is part of an entry."""
    common = Envelope(None, None, None, "")
    entry: Envelope | None = None
    more: list[str] = []
    for _, written in reading.lines():
        line = without_escapes(written)
        if found := wrappers.GRAFANA.match(line):
            time, text = found[1], line[found.end() :]
        elif wrappers.LOGCLI.match(line):
            time, _, text = line.partition(" ")
        else:
            if entry is None and (labels := reading.json_object(line.removeprefix(_COMMON_LABELS))):
                common = wrappers.loki_envelope(None, "", labels, reading)
            more.append(line)
            continue
        if entry:
            yield entry._replace(message="\n".join([entry.message, *more]))
        entry, more = common._replace(ts=reading.times.read(time), message=text), []
    if entry:
        yield entry._replace(message="\n".join([entry.message, *more]))


def _section_under(heading: re.Match[str]) -> Envelope | None:
    if heading["pod"]:
        attributes = {name: heading[name] for name in ("namespace", "pod", "container")}
        return Envelope(None, workload_of(heading["pod"]), None, "", None, attributes)
    if heading["path"]:
        source = source_named_by(PurePath(heading["path"]), in_folder=True)
        return Envelope(None, source.service, None, "", None, source.attributes | {"file": heading["path"]})
    return None


def _is_failure(line: Line) -> bool:
    return bool(failures.crash_level(line.text) or failures.EXCEPTION.match(line.text))


def _dialects_in(lines: list[str], reading: Reading) -> Counter[str]:
    """How many of `lines` have a time, by the name of their format."""
    unwrapper, prefix = Unwrapper(reading.on_trial()), _prefix_in(lines)
    parsed = (unwrapper.read(*_split(line, prefix)) for line in lines)
    return Counter(line.dialect for line in parsed if line and line.log.ts is not None)


def _prefix_in(lines: list[str]) -> re.Pattern[str] | None:
    return prefixes.prefix_in([without_escapes(line) for line in lines[:SAMPLE_RECORDS]])


def _split(line: str, prefix: re.Pattern[str] | None) -> tuple[str, LogRow | None]:
    """`line` without its prefix, and what the prefix says."""
    outer = prefixes.envelope_of(without_escapes(line), prefix) if prefix else None
    return (outer.message, outer) if outer else (without_escapes(line), None)


def _starts_alike(line: str, other: str) -> bool:
    """Whether `line` may be the cut-off start of a line like `other`."""
    start = line[:8]
    return bool(start) and _DIGIT.sub("0", other[: len(start)]) == _DIGIT.sub("0", start)
