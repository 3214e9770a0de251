"""Cohorts of requests: each service's requests, and its calls to each callee, that fail or are slow."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from rca_mcp.analysis.cohort_fields import describes_trace
from rca_mcp.analysis.cohort_sampling import Population
from rca_mcp.analysis.cohort_search import FieldKey
from rca_mcp.analysis.cohorts import GroupCohorts, cohort_values, find_cohorts
from rca_mcp.analysis.span_groups import SPANS_WITH_ROLES, SpanScope
from rca_mcp.snapshot import Snapshot
from rca_mcp.snapshot.span_attributes import (
    GRPC_STATUS,
    HTTP_STATUS,
    REMOTE_HOST,
    REMOTE_PORT,
    URL,
    AttributeColumns,
)

PEER_ADDRESS = "peer.address"
"""A field that calls get: the host and port called, whichever attributes state them."""

SLOW_FACTOR = 1.5
"""A request is slow beyond this many times its operation's 90th percentile in the baseline."""

_LEAST_SLOWDOWN_MS = 10.0
_LEAST_BASELINE_SPANS = 10
_FACTOR_WITHOUT_BASELINE = 4.0
"""Times the operation's lower quartile, which stays put even if half of the requests are slow."""
_MOST_SPANS_PER_TRACE = 24

_FAILURE = AttributeColumns(HTTP_STATUS, GRPC_STATUS, ("error.type", "exception.type"))
_ADDRESS = AttributeColumns(URL, REMOTE_HOST, REMOTE_PORT)
PEER_ADDRESS_SQL = f"""
    CASE WHEN callee IS NOT NULL
         THEN list_transform([{_ADDRESS.extracted}], lambda found: {_ADDRESS.remote_address})[1] END
"""
_ATTRIBUTES = (
    f"json_merge_patch(json_object('{PEER_ADDRESS}', {PEER_ADDRESS_SQL}), coalesce(attributes, '{{}}'))"
)


def failing_cohorts(snapshot: Snapshot, scope: SpanScope) -> list[GroupCohorts]:
    """What sets the failed requests and calls apart."""
    return _find(snapshot, scope, "SELECT *, error AS bad FROM requests")


def slow_cohorts(snapshot: Snapshot, scope: SpanScope) -> list[GroupCohorts]:
    """What sets the slow requests and calls apart, among those that succeed."""
    return _find(
        snapshot,
        scope,
        f"""
        SELECT requests.*, duration_ms > limit_ms AS bad
        FROM requests JOIN (
            SELECT service AS owner, callee AS called, operation AS named,
                   count(*) FILTER (ts < $baseline_until) >= {_LEAST_BASELINE_SPANS} AS has_baseline,
                   if(has_baseline, quantile_disc(duration_ms, 0.9) FILTER (ts < $baseline_until),
                      quantile_disc(duration_ms, 0.25)) AS usual_ms,
                   greatest(usual_ms * if(has_baseline, {SLOW_FACTOR}, {_FACTOR_WITHOUT_BASELINE}),
                            usual_ms + {_LEAST_SLOWDOWN_MS}) AS limit_ms
            FROM requests WHERE NOT error GROUP BY service, callee, operation
        ) ON (service, callee, operation) IS NOT DISTINCT FROM (owner, called, named)
        WHERE NOT error AND duration_ms IS NOT NULL
        """,
    )


def _find(snapshot: Snapshot, scope: SpanScope, with_outcome: str) -> list[GroupCohorts]:
    chosen = scope.condition
    sql = f"""
        WITH requests AS (
            SELECT id, ts, trace_id, service, callee, name AS operation, coalesce(error, false) AS error,
                   hash(name, CASE WHEN error THEN {_FAILURE.extracted} END) AS kind,
                   if(isfinite(duration_ms), duration_ms, NULL) AS duration_ms
            FROM ({SPANS_WITH_ROLES}) WHERE {"true" if scope.query else "(is_request OR callee IS NOT NULL)"}
                AND {chosen.sql}
            -- The repeats within one trace fail together, and would count as independent evidence.
            QUALIFY trace_id IS NULL OR 1 = row_number() OVER (
                PARTITION BY trace_id, service, callee, name ORDER BY error DESC, duration_ms DESC, id
            )
        ) {with_outcome}
    """
    population = Population("spans", sql, chosen.parameters, _ATTRIBUTES)
    return find_cohorts(snapshot, population, scope.baseline_until, partial(_trace_fields, snapshot))


def _trace_fields(snapshot: Snapshot, trace_ids: Sequence[str]) -> dict[str, dict[FieldKey, Any]]:
    """The attributes that each trace has in each service. Where its spans differ, a failed or slow one decides."""
    rows = snapshot.rows(
        f"""
        SELECT trace_id, service, attributes FROM (
            SELECT rowid AS id, * FROM spans
            WHERE trace_id IN (SELECT unnest(string_split($trace_ids, chr(31))))
                AND service IS NOT NULL AND attributes <> '{{}}'
            QUALIFY 1 = row_number() OVER (
                PARTITION BY trace_id, service, name ORDER BY error DESC, duration_ms DESC, id
            )
        )
        QUALIFY row_number() OVER (PARTITION BY trace_id ORDER BY ts, id) <= {_MOST_SPANS_PER_TRACE}
        ORDER BY error DESC, duration_ms DESC, id
        """,
        trace_ids="\x1f".join(trace_ids),
    )
    fields: dict[str, dict[FieldKey, Any]] = defaultdict(dict)
    for trace_id, service, attributes in rows:
        for key, value in cohort_values(attributes, service, describes_trace).items():
            fields[trace_id].setdefault(key, value)
    return fields
