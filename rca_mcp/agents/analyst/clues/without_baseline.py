"""Clues for data that begins inside the outage, where nothing has changed and only levels can tell."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta

from rca_mcp.agents.analyst.clues.from_logs import pattern_clue
from rca_mcp.agents.analyst.clues.from_traces import error_clues
from rca_mcp.agents.analyst.clues.mentions import MentionFinder
from rca_mcp.agents.analyst.clues.model import Clue, Role, saturating
from rca_mcp.agents.analyst.observations import Observations
from rca_mcp.agents.analyst.weights import Weights
from rca_mcp.results.logs import PatternItem
from rca_mcp.text import number

_FAILING_PERCENT = 10.0
"""Few services fail this share of their requests on a normal day."""
_NOTABLE_PERCENT = 3.0
"""This share counts as failing in a service that has a firing alert."""
_FAILING_LINES_PERCENT = 20.0
_LEAST_ERRORS = 10
_ALERT_DELAY = timedelta(minutes=10)
"""A rule commonly averages over five minutes, and then waits five more before it fires."""


def level_clues(seen: Observations, patterns: Sequence[PatternItem], weights: Weights) -> list[Clue]:
    """Clues for the services that fail a large share of their requests all through the data.

    `patterns` must include every log level, since the share of error lines is taken from them.
    """
    names = MentionFinder(seen.services)
    clues = [*_from_error_rates(seen, weights), *_from_spans(seen, names, weights)]
    clues += _from_logs(seen, patterns, {clue.service for clue in clues}, names, weights)
    return sorted((clue for clue in clues if clue.service in seen.services), key=lambda clue: -clue.weight)


def alerts_from_the_start(seen: Observations) -> bool:
    """Whether an alert fired so soon after the data begins that its trouble may be older than the data."""
    start = seen.onset.data_since
    return start is not None and any(
        one.state == "firing" and one.since and one.since <= start + _ALERT_DELAY for one in seen.alerts
    )


def steadily_failing(seen: Observations) -> list[str]:
    """The services with a notable share of errors; where none is measured, those with many steady error lines."""
    logging = {
        one.service
        for one in seen.patterns
        if one.level in ("error", "fatal") and one.change == "steady" and one.count >= _LEAST_ERRORS
    }
    return [
        name
        for name, one in seen.services.items()
        if (name in logging if one.error_rate is None else one.error_rate >= _NOTABLE_PERCENT)
    ]


def _failing_percent(seen: Observations, service: str | None) -> float:
    is_alerting = any(one.service == service and one.state == "firing" for one in seen.alerts)
    return _NOTABLE_PERCENT if is_alerting else _FAILING_PERCENT


def _from_error_rates(seen: Observations, weights: Weights) -> Iterator[Clue]:
    for name, service in seen.services.items():
        if (percent := service.error_rate or 0) >= _failing_percent(seen, name):
            weight = weights.errors * saturating(percent, weights.half_error_percent)
            text = f"fails {number(percent)}% of its requests, as it did when the data begins"
            yield Clue(name, "metrics", Role.SYMPTOM, weight, text)


def _from_spans(seen: Observations, names: MentionFinder, weights: Weights) -> Iterator[Clue]:
    # A sample that keeps every error makes a healthy service look as if it failed.
    for operation in () if "spans" in seen.sampled else seen.operations:
        if now := operation.incident:
            failed = now.own_errors - now.rejected
            least = _failing_percent(seen, operation.service)
            if failed >= _LEAST_ERRORS and 100 * failed / now.spans >= least:
                yield from error_clues(seen, operation, now, failed, names, weights)


def _from_logs(
    seen: Observations,
    patterns: Sequence[PatternItem],
    failing: set[str],
    names: MentionFinder,
    weights: Weights,
) -> Iterator[Clue]:
    """A clue for each frequent error pattern of a service that is in `failing`, or whose lines are often errors.

    The share of lines is used only if no metric gives the error rate, and the service also logs other levels.
    """
    errors = [one for one in patterns if one.level in ("error", "fatal")]
    lines, failed = Counter[str | None](), Counter[str | None]()
    for pattern in patterns:
        lines[pattern.service] += pattern.count
        failed[pattern.service] += pattern.count * (pattern in errors)
    for pattern in errors:
        name = pattern.service or ""
        percent = 100 * failed[name] / max(lines[name], 1)
        is_measured = name in seen.services and seen.services[name].error_rate is not None
        is_failing = name in failing or (
            not is_measured and "logs" not in seen.sampled and _FAILING_LINES_PERCENT <= percent < 100
        )
        if is_failing and pattern.count >= _LEAST_ERRORS:
            yield pattern_clue(pattern, names, weights.log * saturating(pattern.count, weights.half_lines))
