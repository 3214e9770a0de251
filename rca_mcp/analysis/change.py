"""Robust change detection: whether, when and how each series left its baseline."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Literal

import numpy as np

from rca_mcp.analysis.series import Series, Values
from rca_mcp.analysis.window import from_micros, to_micros

Shape = Literal["flat", "step", "ramp", "sawtooth", "spike"]

_MAD_TO_SIGMA = 1.4826
_SIGMAS = 4.5
"""How far outside its noise a series must go."""
_LEAST_SHIFT = 0.2
"""And by what share of its baseline, so that a daily curve is no change."""
_NOISE_FLOOR = 0.01
_DOUBT = 0.07
"""Further noise, as a share of the baseline, when one sample is all that it has."""
_LONE_SAMPLE_FACTOR = 2.0
"""A single sample must go this much further than a lasting shift."""
_MOST_SIGMAS = 1_000.0
_SIGMAS_PER_QUIET_SAMPLE = 4
_SATURATED, _SATURATED_SIGMAS = 0.9, 100.0
_PERCENT = re.compile("pct|percent|%", re.IGNORECASE)
_PARTS = 5
_LEAST_BASELINE_SAMPLES = 4
_LEAST_BURST = 0.1
"""As a share of the highest."""
_SUDDEN = 0.45
"""The share of the whole change that counts as a jump or a fall."""


@dataclass(frozen=True, eq=False)
class Change:
    """One series against its baseline."""

    series: Series
    baseline: float
    noise: float
    peak: float
    """The value furthest from the baseline, up or down, after the baseline's end."""
    extreme: float
    """The same. Unlike `peak`, it is not narrowed to a window."""
    start: int | None
    """The index of the first changed sample; None when the series stayed in its usual range."""
    ongoing: bool
    score: float
    """How striking the change is, comparable between series; 0 when there is none."""

    @property
    def now(self) -> float:
        """The latest value."""
        return float(self.series.values[-1])

    @property
    def changed_at(self) -> datetime | None:
        """The time of the first changed sample."""
        return None if self.start is None else from_micros(self.series.times[self.start])

    @property
    def rose(self) -> bool:
        """Whether the change is upwards."""
        return self.extreme > self.baseline

    @property
    @np.errstate(all="ignore")
    def bursts(self) -> list[tuple[datetime, datetime]]:
        """The first and last time of each spell far from the baseline, if there were several."""
        values, offset = self.series.values, self.peak - self.baseline
        far = _LONE_SAMPLE_FACTOR * _LEAST_SHIFT * abs(self.baseline)
        if not abs(offset) > far or len(values) < _PARTS or self.shape in ("ramp", "sawtooth"):
            return []
        # Bursts in the baseline inflate its noise, but not the usual move from one sample to the next.
        far = max(far, _LONE_SAMPLE_FACTOR * _SIGMAS * _median(np.abs(np.diff(values))[None])[0])
        away = (values - self.baseline) / offset > max(far / abs(offset), _LEAST_BURST)
        edges = np.flatnonzero(np.diff(away, prepend=False, append=False)).reshape(-1, 2)
        edges[:, 1] -= 1
        are_blips = away.sum() < 2 * len(edges)
        spells = self.series.times[edges].astype("datetime64[us]").tolist()
        return [(first, last) for first, last in spells] if len(spells) > 1 and not are_blips else []

    def since(self, micros: int) -> "Change":
        """As a window that starts at `micros` sees it: with its own peak, and no change if that was over."""
        values = self.series.values[self.series.times >= micros]
        peak = float(values.max() if self.rose else values.min())
        if self.ongoing or abs(peak - self.baseline) > 0.2 * abs(self.extreme - self.baseline):
            return replace(self, peak=peak)
        return replace(self, peak=peak, start=None, score=0.0)

    @cached_property
    @np.errstate(all="ignore")
    def shape(self) -> Shape:
        """How the series moved once it had changed."""
        if self.start is None:
            return "flat"
        share = (self.series.values[self.start :] - self.baseline) / (self.extreme - self.baseline)
        if _has_teeth(share):
            return "sawtooth"
        raised = np.sort(share[~(share <= 0.25)])
        if not self.ongoing and len(raised) <= max(2, len(self.series.values) // 12):
            return "spike"
        samples_to_rise = int((share >= 0.75 * raised[len(raised) // 2]).argmax())
        return "step" if samples_to_rise <= min(2, len(share) // 3) else "ramp"


def detect(series: Sequence[Series], baseline_until: datetime | None) -> list[Change]:
    """A `Change` per series, in the same order.

    A series with no samples on one side of `baseline_until` is compared with its own first quarter,
    and one that drifted during its baseline with the first fifth of that.
    """
    limit = to_micros(baseline_until) if baseline_until else None
    alike: dict[tuple[int, int], list[int]] = defaultdict(list)
    for index, one in enumerate(series):
        length = len(one.times)
        before = 0 if limit is None else int(one.times.searchsorted(limit))
        alike[length, before if 0 < before < length else max(1, length // 4)].append(index)
    changes: dict[int, Change] = {}
    with np.errstate(all="ignore"):
        for (_, before), indices in alike.items():
            group = [series[index] for index in indices]
            found = _detect_alike(group, np.stack([one.values for one in group]), before)
            changes.update(zip(indices, found, strict=True))
    return [changes[index] for index in range(len(series))]


def _detect_alike(series: Sequence[Series], values: Values, before: int) -> list[Change]:
    changes = _compare(series, values, before)
    is_short = before < _PARTS * _LEAST_BASELINE_SAMPLES
    if rows := _setting_off(values[:, : before + 1]) if is_short else _drifting(values[:, :before]):
        again = _detect_alike(
            [series[row] for row in rows], values[rows], 1 if is_short else before // _PARTS
        )
        for row, change in zip(rows, again, strict=True):
            changes[row] = max(changes[row], change, key=lambda one: one.score)
    return changes


def _compare(series: Sequence[Series], values: Values, before: int) -> list[Change]:
    """Series of one length, whose first `before` samples are the baseline, all at once."""
    rows, length = np.arange(len(series)), values.shape[1]
    baseline = _median(values[:, :before])
    offset = values - baseline[:, None]
    calm = np.abs(offset[:, :before])
    # The mean keeps the noise above zero for a series that is mostly one value, such as a rare count.
    noise = np.maximum(_MAD_TO_SIGMA * _median(calm), np.minimum(calm.mean(axis=1), _quantile(calm, 0.9)))
    noise = np.maximum(noise, (_NOISE_FLOOR + _DOUBT / before**2) * np.abs(baseline))
    needed = np.maximum(_SIGMAS * noise, _LEAST_SHIFT * np.abs(baseline))

    first = min(before, length - 1)
    peak_index = first + np.abs(offset[:, first:]).argmax(axis=1)
    height = np.abs(offset[rows, peak_index])
    towards = offset * np.sign(offset[rows, peak_index])[:, None]
    after = towards[:, first:]
    outside = after > needed[:, None]
    lasting = (outside[:, 1:] & outside[:, :-1]).any(axis=1)
    # A burst no higher than those of the baseline, such as a scheduled job's, is routine.
    novel = (height > 1.5 * towards[:, :before].max(axis=1)) | (outside.mean(axis=1) > 0.5)
    changed = novel & (lasting | (height > _LONE_SAMPLE_FACTOR * needed))
    ongoing = changed & (towards[:, -1] > np.maximum(0.6 * needed, 0.05 * height))

    # From the first clearly changed sample, walk back to where the series left its noise.
    clear = first + (after >= np.maximum(needed, 0.3 * height)[:, None]).argmax(axis=1)
    quiet = (towards <= np.maximum(2 * noise, 0.03 * height)[:, None]) & (np.arange(length) < clear[:, None])
    start = np.where(quiet.any(axis=1), length - quiet[:, ::-1].argmax(axis=1), clear)
    jumped = towards[rows, np.maximum(clear - 1, 0)] < np.minimum(needed, 0.1 * towards[rows, clear])
    start = np.where(jumped, clear, start)

    level = np.where(outside, after, 0).sum(axis=1) / np.maximum(outside.sum(axis=1), 1)
    # A series that was always zero has no noise to go by: the longer it was, the more its moving means.
    sigmas = np.fmin(np.where(noise > 0, level / noise, _SIGMAS_PER_QUIET_SAMPLE * before), _MOST_SIGMAS)
    share = level / (level + np.abs(baseline))
    # A percentage can't grow tenfold. What it has used up of its headroom is the fair measure.
    peak = values[rows, peak_index]
    is_percent = (
        np.array([bool(_PERCENT.search(one.metric)) for one in series]) & (baseline < peak) & (peak <= 100)
    )
    used = np.where(is_percent, (peak - baseline) / (100 - baseline), 0)
    sigmas, share = (
        np.where(used > _SATURATED, np.maximum(sigmas, _SATURATED_SIGMAS), sigmas),
        np.maximum(share, used),
    )
    score = np.log1p(sigmas) * np.sqrt(share) * np.where(ongoing, 1.0, np.where(lasting, 0.7, 0.4))
    columns = (baseline, noise, peak, changed, start, ongoing, np.nan_to_num(score))
    return [
        Change(one, base, spread, peak, peak, index if moved else None, still, weight if moved else 0.0)
        for one, base, spread, peak, moved, index, still, weight in zip(
            series, *(column.tolist() for column in columns), strict=True
        )
    ]


def _drifting(baselines: Values) -> list[int]:
    """The rows that were already on the move: a slow leak starts long before anything fails."""
    part = baselines.shape[1] // _PARTS
    medians = np.stack([_median(baselines[:, i * part : (i + 1) * part]) for i in range(_PARTS)], axis=1)
    jitter = _median(np.abs(np.diff(baselines, axis=1)))
    shift = np.abs(medians[:, 1:] - medians[:, :1]).max(axis=1)
    moved = shift > np.maximum(_LEAST_SHIFT / 2 * np.abs(medians[:, 0]), 2 * _SIGMAS * jitter)
    # A count that is mostly zero has no jitter, and its medians jump by chance.
    return np.flatnonzero(moved & ((jitter > 0) | (medians[:, 0] != 0))).tolist()


def _setting_off(heads: Values) -> list[int]:
    """The rows whose short baseline, and the sample after it, went one way and far: that is no noise."""
    if heads.shape[1] < 3:
        return []
    moves = np.diff(heads, axis=1)
    one_way = (moves[:, :-1] > 0).all(axis=1) | (moves[:, :-1] < 0).all(axis=1)
    far = np.abs(heads[:, -2] - heads[:, 0]) > _LEAST_SHIFT * np.abs(heads[:, 0])
    # After three samples the run speaks for itself; two need the next one to stay with them.
    stays = np.abs(heads[:, -1] - heads[:, -2]) < np.abs(heads[:, -1] - heads[:, 0])
    return np.flatnonzero(one_way & far & (stays | (heads.shape[1] > 3))).tolist()


def _quantile(values: Values, share: float) -> Values:
    return np.sort(values, axis=1)[:, int(share * (values.shape[1] - 1))]


def _median(values: Values) -> Values:
    """Per row. `np.median` has an overhead that outweighs the work on short series."""
    ordered, length = np.sort(values, axis=1), values.shape[1]
    return ordered[:, (length - 1) // 2] / 2 + ordered[:, length // 2] / 2


def _has_teeth(share: Values) -> bool:
    """Whether the series climbed steadily, fell at once, and then climbed again."""
    moves = share[1:] - share[:-1]
    for fall in np.flatnonzero(moves < -_SUDDEN).tolist()[:20]:
        climb, rest = moves[max(0, fall - 6) : fall].tolist(), share[fall + 1 :]
        # Noise on a plateau rises half the time too, but gets nowhere.
        rising = sum(move > 0 for move in climb) >= max(3, 0.66 * len(climb)) and sum(climb) > 0.05
        steady = rising and max(map(abs, climb)) < _SUDDEN
        if steady and len(rest) >= 3 and rest[2:].max() - rest[:2].min() > 0.1:
            return True
    return False
