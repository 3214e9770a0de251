"""One signal of one service over time: its usual value, its worst, and whether it came back."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np

from rca_mcp.analysis.cache import AnalysisCache
from rca_mcp.analysis.change import Change
from rca_mcp.analysis.series import MICROS_PER_SECOND, Times, Values
from rca_mcp.analysis.window import from_micros, to_micros
from rca_mcp.domain.metric_roles import PERCENT_PER_UNIT, SECONDS_PER_UNIT
from rca_mcp.text import number
from rca_mcp.tools.metric_rows import unit_of

_LEAST_QUIET_SAMPLES = 3
_HARM_SHARE = 0.25
"""A sample always counts as harmed once it is this share of the way from the usual value to the worst."""
_NOISE_SIGMAS = 4
_LEAST_HARM_PERCENT = 1.0
_LEAST_RECORDS = 3
_BUCKET_SECONDS = (5, 10, 30, 60, 300, 900, 3_600, 86_400)
_MOST_BUCKETS = 60
_FAILED_RECORDS = {"logs": ("error line", "level IN ('error', 'fatal')"), "spans": ("failed span", "error")}


@dataclass(frozen=True, eq=False)
class SignalReading:
    """A series in which more is worse. Shares are in percent and times in seconds."""

    service: str
    title: str
    unit: str | None
    times: Times
    values: Values
    start: int
    """When the incident began, in microseconds."""
    usual: float | None
    """None if there is no healthy time."""
    is_worse: bool
    """Whether it rose by enough to matter."""
    noise: float = 0.0

    @classmethod
    def of(cls, change: Change, start: datetime, *, is_worse: bool, has_baseline: bool) -> "SignalReading":
        """The reading of a metric. A share of successes becomes one of failures."""
        series, unit = change.series, unit_of(change.series)
        scale, offset, title = 1.0, 0.0, series.title
        if unit in PERCENT_PER_UNIT:
            scale, unit = PERCENT_PER_UNIT[unit], "percent"
            if series.meaning.bad == "down":
                scale, offset, title = -scale, 100.0, f"100% less {title}"
        elif unit in SECONDS_PER_UNIT:
            scale, unit = SECONDS_PER_UNIT[unit], "seconds"
        return cls(
            service=series.service or "",
            title=title,
            unit=unit,
            times=series.times,
            values=offset + scale * series.values,
            start=to_micros(start),
            usual=offset + scale * change.baseline if has_baseline else None,
            is_worse=is_worse and has_baseline,
            noise=abs(scale) * change.noise,
        )

    @cached_property
    def during(self) -> Values:
        """The values from the start on, or the last one if the series stopped before."""
        return self.values[min(int(self.times.searchsorted(self.start)), len(self.times) - 1) :]

    @property
    def worst(self) -> float:
        """The highest value from the start on."""
        return float(self.during.max())

    @cached_property
    def harmed(self) -> Times:
        """The times, from the start on, of the samples that are clearly above the usual value."""
        if self.usual is None or not self.is_worse:
            return self.times[:0]
        floor = _LEAST_HARM_PERCENT if self.unit == "percent" else 0.0
        beyond_usual = max(abs(self.usual), _NOISE_SIGMAS * self.noise, floor)
        margin = min(_HARM_SHARE * (self.worst - self.usual), beyond_usual)
        return self.times[(self.times >= self.start) & (self.values > self.usual + margin)]

    @property
    def goes_on(self) -> bool:
        """Whether its last sample is harmed."""
        return bool(len(self.harmed) and self.harmed[-1] == self.times[-1])

    @property
    def ended(self) -> datetime | None:
        """The first sample that is back to normal for good. None if there was no harm, or it may not be over.

        A leak that crashes its process every ten minutes looks well in between, so the quiet must have lasted longer
        than any lull before it.
        """
        if not len(self.harmed):
            return None
        quiet = self.times[self.times > self.harmed[-1]]
        if len(quiet) < _LEAST_QUIET_SAMPLES or quiet[-1] - quiet[0] <= np.diff(self.harmed).max(initial=0):
            return None
        return from_micros(quiet[0])

    def show(self, value: float) -> str:
        """A value with its unit."""
        return quantity(value, self.unit)


@dataclass(frozen=True)
class FailedRecords:
    """A service's error lines or failed spans, for where no metric shows its failures."""

    noun: str
    total: int
    """How many there are from the start on."""
    reading: SignalReading


def quantity(value: float, unit: str | None) -> str:
    """A value in the unit of a `SignalReading`, as text."""
    if unit == "seconds":
        return f"{number(value)} s" if value >= 1 else f"{number(value * 1_000)} ms"
    return number(value) + ("%" if unit == "percent" else "")


def failed_records(
    analysis: AnalysisCache, service: str, start: datetime, *, has_baseline: bool
) -> FailedRecords | None:
    """The service's error lines, or else its failed spans, per minute. None if it has none from `start` on."""
    for table, (noun, condition) in _FAILED_RECORDS.items():
        extent = analysis.extent(table)
        if not (extent.since and extent.until):
            continue
        length = (extent.until - extent.since).total_seconds()
        seconds = next((one for one in _BUCKET_SECONDS if length / one <= _MOST_BUCKETS), _BUCKET_SECONDS[-1])
        # Buckets begin at the start. One in which no service has a record is a gap in the data, and has no row.
        buckets = analysis.snapshot.arrays(
            f"""
            SELECT $start + floor((epoch_us(ts) - $start) / $width)::BIGINT * $width AS time,
                   count(*) FILTER (service = $service AND {condition}) AS failed
            FROM {table} WHERE ts IS NOT NULL GROUP BY time ORDER BY time
            """,
            start=to_micros(start),
            width=seconds * MICROS_PER_SECOND,
            service=service,
        )
        times, failed = np.asarray(buckets["time"], np.int64), np.asarray(buckets["failed"], float)
        is_before = times < to_micros(start)
        if not (total := int(failed[~is_before].sum())):
            continue
        if (~is_before).sum() > 1:  # The data ends inside the last bucket, whose rate would be too low.
            times, failed, is_before = times[:-1], failed[:-1], is_before[:-1]
        rates = failed * 60 / seconds
        usual = float(rates[is_before].mean()) if has_baseline and is_before.any() else None
        is_worse = (
            usual is not None and total >= _LEAST_RECORDS and bool(rates[~is_before].mean() > 2 * usual)
        )
        noise = float(rates[is_before].std()) if is_before.any() else 0.0
        title = f"{noun}s per minute"
        reading = SignalReading(service, title, None, times, rates, to_micros(start), usual, is_worse, noise)
        return FailedRecords(noun, total, reading)
    return None
