"""Counts of log lines over time, and for each value of a field."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from rca_mcp.analysis.cache import AnalysisCache
from rca_mcp.analysis.condition import Condition
from rca_mcp.analysis.log_trends import Trend, classify, time_ratio, traffic_growth
from rca_mcp.analysis.window import EPOCH, Window

NO_VALUE, OTHER_VALUES = "(none)", "(others)"

_MOST_BUCKETS = 30
_MOST_SERIES = 8
_MINUTE, _HOUR, _DAY = 60, 3_600, 86_400
_BUCKET_SECONDS = (
    *(1, 2, 5, 10, 15, 30),
    *(_MINUTE * minutes for minutes in (1, 2, 5, 10, 15, 30)),
    *(_HOUR * hours for hours in (1, 2, 3, 6, 12)),
    *(_DAY * days for days in (1, 7, 30, 365)),
)


@dataclass(frozen=True)
class TimeBucket:
    """The number of lines from `start` up to `end` for each value; a run of empty buckets is one."""

    start: datetime
    end: datetime
    counts: dict[str, int]


@dataclass(frozen=True)
class LogHistogram:
    """Lines over time. The buckets span the part of the window that has logs."""

    bucket_seconds: int
    buckets: list[TimeBucket]
    untimed: int


@dataclass(frozen=True)
class ValueCounts:
    """The lines and errors that have one value, since the baseline and in it."""

    value: str | None
    lines: int
    errors: int
    baseline_lines: int
    baseline_errors: int
    trend: Trend
    """Of the errors."""


@dataclass(frozen=True)
class ValueRanking:
    """One page of a field's values, those with the most added errors first."""

    values: list[ValueCounts]
    value_count: int
    overall: ValueCounts
    line_count: int
    """In the whole window."""


def bucket_seconds(analysis: AnalysisCache, window: Window) -> int:
    """A round length of time that cuts the logs in `window` into a page of buckets."""
    coverage = analysis.coverage("logs")
    seconds = coverage.between(window.since, window.until) if coverage else 0
    return next((one for one in _BUCKET_SECONDS if seconds / one <= _MOST_BUCKETS), _BUCKET_SECONDS[-1])


def count_over_time(
    analysis: AnalysisCache, condition: Condition, window: Window, field: Condition
) -> LogHistogram:
    """The lines that meet `condition`, by time and by the commonest values of the SQL expression `field`."""
    size = bucket_seconds(analysis, window)
    rows = analysis.snapshot.rows(
        f"""
        WITH cells AS MATERIALIZED (
            SELECT floor(epoch(ts) / {size})::BIGINT AS bucket, coalesce({field.sql}, $no_value) AS value,
                   count(*) AS lines
            FROM logs WHERE ({condition.sql}) AND {window.sql} GROUP BY ALL
        ), commonest AS (
            SELECT value, sum(lines) AS size FROM cells GROUP BY value ORDER BY size DESC, value LIMIT {_MOST_SERIES}
        )
        SELECT bucket, CASE WHEN size IS NULL THEN $others ELSE value END AS shown, sum(lines)
        FROM cells LEFT JOIN commonest USING (value) GROUP BY bucket, shown ORDER BY bucket, max(size) DESC, shown
        """,
        no_value=NO_VALUE,
        others=OTHER_VALUES,
        **field.parameters,
        **window.parameters,
        **condition.parameters,
    )
    filled: dict[int, dict[str, int]] = defaultdict(dict)
    for bucket, value, lines in rows:
        if bucket is not None:
            filled[bucket][value] = lines
    untimed = sum(lines for bucket, _, lines in rows if bucket is None)
    extent, step = analysis.extent("logs"), timedelta(seconds=size)
    if not filled or extent.since is None or extent.until is None:
        return LogHistogram(size, [], untimed)
    reached = (max(extent.since, window.since or extent.since) - EPOCH) // step
    end = (min(extent.until, window.until or extent.until) - EPOCH) // step + 1
    buckets = []
    for bucket in (*filled, end):
        if bucket > reached:
            buckets.append(TimeBucket(EPOCH + reached * step, EPOCH + bucket * step, {}))
        if bucket in filled:
            buckets.append(TimeBucket(EPOCH + bucket * step, EPOCH + (bucket + 1) * step, filled[bucket]))
        reached = bucket + 1
    return LogHistogram(size, buckets, untimed)


def count_by_value(
    analysis: AnalysisCache,
    condition: Condition,
    window: Window,
    baseline_until: datetime,
    field: Condition,
    page: range,
) -> ValueRanking:
    """The lines that meet `condition`, by the value of the SQL expression `field`."""
    ratio, growth = (
        time_ratio(analysis, window, baseline_until),
        traffic_growth(analysis, window, baseline_until),
    )
    rows = analysis.snapshot.rows(
        f"""
        WITH cells AS (
            SELECT {field.sql} AS value, service, coalesce(ts < $baseline_until, false) AS early,
                   coalesce({window.sql}, false) AS inside, coalesce(level IN ('error', 'fatal'), false) AS bad,
                   count(*) AS size
            FROM logs WHERE ({condition.sql}) AND ({window.sql} OR ts < $baseline_until) GROUP BY ALL
        ), counted AS (
            SELECT value, grouping(value) AS is_overall, sum(size * (NOT early)::INT) AS lines,
                   sum(size * (bad AND NOT early)::INT) AS errors, sum(size * early::INT) AS baseline_lines,
                   sum(size * (bad AND early)::INT) AS baseline_errors, sum(size * inside::INT) AS in_window,
                   round(sum(size * (bad AND early)::INT * coalesce(
                       ($growths::DOUBLE[])[list_position($services::VARCHAR[], service)], $overall
                   )), 6) AS with_growth
            FROM cells GROUP BY ROLLUP (value)
        )
        SELECT value, lines, errors, baseline_lines, baseline_errors, with_growth, in_window, count(*) OVER () - 1,
               row_number() OVER (
                   ORDER BY is_overall DESC, greatest(errors - with_growth * $ratio, 0) DESC, errors DESC,
                            lines DESC, value
               ) - 2 AS place
        FROM counted WHERE lines IS NOT NULL
        QUALIFY is_overall = 1 OR place BETWEEN {page.start} AND {page.stop - 1} ORDER BY place
        """,
        baseline_until=baseline_until,
        ratio=ratio,
        services=list(growth.by_service),
        growths=list(growth.by_service.values()),
        overall=growth.overall,
        **field.parameters,
        **window.parameters,
        **condition.parameters,
    )
    if not rows:
        return ValueRanking([], 0, ValueCounts(None, 0, 0, 0, 0, "no baseline"), 0)
    _, errors, _, before, with_growth = np.array([row[1:6] for row in rows], float).T
    trends = classify(before, errors, ratio, np.maximum(with_growth / np.maximum(before, 1), 1)).tolist()
    # A new version has no errors in the baseline because it has no lines there, which is no rise.
    overall, *values = (
        ValueCounts(
            row[0], row[1], row[2], row[3], row[4], trend if row[3] or row is rows[0] else "no baseline"
        )
        for row, trend in zip(rows, trends, strict=True)
    )
    return ValueRanking(values, rows[0][7], overall, rows[0][6])
