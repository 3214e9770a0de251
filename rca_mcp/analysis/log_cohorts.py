"""Cohorts in logs. The lines that a service writes for one trace are one request, which fails if any of them is bad."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from rca_mcp.analysis.cohort_fields import describes_trace
from rca_mcp.analysis.cohort_sampling import Population
from rca_mcp.analysis.cohort_search import FieldKey
from rca_mcp.analysis.cohorts import GroupCohorts, cohort_values, find_cohorts
from rca_mcp.snapshot import Snapshot
from rca_mcp.snapshot.span_attributes import AttributeColumns

_ROUTE = (
    *("http.route", "route", "url.template", "endpoint", "http.url_details.path", "url.path", "http.path"),
    *("path", "request_path", "req.path", "http.target", "request_uri", "request.uri", "uri", "req.url"),
    *("http.url", "url"),
)
_METHOD = ("http.request.method", "http.method", "method", "request_method", "req.method", "request.method")
_REQUEST = AttributeColumns(_ROUTE, _METHOD)
_EXCEPTION_TYPE = ("exception.type", "error.type", "error.kind", "err.type", "exc_type")
_FAILURE = AttributeColumns(_EXCEPTION_TYPE)
_MAY_HAVE_ROUTE = r'(?:route|template|endpoint|path|target|ur[il])":'
_HAS_HTTP_METHOD = r'(?i)"(?:[a-z]+[._])*method": ?"(?:GET|HEAD|POST|PUT|PATCH|DELETE)"'
_ID_IN_PATH = r"/(?:\d[^/]*|[^/]*\d[^/]*\d[^/]*)"
"""A part of a path that starts with a digit or has two, unlike `v1`."""
_LEAST_REQUESTS_OF_ROUTE = 10
"""Rarer routes are compared as one. They are often paths with a name in them."""
_MOST_LINES_MERGED = 20
_RESPONSE_SIZES = ("bytes", "bytes_sent", "body_bytes_sent", "sent_bytes", "bytes_out", "bytes_written")
"""An access log's size is that of the error page, so it follows from the failure and is left out."""
_NO_SIZES = f"'{json.dumps(dict.fromkeys(_RESPONSE_SIZES))}'"
_TRACE = "CASE WHEN trim(trace_id, '0') <> '' THEN trace_id END"
"""Loggers write a trace id of zeros for a line outside any trace."""


def log_cohorts(
    snapshot: Snapshot, chosen: str, is_bad: str, parameters: Mapping[str, Any], baseline_until: datetime
) -> list[GroupCohorts]:
    """What sets the failing requests apart, among the lines that meet the SQL condition `chosen`.

    A line without a trace is a request of its own. A request's operation is the route at which its trace came in.
    """
    attributes = f"""
        json_merge_patch(coalesce((
            SELECT list_reduce(
                list(other.attributes::JSON ORDER BY other.level IN ('error', 'fatal'), other.rowid)
                    [-{_MOST_LINES_MERGED}:],
                lambda earlier, later: json_merge_patch(earlier, later)
            )
            FROM logs other
            WHERE other.trace_id = chosen.trace_id AND other.service = chosen.service
                AND other.attributes IS NOT NULL
        ), logs.attributes::JSON), {_NO_SIZES})
    """
    population = Population("logs", _requests(chosen, is_bad), parameters, attributes, _ROUTE)
    return find_cohorts(snapshot, population, baseline_until, partial(_request_fields, snapshot))


def _requests(chosen: str, is_bad: str) -> str:
    """The query of a `Population`. A failure's kind is its route and the first bad line of its trace."""
    return f"""
        WITH extracted AS MATERIALIZED (
            SELECT rowid AS id, ts, {_TRACE} AS trace, {_REQUEST.extracted} AS found,
                   regexp_matches(attributes, '{_HAS_HTTP_METHOD}') AS is_access
            FROM logs WHERE regexp_matches(attributes, '{_MAY_HAVE_ROUTE}')
        ), paths AS MATERIALIZED (
            -- Materialized, or a filter on path would parse the JSON again for each of the attribute's names.
            SELECT id, ts, trace, is_access, {_REQUEST.first(_METHOD)} AS method,
                   regexp_replace(split_part({_REQUEST.first(_ROUTE)}, '?', 1), '{_ID_IN_PATH}', '/*', 'g') AS path
            FROM extracted
        ), routed AS (
            SELECT *, if(starts_with(path, method || ' '), path, concat_ws(' ', method, path)) AS route
            FROM paths WHERE path IS NOT NULL
        ), entries AS (
            SELECT trace, arg_max(route, (is_access, ts, id)) AS entry FROM routed GROUP BY trace
        ), failures AS (
            SELECT id, ts, trace, hash(service, pattern_id, {_FAILURE.first(_EXCEPTION_TYPE)}) AS failure
            FROM (
                SELECT rowid AS id, ts, {_TRACE} AS trace, service, pattern_id, {_FAILURE.extracted} AS found
                FROM logs WHERE {is_bad}
            )
        ), first_failures AS (
            SELECT trace, arg_min(failure, (ts, id)) AS first_failure FROM failures GROUP BY trace
        ), merged AS (
            SELECT min(id) AS id, coalesce(min(ts) FILTER (bad), min(ts)) AS ts, service, trace, bool_or(bad) AS bad
            FROM (SELECT rowid AS id, ts, service, {_TRACE} AS trace, {is_bad} AS bad FROM logs WHERE {chosen})
            GROUP BY service, trace, CASE WHEN trace IS NULL THEN id END
        ), requests AS (
            SELECT merged.*, coalesce(entry, route) AS route, coalesce(first_failure, failure) AS failure
            FROM merged
            LEFT JOIN entries ON entries.trace = merged.trace
            LEFT JOIN first_failures ON first_failures.trace = merged.trace
            LEFT JOIN routed ON routed.id = merged.id
            LEFT JOIN failures ON failures.id = merged.id
        ), comparable AS (
            -- Where only the good lines or only the bad ones name a route, no route would have both.
            SELECT service FROM requests GROUP BY service
            HAVING 2 * count(route) FILTER (bad) >= count(*) FILTER (bad)
                AND count(route) FILTER (NOT bad) >= {_LEAST_REQUESTS_OF_ROUTE}
        ), routes AS (
            SELECT service, route, route AS operation FROM requests SEMI JOIN comparable USING (service)
            GROUP BY service, route HAVING count(*) >= {_LEAST_REQUESTS_OF_ROUTE}
        )
        SELECT id, ts, service, NULL::VARCHAR AS callee, operation, trace AS trace_id, bad,
               hash(operation, failure) AS kind
        FROM requests LEFT JOIN routes USING (service, route)
    """


def _request_fields(snapshot: Snapshot, trace_ids: Sequence[str]) -> dict[str, dict[FieldKey, Any]]:
    """The fields of each trace's last access line. That is the edge's, and often alone says who was asking."""
    rows = snapshot.rows(
        f"""
        SELECT trace_id, service, json_merge_patch(attributes, {_NO_SIZES}) FROM logs
        WHERE trace_id IN (SELECT unnest(string_split($trace_ids, chr(31))))
            AND service IS NOT NULL AND regexp_matches(attributes, $is_request)
        QUALIFY row_number() OVER (PARTITION BY trace_id ORDER BY ts DESC, rowid) = 1
        """,
        trace_ids="\x1f".join(trace_ids),
        is_request=_HAS_HTTP_METHOD,
    )
    return {trace: cohort_values(attributes, service, describes_trace) for trace, service, attributes in rows}
