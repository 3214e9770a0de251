"""The common and combined formats of Apache and nginx, with any fields added."""

import re
from collections.abc import Sequence

from rca_mcp.importers.formats.bulk import expressions as sql
from rca_mcp.importers.reading import Reading
from rca_mcp.snapshot.patterns import sql_literal

# No field has a character that JSON would have to escape, but for the quotes in the added ones.
_WORD = r"[!#-\[\]-~]+"
_QUOTED = r'"[ !#-\[\]-~]*"'
_LINE = (
    r"(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{0,4}:[0-9a-f:.]+) - [!#-Z^-~]+ "
    r"\[\d\d/[A-Z][a-z][a-z]/2[01]\d\d:(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d [-+](?:0\d|1[0-4])[0-5]\d\] "
    rf'"[A-Z]+ {_WORD} HTTP/[\d.]+" [1-5]\d\d (?:0|[1-9]\d{{0,14}}|-)'
    rf"(?: {_QUOTED} {_QUOTED}(?: (?:{_QUOTED}|[!#-\[\]-~][!-\[\]-~]*))*)?"
)
_TIME_CHARS = len("02/Mar/2026:09:00:00 +0000")


def fits(text: str) -> bool:
    return re.fullmatch(_LINE, text) is not None


def steps(sample: Sequence[str], reading: Reading, is_timed: bool) -> sql.Steps:
    time = f"substring(quoted[1], strlen(quoted[1]) - {_TIME_CHARS + 1}, {_TIME_CHARS})"
    combined_chars = " + ".join(f"strlen(quoted[{number}]) + 1" for number in range(1, 7))
    members = [
        _member("client", "who[1]"),
        _member("user", "who[3]"),
        _member("method", "request[1]"),
        _member("path", "request[2]"),
        """'"status":' || outcome[2]""",
        """'"bytes":' || nullif(outcome[3], '-')""",
        _member("referrer", "quoted[4]"),
        _member("user_agent", "quoted[6]"),
        _member("extra", "extra"),
    ]
    # Every line has a bracket before its time.
    may_name_a_trace = (
        "contains(text, 'race') OR contains(text, 'Root=') OR contains(text[strlen(quoted[1]):], '[')"
    )
    return [
        {"quoted": f"""CASE WHEN {sql.is_all("text", _LINE)} THEN string_split(text, '"') END"""},
        {
            "who": "string_split(quoted[1], ' ')",
            "request": "string_split(quoted[2], ' ')",
            "outcome": "string_split(quoted[3], ' ')",
            "extra": f"""replace(substring(text, {combined_chars} + 2), '"', '\\"')""",
            "written": f"make_timestamp(epoch_us(try_strptime({time}, '%d/%b/%Y:%H:%M:%S %z')))",
        },
        {"may_name_a_trace": sql.all_of(may_name_a_trace)},
        *sql.trace_id_steps("text", "may_name_a_trace"),
        {
            "is_regular": "written IS NOT NULL",
            "lacks_zone": "false",
            "service": "NULL::VARCHAR",
            "level": "CASE WHEN outcome[2] ^@ '5' THEN 'error' WHEN outcome[2] ^@ '4' THEN 'warn' ELSE 'info' END",
            "message": """concat('"', quoted[2], '" ', outcome[2])""",
            "trace_id": "hinted_id",
            "attributes": f"concat('{{', concat_ws(',', {', '.join(members)}), '}}')",
        },
    ]


def _member(key: str, value: str) -> str:
    opening = sql_literal(f'"{key}":"')
    return f"""CASE WHEN {value} NOT IN ('', '-') THEN concat({opening}, {value}, '"') END"""
