"""Reads the top rows of the telemetry tools, as a script would that doesn't follow them up."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from rca_mcp.agents.shortcuts.symptoms import HEALTHY_BEFORE, Symptom, read_symptoms
from rca_mcp.agents.shortcuts.visible_facts import VisibleFacts, parse_time, words
from rca_mcp.agents.toolbox import Toolbox

_Rows = list[dict[str, Any]]
_METRIC_PAGES, _SERVICES_LOOKED_AT = 4, 3
_LEAST_ADDED_ERRORS, _LEAST_ADDED_REFUSALS, _LEAST_LINES = 1.5, 6, 6
_GROWN = ("new", "up")


class ShortcutFrame(NamedTuple):
    """A call in the application's own code."""

    file: str
    function: str

    def is_at(self, location: str) -> bool:
        """Whether it lies in `location`, which is `path:name`."""
        path, _, name = location.partition(":")
        return self.is_in(path) and self.function.rpartition(".")[2] == name.rpartition(".")[2]

    def is_in(self, path: str) -> bool:
        """Whether it lies in the repository's file `path`."""
        return f"/{self.file}".endswith(f"/{path}")


class FlagFlip(NamedTuple):
    """A change of a feature flag."""

    ts: datetime
    service: str | None
    flag: str
    value: str | None


class SeriesLabel(NamedTuple):
    """A label's value on a series, such as a route."""

    service: str
    value: str
    change: str | None
    """The metric, the direction and whether it lasts. None if the series is steady."""
    now: float


@dataclass(frozen=True)
class VisibleTelemetry:
    """What a shortcut knows of the logs, metrics, traces and events."""

    rankings: Mapping[str, tuple[str, ...]]
    """For traces, exceptions, logs, the symptoms' routes and metrics, the services in the order of their rows."""
    signs: Mapping[str, frozenset[str]]
    """For each service, the words of its new log lines and events, and the names of its changed metrics."""
    operations: tuple[str, ...]
    """The names of the operations that fail or have slowed, the worst first."""
    labels: tuple[SeriesLabel, ...]
    """Of the changed series, and of all those of the first few services."""
    stacks: tuple[tuple[ShortcutFrame, ...], ...]
    """Of each exception that is new or up, the commonest first. The top frame comes first."""
    flips: tuple[FlagFlip, ...]
    deploys: tuple[tuple[datetime, str, str], ...]
    """The time, service and sha of those of the last hours."""
    symptoms: tuple[Symptom, ...]
    """Empty unless the incident asks for a cohort."""

    @property
    def ranked(self) -> list[str]:
        """All the services of `rankings`, the one that the tools point to most first."""
        return list(dict.fromkeys(name for names in self.rankings.values() for name in names))

    def rank(self, service: str) -> int:
        """The service's position in `ranked`. One that isn't there comes last."""
        return [*self.ranked, service].index(service)

    def in_stack(self, location: str) -> bool:
        """Whether a frame of any new exception lies in `location`."""
        return any(frame.is_at(location) for stack in self.stacks for frame in stack)


