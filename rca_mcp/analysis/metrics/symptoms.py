"""Which changes for the worse matter."""

import numpy as np

from rca_mcp.analysis.change import Change
from rca_mcp.analysis.metrics.meaning import RESOURCES
from rca_mcp.analysis.metrics.signals import ServiceSignals
from rca_mcp.analysis.series import MICROS_PER_SECOND
from rca_mcp.domain.metric_roles import SECONDS_PER_UNIT

_HARMLESS_PCT = {"cpu": 70, "memory": 60, "disk": 80, "saturation": 50, "errors": 1, "success": 1}
"""Below these a share is no symptom, however much it has risen."""
_HARMLESS_COUNTED_ERRORS = 0.005
_FULL_PCT = 90
_LEAST_SCORE = 1.0
_LEAST_FACTOR = 1.5
_MOST_BUCKET_FACTOR = 2.5
_LEAST_DELAY_SECONDS = 0.005
_LEAST_CORES = 0.5
_LEAST_WAIT_SECONDS = 0.1
_LEAST_BYTES = 64e6
_LEAST_RESTARTS = 2
_MORE_TRAFFIC = 1.3


def is_symptom(change: Change, signals: ServiceSignals) -> bool:
    """Whether a change for the worse is large enough to matter.

    `up` always is, and rejections, retries, cache and SLO metrics never are. Resources and plain counts must also
    have grown by more than added traffic explains.
    """
    series, role = change.series, change.series.meaning.role
    if role == "up":
        return True
    if role == "restarts" and series.is_rate:
        return bool(
            series.values[change.start :].sum() * series.step / MICROS_PER_SECOND > _LEAST_RESTARTS - 0.5
        )
    if role in ("rejections", "retries", "cache", "slo"):
        return False
    if series.counts and series.counts.statistic == "ratio":
        return change.level >= _HARMLESS_COUNTED_ERRORS
    if change.score < _LEAST_SCORE and change.end is None:
        return False
    if role == "latency":
        return _is_slower(change)
    percent = series.meaning.percent(change.now if change.ongoing else change.level)
    if percent is not None:
        is_busy = role in RESOURCES and percent < _FULL_PCT and _follows_traffic(change, signals)
        return percent >= _HARMLESS_PCT.get(role, 0) and not is_busy
    if role in RESOURCES:
        return _is_strained(change, signals)
    return not _follows_traffic(change, signals)


def _is_slower(change: Change) -> bool:
    series, factor = change.series, _LEAST_FACTOR
    if series.counts and (bounds := series.counts.bounds) is not None:
        # Within its bucket a quantile is a guess, so a small shift across a bound looks like a large one.
        bucket = int(bounds.searchsorted(change.level))
        if 0 < bucket < len(bounds) - 1 and bounds[bucket - 1] > 0:
            factor = float(np.clip(bounds[bucket] / bounds[bucket - 1], factor, _MOST_BUCKET_FACTOR))
    delay = (change.level - change.baseline) * SECONDS_PER_UNIT.get(series.meaning.unit, np.inf)
    level = change.level if series.source else max(change.level, change.now)
    return level >= factor * change.baseline and (not series.source or delay >= _LEAST_DELAY_SECONDS)


def _is_strained(change: Change, signals: ServiceSignals) -> bool:
    """Whether a resource with no known limit changed enough to matter. A known limit's share is judged instead."""
    series = change.series
    if any(one.source == series.metric for one in signals.saturation):
        return False
    # A process that has just started warms up.
    if (
        series.times[0]
        > min((one.times[0] for one in signals.every), default=series.times[0]) + 3 * series.step
    ):
        return False
    if (
        series.meaning.role == "cpu"
        and series.meaning.unit in ("seconds", "cores")
        and change.peak < _LEAST_CORES
    ):
        return False
    if series.meaning.unit == "bytes" and abs(change.peak - change.baseline) < _LEAST_BYTES:
        return False
    if series.meaning.unit == "seconds" and not series.is_rate and change.peak < _LEAST_WAIT_SECONDS:
        return False
    high, low = sorted(
        (abs(change.baseline), abs(change.now if change.ongoing else change.level)), reverse=True
    )
    return high >= _LEAST_FACTOR * low and not _follows_traffic(change, signals)


def _follows_traffic(change: Change, signals: ServiceSignals) -> bool:
    """Whether the service's requests grew at that time, and by about as much."""
    series = change.series
    start, before, after = series.times[change.start or 0], 0.0, 0.0
    for one in signals.requests:
        split = int(one.times.searchsorted(start))
        if 0 < split < len(one.times):
            before += float(np.sort(one.values[:split])[split // 2])
            after += float(np.sort(one.values[split:])[(len(one.times) - split) * 3 // 4])
    if after <= _MORE_TRAFFIC * before or before <= 0:
        return False
    if not change.rose:
        return change.level * _LEAST_FACTOR > change.baseline
    usual = max(change.baseline, float(series.values[: change.start or 1].mean())) + series.resolution
    return change.level <= _LEAST_FACTOR * usual * after / before
