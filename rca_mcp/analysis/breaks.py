"""Where requests now stop short. A swallowed exception or an early return logs nothing: a line goes missing.

Counts of lines can't show that, since they move with traffic. What follows a statement in its own trace can,
and so can a span that is still entered but no longer gets as far as its first statement.
"""

import math
from dataclasses import dataclass
from datetime import datetime

from rca_mcp.analysis.cache import AnalysisCache
from rca_mcp.analysis.condition import Condition
from rca_mcp.analysis.window import Window

_MOST_LINES = 200_000
"""Putting lines in order is slow, so beyond this many a sample of whole traces is read."""
_LEAST_SURPRISE_NATS = 3.0
_MOST_USUAL_SILENCE = 0.2
"""An operation that was silent more often has sampled logs, or none of its own."""
_STAMP_ERROR_MS = 1
"""Log lines are often stamped in whole milliseconds."""


@dataclass(frozen=True)
class Break:
    """A statement, or the start of a span, after which a service more often logs nothing or a problem."""

    service: str | None
    pattern_id: str | None
    """None for the start of a span."""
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


def sampling(analysis: AnalysisCache) -> int:
    """Breaks are counted in one of this many traces."""
    sql = f"SELECT 1 + count(trace_id) // {_MOST_LINES} FROM logs"
    return analysis.remember("trace sampling", ("logs",), lambda: int(analysis.snapshot.rows(sql)[0][0]))


def has_traced_lines(analysis: AnalysisCache, baseline_until: datetime) -> bool:
    """Whether lines carry a trace's id both in the baseline and after it."""
    sql = "SELECT min(ts) < $until AND max(ts) >= $until FROM logs WHERE trace_id IS NOT NULL"
    return bool(analysis.snapshot.rows(sql, until=baseline_until)[0][0])


def find_breaks(
    analysis: AnalysisCache, condition: Condition, window: Window, baseline_until: datetime
) -> list[Break]:
    """The breaks after, or in place of, lines that meet `condition`; the surest first."""
    query = (analysis, condition, window, baseline_until)
    found = sorted((*_after_statements(*query), *_at_starts(*query)), key=lambda one: -one.surprise)
    return [one for one in found if one.surprise >= _LEAST_SURPRISE_NATS]


def _after_statements(
    analysis: AnalysisCache, condition: Condition, window: Window, baseline_until: datetime
) -> list[Break]:
    rows = analysis.snapshot.rows(
        f"""
        WITH steps AS (
            SELECT service, pattern_id, trace_id, ts < $baseline_until AS early, level,
                   ({condition.sql}) AND ({window.sql} OR early) AS wanted,
                   lead(level) OVER run AS next_level, lead(pattern_id) OVER run AS next_id,
                   -- Two statements in a row may share a template, as the start and the end of a timer do.
                   coalesce(lag(pattern_id) OVER run = pattern_id, false) AS repeats
            FROM logs
            WHERE trace_id IS NOT NULL AND ts IS NOT NULL AND hash(trace_id) % {sampling(analysis)} = 0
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
    return [Break(*row) for row in rows]


def _at_starts(
    analysis: AnalysisCache, condition: Condition, window: Window, baseline_until: datetime
) -> list[Break]:
    """Of the spans by which requests enter a service. An inner span holds a line only by chance."""
    rows = analysis.snapshot.rows(
        f"""
        WITH lines AS (
            SELECT service, trace_id, pattern_id, ts AS logged, coalesce({condition.sql}, false) AS wanted
            FROM logs WHERE ts IS NOT NULL AND hash(trace_id) % {sampling(analysis)} = 0
                AND trace_id IN (SELECT trace_id FROM spans)
        ), entered AS (
            -- Outside the time of the logs, or in a trace that has none, silence says nothing.
            SELECT spans.rowid AS id, service, name, trace_id, ts < $baseline_until AS early,
                   epoch_us(ts) / 1000 - $error_ms AS start, start + duration_ms + 2 * $error_ms AS stop
            FROM spans ANTI JOIN (SELECT trace_id, span_id AS parent_id, service FROM spans)
                USING (trace_id, parent_id, service)
            WHERE trace_id IN (SELECT trace_id FROM lines) AND ({window.sql} OR early)
                AND ts BETWEEN (SELECT min(logged) FROM lines) AND (SELECT max(logged) FROM lines)
        ), firsts AS (
            SELECT entered.service, name, entered.trace_id, early,
                   arg_min(pattern_id, (logged, pattern_id)) AS first_id, bool_or(wanted) AS wanted
            FROM entered LEFT JOIN lines ON lines.trace_id = entered.trace_id
                AND lines.service = entered.service AND epoch_us(logged) / 1000 BETWEEN start AND stop
            GROUP BY id, entered.service, name, entered.trace_id, early
        ), counted AS (
            SELECT service, name, min(trace_id) FILTER (first_id IS NULL AND NOT early) AS example,
                   mode(first_id ORDER BY first_id) FILTER (early) AS usual_id,
                   count(DISTINCT trace_id) FILTER (NOT early) AS traces,
                   count(DISTINCT trace_id) FILTER (first_id IS NULL AND NOT early) AS stopped,
                   count(DISTINCT trace_id) FILTER (early) AS before,
                   count(DISTINCT trace_id) FILTER (first_id IS NULL AND early) AS stopped_before
            FROM firsts GROUP BY service, name HAVING bool_or(wanted AND early)
        )
        SELECT counted.service, NULL, concat('the start of the span ', name), template, example,
               traces, stopped, before, stopped_before
        FROM counted JOIN patterns ON pattern_id = usual_id
        WHERE stopped * before > stopped_before * traces AND stopped_before <= $usual_silence * before
        ORDER BY ALL
        """,
        baseline_until=baseline_until,
        error_ms=_STAMP_ERROR_MS,
        usual_silence=_MOST_USUAL_SILENCE,
        **window.parameters,
        **condition.parameters,
    )
    return [Break(*row) for row in rows]


def _likelihood(hits: int, trials: int) -> float:
    return sum(part * math.log(part / trials) for part in (hits, trials - hits) if part)
