"""Where requests now stop short. A swallowed exception or an early return logs nothing: a line goes missing.

Counts of lines can't show that, since they move with traffic. What follows a statement in its own trace can.
"""

import math
from dataclasses import dataclass
from datetime import datetime

from rca_mcp.analysis.log_patterns import Condition
from rca_mcp.analysis.survey import Survey
from rca_mcp.analysis.window import Window

_MOST_LINES = 200_000
"""Putting lines in order is slow, so beyond this many a sample of whole traces is read."""
_LEAST_SURPRISE_NATS = 3.0


@dataclass(frozen=True)
class Break:
    """A statement after which its service more often logs nothing, or a problem, than it did."""

    service: str | None
    pattern_id: str
    template: str
    usual_next: str
    """The template of the line that most often followed it in the baseline."""
    trace_id: str
    """One that stopped."""
    traces: int
    """Those that hold the statement since the onset."""
    stopped: int
    baseline_traces: int
    baseline_stopped: int

    @property
    def surprise(self) -> float:
        """The log-likelihood ratio of two rates of stopping against one, in nats."""
        apart = _likelihood(self.stopped, self.traces) + _likelihood(
            self.baseline_stopped, self.baseline_traces
        )
        return apart - _likelihood(self.stopped + self.baseline_stopped, self.traces + self.baseline_traces)


def sampling(survey: Survey) -> int:
    """Breaks are counted in one of this many traces."""
    sql = f"SELECT 1 + count(trace_id) // {_MOST_LINES} FROM logs"
    return survey.remember("trace sampling", ("logs",), lambda: int(survey.snapshot.rows(sql)[0][0]))


def has_traced_lines(survey: Survey, baseline_until: datetime) -> bool:
    """Whether lines carry a trace's id both in the baseline and after it."""
    sql = "SELECT min(ts) < $until AND max(ts) >= $until FROM logs WHERE trace_id IS NOT NULL"
    return bool(survey.snapshot.rows(sql, until=baseline_until)[0][0])


def find_breaks(
    survey: Survey, condition: Condition, window: Window, baseline_until: datetime
) -> list[Break]:
    """The breaks after lines that meet `condition`, the surest first."""
    rows = survey.snapshot.rows(
        f"""
        WITH steps AS (
            SELECT service, pattern_id, trace_id, ts < $baseline_until AS early, level,
                   ({condition.sql}) AND ({window.sql} OR early) AS wanted,
                   lead(level) OVER run AS next_level, lead(pattern_id) OVER run AS next_id,
                   -- Two statements in a row may share a template, as the start and the end of a timer do.
                   coalesce(lag(pattern_id) OVER run = pattern_id, false) AS repeats
            FROM logs
            WHERE trace_id IS NOT NULL AND ts IS NOT NULL AND hash(trace_id) % {sampling(survey)} = 0
            WINDOW run AS (PARTITION BY trace_id, service ORDER BY ts, rowid)
        ), visits AS (
            -- A trace counts once, since the turns of a loop are not independent evidence.
            SELECT service, pattern_id, repeats, trace_id, early,
                   next_id IS NULL OR coalesce(next_level IN ('warn', 'error', 'fatal'), false) AS stops, next_id
            FROM steps WHERE wanted AND coalesce(level, '') NOT IN ('error', 'fatal')
            QUALIFY row_number() OVER (
                PARTITION BY service, pattern_id, repeats, trace_id, early ORDER BY stops DESC, next_id
            ) = 1
        ), counted AS (
            SELECT service, pattern_id, min(trace_id) FILTER (stops AND NOT early) AS example,
                   mode(next_id ORDER BY next_id) FILTER (early AND NOT stops) AS usual_id,
                   count(*) FILTER (NOT early) AS traces, count(*) FILTER (stops AND NOT early) AS stopped,
                   count(*) FILTER (early) AS before, count(*) FILTER (stops AND early) AS stopped_before
            FROM visits GROUP BY service, pattern_id, repeats
        )
        SELECT counted.service, counted.pattern_id, own.template, usual.template, example,
               traces, stopped, before, stopped_before
        FROM counted JOIN patterns AS own USING (pattern_id) JOIN patterns AS usual ON usual.pattern_id = usual_id
        WHERE stopped * before > stopped_before * traces ORDER BY ALL
        """,
        baseline_until=baseline_until,
        **window.parameters,
        **condition.parameters,
    )
    breaks = [Break(*row) for row in rows]
    return sorted(
        (one for one in breaks if one.surprise >= _LEAST_SURPRISE_NATS), key=lambda one: -one.surprise
    )


def _likelihood(hits: int, trials: int) -> float:
    return sum(part * math.log(part / trials) for part in (hits, trials - hits) if part)
