"""Log patterns and exceptions against the baseline, ranked so that what is new and severe comes first."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from rca_mcp.analysis.cache import AnalysisCache
from rca_mcp.analysis.condition import Condition
from rca_mcp.analysis.log_exceptions import exception_index
from rca_mcp.analysis.log_records import LogRecord, read_records
from rca_mcp.analysis.log_trends import Trend, classify, time_ratio, traffic_growth
from rca_mcp.analysis.pattern_counts import NO_TIME, PatternCounter, PatternCounts
from rca_mcp.analysis.window import Window, from_micros, to_micros

_ERROR = 2
_SEVERITY_WEIGHTS = np.array([1, 2.2, 3, 4])
"""By severity: below a warning, warning, error and fatal."""
_REPEAT_PENALTY = 0.2
"""How much each further pattern of one service and level is marked down, so that none fills the page."""
_CHANCE = 0.05


@dataclass(frozen=True)
class Pattern:
    """Lines of one service that share a level, a template and an exception, or only an exception."""

    example: LogRecord
    """The last one stored, from the window and after the baseline if there is one."""
    template: str
    count: int
    """In the window."""
    baseline_count: int
    incident_count: int
    """In the window, after the baseline."""
    expected: float
    """What `incident_count` would be at the baseline's rate."""
    traffic_growth: float
    trend: Trend
    may_be_chance: bool
    """It is a new warning or error, but a longer baseline may well have had it too."""
    first: datetime | None
    last: datetime | None


@dataclass(frozen=True)
class PatternRanking:
    """One page of patterns, with the totals of all pages."""

    patterns: list[Pattern]
    pattern_count: int
    line_count: int
    error_count: int
    unread: int
    """Lines whose exceptions were not told apart; see `ExceptionIndex`."""
    lacks_vanished: bool
    """Whether patterns that match only in the baseline are left out; see `pattern_counts.MOST_BASELINE_LINES`."""


def rank_patterns(
    analysis: AnalysisCache,
    condition: Condition,
    window: Window,
    baseline_until: datetime,
    page: range,
    *,
    by_exception: bool = False,
) -> PatternRanking:
    """The patterns of the lines that meet `condition`, from rank `page.start` to `page.stop`.

    With `by_exception`, only lines with an exception count, and their messages and levels don't part them.
    """
    index = exception_index(analysis, thorough=by_exception)
    counter = PatternCounter(analysis, condition, window, baseline_until, index, by_exception)
    quick = counter.of_patterns_in_window()
    counts = quick or counter.of_all_patterns()
    ratio = time_ratio(analysis, window, baseline_until)
    traffic = _traffic(analysis, counts, window, baseline_until, ratio)
    trends = classify(counts.before, counts.after, ratio, traffic)
    trends[(trends == "vanished") & _ended_early(analysis, counts, baseline_until)] = "steady"
    trends[counts.last == NO_TIME] = "no baseline"
    order = _order(counts, trends, counts.before * ratio * np.where(trends == "up", traffic, 1))
    chosen = order[page.start : page.stop].tolist()
    examples = read_records(analysis, counts.example[chosen].tolist())
    templates = _templates(analysis, [record.pattern_id for record in examples.values()])
    patterns = []
    for one in chosen:
        example, after = examples[int(counts.example[one])], int(counts.after[one])
        times = (counts.first[one], counts.last[one])
        first, last = (None if time == NO_TIME else from_micros(time) for time in times)
        exposure = ratio * float(traffic[one])
        # At a constant rate, each line falls after the baseline with probability exposure / (1 + exposure).
        is_rare = exposure > 1 and (exposure / (1 + exposure)) ** after > _CHANCE
        patterns.append(
            Pattern(
                example=example,
                template=templates.get(example.pattern_id) or "",
                count=int(counts.total[one]),
                baseline_count=int(counts.before[one]),
                incident_count=after,
                expected=int(counts.before[one]) * ratio,
                traffic_growth=float(traffic[one]),
                trend=trends[one].item(),
                may_be_chance=bool(trends[one] == "new" and example.level in ("warn", "error") and is_rare),
                first=first,
                last=last,
            )
        )
    errors = counts.total[counts.severity >= _ERROR].sum()
    return PatternRanking(
        patterns, len(order), int(counts.total.sum()), int(errors), index.unread, quick is not None
    )


def _traffic(
    analysis: AnalysisCache, counts: PatternCounts, window: Window, baseline_until: datetime, ratio: float
) -> NDArray[np.float64]:
    """The growth of each pattern's service. Measuring it reads every line, so it is 1 where it can't matter."""
    trends = classify(counts.before, counts.after, ratio)
    if not (trends == "up").any():
        return np.ones(len(trends))
    growth = traffic_growth(analysis, window, baseline_until)
    return np.array([growth.of(service or None) for service in counts.service])


def _ended_early(
    analysis: AnalysisCache, counts: PatternCounts, baseline_until: datetime
) -> NDArray[np.bool_]:
    """Which patterns had stopped long before the onset, as start-up lines do. Those have not vanished with it."""
    if not (coverage := analysis.coverage("logs")):
        return np.zeros(len(counts.last), bool)
    first, last, onset = (
        np.interp(time, coverage.times, coverage.seconds)
        for time in (counts.first, counts.last, to_micros(baseline_until))
    )
    return np.asarray(onset - last > np.maximum(last - first, onset / 4))


def _order(
    counts: PatternCounts, trends: NDArray[np.str_], expected: NDArray[np.float64]
) -> NDArray[np.intp]:
    """The indices of the patterns to list, the most changed and severe first."""
    size = np.log1p(counts.total)
    change = 1 + np.abs(np.log((counts.after + 0.5) / (expected + 0.5))) / 2
    weight = np.select([trends == "steady", trends == "no baseline"], [0.2 + size / 50, 1 + size / 4], change)
    # An error that has become rare is no more alarming than any other line that has.
    weight *= np.where(np.isin(trends, ("vanished", "down")), 1, _SEVERITY_WEIGHTS[counts.severity])
    order = np.lexsort((counts.example, counts.first, -weight, counts.source))
    order = order[(counts.total[order] > 0) | (trends[order] == "vanished")]
    sources = counts.source[order]
    place = np.arange(len(order)) - sources.searchsorted(sources)
    marked_down = weight[order] / (1 + _REPEAT_PENALTY * place)
    return np.take(order, np.lexsort((counts.example[order], counts.first[order], -marked_down)))


def _templates(analysis: AnalysisCache, pattern_ids: list[str | None]) -> dict[str | None, str | None]:
    sql = "SELECT pattern_id, template FROM patterns WHERE list_contains($ids::VARCHAR[], pattern_id)"
    return dict(analysis.snapshot.rows(sql, ids=pattern_ids))
