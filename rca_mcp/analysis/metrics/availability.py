"""Which services are down: their `up` is 0, or their series have stopped while others go on."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from rca_mcp.analysis.change import Change
from rca_mcp.analysis.metrics.interpret import ServiceMetrics
from rca_mcp.analysis.metrics.labels import instance_of
from rca_mcp.analysis.series import MICROS_PER_SECOND, Series
from rca_mcp.analysis.window import from_micros, to_micros
from rca_mcp.snapshot import Snapshot

_MINUTE = 60 * MICROS_PER_SECOND
_MISSED_SAMPLES = 3
"""A series has stopped once it has missed this many."""


@dataclass(frozen=True)
class Availability:
    """How many of a service's instances are down at the end of the data. Both counts are 0 if nothing tells."""

    instances: int = 0
    down: int = 0
    since: datetime | None = None
    """When the first of those went down."""
    is_down: bool = False
    """Whether all of them are, and it answers nothing."""
    is_reduced: bool = False
    """Whether any went down during the data. A target that never answered may just be misconfigured."""
    ended: datetime | None = None
    """The time of its last sample, if its metrics end well before those of others."""
    unscraped: int = 0
    """Instances whose `up` is 0 while logs or spans show them serving. They are not among `down`."""
    unscraped_since: datetime | None = None

    @property
    def lacks_metrics(self) -> bool:
        """Whether it serves, but none of its instances can be scraped."""
        return 0 < self.unscraped == self.instances


def is_current(series: Series, own: ServiceMetrics) -> bool:
    """Whether a series goes on to the end of its service's metrics, unlike that of a pod that was replaced."""
    silence = own.end - int(series.times[-1])
    if silence <= _MINUTE:
        return True
    # Metrics that were exported one by one end at different times.
    parts = (f"{series.source or series.metric}{suffix}" for suffix in ("", "_count", "_bucket", ".count"))
    end = next((own.outline.ends[name] for name in parts if name in own.outline.ends), own.end)
    return end - int(series.times[-1]) <= _MISSED_SAMPLES * series.step


def assess_availability(
    snapshot: Snapshot,
    metrics: Mapping[str | None, ServiceMetrics],
    symptoms: Sequence[Change],
    alerting: Collection[str | None],
    is_unscraped: Callable[[Series], bool],
    complete_until: datetime | None = None,
) -> dict[str, Availability]:
    """For the services that have an `up` or whose metrics end early. `symptoms` are those of every service."""
    end = max((own.end for own in metrics.values()), default=0)
    end = min(end, to_micros(complete_until)) if complete_until else end  # A source that lags is no outage.
    found = {}
    for service, own in metrics.items():
        if service is None:
            continue
        found[service] = _by_up(own, is_unscraped)
        if own.end < end - _MINUTE and not found[service].is_down and _has_stopped(own, end):
            is_missed = service in alerting or _is_followed_by_errors(own, symptoms)
            # A target that fails stays in `up`, at 0. One that ends at 1 was removed, or its export ends there.
            is_gone = is_missed or (not own.signals.up and _export_goes_on(own, metrics))
            found[service] = _stopped(own, is_gone and not _has_later_records(snapshot, service, own))
    return found


