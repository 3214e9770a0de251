"""Where time and errors arise in traces: in a span itself, and not in its children."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from rca_mcp.analysis.survey import Survey, attributes_of
from rca_mcp.analysis.window import Window


@dataclass(frozen=True)
class Period:
    """One operation's spans in the baseline or after it. Times are means, in milliseconds."""

    spans: int
    traces: int
    duration_ms: float
    self_ms: float
    """Time that no child span accounts for."""
    median_self_ms: float
    errors: int
    own_errors: int
    """Failed spans with no failed child."""
    first_own_error: datetime | None
    example_trace: str | None
    example_attributes: dict[str, Any]

    @property
    def calls_per_trace(self) -> float:
        """Above 1 where one request repeats the operation."""
        return self.spans / max(self.traces, 1)


@dataclass(frozen=True)
class Operation:
    """The spans of one service that have one name and call one other service, if any."""

    service: str | None
    name: str
    callee: str | None
    baseline: Period | None
    incident: Period | None

    @property
    def added_ms(self) -> float:
        """Own time per trace, beyond the baseline's."""
        now, before = (
            period.self_ms * period.calls_per_trace if period else 0.0
            for period in (self.incident, self.baseline)
        )
        return now - before

    @property
    def added_errors(self) -> float:
        """Own errors beyond those that the baseline's rate would give."""
        if not self.incident:
            return 0.0
        usual = self.baseline.own_errors / self.baseline.spans if self.baseline else 0.0
        return self.incident.own_errors - usual * self.incident.spans


def summarise_spans(
    survey: Survey, service: str | None, window: Window, baseline_until: datetime
) -> list[Operation]:
    """Every operation, of the traces that pass through `service` if given; the most suspect first."""
    chosen = "trace_id IN (SELECT trace_id FROM spans WHERE service = $service)" if service else "true"
    rows = survey.snapshot.rows(
        f"""
        WITH chosen AS (
            SELECT rowid AS id, ts, trace_id, span_id, parent_id, service, name, duration_ms, error
            FROM spans WHERE {chosen}
        ), children AS (
            -- Children that overlap cover only the time from the first's start to the last's end. Start
            -- times that are all equal are too coarse to tell, so such children are taken to run in turn.
            SELECT trace_id, parent_id AS span_id, bool_or(error) AS child_failed,
                   CASE WHEN min(service) = max(service) THEN min(service) END AS child_service,
                   CASE WHEN min(ts) < max(ts) THEN least(
                       sum(duration_ms), max(epoch_us(ts) / 1000 + duration_ms) - min(epoch_us(ts)) / 1000
                   ) ELSE sum(duration_ms) END AS child_ms
            FROM chosen WHERE parent_id IS NOT NULL GROUP BY ALL
        ), own AS (
            SELECT *, coalesce(ts < $baseline_until, false) AS early,
                   greatest(0, duration_ms - coalesce(child_ms, 0)) AS self_ms,
                   coalesce(error, false) AND NOT coalesce(child_failed, false) AS own_error
            FROM chosen LEFT JOIN children USING (trace_id, span_id)
            WHERE {window.sql} OR ts < $baseline_until
        ), periods AS (
            SELECT service, coalesce(name, '') AS operation, early,
                   CASE WHEN min(child_service) = max(child_service) AND min(child_service) <> service
                        THEN min(child_service) END AS callee,
                   count(*) AS spans, count(DISTINCT trace_id) AS traces, avg(duration_ms) AS mean_ms,
                   avg(self_ms) AS mean_self_ms, median(self_ms) AS median_self_ms,
                   count(*) FILTER (error) AS errors, count(*) FILTER (own_error) AS own_errors,
                   min(ts) FILTER (own_error) AS first_own_error,
                   arg_max(id, (own_error, self_ms, id)) AS example
            FROM own GROUP BY service, operation, early
        )
        SELECT periods.* EXCLUDE (example), line.trace_id, line.attributes
        FROM periods JOIN spans AS line ON line.rowid = example ORDER BY periods.service, operation
        """,
        baseline_until=baseline_until,
        **window.parameters,
        **({"service": service} if service else {}),
    )
    periods: dict[tuple[str | None, str], dict[bool, tuple[str | None, Period]]] = {}
    for owner, name, early, callee, spans, traces, *rest in rows:
        means = [round(value or 0.0, 3) for value in rest[:3]]
        fields: list[Any] = [spans, traces, *means, *rest[3:7], attributes_of(rest[7])]
        period = Period(*fields)
        periods.setdefault((owner, name), {})[early] = (callee, period)
    operations = []
    for (owner, name), sides in periods.items():
        (old_callee, baseline), (callee, incident) = (
            sides.get(early, (None, None)) for early in (True, False)
        )
        operations.append(Operation(owner, name, callee or old_callee, baseline, incident))
    return _ranked(operations)


def _ranked(operations: list[Operation]) -> list[Operation]:
    """By each one's share of all added errors plus its share of all added time."""
    weighted = [
        (max(0.0, one.added_errors), max(0.0, one.added_ms) * (one.incident.traces if one.incident else 0))
        for one in operations
    ]
    # The floors keep noise from taking a large share when nothing has really been added.
    usual_ms = sum(one.incident.self_ms * one.incident.spans for one in operations if one.incident)
    errors = max(sum(added for added, _ in weighted), 5.0)
    time = max(sum(added for _, added in weighted), 0.3 * usual_ms, 1e-9)
    weights = [added_errors / errors + added_ms / time for added_errors, added_ms in weighted]
    order = sorted(range(len(operations)), key=lambda i: (-weights[i], operations[i].incident is None))
    return [operations[index] for index in order]
