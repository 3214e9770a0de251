"""The cohorts view: which attribute sets a service's error lines apart from its other lines."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from rca_mcp.analysis.cohort_fields import describes_trace
from rca_mcp.analysis.cohort_search import FieldKey
from rca_mcp.analysis.cohorts import Population, cohort_values, find_cohorts
from rca_mcp.results.base import Output
from rca_mcp.results.logs import LogsResult
from rca_mcp.snapshot import Snapshot
from rca_mcp.text import count
from rca_mcp.tools.check_logs.search import LogSearch, levels_from
from rca_mcp.tools.cohort_rows import cohort_rows

_RESPONSE_SIZES = ("bytes", "bytes_sent", "body_bytes_sent", "sent_bytes", "bytes_out", "bytes_written")
"""An access log's size is that of the error page, so it follows from the failure and is left out."""
_WHOLLY_BAD = 0.8
_LOOK_INSIDE = (
    "Where only some of a cohort's lines fail, put its @field:value in query to see what sets those apart."
)
_WITHOUT_SIZES = f"json_merge_patch(attributes, '{json.dumps(dict.fromkeys(_RESPONSE_SIZES))}')"
_HAS_HTTP_METHOD = r'(?i)"(?:[a-z]+[._])*method": ?"(?:GET|HEAD|POST|PUT|PATCH|DELETE)"'


def cohorts_view(search: LogSearch) -> Output:
    """Lines at the `level` argument or worse, by default errors, against the other lines that match."""
    view, condition, window = search.view, search.any_level, search.window
    onset, level = view.onset(search.arguments), search.arguments.level or "error"
    is_bad = f"coalesce({levels_from(level)}, false)"
    parameters = {**condition.parameters, **window.parameters, "baseline_until": onset.time}
    ((bad, others),) = view.snapshot.rows(
        f"""
        SELECT count(*) FILTER ({is_bad}), count(*) FILTER (NOT {is_bad}) FROM logs
        WHERE ({condition.sql}) AND {window.sql} AND coalesce(ts >= $baseline_until, true)
        """,
        **parameters,
    )
    # A query such as TimeoutError picks only errors, which then need the service's good lines to compare with.
    chosen = condition.sql if others else f"({condition.sql}) OR NOT {is_bad}"
    population = Population(
        "logs",
        f"""
        SELECT rowid AS id, ts, service, NULL::VARCHAR AS callee, NULL::VARCHAR AS operation, trace_id,
               {is_bad} AS bad
        FROM logs WHERE ({chosen}) AND ({window.sql} OR ts < $baseline_until)
        """,
        parameters,
        attributes=_WITHOUT_SIZES,
        repeats_in_traces=True,
    )
    of_requests = partial(_request_fields, view.snapshot)
    groups = find_cohorts(view.snapshot, population, onset.time, of_requests) if bad else []
    rows = cohort_rows({"failing": groups}, "line")
    head = [
        f"{count(bad, 'line')} at {level.lower()} or worse since the onset, compared as failing with each "
        f"service's other lines. {view.baseline(onset)}",
        "" if rows else "No service has clearly more of them than in the baseline, and no cohort has.",
        _LOOK_INSIDE if any(one.rate < _WHOLLY_BAD for group in groups for one in group.cohorts) else "",
    ]
    result = LogsResult(total=bad, baseline_until=onset.time, cohorts=[], no_cohort=[])
    return search.start(head if bad or others else search.nothing_found(), result).of_all(rows, "rows")


def _request_fields(snapshot: Snapshot, trace_ids: Sequence[str]) -> dict[str, dict[FieldKey, Any]]:
    """The fields of each trace's last access line. That is the edge's, and often alone says who was asking."""
    rows = snapshot.rows(
        f"""
        SELECT trace_id, service, {_WITHOUT_SIZES} FROM logs
        WHERE trace_id IN (SELECT unnest(string_split($trace_ids, chr(31))))
            AND service IS NOT NULL AND regexp_matches(attributes, $is_request)
        QUALIFY row_number() OVER (PARTITION BY trace_id ORDER BY ts DESC, rowid) = 1
        """,
        trace_ids="\x1f".join(trace_ids),
        is_request=_HAS_HTTP_METHOD,
    )
    return {trace: cohort_values(attributes, service, describes_trace) for trace, service, attributes in rows}
