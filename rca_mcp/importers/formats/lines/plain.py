"""Any line that starts with its time, or with a level and then its time: log4j, Python, nginx, zap, Redis."""

import re

from rca_mcp.importers.formats.lines import postgres
from rca_mcp.importers.formats.lines.parts import Envelope
from rca_mcp.importers.levels import level_of
from rca_mcp.importers.reading import Reading
from rca_mcp.snapshot.rows import LogRow, Micros

NAME = "plain text"
START = re.compile(r"(?![Aa]a*(?:=| a))")

BEFORE_TIME = re.compile(
    r"(?: {0,3}\[? ?(?P<level>[A-Za-z]{1,11}) *[\]:,]?[ \t|-]*(?P<thread>\[[^\]\d][^\]]*\] +)?"  # Cassandra's thread
    r"|=(?P<report>[A-Z]+) REPORT==== "  # Erlang
    r"|(?P<redis>\d+:[A-Z] )|\[[\w.:-]+\] +|# Time: |(?P<weblogic>(?:####)?<))(?=[\[\dA-Z])\[?"
)
_AFTER_TIME = re.compile(r"[\]>]?:?[ \t]*(?:[|,;-][ \t]+|[|;]|===$)?")
_LEADING_LEVEL = re.compile(
    r"(?:\[ *(\w{3,11}) *\]|<([A-Z][a-z]+)>|([A-Z]{3,9})\b(?![-_./=])|([A-Za-z]{4,11})(?=\t| *\|)"
    r"|([DIWEF])(?:! | \| | +(?=[A-Z_-]+ +\[)))[ \t:|]*(?:- +)?"  # The last is Telegraf, etcd and old MongoDB.
)
_RUBY = re.compile(r" ?#\d+\] +(?:DEBUG|INFO|WARN|ERROR|FATAL|ANY) -- (?:: ?)?")
_REDIS_LEVELS = {" . ": "debug", " - ": "debug", " * ": "info", " # ": "warn"}
# Logback, WebSphere, Monolog and PgBouncer.
_LATER_LEVEL = re.compile(
    r"\[(?!pod/)[a-z][^\]]*\] ([A-Z]{4,5}) |[0-9a-f]{8} \S+ +([FEWID]) |[\w.-]+\.([A-Z]{4,9}): |\[\d+\] (LOG) "
)
# The application's name in Spring Boot 3.2 and later, and in Spring Cloud Sleuth.
SPRING = re.compile(
    r"\d+ --- \[([\w.-]+)\] \[(?![0-9a-f]{32}-| *\])|\[([\w.-]+),[0-9a-f]*,[0-9a-f]*(?:,\w*)?\]"
)
# PHP-FPM passes on all that its workers write as warnings.
_PHP_WORKER = re.compile(
    r'WARNING: \[pool \S+\] child (?P<pid>\d+) said into (?P<stream>stdout|stderr): "(?P<line>.*?)"?$'
)
_EPOCH = re.compile(r"\[?(1\d{9}(?:\d{3}|\.\d+)?)\b")


def parse(line: str, reading: Reading) -> LogRow | None:
    before = None
    timed = reading.times.read_at(line, 1 if line.startswith("[") else 0)
    if (
        not timed
        and (before := BEFORE_TIME.match(line))
        and (not before["level"] or level_of(before["level"]))
    ):
        timed = reading.times.read_at(line, before.end())
    if not timed and (epoch := _EPOCH.match(line)) and (ts := reading.times.read(epoch[1])):
        before, timed = None, (ts, epoch.end())
    if not timed:
        return None
    ts, rest = timed[0], line[timed[1] :]
    if before and before["redis"]:
        return LogRow(ts, None, _REDIS_LEVELS.get(rest[:3]), rest[3 if rest[:3] in _REDIS_LEVELS else 1 :])
    after = _RUBY.match(rest) or _AFTER_TIME.match(rest)
    text = rest[after.end() :] if after else rest
    if before and (word := before["level"] or before["report"]):
        level = "error" if word == "CRASH" else level_of(word)
        return _row(ts, level, (before["thread"] or "") + text)
    if "said into" in text and (worker := _PHP_WORKER.match(text)):
        return Envelope(
            ts, None, None, worker["line"], None, {"pid": worker["pid"], "stream": worker["stream"]}
        )
    log = postgres.parse_after_time(ts, text) or _with_leading_level(ts, text)
    if log:
        return log
    if (later := _LATER_LEVEL.match(text)) and (level := level_of(later[later.lastindex or 0])):
        return _row(ts, level, text)
    is_rfc_3339 = line[10:11] == "T" and line[0].isdigit() and reading.times.was_exact
    if is_rfc_3339 and (rest.startswith(" ") or (not rest and line.endswith("Z"))):
        # A collector may have put this time before a line that has its own, or before part of a stack trace.
        return Envelope(ts, None, None, rest[1:])
    return _row(ts, None, text)


def without_level(text: str) -> str:
    """`text` without the level that it starts with, if it starts with one."""
    log = _with_leading_level(None, text.lstrip())
    return log.message if log and log.message else text


def _with_leading_level(ts: Micros | None, text: str) -> LogRow | None:
    found = _LEADING_LEVEL.match(text)
    level = found and level_of(found[found.lastindex or 0])
    return _row(ts, level, text[found.end() :]) if found and level else None


def _row(ts: Micros | None, level: str | None, text: str) -> LogRow:
    spring = SPRING.match(text)
    return LogRow(ts, spring and (spring[1] or spring[2]), level, text)