def _by_up(own: ServiceMetrics, is_unscraped: Callable[[Series], bool]) -> Availability:
    instances: dict[str, list[Series]] = defaultdict(list)
    for one in own.signals.up:
        if is_current(one, own):
            instances[one.labels.get("server") or instance_of(one.labels)].append(one)
    failing = [[one for one in series if _is_zero(one)] for series in instances.values()]
    serving = [series for series in failing if series and all(map(is_unscraped, series))]
    unscraped_since = min((from_micros(_zero_since(series[0])) for series in serving), default=None)
    known = Availability(len(instances), unscraped=len(serving), unscraped_since=unscraped_since)
    down = [min(series, key=_zero_since) for series in failing if not all(map(is_unscraped, series))]
    if not down:
        return known
    last = max(map(_zero_since, down))
    start = min(int(one.times[0]) for one in own.signals.up)
    fell = [one for one in down if _zero_since(one) > start + one.step // 2]
    # An exporter can be down while what it describes still answers.
    is_down = len(down) == len(instances) and not _answers_after(own, last + 2 * down[0].step)
    since = from_micros(min(map(_zero_since, fell or down)))
    return replace(known, down=len(down), since=since, is_down=is_down, is_reduced=bool(fell))


def _is_zero(up: Series) -> bool:
    """One failed scrape is no outage, unless scrapes are far apart."""
    return bool((up.values[-1 if up.step >= _MINUTE else -2 :] <= 0).all())


def _zero_since(up: Series) -> int:
    alive = np.flatnonzero(up.values > 0)
    return int(up.times[alive[-1] + 1 if len(alive) else 0])


def _answers_after(own: ServiceMetrics, time: int) -> bool:
    """Whether requests are still counted, and not only as failures by a proxy in front."""
    signals = own.signals
    counted = any(one.values[one.times > time].any() for one in signals.requests)
    return counted and not any(
        (one.meaning.percent(float(one.values[-1])) or 0) > 50 for one in signals.errors
    )


def _has_stopped(own: ServiceMetrics, end: int) -> bool:
    """Whether the silence is far longer than any before: a service with little traffic reports now and then."""
    longest = max(own.stored.all, key=lambda one: len(one.times))
    gaps = np.diff(longest.times)
    return len(gaps) > 1 and end - own.end > max(_MISSED_SAMPLES * longest.step, 2 * int(gaps[-200:].max()))


def _export_goes_on(own: ServiceMetrics, metrics: Mapping[str | None, ServiceMetrics]) -> bool:
    """Whether other services have the same metric from the same start, and to one later end."""
    longest = max(own.stored.all, key=lambda one: len(one.times))
    ends = [
        other.outline.ends[longest.metric]
        for other in metrics.values()
        if other is not own
        and longest.metric in other.outline.ends
        and abs(other.outline.start - own.outline.start) <= longest.step
    ]
    last = max(ends, default=0)
    # Files that were exported one after another each end at a time of their own.
    later = [end for end in ends if end > own.end + _MISSED_SAMPLES * longest.step]
    return bool(later) and 2 * sum(end >= last - longest.step for end in later) > len(later)


def _is_followed_by_errors(own: ServiceMetrics, symptoms: Sequence[Change]) -> bool:
    """Whether another service began to fail when this one fell silent."""
    for change in symptoms:
        series = change.series
        if series.meaning.role in ("errors", "success") and series.times[-1] > own.end:
            delay = int(series.times[change.start or 0]) - own.end
            if -series.step <= delay <= max(_MINUTE, _MISSED_SAMPLES * series.step):
                return True
    return False


def _has_later_records(snapshot: Snapshot, service: str, own: ServiceMetrics) -> bool:
    """Whether it went on working. One that keeps crashing logs too, but mostly errors."""
    ((records, errors),) = snapshot.rows(
        """
        SELECT count(*), count(*) FILTER (failed) FROM (
            SELECT level IN ('error', 'fatal') AS failed FROM logs WHERE service = $service AND ts > $after
            UNION ALL
            SELECT error FROM spans WHERE service = $service AND ts > $after
        )
        """,
        service=service,
        after=from_micros(own.end + max(_MINUTE, own.stored.all[0].step)),
    )
    return bool(records > 2 * errors)


def _stopped(own: ServiceMetrics, is_down: bool) -> Availability:
    ended = from_micros(own.end)
    if not is_down:
        return Availability(ended=ended)
    instances = len({instance_of(one.labels) for one in own.stored.all if is_current(one, own)} - {""}) or 1
    return Availability(instances, instances, ended, True, True, ended)
