"""Clues from logs: new or more frequent problems, and requests that stop short."""

import re
from collections.abc import Iterator

from rca_mcp.agents.analyst.clues.mentions import MentionFinder
from rca_mcp.agents.analyst.clues.model import Clue, Role, beyond_chance, quoted, saturating
from rca_mcp.agents.analyst.observations import Observations
from rca_mcp.agents.analyst.weights import Weights
from rca_mcp.results.logs import PatternItem
from rca_mcp.text import count, number, one_line

_MANY_LINES = 10
_RELAYED = re.compile(
    r"upstream|downstream|deadline|timed? ?out|unavailable|unreachable|refused|reset by peer|bad gateway"
    r"|\b5\d\d\b|5xx",
    re.IGNORECASE,
)
"""Words with which a caller's log reports another service's failure."""


def log_clues(seen: Observations, names: MentionFinder, weights: Weights) -> Iterator[Clue]:
    """A clue for each pattern of warnings or errors that is new, or more frequent than chance and traffic explain."""
    for pattern in seen.patterns:
        if pattern.change in ("new", "up", "no baseline"):
            added = beyond_chance(pattern.incident_count, pattern.expected_count * pattern.traffic_factor)
            weight = weights.log * saturating(added, weights.half_lines)
            # A log that holds only problems has no baseline to speak of, so many lines are news all the same.
            is_doubtful = pattern.may_be_chance and pattern.incident_count < _MANY_LINES
            yield pattern_clue(pattern, names, weight * weights.discount if is_doubtful else weight)


def pattern_clue(pattern: PatternItem, names: MentionFinder, weight: float) -> Clue:
    """The clue for one log pattern.

    An error that names another service, or that reads like a failed call, is a symptom, and any other is a fault. A
    warning is strain, at half the weight.
    """
    service, thrown = pattern.service or "", pattern.exception
    quote = pattern.example
    if thrown:
        quote = (
            f"{_root_cause(pattern)} | {thrown.type or ''} {thrown.message} | {quote.partition(chr(10))[0]}"
        )
    named = names.within(quote) - {service}
    role = Role.SYMPTOM if named or _RELAYED.search(quote) else Role.FAULT
    if pattern.level == "warn":
        role, weight = Role.STRAIN, weight / 2
    trend = {"new": ", new", "up": f", {number(pattern.expected_count)} expected"}.get(pattern.change, "")
    text = f"{count(pattern.incident_count, f'{pattern.level} line')}{trend}: {quote_pattern(pattern)}"
    frames = tuple(thrown.app_frames) if thrown else ()
    text += one_line(f", at {frames[0].file}:{frames[0].line}") if frames and frames[0].file else ""
    ts = pattern.first_seen if pattern.change == "new" else None
    return Clue(service, "logs", role, weight, text, ts, named, quote, frames=frames, detail=_detail(pattern))


def quote_pattern(pattern: PatternItem) -> str:
    """A pattern on one line: its exception's root cause, or else the first line of its example."""
    return quoted(_root_cause(pattern) or pattern.example.strip().partition("\n")[0])


def _root_cause(pattern: PatternItem) -> str:
    thrown = pattern.exception
    return ": ".join(filter(None, (thrown.root_type, thrown.root_message))) if thrown else ""


def _detail(pattern: PatternItem) -> str | None:
    """The pattern's example if that has several lines, or else the application's frames if there are several."""
    if "\n" in pattern.example.strip():
        return pattern.example
    frames = pattern.exception.app_frames if pattern.exception else []
    lines = [f"  at {one.function or '?'} ({one.file}:{one.line})" for one in frames if one.file]
    return "\n".join([pattern.example, *lines]) if len(lines) > 1 else None


def break_clues(seen: Observations, weights: Weights) -> Iterator[Clue]:
    """A clue for each log statement after which a service's requests now stop."""
    for found in seen.breaks:
        text = (
            f"{found.stopped} of {found.traces} requests stop short (was {found.baseline_stopped} of "
            f"{found.baseline_traces}) after: {quoted(found.template)}"
        )
        weight = weights.trace * saturating(found.surprise, weights.half_nats)
        yield Clue(found.service or "", "traces", Role.FAULT, weight, text, quote=found.template)
