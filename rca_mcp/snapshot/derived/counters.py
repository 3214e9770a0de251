"""Marking as counters the metrics whose source did not state their kind."""

import json

from duckdb import DuckDBPyConnection

from rca_mcp.snapshot.meta import read_meta, write_meta
from rca_mcp.snapshot.revisions import Edits

MAX_RESET_SHARE = 0.25
"""A counter falls only when its process restarts, so far more rarely than it rises."""

_INFERRED = "inferred_counters"
"""The key in `meta` of the metrics that only this step has marked. More samples may show them to be gauges."""


def mark_counters(connection: DuckDBPyConnection) -> Edits:
    """Marks the metrics of no stated kind that are named like running totals and behave like them."""
    inferred = json.loads(read_meta(connection, _INFERRED) or "[]")
    counters = _counters(connection, inferred)
    wrong = """
        (kind IS NULL AND metric IN (SELECT unnest($counters::VARCHAR[])))
        OR (kind = 'counter' AND metric IN (SELECT unnest($gauges::VARCHAR[])))
    """
    names = {"counters": counters, "gauges": sorted(set(inferred) - set(counters))}
    ((first_row,),) = connection.execute(f"SELECT min(rowid) FROM metrics WHERE {wrong}", names).fetchall()
    if first_row is None:
        return {}
    marked = connection.execute("SELECT DISTINCT metric FROM metrics WHERE kind = 'counter'").fetchall()
    stated = {metric for (metric,) in marked} - set(inferred)
    connection.execute(f"UPDATE metrics SET kind = if(kind IS NULL, 'counter', NULL) WHERE {wrong}", names)
    write_meta(connection, _INFERRED, json.dumps(sorted(set(counters) - stated)))
    return {"metrics": first_row}


def _counters(connection: DuckDBPyConnection, inferred: list[str]) -> list[str]:
    found = connection.execute(
        """
        WITH named AS MATERIALIZED (SELECT DISTINCT metric, hash(metric) AS metric_id FROM metrics),
        -- Sorting by numbers is several times quicker than by the names.
        steps AS (
            SELECT metric_id, value - lag(value) OVER (PARTITION BY series_id ORDER BY ts) AS step
            FROM (
                SELECT hash(metric) AS metric_id, hash(service, metric, labels) AS series_id, ts, value FROM metrics
                WHERE (kind IS NULL OR metric IN (SELECT unnest($inferred::VARCHAR[])))
                    AND regexp_matches(metric, '[_.](total|count|sum|bucket)$')
            )
        )
        SELECT metric
        FROM named JOIN (
            SELECT metric_id, count(*) FILTER (step < 0) AS falls, count(*) FILTER (step > 0) AS rises
            FROM steps GROUP BY metric_id
        ) USING (metric_id)
        WHERE falls <= $share * rises
            -- A gauge such as thread_count can climb too, and the climb is then the evidence.
            AND (NOT regexp_matches(metric, '[_.]count$')
                OR regexp_replace(metric, 'count$', 'sum') IN (SELECT metric FROM named)
                OR regexp_matches(metric, '_(seconds|milliseconds|bytes)_count$'))
        """,
        {"share": MAX_RESET_SHARE, "inferred": inferred},
    ).fetchall()
    return [metric for (metric,) in found]
