"""Log patterns against the baseline, ranked so that what is new and severe comes first."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from rca_mcp.analysis.survey import Survey, attributes_of
from rca_mcp.analysis.window import Window

Trend = Literal["new", "up", "down", "vanished", "steady", "no baseline"]

_CROWDING = 0.2
"""How much each further pattern of one service and level is marked down, so that none fills the page."""


@dataclass(frozen=True)
class Condition:
    """A SQL condition on `logs`, and the values that it binds."""

    sql: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Pattern:
    """The lines of one service and level that share a template."""

    service: str | None
    level: str | None
    pattern_id: str
    count: int
    """In the window."""
    baseline_count: int
    incident_count: int
    """In the window, after the baseline."""
    expected: float
    """What `incident_count` would be at the baseline's rate."""
    trend: Trend
    first: datetime | None
    last: datetime | None
    template: str
    example: str
    attributes: dict[str, Any]


@dataclass(frozen=True)
class Ranking:
    """One page of patterns, with the totals of all pages."""

    patterns: list[Pattern]
    pattern_count: int
    line_count: int
    error_count: int


def rank_patterns(
    survey: Survey, condition: Condition, window: Window, baseline_until: datetime, page: range
) -> Ranking:
    """The patterns of the lines that meet `condition`, from rank `page.start` to `page.stop`."""
    before = after = 0.0
    if coverage := survey.coverage("logs"):
        before = coverage.between(None, baseline_until)
        after = coverage.between(max(baseline_until, window.since or baseline_until), window.until)
    # Lines are grouped by their side of the baseline and of the window first: that is the only pass
    # over all of them, and plain aggregates are much quicker there than filtered ones.
    rows = survey.snapshot.rows(
        f"""
        WITH parts AS (
            SELECT service, level, pattern_id, coalesce(ts < $baseline_until, false) AS early,
                   coalesce({window.sql}, false) AS inside,
                   count(*) AS lines, min(ts) AS first, max(ts) AS last, max(rowid) AS example
            FROM logs WHERE ({condition.sql}) AND ({window.sql} OR ts < $baseline_until) GROUP BY ALL
        ), counted AS (
            SELECT service, level, pattern_id,
                   sum(lines * inside::INT)::BIGINT AS total,
                   sum(lines * early::INT)::BIGINT AS usual,
                   sum(lines * (inside AND NOT early)::INT)::BIGINT AS late,
                   usual * $scale::DOUBLE AS expected,
                   CASE WHEN NOT $compare OR max(last) IS NULL THEN 'no baseline'
                        WHEN usual = 0 THEN 'new'
                        WHEN late = 0 AND expected >= 4 THEN 'vanished'
                        WHEN late > 2 * expected AND late - expected > 3 * sqrt(expected + $scale + 1) THEN 'up'
                        WHEN late < expected / 2 AND expected - late > 3 * sqrt(expected + expected * $scale)
                            THEN 'down'
                        ELSE 'steady' END AS trend,
                   min(first) AS first_seen, max(last) AS last_seen,
                   arg_max(example, inside::INT * 2 - early::INT) AS example_row
            FROM parts GROUP BY service, level, pattern_id
        ), weighed AS (
            -- An error that has become rare is no more alarming than any other line that has.
            SELECT *, CASE WHEN trend IN ('vanished', 'down') THEN 1 WHEN level = 'fatal' THEN 4
                           WHEN level = 'error' THEN 3 WHEN level = 'warn' THEN 2.2 ELSE 1 END
                    * CASE trend WHEN 'steady' THEN 0.2 + ln(1 + total) / 50
                                 WHEN 'no baseline' THEN 1 + ln(1 + total) / 4
                                 ELSE 1 + abs(ln((late + 0.5) / (expected + 0.5))) / 2 END AS weight
            FROM counted WHERE total > 0 OR trend = 'vanished'
        )
        SELECT service, level, pattern_id, total, usual, late, expected, trend, first_seen, last_seen,
               example_row, count(*) OVER (), sum(total) OVER (),
               sum(CASE WHEN level IN ('error', 'fatal') THEN total ELSE 0 END) OVER ()
        FROM weighed
        ORDER BY
            weight / (1 + {_CROWDING} * (
                row_number() OVER (PARTITION BY service, level ORDER BY weight DESC, first_seen, pattern_id) - 1
            )) DESC,
            first_seen, service, level, pattern_id
        LIMIT {len(page)} OFFSET {page.start}
        """,
        baseline_until=baseline_until,
        compare=before > 0 and after > 0,
        scale=after / before if before else 0.0,
        **window.parameters,
        **condition.parameters,
    )
    if not rows:
        return Ranking([], 0, 0, 0)
    examples = _examples(survey, [row[10] for row in rows])
    patterns = [Pattern(*(row[:10] + examples[row[10]])) for row in rows]
    return Ranking(patterns, *rows[0][11:])


def _examples(survey: Survey, row_ids: list[int]) -> dict[int, tuple[str, str, dict[str, Any]]]:
    rows = survey.snapshot.rows(
        f"""
        SELECT line.id, template, message, line.attributes
        FROM (SELECT rowid AS id, * FROM logs WHERE rowid IN ({", ".join(map(str, row_ids))})) AS line
        LEFT JOIN patterns USING (pattern_id)
        """
    )
    return {
        row_id: (template or "", message or "", attributes_of(attributes))
        for row_id, template, message, attributes in rows
    }
