"""Tells a target that can't be scraped from one that is down. Prometheus sets `up` to 0 for both."""

import json
from collections.abc import Mapping

import numpy as np

from rca_mcp.analysis.metrics.interpret import ServiceMetrics
from rca_mcp.analysis.metrics.labels import instance_of
from rca_mcp.analysis.series import MICROS_PER_SECOND, Series
from rca_mcp.analysis.window import from_micros
from rca_mcp.snapshot import Snapshot
from rca_mcp.snapshot.span_attributes import HTTP_STATUS, KIND, AttributeColumns

SCRAPE_METRIC = "up"
"""Others of its role, such as `probe_success`, test the service itself."""

_RECENT_MICROS = 5 * 60 * MICROS_PER_SECOND
_SHUTDOWN_MICROS = 30 * MICROS_PER_SECOND
_LEAST_ANSWERS = 3
_STATUS = (*HTTP_STATUS, "status", "status_code", "statusCode", "res.statusCode")
_ACCESS = AttributeColumns(_STATUS)
_SPAN = AttributeColumns(KIND)
_PROBE = r"(?i)/(?:health|ready|readiness|live|liveness|ping|metrics)(?:z|check)?\b|kube-probe|grpc\.health"


def serves_unscraped(snapshot: Snapshot, up: Series, metrics: Mapping[str | None, ServiceMetrics]) -> bool:
    """Whether logs or spans show the target at work through the last minutes in which its `up` was 0.

    While another instance can be scraped, only the records that name this one count.
    """
    zeros = np.flatnonzero(up.values <= 0)
    if up.metric != SCRAPE_METRIC or up.service not in metrics or not len(zeros):
        return False
    alive = np.flatnonzero(up.values[: zeros[-1]] > 0)
    first, last = int(up.times[alive[-1] + 1 if len(alive) else 0]), int(up.times[zeros[-1]])
    since = max(first + _SHUTDOWN_MICROS, last - _RECENT_MICROS)
    has_peers = any(
        (one.values[(one.times >= since) & (one.times <= last)] > 0).any()
        for one in metrics[up.service].signals.up
        if one.metric == SCRAPE_METRIC
    )
    instance = instance_of(up.labels) if has_peers else None
    return since < last and instance != "" and _answers(snapshot, up.service, instance, since, last)


def _answers(snapshot: Snapshot, service: str | None, instance: str | None, since: int, until: int) -> bool:
    """Whether it answered in both halves of that time, and mostly well by its own account and by its callers'.

    A process that keeps crashing logs its start-ups and may pass probes, so only the work for a request counts.
    """
    ((answers, halves, failures, calls, failed_calls),) = snapshot.rows(
        f"""
        WITH own AS (
            SELECT ts, attributes, message AS text,
                   level IN ('error', 'fatal') OR status >= 500 AS failed,
                   trim(trace_id, '0') <> '' OR status BETWEEN 200 AND 399 AS is_request
            FROM (
                SELECT *, {_ACCESS.extracted} AS found, try_cast({_ACCESS.first(_STATUS)} AS INTEGER) AS status
                FROM logs WHERE service = $service AND ts BETWEEN $since AND $until
            )
            UNION ALL
            SELECT ts, attributes, name, error, {_SPAN.kind} IN ('server', 'consumer')
            FROM (
                SELECT *, {_SPAN.extracted} AS found FROM spans
                WHERE service = $service AND ts BETWEEN $since AND $until
            )
        ), records AS (
            SELECT ts, coalesce(failed, false) AS failed, false AS is_call FROM own
            WHERE (failed OR is_request) AND NOT regexp_matches(concat(text, ' ', attributes), $probe)
                AND ($instance::VARCHAR IS NULL OR contains(attributes, $instance))
            UNION ALL
            SELECT ts, coalesce(error, false), true FROM calls JOIN spans USING (trace_id, span_id)
            WHERE callee = $service AND service = caller AND ts BETWEEN $since AND $until
                AND $instance::VARCHAR IS NULL
        )
        SELECT count(*) FILTER (NOT failed), count(DISTINCT ts > $middle) FILTER (NOT failed),
               count(*) FILTER (failed), count(*) FILTER (is_call), count(*) FILTER (is_call AND failed)
        FROM records
        """,
        service=service,
        instance=instance and json.dumps(instance, ensure_ascii=False),
        since=from_micros(since),
        middle=from_micros((since + until) // 2),
        until=from_micros(until),
        probe=_PROBE,
    )
    return bool(
        answers >= _LEAST_ANSWERS and halves == 2 and answers > failures and 2 * failed_calls <= calls
    )
