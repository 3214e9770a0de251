"""Where time and errors arise in traces: in a span itself, and not in its children."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from rca_mcp.analysis.cache import AnalysisCache, attributes_of
from rca_mcp.analysis.condition import Condition
from rca_mcp.analysis.window import Window
from rca_mcp.snapshot.span_attributes import (
    DB_SYSTEM,
    GRPC_STATUS,
    HTTP_STATUS,
    PEER_SERVICE,
    AttributeColumns,
)

_CLOCK_ERROR_MS = 2.0
_LEAST_SLOWDOWN_MS = 10.0
_TAIL_WEIGHT = 0.1
"""In the ranking, the weight of time that only a few slow spans add, against time that a typical span adds."""
_OF_FAILURE = AttributeColumns(HTTP_STATUS, GRPC_STATUS, DB_SYSTEM, PEER_SERVICE)
_GRPC_NO_ANSWER = ("4", "14")
"""DEADLINE_EXCEEDED and UNAVAILABLE, which the client itself reports."""


@dataclass(frozen=True)
class Period:
    """One operation's spans in the baseline or after it. Times are means, in milliseconds."""

    spans: int
    traces: int
    duration_ms: float
    self_ms: float
    """Time that no child span accounts for."""
    median_self_ms: float
    typical_self_ms: float
    """The upper quartile: one slow trace can't move it, and a fault in part of the period can."""
    errors: int
    own_errors: int
    """Failed spans with no failed child."""
    unanswered: int
    """Own errors that are calls with no status and no span of the callee beneath: refused, or timed out."""
    rejected: int
    """Own errors that have a 4xx status: the callee worked, and turned the request down."""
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
    is_call: bool
    """Whether it only wraps a call to `callee`, so that its own time is spent waiting for that."""
    slow_side: str | None
    """The service that its added time points to."""
    failed_peer: str | None = None
    """The node that its failed spans were calling, if they were calls."""
    callee_is_traced: bool = False
    """Whether the callee has spans beneath it. A database has none, so its work is part of the call's own time."""
    baseline: Period | None = None
    incident: Period | None = None

    @property
    def added_ms(self) -> float:
        """Own time per trace, beyond the baseline's."""
        now, before = (
            period.self_ms * period.calls_per_trace if period else 0.0
            for period in (self.incident, self.baseline)
        )
        return now - before

    @property
    def typical_added_ms(self) -> float:
        """As `added_ms`, for a typical span."""
        now, before = (
            period.typical_self_ms * period.calls_per_trace if period else 0.0
            for period in (self.incident, self.baseline)
        )
        return now - before

    @property
    def slowed(self) -> bool:
        """Whether a typical span's own time has clearly grown."""
        usual = self.baseline.typical_self_ms if self.baseline else 0.0
        return bool(self.incident and self.incident.typical_self_ms > 2 * usual + _LEAST_SLOWDOWN_MS)

    @property
    def error_side(self) -> str | None:
        """The service that its own errors point to: the callee of a failed call, unless that answered 4xx."""
        now, before = self.incident, self.baseline
        if not now or not now.own_errors:
            return None
        rejected = now.rejected - (before.rejected * now.spans / before.spans if before else 0.0)
        is_rejection = now.rejected == now.own_errors or 0 < self.added_errors < 2 * rejected
        return self.service if is_rejection else self.failed_peer or self.service

    @property
    def added_errors(self) -> float:
        """Own errors beyond those that the baseline's rate would give."""
        if not self.incident:
            return 0.0
        usual = self.baseline.own_errors / self.baseline.spans if self.baseline else 0.0
        return self.incident.own_errors - usual * self.incident.spans


