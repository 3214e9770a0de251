"""When the incident began, as far as the data and the first alert show. The baseline ends there."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import accumulate

import numpy as np

from rca_mcp.analysis.alerts import load_alerts
from rca_mcp.analysis.change import detect
from rca_mcp.analysis.coverage import Coverage
from rca_mcp.analysis.series import Series
from rca_mcp.analysis.window import from_micros
from rca_mcp.snapshot import Snapshot

_LEAST_BASELINE_SHARE = 0.08
_CLUSTER_SHARE = 0.05
"""Of the data's length: signs this close together belong to one event."""
_CLUSTER_SAMPLES = 2
"""So do signs this many samples apart, where samples are few."""
_LEAST_CLUSTER_SHARE = 0.25
_STRONG_WEIGHT, _LOG_WEIGHT, _ALERT_WEIGHT = 4.0, 16.0, 16.0
"""On the scale of a metric change's score, squared."""
_LEAST_BUILD_UP_SCORE = 0.9
_LEAST_SURPRISE_NATS = 10.0
_BUILD_UPS = ("ramp", "sawtooth")
_BUCKETS = 240
_MOST_PATTERNS = 100


@dataclass(frozen=True)
class Onset:
    """The end of the baseline, and what it was read from."""

    time: datetime
    basis: str


@dataclass(frozen=True)
class _Sign:
    time: datetime
    basis: str
    weight: float
    service: str | None = None


def given_onset(snapshot: Snapshot) -> Onset | None:
    """The onset that the snapshot's maker stated."""
    stated = snapshot.meta("onset")
    if not stated:
        return None
    time = datetime.fromisoformat(stated)
    return Onset(time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time, "the stated onset")


def estimate_onset(
    snapshot: Snapshot, series: Sequence[Series], coverage: Coverage, logs: Coverage | None, until: datetime
) -> Onset:
    """The start of the first large cluster of signs in the data up to `until`, or of a build-up to it.

    Harmless changes happen all day, one at a time; trouble moves many things at once.
    """
    earliest, latest = coverage.time_at(_LEAST_BASELINE_SHARE), coverage.time_at(1)
    changes = [one for one in detect(series, None) if one.changed_at and earliest < one.changed_at]
    signs = [
        _Sign(one.changed_at, "the first wave of changes in metrics", one.score**2, one.series.service)
        for one in changes
        if one.changed_at and (one.ongoing or one.shape in _BUILD_UPS)
    ]
    signs += _log_signs(snapshot, logs, until) if logs else ()
    alerts = load_alerts(snapshot, until)
    if alerts and alerts[0].firing and alerts[0].since:
        signs.append(_Sign(alerts[0].since, "the first alert", _ALERT_WEIGHT, alerts[0].service))
    signs = sorted((sign for sign in signs if earliest < sign.time <= latest), key=lambda sign: sign.time)
    if not signs:
        return Onset(coverage.time_at(0.5), "the middle of the data, as no onset stands out")
    samples = max((len(one.times) for one in series), default=_BUCKETS)
    share = max(_CLUSTER_SHARE, _CLUSTER_SAMPLES / samples)
    cluster = _first_cluster(signs, timedelta(seconds=coverage.total * share))
    troubled = {sign.service for sign in signs if sign.time >= cluster.time and sign.weight >= _STRONG_WEIGHT}
    # A leak is one quiet series until the day that it isn't.
    build_ups = (
        Onset(one.changed_at, "the start of a build-up in a metric")
        for one in changes
        if one.changed_at
        and one.series.service in troubled
        and one.rose
        and one.score >= _LEAST_BUILD_UP_SCORE
        if one.changed_at < cluster.time and one.shape in _BUILD_UPS
    )
    return min(build_ups, key=lambda onset: onset.time, default=Onset(cluster.time, cluster.basis))


def _first_cluster(signs: Sequence[_Sign], width: timedelta) -> _Sign:
    """The earliest sign that, with those within `width` after it, weighs a fair share of the heaviest such run."""
    times, weights = [sign.time for sign in signs], [sign.weight for sign in signs]
    totals = [0.0, *accumulate(weights)]
    runs = [totals[bisect_right(times, time + width)] - totals[index] for index, time in enumerate(times)]
    least_run, least_sign = _LEAST_CLUSTER_SHARE * max(runs), min(_STRONG_WEIGHT, 0.2 * max(weights))
    fitting = (
        sign for sign, run in zip(signs, runs, strict=True) if run >= least_run and sign.weight >= least_sign
    )
    return next(fitting, signs[runs.index(max(runs))])


def _log_signs(snapshot: Snapshot, coverage: Coverage, until: datetime) -> Iterator[_Sign]:
    """For each frequent error pattern, the moment that best splits it into a low and a high Poisson rate."""
    total = coverage.between(None, until)
    if total <= 0:
        return
    bursts = snapshot.arrays(
        """
        SELECT hash(service, pattern_id) AS id, min(epoch_us(ts)) AS first, count(*) AS lines
        FROM logs WHERE level IN ('error', 'fatal') AND ts <= $until
        GROUP BY id, epoch_us(ts) // $width ORDER BY first, id
        """,
        until=until,
        width=max(1, int(total * 1e6 / _BUCKETS)),
    )
    ids, members = np.unique(bursts["id"], return_inverse=True)
    sizes = np.bincount(members, bursts["lines"], len(ids))
    for pattern in np.argsort(-sizes, kind="stable")[:_MOST_PATTERNS]:
        if sizes[pattern] < max(4, 0.02 * sizes.max()):
            break
        times, lines = bursts["first"][members == pattern], bursts["lines"][members == pattern]
        time_before = np.clip(np.interp(times, coverage.times, coverage.seconds) / total, 1e-9, 1 - 1e-3)
        before = np.cumsum(lines) - lines
        after = sizes[pattern] - before
        surprise = after * np.log(after / sizes[pattern] / (1 - time_before))
        surprise += before * np.log(np.maximum(before, 1) / sizes[pattern] / time_before)
        surprise[after * time_before < 3 * before * (1 - time_before)] = 0
        if surprise.max() >= _LEAST_SURPRISE_NATS:
            yield _Sign(from_micros(times[surprise.argmax()]), "the first rise in error logs", _LOG_WEIGHT)
