"""Robust change detection: whether, when and how each series left its baseline."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Literal

import numpy as np

from rca_mcp.analysis.metrics.proportions import find_count_change
from rca_mcp.analysis.series import Series, Values
from rca_mcp.analysis.window import from_micros, to_micros
from rca_mcp.domain.metric_roles import PERCENT_PER_UNIT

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
_LEAST_SUCCESS_NOISE = 0.001
"""As a share of all requests."""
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
    level: float
    """The usual value while it was changed."""
    end: int | None = None
    """For a series judged by its counts, the index after the last clearly changed sample."""

    @property
    def now(self) -> float:
        """The latest value. That of a ratio or a quantile is taken over enough requests to mean something."""
        series = self.series
        if series.counts and series.counts.is_share:
            first = self.start if self.ongoing else self.end
            return series.counts.latest(
                series.times[first or 0 :] if first != len(series.times) else series.times[-1:]
            )
        return float(series.values[-1])

    @property
    def worse(self) -> bool:
        """Whether the series changed, and in the direction that is bad for it."""
        meaning = self.series.meaning
        if self.start is None or meaning.bad is None:
            return False
        # Fewer replicas are a scale-down; none are an outage.
        return self.rose == (meaning.bad == "up") and (meaning.role != "up" or self.extreme <= 0)

    @property
    def changed_at(self) -> datetime | None:
        """The time of the first changed sample."""
        return None if self.start is None else from_micros(self.series.times[self.start])

    @property
    def rose(self) -> bool:
        """Whether the change is upwards."""
        return self.extreme > self.baseline

    @cached_property
    @np.errstate(all="ignore")
    def bursts(self) -> list[tuple[datetime, datetime]]:
        """The first and last time of each spell far from the baseline, if there were several."""
        values, offset = self.series.values, self.peak - self.baseline
        far = _LONE_SAMPLE_FACTOR * _LEAST_SHIFT * abs(self.baseline)
        if not abs(offset) > far or len(values) < _PARTS or self.shape in ("ramp", "sawtooth"):
            return []
        if self.start is None and (self.series.source or self.series.resolution):
            return []
        # Bursts in the baseline inflate its noise, but not the usual move from one sample to the next.
        far = max(far, _LONE_SAMPLE_FACTOR * _SIGMAS * _median(np.abs(np.diff(values))[None])[0])
        far = max(far, _SIGMAS * self.noise) if self.series.counts else far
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
        if not self.series.counts and _has_teeth(share):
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
    changes: dict[int, Change] = {}
    for index, one in enumerate(series):
        length = len(one.times)
        before = 0 if limit is None else int(one.times.searchsorted(limit))
        before = before if 0 < before < length else max(1, length // 4)
        if one.counts and one.counts.is_share:
            changes[index] = _by_counts(one, before)
        else:
            alike[length, before].append(index)
    with np.errstate(all="ignore"):
        for (_, before), indices in alike.items():
            group = [series[index] for index in indices]
            found = _detect_alike(group, np.stack([one.values for one in group]), before)
            changes.update(zip(indices, found, strict=True))
    return [changes[index] for index in range(len(series))]


def _by_counts(series: Series, before: int) -> Change:
    """An error ratio or a quantile, whose noise is known from the number of requests behind each sample."""
    assert series.counts
    found = find_count_change(series.counts, series.times, before)
    shift, baseline, level = found.shift, found.baseline, found.level
    noise = float(_MAD_TO_SIGMA * _median(np.abs(series.values[None, :before] - baseline))[0])
    if shift is None:
        peak = float(series.values[min(before, len(series.values) - 1) :].max())
        return Change(series, baseline, noise, peak, peak, None, False, 0.0, baseline)
    run = series.values[shift.start : shift.end]
    peak = float(run.max() if level > baseline else run.min())
    share = abs(level - baseline) / (abs(level - baseline) + abs(baseline))
    lasting = 1.0 if shift.ongoing else 0.7 if len(run) > 1 else 0.4
    score = float(np.log1p(min(_MOST_SIGMAS, 2 * shift.surprise**0.5)) * share**0.5 * lasting)
    return Change(series, baseline, noise, peak, peak, shift.start, shift.ongoing, score, level, shift.end)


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
    whole, is_success, resolution, relative, peers = np.array([_traits(one) for one in series]).T
    # A fall in success from 100% to 95% is as large as a rise in errors from 0% to 5%.
    size = np.where(is_success > 0, np.minimum(np.abs(whole - baseline), np.abs(baseline)), np.abs(baseline))
    noise = np.maximum(noise, np.maximum(_NOISE_FLOOR + _DOUBT / before**2, relative) * size)
    noise = np.maximum(noise, _LEAST_SUCCESS_NOISE * whole * is_success)
    # Events that come at random vary by the square root of their number, however calm the baseline was.
    usual = np.abs(values[:, :before].mean(axis=1))
    noise = np.where(resolution > 0, np.maximum(noise, np.sqrt(usual * resolution) + resolution), noise)
    room = np.where(baseline < whole, np.minimum(size, 2 * (whole - baseline)), size)
    needed = np.maximum(np.sqrt(_SIGMAS**2 + 4 * np.log(peers)) * noise, _LEAST_SHIFT * room)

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
    share = level / (level + size)
    # A percentage can't grow tenfold. What it has used up of its headroom is the fair measure.
    peak = values[rows, peak_index]
    used = np.where(
        (baseline < peak) & (peak <= whole) & (whole > 0), (peak - baseline) / (whole - baseline), 0
    )
    sigmas, share = (
        np.where(used > _SATURATED, np.maximum(sigmas, _SATURATED_SIGMAS), sigmas),
        np.maximum(share, used),
    )
    score = np.log1p(sigmas) * np.sqrt(share) * np.where(ongoing, 1.0, np.where(lasting, 0.7, 0.4))
    score, level = np.where(changed, np.nan_to_num(score), 0.0), baseline + np.sign(peak - baseline) * level
    columns = (baseline, noise, peak, changed, start, ongoing, score, level)
    return [
        Change(one, base, spread, peak, peak, index if moved else None, still, weight, usual)
        for one, base, spread, peak, moved, index, still, weight, usual in zip(
            series, *(column.tolist() for column in columns), strict=True
        )
    ]


def _traits(series: Series) -> tuple[float, bool, float, float, int]:
    """The value that is 100%, or 0 if it is no share; whether it is a share of successes; and its noise."""
    meaning = series.meaning
    whole = 100 / PERCENT_PER_UNIT[meaning.unit] if meaning.unit in PERCENT_PER_UNIT else 0.0
    is_success = whole > 0 and meaning.role == "success"
    # A single restart is news; a single anything else is not.
    resolution = 0.0 if meaning.role == "restarts" else series.resolution
    return whole, is_success, resolution, series.relative_noise, series.peers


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