def read_telemetry(toolbox: Toolbox, facts: VisibleFacts) -> VisibleTelemetry:
    """The system-wide view of each tool."""

    def rows(tool: str, field: str, most: int = 1, **arguments: str) -> _Rows:
        has_tool = any(one["name"] == tool for one in toolbox.tools)
        pages = toolbox.pages(tool, most=most, **arguments) if has_tool else ()
        return [row for page in pages for row in page.get(field, ())]

    operations = [one for one in rows("check_traces", "operations") if _is_harmed(one)]
    exceptions = [
        one for one in rows("check_logs", "exceptions", view="exceptions") if _has_grown(one, facts)
    ]
    exceptions.sort(key=lambda one: -one["incident_count"])
    patterns = [one for one in rows("check_logs", "patterns", most=2) if _has_grown(one, facts)]
    series = [one for one in rows("check_metrics", "series", _METRIC_PAGES) if one["changed_at"]]
    changes = rows("check_changes", "changes", most=3, since="-3h")
    signs: dict[str, set[str]] = defaultdict(set)
    for service, sign in _signs(operations, patterns, series, changes):
        signs[service].add(sign)
    symptoms = read_symptoms(toolbox, facts) if facts.cohort_fields else ()
    ranked = {
        "traces": [
            one["callee"] if facts.kinds.get(one["service"]) == "gateway" else one["service"]
            for one in operations
        ],
        "exceptions": [one["service"] for one in exceptions],
        "logs": [one["service"] for one in patterns],
        "routes": [name for one in symptoms for name in one.services],
        "metrics": [one["service"] for one in series],
    }
    if symptoms and not symptoms[0].failures:  # Nothing new fails, so the top rows are chance.
        ranked = {"routes": ranked["routes"], **ranked}
    first = _services(facts, [name for names in ranked.values() for name in names])[:_SERVICES_LOOKED_AT]
    steady = [
        one
        for name in first
        for one in rows("check_metrics", "series", 2, service=name)
        if not one["changed_at"]
    ]
    return VisibleTelemetry(
        rankings={tool: _services(facts, names) for tool, names in ranked.items()},
        signs={service: frozenset(found) for service, found in signs.items() if service},
        operations=tuple(one["name"] for one in operations),
        labels=tuple(label for one in (*series, *steady) for label in _labels(one)),
        stacks=tuple(filter(None, map(_stack, exceptions))),
        flips=tuple(
            FlagFlip(parse_time(one["ts"]), one["service"], one["flag"], one.get("new_value"))
            for one in changes
            if one.get("flag")
        ),
        deploys=tuple(
            (parse_time(one["ts"]), one["service"], one["sha"]) for one in changes if one.get("sha")
        ),
        symptoms=symptoms,
    )


def _is_harmed(operation: dict[str, Any]) -> bool:
    """A few more refusals than before are chance."""
    now = operation["incident"] or {}
    only_refuses = now.get("rejected", 0) >= now.get("own_errors", 0)
    least = _LEAST_ADDED_REFUSALS if only_refuses else _LEAST_ADDED_ERRORS
    return bool(operation["slowed"] or operation["added_errors"] >= least)


def _has_grown(pattern: dict[str, Any], facts: VisibleFacts) -> bool:
    """In the lab, an old error may grow with its customers, and is never the fault."""
    is_old = bool(facts.cohort_fields) and parse_time(pattern["first_seen"]) < facts.clock - HEALTHY_BEFORE
    return pattern["change"] in _GROWN and pattern["incident_count"] >= _LEAST_LINES and not is_old


def _services(facts: VisibleFacts, names: list[str | None]) -> tuple[str, ...]:
    """Without gateways, which only pass on what fails behind them."""
    return tuple(dict.fromkeys(name for name in names if name and facts.kinds.get(name) != "gateway"))


def _stack(pattern: dict[str, Any]) -> tuple[ShortcutFrame, ...]:
    """Without frames such as `<lambda>`, which are part of the function beneath them."""
    frames = (pattern.get("exception") or {}).get("app_frames", ())
    named = (one for one in frames if one["file"] and one["function"] and "<" not in one["function"])
    return tuple(ShortcutFrame(one["file"], one["function"]) for one in named)


def _metric_change(series: dict[str, Any]) -> str:
    return f"{series['metric']} {'up' if series['peak'] > series['baseline'] else 'down'}"


def _labels(series: dict[str, Any]) -> Iterator[SeriesLabel]:
    change = f"{_metric_change(series)} {series['ongoing']}" if series["changed_at"] else None
    for value in series["labels"].values():
        yield SeriesLabel(series["service"], str(value), change, series["now"])


def _signs(operations: _Rows, patterns: _Rows, series: _Rows, changes: _Rows) -> Iterator[tuple[str, str]]:
    for one in operations:
        harm = "slow" if one["slowed"] else "failing"
        yield one["service"], f"span:{harm}"
        for side in filter(None, (one["slow_side"], one.get("error_side"))):
            yield side, f"span:points here:{harm}"
    for one in patterns:
        yield from ((one["service"], f"log:{word}") for word in words(one["template"]))
    for one in series:
        yield one["service"], f"metric:{_metric_change(one)}"
        yield one["service"], f"metric:{_metric_change(one)} {one['shape']}"
    for one in changes:
        if one["kind"] == "event":
            yield one["service"], f"event:{one.get('reason')}"
