"""Prometheus as text: a `/metrics` page, OpenMetrics, `promtool tsdb dump` and `promtool query`."""

import re
from collections.abc import Iterator

from rca_mcp.importers.fields import number_of
from rca_mcp.importers.json_text import unquoted
from rca_mcp.importers.reading import SAMPLE_RECORDS, Reading
from rca_mcp.importers.series import LABELS, QUOTED, named_sample
from rca_mcp.snapshot.rows import MetricMetadataRow, SampleRow

_SERIES = rf"(?P<series>[A-Za-z_:][\w:.]*(?:{LABELS})?|{LABELS})"
_VALUE = r"(?P<value>[-+]?(?:[\d.]+(?:[eE][-+]?\d+)?|Inf|NaN))"
_SAMPLE = re.compile(rf"{_SERIES}\s+(?:=> )?{_VALUE}(?:\s+(?:@\[)?(?P<time>[\d.e+]+)\]?)?(?:\s+#.*)?")
_HEADING = re.compile(rf"{_SERIES} =>")
_POINT = re.compile(rf"{_VALUE} @\[(?P<time>[\d.]+)\]")
_METADATA = re.compile(rf"#\s+(TYPE|UNIT|HELP)\s+(?:{QUOTED}|(\S+))\s+(.+)")
_LONGEST_LINE = 10_000
"""A JSON document on one line begins as a sample of Prometheus 3 does, and is slow to rule out."""
_PART = re.compile(r"_(total|count|sum|bucket)$")


def matches(reading: Reading) -> bool:
    lines = [line.strip() for line in reading.source.head[:SAMPLE_RECORDS] if line.strip() and line[0] != "#"]
    ours, others = [], 0
    for line in lines:
        if _is_ours(line):
            ours.append(line)
        elif 2 * (others := others + 1) >= len(lines):
            return False
    is_marked = any(map(_METADATA.match, reading.source.head)) or any(
        "_" in line or "{" in line for line in ours
    )
    return is_marked and 2 * len(ours) > len(lines)


def _is_ours(line: str) -> bool:
    """JSON is slow to rule out by the patterns, but only a comment lets one of our lines end with a brace."""
    if len(line) > _LONGEST_LINE or (line.endswith("}") and "#" not in line):
        return False
    return bool(_SAMPLE.fullmatch(line) or _HEADING.fullmatch(line) or _POINT.fullmatch(line))


def read(reading: Reading) -> Iterator[SampleRow | MetricMetadataRow]:
    reading.found("Prometheus text")
    types: dict[str, str] = {}
    stated = {"TYPE": types, "UNIT": dict[str, str](), "HELP": dict[str, str]()}
    series = ""
    for number, line in ((number, line.strip()) for number, line in reading.lines()):
        if declared := _METADATA.match(line):
            stated[declared[1]][declared[3] or unquoted(declared[2])] = declared[4]
        elif heading := _HEADING.fullmatch(line):
            series = heading["series"]
        elif found := _SAMPLE.fullmatch(line) or (_POINT.fullmatch(line) if series else None):
            if (value := number_of(found["value"])) is None:
                reading.gaps += 1
                continue
            name = found.groupdict().get("series", series)
            sample = named_sample(SampleRow(reading.times.read(found["time"]), None, name, value), reading)
            yield sample._replace(kind=_kind(sample.metric, types))
        elif line and not line.startswith("#"):
            reading.reject(number)
    for metric in dict.fromkeys(metric for values in stated.values() for metric in values):
        yield MetricMetadataRow(
            metric, types.get(metric), stated["UNIT"].get(metric), stated["HELP"].get(metric)
        )


def _kind(metric: str, types: dict[str, str]) -> str | None:
    if metric in types:
        return {"counter": "counter", "gauge": "gauge"}.get(types[metric])
    return "counter" if types.get(_PART.sub("", metric)) in ("counter", "histogram", "summary") else None
