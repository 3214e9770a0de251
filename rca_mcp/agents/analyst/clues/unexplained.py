"""Rises in errors that forbid an all-clear, even where they are too little to name an origin."""

from collections.abc import Iterator
from dataclasses import dataclass

from rca_mcp.agents.analyst.clues.from_logs import quote_pattern
from rca_mcp.agents.analyst.clues.model import beyond_chance
from rca_mcp.agents.analyst.observations import Observations
from rca_mcp.text import count, number, one_line

_LEAST_ADDED_LINES = 10


@dataclass(frozen=True)
class ErrorRise:
    """More errors than before in one service, and what shows that, in words."""

    service: str
    text: str


def error_rises(seen: Observations) -> list[ErrorRise]:
    """The first clear rise of each service, in its error lines or else in a metric of its own errors.

    A flat error rate doesn't speak against one: it may leave out messages and jobs, and errors that get a 200.
    """
    first: dict[str, ErrorRise] = {}
    for rise in (*_in_logs(seen), *_in_metrics(seen)):
        first.setdefault(rise.service, rise)
    return list(first.values())


def _in_logs(seen: Observations) -> Iterator[ErrorRise]:
    for one in sorted(seen.patterns, key=lambda one: -one.incident_count):
        if one.service and one.level in ("error", "fatal") and one.change in ("new", "up"):
            added = beyond_chance(one.incident_count, one.expected_count * one.traffic_factor)
            if added >= _LEAST_ADDED_LINES:
                trend = "new" if one.change == "new" else f"{number(one.expected_count)} expected"
                lines = count(one.incident_count, f"{one.level} line")
                yield ErrorRise(one.service, f"{lines}, {trend}: {quote_pattern(one)}")


def _in_metrics(seen: Observations) -> Iterator[ErrorRise]:
    for one in seen.series:
        if one.service and one.role == "errors" and one.side == "server" and one.symptom and one.ongoing:
            text = f"{one_line(one.metric, 100)} rose from {number(one.baseline)} to {number(one.peak)}"
            yield ErrorRise(one.service, text)
