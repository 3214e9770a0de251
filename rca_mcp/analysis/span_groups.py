"""A service's spans split by the values of one field, before the onset and since."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from rca_mcp.analysis.condition import Condition
from rca_mcp.analysis.window import Window
from rca_mcp.snapshot import Snapshot

MOST_GROUPS = 5_000

SPANS_WITH_ROLES = """
    SELECT spans.rowid AS id, spans.*, callee, parent_service IS DISTINCT FROM service AS is_request
    FROM spans
    LEFT JOIN (
        SELECT trace_id, span_id AS parent_id, min(service) AS parent_service FROM spans GROUP BY ALL
    ) USING (trace_id, parent_id)
    LEFT JOIN (
        SELECT trace_id, span_id, caller AS service, min(callee) AS callee FROM calls GROUP BY ALL
    ) USING (trace_id, span_id, service)
"""
"""SQL for all spans, with `id`, a call's `callee`, and `is_request` where a trace enters a service."""


@dataclass(frozen=True)
class SpanScope:
    """The spans that a call asks about: those in `window` or in the baseline, of `service`, that match `query`."""

    service: str | None
    window: Window
    baseline_until: datetime
    query: Condition | None = None

    @property
    def condition(self) -> Condition:
        """On the rows of `SPANS_WITH_ROLES`. The calls to a service count as its spans too."""
        query = self.query or Condition("true", {})
        of_service = "$service IN (service, callee)" if self.service else "true"
        return Condition(
            f"({self.window.sql} OR ts < $baseline_until) AND {of_service} AND {query.sql}",
            {"baseline_until": self.baseline_until, **self.window.parameters, **query.parameters}
            | ({"service": self.service} if self.service else {}),
        )


@dataclass(frozen=True)
class SpanCounts:
    """Some spans on one side of the onset."""

    spans: int
    errors: int
    median_ms: float | None
    p95_ms: float | None


@dataclass(frozen=True)
class SpanGroup:
    """The spans of one service that have one value of a field, or lack the field."""

    service: str | None
    value: str | None
    baseline: SpanCounts | None = None
    incident: SpanCounts | None = None

    @property
    def harm(self) -> tuple[int, float]:
        """The errors, in tens, and the time that it has added. Groups are sorted by this."""
        if not (now := self.incident):
            return -1, 0.0
        before = self.baseline or SpanCounts(1, 0, 0.0, 0.0)
        errors = now.errors - now.spans * before.errors / before.spans
        return max(round(errors / 10), 0), now.spans * ((now.p95_ms or 0.0) - (before.p95_ms or 0.0))


def group_spans(
    snapshot: Snapshot, scope: SpanScope, field: Condition, *, every_span: bool, from_trace: bool = False
) -> list[SpanGroup]:
    """The groups by the SQL expression `field`, the most harmed first; at most `MOST_GROUPS`.

    Unless `every_span` is set, a service whose requests have the field is counted by those alone, so that a
    request and its inner spans count once. With `from_trace`, a span takes the value of its trace's first span
    that has one.
    """
    chosen = scope.condition
    value = "of_trace" if from_trace else field.sql
    of_traces = f"""
        LEFT JOIN (
            SELECT trace_id, arg_min(value, ts) AS of_trace
            FROM (SELECT trace_id, ts, {field.sql} AS value FROM roles) WHERE value IS NOT NULL GROUP BY ALL
        ) USING (trace_id)
    """
    rows = snapshot.rows(
        f"""
        WITH roles AS NOT MATERIALIZED ({SPANS_WITH_ROLES}), valued AS (
            SELECT service, callee, is_request, error, if(isfinite(duration_ms), duration_ms, NULL) AS ms,
                   coalesce(ts < $baseline_until, false) AS early, {value} AS value
            FROM roles {of_traces if from_trace else ""} WHERE {chosen.sql}
        ), counted AS (
            SELECT * FROM valued
            -- Calls to the service count if it has no spans, as with a database, or if only calls have the field.
            QUALIFY ($focus IS NULL OR service = $focus
                     OR NOT bool_or(service = $focus AND callee IS NULL AND value IS NOT NULL) OVER ())
                AND if(NOT $every_span AND bool_or(is_request AND value IS NOT NULL) OVER (PARTITION BY service),
                       is_request, value IS NOT NULL)
        )
        SELECT service, value, early, count(*), count(*) FILTER (error), quantile_disc(ms, [0.5, 0.95])
        FROM counted
        SEMI JOIN (
            SELECT service AS owner, value AS kept FROM counted GROUP BY ALL
            ORDER BY count(*) FILTER (error AND NOT early) DESC, count(*) DESC, owner, kept LIMIT {MOST_GROUPS}
        ) ON service IS NOT DISTINCT FROM owner AND value IS NOT DISTINCT FROM kept
        GROUP BY ALL ORDER BY service, value
        """,
        every_span=every_span,
        focus=scope.service,
        **chosen.parameters,
        **field.parameters,
    )
    return _ranked(rows)


def _ranked(rows: list[tuple[Any, ...]]) -> list[SpanGroup]:
    """A service's groups stay together, so that they can be compared."""
    groups: dict[str | None, dict[str | None, SpanGroup]] = defaultdict(dict)
    for service, value, early, spans, errors, quantiles in rows:
        median_ms, p95_ms = (round(ms, 3) for ms in quantiles) if quantiles else (None, None)
        counts = SpanCounts(spans, errors, median_ms, p95_ms)
        group = groups[service].get(value) or SpanGroup(service, value)
        groups[service][value] = replace(group, baseline=counts) if early else replace(group, incident=counts)
    by_service = [sorted(found.values(), key=lambda one: one.harm, reverse=True) for found in groups.values()]
    return [
        one for found in sorted(by_service, key=lambda found: found[0].harm, reverse=True) for one in found
    ]
