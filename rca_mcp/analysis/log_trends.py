"""Whether a count of log lines changed since the baseline, allowing for the time covered and for more traffic."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from statistics import median_low
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rca_mcp.analysis.cache import AnalysisCache
from rca_mcp.analysis.log_summary import counted_lines
from rca_mcp.analysis.window import Window

Trend = Literal["new", "up", "down", "vanished", "steady", "no baseline"]

_LEAST_ROUTINE_LINES = 8
"""In the baseline, for a pattern to measure traffic."""
_LEAST_ROUTINE_PATTERNS = 2
"""One statement that is logged more often is a finding, not a measure of traffic."""
_LEAST_GROWTH = 1.25


@dataclass(frozen=True)
class TrafficGrowth:
    """How many times its baseline rate of routine lines each service now logs. A fall counts as 1."""

    by_service: dict[str | None, float]
    overall: float

    def of(self, service: str | None) -> float:
        """The service's own growth, or the whole system's if it logs too little to tell."""
        return self.by_service.get(service, self.overall)


def time_ratio(analysis: AnalysisCache, window: Window, baseline_until: datetime) -> float:
    """The window's seconds of logs after the baseline, divided by the baseline's. 0 if either has none."""
    coverage = analysis.coverage("logs")
    if not coverage or not (before := coverage.between(None, baseline_until)):
        return 0.0
    return coverage.between(max(baseline_until, window.since or baseline_until), window.until) / before


def traffic_growth(analysis: AnalysisCache, window: Window, baseline_until: datetime) -> TrafficGrowth:
    """The median growth of the patterns below warn that were common in the baseline."""

    def measure() -> TrafficGrowth:
        ratio = time_ratio(analysis, window, baseline_until)
        lines = counted_lines(analysis.log_summary, (window.since, window.until, baseline_until))
        rows = analysis.snapshot.rows(
            f"""
            SELECT service, coalesce(sum(lines) FILTER (NOT early), 0) / sum(lines) FILTER (early)
            FROM (
                SELECT service, pattern_id, ts < $baseline_until AS early, sum(lines) AS lines FROM {lines}
                WHERE coalesce(level, '') NOT IN ('warn', 'error', 'fatal') AND ({window.sql} OR early) GROUP BY ALL
            ) GROUP BY service, pattern_id HAVING sum(lines) FILTER (early) >= {_LEAST_ROUTINE_LINES}
            """,
            baseline_until=baseline_until,
            **window.parameters,
        )
        growths = defaultdict(list)
        for service, growth in rows if ratio else ():
            growths[service].append(growth / ratio)
        measured = {
            name: _typical(own) for name, own in growths.items() if len(own) >= _LEAST_ROUTINE_PATTERNS
        }
        return TrafficGrowth(measured, _typical([growth for own in growths.values() for growth in own]))

    return analysis.remember(f"log traffic {window} {baseline_until}", ("logs",), measure)


def _typical(growths: list[float]) -> float:
    growth = median_low(growths) if len(growths) >= _LEAST_ROUTINE_PATTERNS else 1.0
    return growth if growth >= _LEAST_GROWTH else 1.0


def classify(
    before: NDArray[Any], after: NDArray[Any], ratio: float, traffic: NDArray[np.float64] | float = 1.0
) -> NDArray[np.str_]:
    """The `Trend` of each pair of counts. `ratio` is `time_ratio`, and `traffic` the growth of each one's service.

    Up and down take a factor of two, and three standard deviations of a Poisson count. With 10 lines before,
    a ratio of 0.5 and four times the traffic, 20 lines are expected after: 45 is up, and 25 is steady.
    """
    expected, busier = before * ratio, before * ratio * traffic
    tests: dict[Trend, NDArray[np.bool_]] = {
        "no baseline": np.full(len(before), not ratio),
        "new": (before == 0) & (after > 0),
        "vanished": (after == 0) & (expected >= 4),
        "up": (after > 2 * busier) & (after - busier > 3 * np.sqrt(busier + ratio * traffic + 1)),
        "down": (after < expected / 2) & (expected - after > 3 * np.sqrt(expected + expected * ratio)),
    }
    return np.select(list(tests.values()), list(tests), "steady")
