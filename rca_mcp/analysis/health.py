"""Each service's health, as a dashboard would colour it: from its alerts, metrics and error logs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rca_mcp.analysis.alerts import Alert, load_alerts
from rca_mcp.analysis.cache import METRIC_TABLES, AnalysisCache
from rca_mcp.analysis.change import Change
from rca_mcp.analysis.kubernetes.readiness import assess_readiness
from rca_mcp.analysis.log_summary import counted_lines
from rca_mcp.analysis.metrics.availability import Availability, assess_availability, is_current
from rca_mcp.analysis.metrics.signals import ServiceSignals, volume_of
from rca_mcp.analysis.recovery import errors_go_on

Status = Literal["down", "critical", "degraded", "healthy", "unknown"]
TROUBLED: tuple[Status, ...] = ("down", "critical", "degraded")
STATUS_ORDER: tuple[Status, ...] = (*TROUBLED, "unknown", "healthy")

_CRITICAL_ERROR_PCT = 20
_LEAST_ERROR_RECORDS = 3
"""The fewest error lines and failed spans, together, that can count as a rise in errors."""
_LEAST_REQUESTS = 50
_LONGEST_BACKOFF_MICROS = 6 * 60_000_000


@dataclass(frozen=True)
class Health:
    """One service now."""

    service: str
    status: Status
    gauges: dict[str, float | None]
    """cpu, memory, disk and error_rate in percent, where a metric with a known unit gives them."""
    alerts: tuple[Alert, ...]
    symptoms: tuple[Change, ...]
    """Its series that are worse than their baseline now, the most striking first."""
    availability: Availability
    errors_rose: bool = False
    """Whether the share of errors in its logs or spans has tripled. It is checked only where metrics don't show it."""


def assess(analysis: AnalysisCache, with_requests: bool = True) -> dict[str, Health]:
    """Every service's health, by name.

    With `with_requests=False`, changes in error, success and latency metrics are ignored, and so are the logs and
    spans of a service that has metrics. That is for tasks in which the agent must itself tell real alerts from
    noise.
    """
    tables = (*METRIC_TABLES, "alerts", "resources")
    return analysis.remember(f"health {with_requests}", tables, lambda: _assess(analysis, with_requests))


def _assess(analysis: AnalysisCache, with_requests: bool) -> dict[str, Health]:
    metrics = analysis.metrics()
    changes: dict[str | None, list[Change]] = defaultdict(list)
    for change in analysis.changes():
        is_counted = with_requests or change.series.meaning.role not in ("errors", "success", "latency")
        if is_counted and is_current(change.series, metrics[change.series.service]):
            changes[change.series.service].append(change)
    harms = [one for own in changes.values() for one in own if analysis.is_symptom(one)]
    firing = [alert for alert in load_alerts(analysis.snapshot) if alert.firing]
    availabilities = assess_availability(
        analysis.snapshot,
        metrics,
        harms,
        {one.service for one in firing},
        analysis.is_unscraped,
        analysis.complete_until("metrics"),
    )
    readiness = assess_readiness(analysis)
    availabilities |= {name: one for name, one in readiness.items() if one.is_down or one.is_reduced}
    ended = {name for name, one in availabilities.items() if one.ended}
    # Memory and CPU alone don't show whether requests fail.
    unmeasured = [
        name for name in analysis.services if name in ended or not _has_error_metric(changes.get(name, ()))
    ]
    # The logs of a simulated system are only made when they are read, which is slow.
    if analysis.is_simulated or not with_requests:
        unmeasured = [name for name in unmeasured if name not in metrics]
    unscraped = [name for name, one in availabilities.items() if one.lacks_metrics]
    unmeasured += unscraped if with_requests else []
    errors_rose = _errors_rose(analysis, unmeasured) if unmeasured else {}
    health = {}
    for name in analysis.services:
        alerts = tuple(alert for alert in firing if alert.service == name)
        own = [one for one in harms if one.series.service == name and one.series.meaning.role != "up"]
        symptoms = tuple(sorted(filter(_is_ongoing, own), key=lambda change: -change.score))
        availability = availabilities.get(name, Availability())
        gauges = _gauges(() if name in unscraped else changes.get(name, ()), analysis.signals(name), symptoms)
        is_measured = (name in metrics and name not in ended) or name in readiness
        status: Status = "healthy" if is_measured or name in errors_rose else "unknown"
        if availability.is_down:
            status, gauges = "down", dict.fromkeys(gauges)
        elif alerts or symptoms or errors_rose.get(name) or availability.is_reduced:
            is_failing = (gauges["error_rate"] or 0) >= _CRITICAL_ERROR_PCT
            status = "critical" if is_failing or any(alert.pages for alert in alerts) else "degraded"
        elif (gauges["error_rate"] or 0) >= _CRITICAL_ERROR_PCT and _has_chronic_errors(
            analysis.signals(name)
        ):
            status = "critical"  # However long it has been so: the data may hold no healthy time.
        health[name] = Health(
            name, status, gauges, alerts, symptoms, availability, errors_rose.get(name, False)
        )
    return health


