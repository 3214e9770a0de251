"""Wrappers that can be told from a single line: those of CRI, kubectl, Loki, Fluentd and the like."""

import re

from rca_mcp.importers.fields import Fields, names
from rca_mcp.importers.formats.lines import prefixes
from rca_mcp.importers.formats.lines.parts import Envelope, Fragment
from rca_mcp.importers.json_text import unquoted
from rca_mcp.importers.levels import level_of
from rca_mcp.importers.reading import Reading

NAME = "plain text"
START = re.compile(r'0000-00-00A|0{11}|[{"@]|\[aaa/|AAAAAA: AAA|[-a0._]+(?:: |:?$)')

_RFC_3339 = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)"
CRI = re.compile(r"\s*(\d{4}-\S+) (stdout|stderr) ([PF])(?::\S*)?(?: |$)")
# `--timestamps` writes nanoseconds, which few loggers do. `plain` takes the shorter times.
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{7,9}(?:Z|[-+]\d\d:\d\d))(?: |$)")
GRAFANA = re.compile(r"(\d{13})\t(?:\d{4}-\d\d-\d\d[T ][-+\d:.Z]+\t)?")
# The file outputs of Fluentd and Fluent Bit.
_FLUENTD = re.compile(rf'({_RFC_3339})\t(?!(?i:debug|info|warn|error)\t)[\w.-]+\t(?=\{{")')
_FLUENT_BIT = re.compile(r'[\w.-]+: \[(\d{10}\.\d+), (?=\{")')
# rsyslog's mark for JSON, and PHP-FPM's for what a script logged.
_MARKER = re.compile(r"@cee: ?|NOTICE: PHP message: ")
_LOKI_LABELS = re.compile(r'\{((?:\w+="(?:[^"\\]|\\.)*"(?:, )?)*)\} ')
LOGCLI = re.compile(rf"{_RFC_3339} {_LOKI_LABELS.pattern}")
_LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
_LOKI_LEVEL = names("level detected_level severity")
# The streams of Lambda and of ECS, or any stream before a line of JSON.
_AWS_STREAM = re.compile(r'(\d{4}/\d\d/\d\d/\S*\]\w+|[^\s=]+/[0-9a-f]{32}|[^\s"/]*+/\S++(?= \{"))(?: |$)')
_FLY = re.compile(
    r"(?P<source>[a-z]+)\[(?P<instance>[0-9a-f]{8,14})\] (?P<region>[a-z]{3}) \[(?P<level>\w+)\] ?"
)
AFTER_TIME = (_AWS_STREAM, _FLY, prefixes.SWARM)
"""What `parse_after_time` looks for."""
AFTER_A_WORD = (_MARKER, _FLUENT_BIT)
"""The wrappers of `parse` that may start with a letter."""


def parse(line: str, reading: Reading) -> Envelope | None:
    if line[:1].isdigit():
        if found := CRI.match(line):
            return cri_envelope(found, reading)
        if found := _TIMESTAMP.match(line) or GRAFANA.match(line) or _FLUENTD.match(line):
            return Envelope(reading.times.read(found[1]), None, None, line[found.end() :])
    elif found := _LOKI_LABELS.match(line):
        # logcli pads the labels, so indentation is told only by a tab.
        text = line[found.end() :].lstrip(" ")
        return loki_envelope(None, text, dict(_LABEL.findall(found[1])), reading)
    elif line.startswith("[pod/"):
        return prefixes.envelope_of(line, prefixes.KUBECTL)
    elif line.startswith('"{\\"') and line.endswith('}"'):
        # JSON that was encoded twice.
        return Envelope(None, None, None, unquoted(line[1:-1]))
    elif found := _MARKER.match(line):
        return Envelope(None, None, None, line[found.end() :])
    elif line.endswith("}]") and (found := _FLUENT_BIT.match(line)):
        return Envelope(reading.times.read(found[1]), None, None, line[found.end() : -1])
    return None


def parse_after_time(text: str) -> Envelope | None:
    """The wrappers that are told only by what follows their time."""
    if "/" in text and (found := _AWS_STREAM.match(text)):
        return Envelope(None, None, None, text[found.end() :], None, {"logStreamName": found[1]})
    if "] " in text and (found := _FLY.match(text)):
        attributes = found.groupdict()
        level = level_of(attributes.pop("level"))
        return Envelope(None, None, level, text[found.end() :], None, attributes)
    return prefixes.envelope_of(text, prefixes.SWARM) if "@" in text else None


def cri_envelope(found: re.Match[str], reading: Reading) -> Envelope:
    """The envelope of a line that `CRI` has matched. P marks a part of a line."""
    kind = Envelope if found[3] == "F" else Fragment
    text = found.string[found.end() :]
    return kind(reading.times.read(found[1]), None, None, text, None, {"stream": found[2]})


def loki_envelope(ts: int | None, line: str, labels: dict[str, object], reading: Reading) -> Envelope:
    """The envelope of a line with Loki's labels."""
    fields = Fields(labels)
    level, trace_id = fields.take(_LOKI_LEVEL, level_of), reading.records.trace_id(fields)
    return Envelope(ts, reading.records.service_in(fields.rest), level, line, trace_id, fields.rest)
