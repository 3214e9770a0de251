"""An ISO 8601 time and then a level or a thread, as log4j, Logback, Spring Boot and Python write them."""

import re
from collections.abc import Sequence

from rca_mcp.importers.formats.bulk import expressions as sql
from rca_mcp.importers.formats.bulk.dialects.level_words import (
    ALL_LEVELS,
    ANY_LEVEL_WORD,
    LEVEL,
    level_named_in,
)
from rca_mcp.importers.formats.bulk.loose_patterns import loosened
from rca_mcp.importers.formats.lines import klog, logfmt, plain, proxy_log, wrappers
from rca_mcp.importers.reading import Reading

_TIME = sql.ISO_TIME.replace("{1,9}", "{1,6}") + r"(?:Z|[-+](?:0\d|1[0-4]):?[0-5]\d)?"
_BEFORE_LEVEL = rf"(?:{_TIME}|\[{_TIME}\])[ \t]+(?:[|-] +)?"
_HEADER = rf"^{_BEFORE_LEVEL}(?:{LEVEL})?"
# With no level after it, a time must end as `times.read_at` expects of the commonest spelling.
_LEVEL_LATER = rf"{_TIME} +\[[a-z]|{sql.ISO_TIME} - [a-z_]"
_LINE = rf"(?:{_BEFORE_LEVEL}{LEVEL}|{_LEVEL_LATER}){sql.TO_THE_END}"
_THREAD_THEN_LEVEL = r"^\[[a-z][^\]]*\] [A-Z]{4,5} "
_START = re.compile(rf"{_BEFORE_LEVEL}{LEVEL}|{_LEVEL_LATER}")

_OTHER_LINES = f"^{loosened(*proxy_log.LINES)}"
_OTHER_MESSAGES = (
    rf"^(?:[{{ \t]|$|{loosened(klog.LINE, logfmt.FIRST_KEY, *proxy_log.LINES, *wrappers.AFTER_TIME)})"
    r'|\t\{|\] "|said into'
)
# PostgreSQL's `ERROR:  text` and `DETAIL:  text`, in any language.
_POSTGRES = r"(?:^|[^\w.])[A-Z_\x{80}-\x{10ffff}]{1,14}[1-5]?(?::  | : )"
_OTHER_LEVELS = (
    rf"^(?:\[pod/|\[ *{ANY_LEVEL_WORD} *\]|{ANY_LEVEL_WORD}(?:\t| *\||: )"
    r"|[0-9a-f]{8} |[\w.-]+\.[A-Z]{4,9}: )"
)
_SPRING_BOOT = r"^\d+ --- \[([\w.-]+)\] \["
_SPRING_BOOT_THREAD = r"^\d+ --- \[[\w.-]+\] \[(?:[0-9a-f]{32}-| *\])"
_SLEUTH = r"^\[([\w.-]+),[0-9a-f]*,[0-9a-f]*(?:,\w*)?\]"


def fits(text: str) -> bool:
    return _START.match(text) is not None


def steps(sample: Sequence[str], reading: Reading, is_timed: bool) -> sql.Steps:
    after_thread = sql.extract(sql.extract("message", _THREAD_THEN_LEVEL), "([A-Z]{4,5}) $", 1)
    # An RFC 3339 time with no level near it may be a collector's, before a line of the application.
    later_word = f"""CASE
        WHEN {sql.matches("message", _OTHER_LEVELS)} THEN NULL
        WHEN {sql.matches("message", _THREAD_THEN_LEVEL)} THEN lower({after_thread})
        WHEN lacks_zone THEN {sql.level_word_in("message")}
    END"""
    may_name_service = sql.matches("message", f"^{loosened(plain.SPRING)}")
    conditions = [
        "written IS NOT NULL AND level IS NOT NULL AND is_hint_sure",
        sql.is_all("text", _LINE),
        f"NOT {sql.matches('text', _OTHER_LINES)} AND NOT {sql.matches('message', _OTHER_MESSAGES)}",
        "NOT " + sql.all_of("contains(text, ':  ') OR contains(text, ' : ')", sql.matches("text", _POSTGRES)),
        "NOT " + sql.all_of("service IS NULL AND strlen(text) != length(text)", may_name_service),
    ]
    return [
        {"header": sql.extract("text", _HEADER)},
        {"time": sql.extract("header", _TIME), "message": "substring(text, strlen(header) + 1)"},
        {"written": sql.time_of("time", reading), "lacks_zone": sql.lacks_zone("time")},
        *sql.trace_id_steps("text"),
        {
            "level": f"""CASE WHEN {sql.matches("header", "[A-Za-z]{4}")} THEN {level_named_in("header")}
                ELSE {sql.looked_up(later_word, ALL_LEVELS)} END""",
            "service": f"""CASE
                WHEN {sql.matches("message", _SPRING_BOOT)} AND NOT {sql.matches("message", _SPRING_BOOT_THREAD)}
                    THEN {sql.extract("message", _SPRING_BOOT, 1)}
                WHEN {sql.matches("message", _SLEUTH)} THEN {sql.extract("message", _SLEUTH, 1)}
            END""",
            "trace_id": "hinted_id",
            "attributes": "'{}'",
        },
        {"is_regular": sql.all_of(*conditions)},
    ]