_OWN_PARTS = """
    children AS (
        -- Children that overlap cover only the time from the first's start to the last's end. Start
        -- times that are all equal are too coarse to tell, so such children are taken to run in turn.
        SELECT trace_id, parent_id AS span_id, bool_or(error) AS child_failed, count(*) AS child_count,
               CASE WHEN min(service) = max(service) THEN min(service) END AS child_service,
               CASE WHEN min(start) < max(start) THEN least(sum(duration_ms), max(stop) - min(start))
                    ELSE sum(duration_ms) END AS child_ms,
               max(start) AS last_start, arg_max(stop, start) AS last_stop
        FROM chosen WHERE parent_id IS NOT NULL GROUP BY ALL
    ), families AS (
        SELECT trace_id, span_id AS parent_id, min(service) AS parent_service, min(last_start) AS last_start,
               min(last_stop) AS last_stop
        FROM children JOIN chosen USING (trace_id, span_id) GROUP BY ALL
    ), own AS (
        -- In asynchronous code, a span with no child may only wait for a sibling that fills most of it.
        SELECT chosen.*, child_service, coalesce(error, false) AND NOT coalesce(child_failed, false) AS own_error,
               duration_ms - least(duration_ms, coalesce(child_ms, CASE
                   WHEN start < family.last_start AND family.last_stop <= stop + $clock_error_ms
                        AND family.last_stop - family.last_start > duration_ms / 2 AND parent_service = service
                   THEN family.last_stop - family.last_start ELSE 0 END)) AS self_ms,
               coalesce(known_callee, CASE WHEN child_count = 1 AND child_service <> service
                                                AND parent_service = service THEN child_service END) AS peer,
               coalesce(child_service <> service, false) AS answered
        FROM chosen LEFT JOIN children USING (trace_id, span_id)
        LEFT JOIN families AS family USING (trace_id, parent_id)
    )
"""


def traces_through(service: str | None) -> Condition:
    """The condition that a span's trace reaches `service`, or tries to."""
    if not service:
        return Condition("true", {})
    sql = """trace_id IN (
        SELECT trace_id FROM spans WHERE service = $service
        UNION ALL SELECT trace_id FROM calls WHERE callee = $service
    )"""
    return Condition(sql, {"service": service})


def summarise_spans(
    analysis: AnalysisCache,
    service: str | None,
    window: Window,
    baseline_until: datetime,
    query: Condition | None = None,
) -> list[Operation]:
    """The operations in the traces that pass through `service`, if given, with the most suspect first.

    With a `query`, only the spans that match it are counted.
    """
    traces, query = traces_through(service), query or Condition("true", {})
    rows = analysis.snapshot.rows(
        f"""
        WITH chosen AS (
            SELECT id, ts, trace_id, span_id, parent_id, service, coalesce(name, '') AS name, error, matches,
                   duration_ms, epoch_us(ts) / 1000 AS start, start + duration_ms AS stop, known_callee,
                   try_cast({_OF_FAILURE.first(HTTP_STATUS)} AS INTEGER) AS status,
                   -- A database's error is its answer.
                   coalesce(status, 0) > 0 OR {_OF_FAILURE.first(DB_SYSTEM)} IS NOT NULL
                       OR coalesce({_OF_FAILURE.first(GRPC_STATUS)} NOT IN {_GRPC_NO_ANSWER}, false) AS has_status,
                   nullif({_OF_FAILURE.first(PEER_SERVICE)}, service) AS named_peer
            FROM (
                SELECT rowid AS id, {query.sql} AS matches, CASE WHEN error THEN {_OF_FAILURE.extracted} END AS found,
                       * REPLACE (CASE WHEN isfinite(duration_ms) THEN duration_ms END AS duration_ms)
                FROM spans WHERE {traces.sql}
            ) LEFT JOIN (
                SELECT trace_id, span_id, caller AS service, callee AS known_callee FROM calls
            ) USING (trace_id, span_id, service)
            -- A snapshot of format 1 may hold the same span twice.
            QUALIFY span_id IS NULL
                OR 1 = row_number() OVER (PARTITION BY trace_id, span_id, service, name, ts ORDER BY id, known_callee)
        ), {_OWN_PARTS}, peers AS (
            -- A call that got no answer has no child, and stays with the others if its name has one peer.
            SELECT *, CASE WHEN min(peer) OVER alike = max(peer) OVER alike THEN min(peer) OVER alike
                           ELSE peer END AS called
            FROM own WINDOW alike AS (PARTITION BY service, name)
        ), periods AS (
            SELECT service, name, called, coalesce(ts < $baseline_until, false) AS early,
                   CASE WHEN min(child_service) = max(child_service) AND min(child_service) <> service
                        THEN min(child_service) END AS callee,
                   CASE WHEN count(named_peer) FILTER (own_error) * 2 > count(*) FILTER (own_error)
                             AND min(named_peer) = max(named_peer) THEN min(named_peer) END AS failed_peer,
                   bool_or(answered) AS answered,
                   count(*) AS spans, count(DISTINCT trace_id) AS traces, avg(duration_ms) AS mean_ms,
                   avg(self_ms) AS mean_self_ms, quantile_disc(self_ms, [0.5, 0.75]) AS quantiles,
                   count(*) FILTER (error) AS errors, count(*) FILTER (own_error) AS own_errors,
                   count(*) FILTER (own_error AND coalesce(called, named_peer) IS NOT NULL
                                    AND NOT peers.answered AND NOT has_status) AS unanswered,
                   count(*) FILTER (own_error AND status BETWEEN 400 AND 499) AS rejected,
                   min(ts) FILTER (own_error) AS first_own_error,
                   arg_max(id, (own_error AND coalesce(status, 0) NOT BETWEEN 400 AND 499, self_ms, id))
                       AS example
            FROM peers WHERE matches AND ({window.sql} OR ts < $baseline_until)
            GROUP BY service, name, called, early
        )
        SELECT periods.* EXCLUDE (example), line.trace_id, line.attributes
        FROM periods JOIN spans AS line ON line.rowid = example
        ORDER BY periods.service, periods.name, called, early
        """,
        baseline_until=baseline_until,
        clock_error_ms=_CLOCK_ERROR_MS,
        **window.parameters,
        **traces.parameters,
        **query.parameters,
    )
    return _ranked(_with_slow_sides(_operations(rows)))


