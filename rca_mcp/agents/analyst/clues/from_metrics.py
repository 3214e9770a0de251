"""Clues from metrics, by the role that the tools give each series."""

import re
from collections.abc import Iterator
from datetime import timedelta

from rca_mcp.agents.analyst.clues.model import Clue, Role, saturating
from rca_mcp.agents.analyst.observations import Observations
from rca_mcp.agents.analyst.paged_harm import PagedHarm, added_percent, find_paged_harm, harm_kind
from rca_mcp.agents.analyst.weights import Weights
from rca_mcp.domain.metric_roles import PERCENT_PER_UNIT
from rca_mcp.results.metrics import SeriesItem
from rca_mcp.text import number, one_line, pairs

PER_REQUEST = r"(quer(y|ies)|calls?|attempts)( count)? per (request|call)"
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")
_IDLE_SHARE = 0.05
_LONG_BEFORE = timedelta(hours=1)
_FULL_PERCENT = 85
_RESOURCES = ("cpu", "memory", "disk", "saturation")


def status_clues(seen: Observations, weights: Weights) -> Iterator[Clue]:
    """A clue for each service that is down, wholly or in part."""
    for name, one in seen.services.items():
        if one.status == "down" or one.instances_down:
            text = (
                f"is down: {one.instances_down} of {one.instances} instances" if one.instances else "is down"
            )
            weight = weights.down if one.status == "down" else weights.down / 2
            # One that was down long before the harm began, with users none the worse, is an older matter.
            if (
                seen.onset.source == "harm"
                and one.down_since
                and one.down_since < seen.onset.time - _LONG_BEFORE
            ):
                weight *= weights.discount**2
            yield Clue(name, "metrics", Role.FAULT, weight, text, one.down_since)


def metric_clues(seen: Observations, weights: Weights) -> Iterator[Clue]:
    """The strongest clue for each service and metric that changed. All of a service's latencies count as one metric."""
    paged = find_paged_harm(seen)
    alerting = {alert.service for alert in seen.alerts}
    strongest: dict[tuple[str, str, str], Clue] = {}
    for series in seen.series:
        if not series.service or series.role in ("slo", "up", "internal") or _is_negligible(series):
            continue
        role, weight = _role_and_weight(series, weights, paged, series.service in alerting)
        weight *= saturating(series.score, weights.half_change_score) ** 0.5
        clue = Clue(
            series.service,
            "metrics",
            role,
            weight,
            _describe(series),
            series.changed_at,
            quote=series.metric,
            series=series,
        )
        key = series.service, series.side, "latency" if series.signal == "latency" else series.metric
        strongest[key] = max(strongest.get(key, clue), clue, key=lambda one: one.weight)
    yield from strongest.values()


def _is_negligible(series: SeriesItem) -> bool:
    """Whether it is a runtime's own figure that stays harmless, or a resource that stays nearly idle."""
    is_idle = (
        series.role in _RESOURCES
        and series.unit == "ratio"
        and max(series.baseline, series.peak) < _IDLE_SHARE
    )
    return is_idle or (series.role == "runtime" and not series.worse)


def has_words(series: SeriesItem, words: str) -> bool:
    """Whether the regular expression `words` matches whole words of the metric's name, in lower case."""
    return bool(re.search(rf"\b({words})\b", " ".join(_WORD.findall(series.metric)).lower()))


def _describe(series: SeriesItem) -> str:
    labels = f" ({pairs(series.labels, 80)})" if series.labels else ""
    return (
        f"{one_line(series.metric, 100)}{labels} {'rose' if series.peak > series.baseline else 'fell'} from "
        f"{number(series.baseline)} to {number(series.peak)} ({series.shape})"
    )


def _role_and_weight(
    series: SeriesItem, weights: Weights, paged: PagedHarm | None, alerts: bool
) -> tuple[Role, float]:
    """The role and weight of the clue from a changed series. `alerts` says whether its service has an alert."""
    if series.peak > series.baseline and has_words(series, PER_REQUEST):
        return Role.AMPLIFIER, weights.saturation
    if not series.worse:
        if series.peak < series.baseline or series.role == "runtime":
            return Role.STRAIN, weights.other_change / 2
        return Role.LOAD if series.role == "requests" else Role.STRAIN, weights.other_change
    if series.role in ("errors", "success", "latency", "rejections"):
        return Role.SYMPTOM, _harm_weight(series, weights, paged, alerts)
    if series.role in ("retries", "cache"):
        return Role.AMPLIFIER, weights.saturation
    percent = series.peak * PERCENT_PER_UNIT.get(series.unit, 0)
    is_full = series.role in _RESOURCES and percent >= _FULL_PERCENT
    is_exhausted = series.symptom and series.role in ("restarts", "saturation")
    return Role.STRAIN, weights.saturation if is_full or is_exhausted else weights.other_change


def _harm_weight(series: SeriesItem, weights: Weights, paged: PagedHarm | None, alerts: bool) -> float:
    """The weight of a rise in errors or latency: by its size, and more if it came with the harm that paged."""
    coincidence = paged.coincidence(series) if paged else 0.0
    if series.role == "latency":
        sureness = 1.0 if series.source and series.symptom else coincidence * bool(harm_kind(series))
        most = weights.latency + (weights.sure_latency - weights.latency) * sureness
        weight = most * (1 - max(series.baseline, 0) / series.peak) if series.peak > 0 else 0.0
    else:
        percent = added_percent(series)
        size = 0.5 if percent is None else saturating(percent, weights.half_error_percent)
        weight = weights.errors * size
    if not series.symptom and not alerts:
        weight *= max(weights.discount, coincidence / 2)
    if paged and not alerts:
        weight *= weights.discount**2 + (1 - weights.discount**2) * coincidence
    return weight / 2 if series.side == "client" else weight
