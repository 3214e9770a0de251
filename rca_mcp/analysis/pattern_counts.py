"""How many lines each log pattern has, in a window and in the baseline."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rca_mcp.analysis.cache import AnalysisCache
from rca_mcp.analysis.condition import Condition
from rca_mcp.analysis.log_exceptions import NO_EXCEPTION, ExceptionIndex
from rca_mcp.analysis.log_summary import counted_lines
from rca_mcp.analysis.window import Window

MOST_BASELINE_LINES = 20_000_000
"""In a longer baseline, a search of a later window reads only the patterns that match in that window."""

NO_TIME = 2**62

_KEY = "hash(service, level, pattern_id)"

_Parts = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class PatternCounts:
    """One entry per pattern. Messages and templates are not here: they are fetched for one page."""

    service: NDArray[np.object_]
    source: NDArray[np.uint64]
    """The same for all patterns of one service and level."""
    severity: NDArray[np.int32]
    total: NDArray[np.int64]
    before: NDArray[np.int64]
    after: NDArray[np.int64]
    first: NDArray[np.int64]
    last: NDArray[np.int64]
    example: NDArray[np.int64]


@dataclass(frozen=True)
class PatternCounter:
    """Counts the lines that meet a condition, in the window and in the baseline."""

    analysis: AnalysisCache
    condition: Condition
    window: Window
    baseline_until: datetime
    index: ExceptionIndex
    by_exception: bool

    def of_all_patterns(self) -> PatternCounts:
        return _merge(self._parts(f"{self.window.sql} OR ts < $baseline_until"))

    def of_patterns_in_window(self) -> PatternCounts | None:
        """The counts of the patterns that match in the window. None if there are none, or if all are quick to count."""
        summary, since, until = self.analysis.log_summary, self.window.since, self.baseline_until
        if not summary or self.condition.is_by_source or self.by_exception or not since or since < until:
            return None
        if (
            summary.lines * summary.coverage.between(None, until)
            <= MOST_BASELINE_LINES * summary.coverage.total
        ):
            return None
        inside = self._parts(self.window.sql)
        if not len(inside["key"]):
            return None
        keys = np.unique(inside["key"]).tolist()
        is_wanted = f"ts < $baseline_until AND {_KEY} IN (SELECT unnest($keys::UBIGINT[]))"
        ((first, last),) = self.analysis.snapshot.rows(
            f"SELECT min(ts), max(last_ts) FROM {counted_lines(summary, [until])} WHERE {is_wanted}",
            baseline_until=until,
            keys=keys,
        )
        if first is None:
            return _merge(inside)
        before = self._parts(
            f"ts BETWEEN $first AND $last AND {is_wanted}", first=first, last=last, keys=keys
        )
        return _merge({name: np.concatenate([inside[name], before[name]]) for name in inside})

    def _parts(self, chosen: str, **parameters: Any) -> _Parts:
        """The counts of the lines that also meet the SQL condition `chosen`."""
        window, holders = self.window, self.index.pattern_ids
        summary = self.analysis.log_summary if self.condition.is_by_source else None
        lines = counted_lines(summary, (window.since, window.until, self.baseline_until), holders)
        # This is the only pass over all lines, and plain aggregates are much quicker there than filtered ones.
        # The lines of patterns that hold exceptions come out one by one, to be grouped by the index.
        holds = "pattern_id IN (SELECT unnest($holders))" if holders else "false"
        parts = self.analysis.snapshot.arrays(
            f"""
            SELECT coalesce(service, '') AS service, hash(service, level) AS source,
                   {"hash(service)" if self.by_exception else _KEY} AS key,
                   CASE level WHEN 'fatal' THEN 3 WHEN 'error' THEN 2 WHEN 'warn' THEN 1 ELSE 0 END AS severity,
                   early, inside, lines, example,
                   coalesce(epoch_us(first), {NO_TIME}) AS first, coalesce(epoch_us(last), -{NO_TIME}) AS last
            FROM (
                SELECT service, level, pattern_id, CASE WHEN {holds} THEN last_row END AS line,
                       coalesce(ts < $baseline_until, false) AS early, coalesce({window.sql}, false) AS inside,
                       sum(lines)::BIGINT AS lines, min(ts) AS first, max(last_ts) AS last, max(last_row) AS example
                FROM {lines}
                WHERE {holds if self.by_exception else "true"} AND ({self.condition.sql}) AND ({chosen})
                GROUP BY ALL
            )
            """,
            baseline_until=self.baseline_until,
            **({"holders": list(holders)} if holders else {}),
            **window.parameters,
            **self.condition.parameters,
            **parameters,
        )
        parts["exception"] = self.index.groups_of(parts["example"])
        if self.by_exception:
            parts = {name: column[parts["exception"] != NO_EXCEPTION] for name, column in parts.items()}
        return parts


def _merge(parts: _Parts) -> PatternCounts:
    """Adds up the parts that have the same key and exception."""
    # Each run of equal keys ends with the part that has the best example.
    order = np.lexsort((parts["example"], ~parts["early"], parts["inside"], parts["exception"], parts["key"]))
    parts = {name: column[order] for name, column in parts.items()}
    keys = parts["key"]
    is_start = np.ones(len(keys), bool)
    is_start[1:] = (keys[1:] != keys[:-1]) | (np.diff(parts["exception"]) != 0)
    starts, ends = np.flatnonzero(is_start), np.flatnonzero(np.roll(is_start, -1))
    lines, inside, early = parts["lines"], parts["inside"], parts["early"]
    # Times are those in the window, if the pattern has any line there.
    timed = inside == inside[ends][is_start.cumsum() - 1]
    last = np.maximum.reduceat(np.where(timed, parts["last"], -NO_TIME), starts)
    return PatternCounts(
        service=parts["service"][ends],
        source=parts["source"][ends],
        severity=np.maximum.reduceat(parts["severity"], starts),
        total=np.add.reduceat(lines * inside, starts),
        before=np.add.reduceat(lines * early, starts),
        after=np.add.reduceat(lines * (inside & ~early), starts),
        first=np.minimum.reduceat(np.where(timed, parts["first"], NO_TIME), starts),
        last=np.where(last == -NO_TIME, NO_TIME, last),
        example=parts["example"][ends],
    )