def _has_error_metric(changes: Sequence[Change]) -> bool:
    """Whether any of the series measures errors or successes."""
    return any(one.series.meaning.role in ("errors", "success") for one in changes)


def _has_chronic_errors(signals: ServiceSignals) -> bool:
    """Whether the share of errors is critical over the data as a whole, and is not that of only a few requests."""
    for one in signals.errors:
        usual = one.counts.value(one.counts.pooled) if one.counts else float(np.median(one.values))
        is_sure = one.counts is None or volume_of(one) >= _LEAST_REQUESTS
        if is_sure and (one.meaning.percent(usual) or 0) >= _CRITICAL_ERROR_PCT:
            return True
    return False


def _is_ongoing(change: Change) -> bool:
    """Whether the change still holds at the end of its series.

    A rate of restarts is 0 between crashes, so it holds if there was a restart in the last six minutes: a container
    that keeps crashing is restarted at most five minutes apart.
    """
    series = change.series
    if series.meaning.role == "restarts" and series.is_rate:
        return bool(series.values[series.times >= series.times[-1] - _LONGEST_BACKOFF_MICROS].any())
    return change.ongoing


def _gauges(
    changes: Sequence[Change], signals: ServiceSignals, symptoms: Sequence[Change]
) -> dict[str, float | None]:
    """The worst current reading, in percent, of cpu, memory, disk and error_rate. None where no series gives one.

    The share of failed messages or jobs counts only among `symptoms`, since many fail and are retried on any day.
    """
    found: dict[str, list[float]] = {"cpu": [], "memory": [], "disk": [], "error_rate": []}
    for change in changes:
        series = change.series
        gauge = "error_rate" if series in signals.errors else series.meaning.role
        if gauge in found and (series in signals.errors or series in signals.saturation):
            found[gauge].append(round(series.meaning.percent(change.now) or 0.0, 2))
    for change in symptoms:
        if signals.is_work_error(change.series) and signals.signal_of(change.series):
            found["error_rate"].append(round(change.series.meaning.percent(change.now) or 0.0, 2))
    return {gauge: max(readings, default=None) for gauge, readings in found.items()}


def _errors_rose(analysis: AnalysisCache, services: Sequence[str]) -> dict[str, bool]:
    """For those of `services` that have logs or spans, whether the share of errors has tripled."""
    if analysis.freshness:
        return errors_go_on(
            analysis.snapshot, services, analysis.onset.time, analysis.freshness.complete_until
        )
    rows = analysis.snapshot.rows(
        f"""
        SELECT service, ts >= $onset, sum(lines), coalesce(sum(lines) FILTER (level IN ('error', 'fatal')), 0)
        FROM {counted_lines(analysis.log_summary, [analysis.onset.time])} GROUP BY ALL
        UNION ALL
        SELECT service, ts >= $onset, count(*), count(*) FILTER (error) FROM spans GROUP BY ALL
        """,
        onset=analysis.onset.time,
    )
    counts: dict[str, list[list[int]]] = defaultdict(lambda: [[0, 0], [0, 0]])
    for service, late, records, errors in rows:
        tally = counts[service][late is not False]
        tally[0] += records
        tally[1] += errors
    rose = {}
    for service in filter(counts.__contains__, services):
        (records_before, errors_before), (records, errors) = counts[service]
        usual = errors_before / max(records_before, 1)
        rose[service] = errors >= _LEAST_ERROR_RECORDS and errors / records > 3 * usual
    return rose
