"""When the incident began, as far as the data and the first alert show. The baseline ends there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from rca_mcp.analysis.alerts import load_alerts
from rca_mcp.analysis.change import detect
from rca_mcp.analysis.coverage import Coverage
from rca_mcp.analysis.series import Series
from rca_mcp.analysis.window import from_micros
from rca_mcp.snapshot import Snapshot

_LEAST_BASELINE_SHARE = 0.08
_STRONG_SCORE = 1.6
_LEAST_SURPRISE_NATS = 10.0
_BUILD_UPS = ("ramp", "sawtooth")
_BUCKETS = 240
_MOST_PATTERNS = 100


@dataclass(frozen=True)
class Onset:
    """The end of the baseline, and what it was read from."""

    time: datetime
    basis: str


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
    """The earliest sign of trouble, in the data up to `until`, that leaves some baseline before it."""
    signs = [*_metric_signs(series), *(_log_signs(snapshot, logs, until) if logs else ())]
    alerts = load_alerts(snapshot, until)
    if alerts and alerts[0].firing and alerts[0].since:
        signs.append(Onset(alerts[0].since, "the first alert"))
    earliest, latest = coverage.time_at(_LEAST_BASELINE_SHARE), coverage.time_at(1)
    usable = [sign for sign in signs if earliest < sign.time <= latest]
    middle = Onset(coverage.time_at(0.5), "the middle of the data, as no onset stands out")
    return min(usable, key=lambda sign: sign.time, default=middle)


def _metric_signs(series: Sequence[Series]) -> Iterator[Onset]:
    changes = [change for change in detect(series, None) if change.start is not None]
    strong = min(_STRONG_SCORE, 0.6 * max((change.score for change in changes), default=0))
    for change in changes:
        # A ramp that has fallen back may have ended in a crash; a spike or a plateau that is over is noise.
        built_up = change.score >= strong / 2 and change.shape in _BUILD_UPS
        if change.changed_at and (built_up or (change.score >= strong and change.ongoing)):
            yield Onset(change.changed_at, "the first lasting change in a metric")


def _log_signs(snapshot: Snapshot, coverage: Coverage, until: datetime) -> Iterator[Onset]:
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
            yield Onset(from_micros(times[surprise.argmax()]), "the first rise in error logs")
