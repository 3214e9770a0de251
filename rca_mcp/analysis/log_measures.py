"""The values of a numeric field of log lines, against the baseline and over time. Wrong answers log no error."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from math import sqrt
from typing import Literal, NamedTuple

from rca_mcp.analysis.condition import Condition
from rca_mcp.analysis.window import EPOCH, Window
from rca_mcp.snapshot import Snapshot

Shift = Literal["higher", "lower", "no clear change", "no baseline"]

MOST_GROUPS = 1_000
_LEAST_DEVIATIONS = 4.0
"""Of the rank sum. It is strict, since many values are compared and one customer's lines are alike."""

_FIGURES = "count(*), median(number), avg(number), min(number), max(number)"


class Figures(NamedTuple):
    """Some lines' values of a field."""

    lines: int
    median: float
    mean: float
    lowest: float
    highest: float


@dataclass(frozen=True)
class MeasuredGroup:
    """The lines that have one value of the field that they are grouped by."""

    value: str | None
    now: Figures | None
    baseline: Figures | None
    deviations: float
    """By how many standard deviations its numbers rank above the baseline's (Mann and Whitney's test)."""

    @property
    def shift(self) -> Shift:
        """How its numbers compare with its own in the baseline."""
        if self.baseline is None:
            return "no baseline"
        if abs(self.deviations) < _LEAST_DEVIATIONS:
            return "no clear change"
        return "higher" if self.deviations > 0 else "lower"


def measure_by_value(
    snapshot: Snapshot,
    condition: Condition,
    window: Window,
    baseline_until: datetime,
    measured: Condition,
    field: Condition,
) -> list[MeasuredGroup]:
    """The numbers in `measured` for each of the commonest values of `field`, the most shifted first."""
    rows = snapshot.rows(
        f"""
        WITH lines AS MATERIALIZED (
            SELECT {field.sql} AS value, try_cast({measured.sql} AS DOUBLE) AS number,
                   coalesce(ts < $baseline_until, false) AS early
            FROM logs WHERE ({condition.sql}) AND ({window.sql} OR ts < $baseline_until) AND abs(number) < 1e100
        ), ranked AS (
            SELECT *, rank() OVER (PARTITION BY value ORDER BY number)
                      + (count(*) OVER (PARTITION BY value, number) - 1) / 2 AS place
            FROM lines SEMI JOIN (
                SELECT value AS kept FROM lines GROUP BY ALL ORDER BY count(*) DESC, kept LIMIT {MOST_GROUPS}
            ) ON value IS NOT DISTINCT FROM kept
        )
        SELECT value, early, avg(place), {_FIGURES} FROM ranked GROUP BY value, early ORDER BY value
        """,
        baseline_until=baseline_until,
        **measured.parameters,
        **field.parameters,
        **window.parameters,
        **condition.parameters,
    )
    figures = {(value, early): Figures(*numbers) for value, early, _, *numbers in rows}
    places = {value: place for value, early, place, *_ in rows if not early}
    groups = []
    for value in dict.fromkeys(row[0] for row in rows):
        now, before, deviations = figures.get((value, False)), figures.get((value, True)), 0.0
        if now and before:
            every = now.lines + before.lines + 1
            deviations = (places[value] - every / 2) / sqrt(before.lines * every / (12 * now.lines))
        groups.append(MeasuredGroup(value, now, before, deviations))
    return sorted(groups, key=lambda one: (-abs(one.deviations), -(one.now.lines if one.now else 0)))


def measure_over_time(
    snapshot: Snapshot, condition: Condition, window: Window, measured: Condition, bucket_seconds: int
) -> dict[datetime, Figures]:
    """The numbers in `measured`, by the start of each bucket that has any."""
    rows = snapshot.rows(
        f"""
        SELECT floor(epoch(ts) / {bucket_seconds:d})::BIGINT, {_FIGURES} FROM (
            SELECT ts, try_cast({measured.sql} AS DOUBLE) AS number
            FROM logs WHERE ({condition.sql}) AND {window.sql} AND ts IS NOT NULL AND abs(number) < 1e100
        ) GROUP BY 1 ORDER BY 1
        """,
        **measured.parameters,
        **window.parameters,
        **condition.parameters,
    )
    return {
        EPOCH + timedelta(seconds=bucket * bucket_seconds): Figures(*numbers) for bucket, *numbers in rows
    }
