"""logfmt: `time=2026-03-02T09:00:00Z level=info msg="cache miss" key=42`."""

import json
import re

from rca_mcp.importers.fields import Fields
from rca_mcp.importers.json_text import unquoted
from rca_mcp.importers.levels import level_of, more_severe
from rca_mcp.importers.reading import Reading
from rca_mcp.importers.records import HTTP_REQUEST, HTTP_STATUS
from rca_mcp.snapshot.rows import LogRow

NAME = "logfmt"
START = re.compile(r"(?!0000-)[^\s=]*(?:=|$)")

FIRST_KEY = re.compile(r"[\w.@/-]+=")
_PAIR = re.compile(r'([^\s="]+)(?:=(?:"((?:[^"\\]|\\.)*)"?|(\S*)))?')
_MILLISECONDS = re.compile(r"\d+ms")
_HEROKU_LEVEL = "at"
NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{0,14}[1-9])?")


def parse(line: str, reading: Reading) -> LogRow | None:
    if not FIRST_KEY.match(line):
        return None
    reader, pairs = reading.records, list(_PAIR.finditer(line))
    fields = Fields({_key(pair): _value(pair) for pair in pairs})
    roles = [role for role in ("time", "level", "message") if fields.has(reader.roles[role])]
    words = sum(pair.lastindex == 1 for pair in pairs)
    if (
        len(pairs) < 2
        or not (roles or fields.has(*HTTP_REQUEST, HTTP_STATUS))
        or (len(roles) < 2 and 2 * words >= len(pairs))
    ):
        return None
    log = reader.log(fields)
    if _HEROKU_LEVEL in fields.rest:
        log = log._replace(level=more_severe(log.level, level_of(fields.rest[_HEROKU_LEVEL])))
    # Loose words are an unquoted message, which only the line itself keeps in order.
    if words > 1 or "message" not in roles:
        kept = (
            pair[0]
            for pair in pairs
            if _key(pair) in fields.rest or pair[1] == fields.key(reader.roles["message"])
        )
        return log._replace(message=" ".join(kept))
    return log


def record_of(line: str) -> dict[str, object]:
    """The keys and values of a line."""
    return {_key(pair): _value(pair) for pair in _PAIR.finditer(line)}


def _key(pair: re.Match[str]) -> str:
    """Heroku's router writes how long a request took as `service=18ms`."""
    key = pair[1]
    return "service_time" if key == "service" and _MILLISECONDS.fullmatch(pair[3] or "") else key


def _value(pair: re.Match[str]) -> object:
    if pair[2] is not None:
        return unquoted(pair[2])
    if pair[3] is None:
        return True
    return json.loads(pair[3]) if NUMBER.fullmatch(pair[3]) else pair[3]