def _operations(rows: list[tuple[Any, ...]]) -> list[Operation]:
    """Pairs each operation's row for the baseline with its row for the incident."""
    found: dict[tuple[str | None, str, str | None], Operation] = {}
    for owner, name, called, early, callee, named_peer, answered, spans, traces, *rest in rows:
        total_ms, self_ms, quantiles, *errors, attributes = rest
        times = [round(value or 0.0, 3) for value in (total_ms, self_ms, *(quantiles or (0, 0)))]
        fields: list[Any] = [spans, traces, *times, *errors, attributes_of(attributes)]
        known = found.get((owner, name, called)) or Operation(owner, name, called, bool(called), owner)
        known = replace(
            known,
            callee=known.callee or callee,
            failed_peer=known.failed_peer or called or (None if early else named_peer),
            callee_is_traced=known.callee_is_traced or answered,
        )
        period = Period(*fields)
        found[owner, name, called] = (
            replace(known, baseline=period) if early else replace(known, incident=period)
        )
    return list(found.values())


def _with_slow_sides(operations: list[Operation]) -> list[Operation]:
    """Decides, for each call that has slowed, whether the caller or the callee is the likelier cause.

    Time lost between two services' spans goes to the caller if it loses more over all its calls than the callee
    does over all of its own. Otherwise, and if the callee has no spans, it goes to the callee.
    """
    lost: dict[str | None, float] = defaultdict(float)
    for one in operations:
        if one.is_call and one.slowed and one.incident and one.callee_is_traced:
            for end in (one.service, one.callee):
                lost[end] += one.typical_added_ms * one.incident.traces
    return [
        replace(one, slow_side=one.callee)
        if one.is_call and one.slowed and (not one.callee_is_traced or lost[one.callee] >= lost[one.service])
        else one
        for one in operations
    ]


def _ranked(operations: list[Operation]) -> list[Operation]:
    """Sorts operations by their share of all added errors plus their share of all added time, largest first."""
    weighted = [
        (max(0.0, one.added_errors), max(0.0, one.typical_added_ms, _TAIL_WEIGHT * one.added_ms) * traces)
        for one in operations
        for traces in [one.incident.traces if one.incident else 0]
    ]
    # The floors keep noise from taking a large share when nothing has really been added.
    usual_ms = sum(one.incident.self_ms * one.incident.spans for one in operations if one.incident)
    errors = max(sum(added for added, _ in weighted), 5.0)
    time = max(sum(added for _, added in weighted), 0.3 * usual_ms, 1e-9)
    weights = [added_errors / errors + added_ms / time for added_errors, added_ms in weighted]
    order = sorted(range(len(operations)), key=lambda i: (-weights[i], operations[i].incident is None))
    return [operations[index] for index in order]
