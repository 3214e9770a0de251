"""syslog: RFC 5424, RFC 3164, the files of rsyslog, `journalctl`'s text, and Heroku's drains and CLI."""

import re
from functools import lru_cache

from rca_mcp.importers.formats.lines.parts import Envelope
from rca_mcp.importers.levels import level_of
from rca_mcp.importers.reading import Reading

NAME = "syslog"
START = re.compile(r"(?:0+ )?<0|Aaa [ 0]|0000-00-00A|0{10}\.")

# Heroku leaves out the structured data, so a message's own `[request-id]` must not pass for it.
_RFC_5424 = re.compile(
    r"(?:\d+ )?<(?P<priority>\d{1,3})>1 (?P<time>\S+) (?P<host>\S+) (?P<tag>\S+) (?P<pid>\S+) (?P<msgid>\S+)"
    r'(?: (?P<data>-(?= |$)|(?:\[[^\s"\]=]+(?:(?: [^\s"\]=]+="(?:[^"\\]|\\.)*")+|(?<=@)\d+)\])+))?'
    r" ?\ufeff?(?P<message>.*)"
)
_RFC_3164 = re.compile(
    r"(?:(?:\d+ )?<(?P<priority>\d{1,3})>)?"
    r"(?P<time>[A-Z][a-z]{2} +\d\d?(?: \d{4})? \d\d:\d\d:\d\d(?:\.\d+)?"
    r"|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:[-+]\d\d:?\d\d|(?P<zulu>Z))"
    r"|[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d:\d\d [A-Z]{3,4}|\d{10}\.\d{6})"
    r" (?:(?P<host>[\w.-]+) )?(?:(?:kern|user|daemon|auth|authpriv|cron|mail|local\d)\.(?P<severity>[a-z]+) )?"
    r"(?P<tag>[\w./@()-]+)(?:\[(?P<pid>\d+|[a-z][\w.-]*)\](?::|(?<=\d\])(?<=\.\d\]))|:)(?: |$)(?P<message>.*)"
)
LINES = (_RFC_5424, _RFC_3164)
_PARAMETER = re.compile(r'([^\s="\[]+)="((?:[^"\\]|\\.)*)"')
_HEROKU_SOURCES = ("app", "heroku")


def parse(line: str, reading: Reading) -> Envelope | None:
    found = _RFC_5424.match(line) or _RFC_3164.match(line)
    if not found:
        return None
    parts = {name: value for name, value in found.groupdict().items() if value not in (None, "-")}
    # `TIME INFO server: started` and `TIME Caused by: x` have the same outline.
    if "priority" not in parts and (
        _is_level(found["host"])
        or _is_level(found["tag"])
        or not ("pid" in parts or ("host" in parts and "zulu" not in parts and parts["host"] != "Caused"))
    ):
        return None
    attributes: dict[str, str] = {name: parts[name] for name in ("host", "pid", "msgid") if name in parts}
    if "data" in parts:
        attributes |= dict(_PARAMETER.findall(parts["data"]))
    service = parts.get("tag")
    if service in _HEROKU_SOURCES and not attributes.get("pid", "0").isdigit():
        attributes |= {"source": service, "dyno": attributes.pop("pid")}
        service = attributes["dyno"].partition(".")[0]
    severity = int(parts["priority"]) % 8 if "priority" in parts else parts.get("severity")
    # rsyslog writes control characters in octal.
    message = found["message"].replace("#012", "\n").replace("#011", "\t").replace("#033", "\x1b")
    level = None if severity is None else level_of(severity)
    return Envelope(reading.times.read(found["time"]), service, level, message, None, attributes)


@lru_cache(maxsize=1024)
def _is_level(word: str | None) -> bool:
    return word is not None and len(word) > 2 and word.lower() != "http" and level_of(word) is not None
