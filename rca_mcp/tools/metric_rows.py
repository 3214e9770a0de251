"""One series as text and as an item of `check_metrics`."""

from dataclasses import replace
from datetime import datetime
from itertools import pairwise

import numpy as np

from rca_mcp.analysis.change import Change
from rca_mcp.analysis.series import Series
from rca_mcp.analysis.window import Window, from_micros, to_micros
from rca_mcp.results.metrics import SeriesItem
from rca_mcp.text import number, one_line
from rca_mcp.tools.page import Row
from rca_mcp.tools.view import View

_FEW_POINTS, _MANY_POINTS = 10, 40
_FAR_FACTOR = 3
_MOST_SPELLS = 3
_SYMBOLS = {"seconds": " s", "milliseconds": " ms", "percent": "%", "per_second": "/s", "cores": " cores"}


def unit_of(series: Series) -> str | None:
    """The unit of a series' values as they are shown."""
    unit = series.meaning.unit
    if not series.is_rate:
        return unit
    if series.meaning.role == "cpu" and unit == "seconds":
        return "cores"
    return f"{unit}_per_second" if unit else "per_second"


def quantity(series: Series, value: float | None) -> str:
    """A value of a series with its unit; a ratio as a percentage."""
    unit = unit_of(series)
    if value is None:
        return "-"
    return f"{number(100 * value)}%" if unit == "ratio" else number(value) + _SYMBOLS.get(unit or "", "")


def _caveats(view: View, change: Change) -> str:
    series, text = change.series, ""
    if series.counts and len(series.counts.times) == 1:
        text += "; from a single scrape or interval, so it may cover all the time since the process began"
    if series.absent_until:
        text += f"; absent before {view.time(from_micros(series.absent_until))}, taken as zero"
    if series.counts and series.counts.bounds is not None and change.peak >= series.counts.bounds[-2]:
        text += f"; the buckets end at {number(series.counts.bounds[-2])}, so it may be higher"
    return text


def _points(change: Change, since: datetime | None, most: int) -> list[tuple[datetime, float]]:
    """Real samples: the ends, the peak, the last before the change, and one of each stretch after it."""
    times, values = change.series.times, change.series.values
    first, last = int(times.searchsorted(to_micros(since))) if since else 0, len(times) - 1
    start = first if change.start is None else max(first, change.start - 1)
    chosen = {first, start, last, first + int((values[first:] == change.peak).argmax())}
    if last - start < most - 1:
        chosen.update(range(max(first, last - most + 2), last))
    else:
        stretches, shown = most - 4, start
        width = -(-(last - start - 1) // stretches)
        members = (
            np.linspace(start + 1, last - 1, stretches * width).round().astype(int).reshape(stretches, width)
        )
        rows, blocks = np.arange(stretches), values[members]
        for low, high in zip(members[rows, blocks.argmin(1)], members[rows, blocks.argmax(1)], strict=True):
            # Taking the extreme that is further from the last one shown keeps both ends of a sawtooth.
            shown = int(low if 2 * values[shown] > values[low] + values[high] else high)
            chosen.add(shown)
    indices = sorted(chosen)
    return list(zip(times[indices].astype("datetime64[us]").tolist(), values[indices].tolist(), strict=True))


def _spells(view: View, change: Change) -> str:
    bursts = change.bursts
    shown = [f"{view.time(first)} to {view.time(last)}" for first, last in bursts[-_MOST_SPELLS:]]
    latest = f", the latest {_MOST_SPELLS}" if len(bursts) > _MOST_SPELLS else ""
    return f"; {len(bursts):,} spells{latest}: {', '.join(shown)}" if bursts else ""


def _unchanged(change: Change) -> str:
    """A ratio or a quantile can lie far from its baseline by chance, when few requests are behind it."""
    is_far = change.series.counts and 0 < _FAR_FACTOR * change.baseline < change.now
    return "higher, but too few requests to rule out chance" if is_far else "no change"


def describe(view: View, change: Change) -> str:
    """One series in one line, as other tools quote it too."""
    series = change.series
    if series.labels and (common := view.analysis.metrics()[series.service].outline.common_labels):
        series = replace(series, labels=dict(pair for pair in series.labels.items() if pair not in common))
    title = one_line(series.title, 200)
    spells = _spells(view, change)
    if change.start is None:
        course = f"bursts to {number(change.peak)} as in the baseline" if spells else _unchanged(change)
        return f"{title}: {course}, baseline {number(change.baseline)}, now {number(change.now)}{spells}"
    course = f"{change.shape} {'up' if change.rose else 'down'} at {view.time(change.changed_at)}"
    over = "" if change.ongoing else f" (no longer {'raised' if change.rose else 'lowered'})"
    return (
        f"{title}: {course}, baseline {number(change.baseline)}, {'peak' if change.rose else 'low'} "
        f"{number(change.peak)}, now {number(change.now)}{over}{spells}"
    )


def _mean_since(series: Series, micros: int) -> float:
    return float(series.values[min(int(series.times.searchsorted(micros)), len(series.times) - 1) :].mean())


def series_row(view: View, change: Change, window: Window, detailed: bool) -> Row:
    """A series with some of its samples; with more if `detailed`."""
    series = change.series
    points = _points(change, window.since, _MANY_POINTS if detailed else _FEW_POINTS)
    text = f"{one_line(series.service or '-', 100)} {describe(view, change)}{_caveats(view, change)}"
    end, last = min(window.until or view.clock, view.clock), points[-1][0]
    recent = series.times[-9:].tolist()
    stopped = len(recent) > 2 and to_micros(end) - recent[-1] > 5 * max(b - a for a, b in pairwise(recent))
    text += f"; no samples after {view.time(last)}" if stopped else ""
    if detailed or change.start is not None:
        stamps = [view.time(time) for time, _ in points]
        cut = -3 if all(stamp.endswith(":00") for stamp in stamps) else None
        shown = (f"{stamp[:cut]}={number(value)}" for stamp, (_, value) in zip(stamps, points, strict=True))
        text += f"\n    {' '.join(shown)}"
    signals = view.analysis.signals(series.service)
    is_of_requests = signals.signal_of(series) in ("errors", "latency") and not signals.is_work_error(series)
    requests = signals.requests if change.worse and is_of_requests else ()
    item = SeriesItem(
        service=series.service,
        metric=series.metric,
        labels=series.labels,
        is_rate=series.is_rate,
        baseline=change.baseline,
        noise=change.noise,
        now=change.now,
        peak=change.peak,
        changed_at=change.changed_at,
        shape=change.shape,
        ongoing=change.ongoing,
        score=round(change.score, 3),
        points=points,
        spells=change.bursts[-_MOST_SPELLS:],
        stopped_at=last if stopped else None,
        role=series.meaning.role,
        unit=unit_of(series),
        side=series.meaning.side,
        quantile=series.meaning.quantile,
        signal=signals.signal_of(series),
        source=series.source,
        level=None if change.start is None else change.level,
        worse=change.worse,
        traffic=sum(_mean_since(one, int(series.times[change.start or 0])) for one in requests) or None,
        traffic_metric=requests[0].metric if requests else None,
        symptom=view.analysis.is_symptom(change),
    )
    return Row("series", text, [item], [series.service])
