"""Text that has its time from a wrapper alone. It starts with a level, or with an ordinary word."""

from collections.abc import Sequence

from rca_mcp.importers import times
from rca_mcp.importers.formats.bulk import expressions as sql
from rca_mcp.importers.formats.bulk.dialects.level_words import (
    ALL_LEVELS,
    ANY_LEVEL_WORD,
    LEVEL,
    level_named_in,
)
from rca_mcp.importers.formats.bulk.loose_patterns import loosened
from rca_mcp.importers.formats.lines import (
    failures,
    klog,
    logfmt,
    plain,
    proxy_log,
    syslog,
    untimed,
    wrappers,
)
from rca_mcp.importers.reading import Reading

# `untimed.parse` allows only one blank inside the bracket.
_HEADER = f"^{LEVEL}".replace(r"\[ *", r"\[ ?")
_LINE = rf"(?:{LEVEL}|[A-Za-z]){sql.TO_THE_END}"
_TIME = rf"(?:{loosened(plain.BEFORE_TIME)}|\[)?{loosened(times.MAY_BE_A_TIME)}.*(?:\d[:.]\d\d|\d{{4}})"
_DIALECTS = loosened(
    *(klog.LINE, logfmt.FIRST_KEY, untimed.POSTGRES),
    *(*proxy_log.LINES, *syslog.LINES, *wrappers.AFTER_TIME, *wrappers.AFTER_A_WORD),
)
_OTHER_LINES = rf'^(?:{_TIME}|{_DIALECTS}|std(?:out|err) [PF])|\] "'
_NOT_ORDINARY = (
    rf"^(?:\[|[A-Z]{{4}}\[|{ANY_LEVEL_WORD}[:\t| ]|[A-Za-z_]+[^\x00-\x7f]"
    rf"|{loosened(failures.ANY_OF_THESE, failures.GO_FUNCTION)})"
)


def fits(text: str) -> bool:
    return text[:1].isalpha() or text.startswith("[")


def steps(sample: Sequence[str], reading: Reading, is_timed: bool) -> sql.Steps | None:
    if not is_timed:
        return None
    conditions = [
        f"is_hint_sure AND message != '' AND NOT {sql.matches('text', _OTHER_LINES)}",
        sql.is_all("text", _LINE),
        f"header != '' OR NOT {sql.matches('text', _NOT_ORDINARY)}",
    ]
    return [
        {"header": sql.extract("text", _HEADER)},
        *sql.trace_id_steps("text"),
        {
            "written": "NULL::TIMESTAMP",
            "lacks_zone": "false",
            "service": "NULL::VARCHAR",
            "level": f"""CASE WHEN header != '' THEN {level_named_in("header")}
                ELSE {sql.looked_up(sql.level_word_in("text"), ALL_LEVELS)} END""",
            "message": "substring(text, strlen(header) + 1)",
            "trace_id": "hinted_id",
            "attributes": "'{}'",
        },
        {"is_regular": sql.all_of(*conditions)},
    ]
