"""The cohorts view: which attribute sets a service's failing requests apart from its others."""

from rca_mcp.analysis.log_cohorts import log_cohorts
from rca_mcp.results.base import Output
from rca_mcp.results.logs import LogsResult
from rca_mcp.text import count
from rca_mcp.tools.check_logs.search import LogSearch, levels_from
from rca_mcp.tools.cohort_rows import cohort_rows, old_failures_note

_WHOLLY_BAD = 0.8
_NO_COHORT = "No service has clearly more of them than in the baseline, and no cohort has."
_ONLY_MILDER = (
    "The matching lines are all milder. level=warn compares warnings, and by counts any lines per value."
)
_LOOK_INSIDE = "Where only some of a cohort fail, put its @field:value in query to see what sets those apart."


def cohorts_view(search: LogSearch) -> Output:
    """Lines at the `level` argument or worse, by default errors, against the other lines that match."""
    view, condition, window = search.view, search.any_level, search.window
    onset, level = view.onset(search.arguments), search.arguments.level or "error"
    is_bad = f"coalesce({levels_from(level)}, false)"
    parameters = {**condition.parameters, **window.parameters, "baseline_until": onset.time}
    ((bad, traced, others),) = view.snapshot.rows(
        f"""
        SELECT count(*) FILTER ({is_bad}), count(trace_id) FILTER ({is_bad}), count(*) FILTER (NOT {is_bad})
        FROM logs WHERE ({condition.sql}) AND {window.sql} AND coalesce(ts >= $baseline_until, true)
        """,
        **parameters,
    )
    # A query such as TimeoutError picks only errors, which then need the service's good lines to compare with.
    chosen = condition.sql if others else f"({condition.sql}) OR NOT {is_bad}"
    chosen = f"({chosen}) AND ({window.sql} OR ts < $baseline_until)"
    groups = log_cohorts(view.snapshot, chosen, is_bad, parameters, onset.time) if bad else []
    noun = "request" if 2 * traced > bad else "line"
    rows = cohort_rows({"failing": groups}, noun, "lines")
    once = " A service's lines of one trace count as one request." if traced else ""
    head = [
        f"{count(bad, 'line')} at {level.lower()} or worse since the onset, compared as failing with each "
        f"service's others of the same route.{once} {view.baseline(onset)}",
        old_failures_note(groups, "failing", noun),
        "" if rows else _NO_COHORT if bad else _ONLY_MILDER,
        _LOOK_INSIDE if any(one.rate < _WHOLLY_BAD for group in groups for one in group.cohorts) else "",
    ]
    result = LogsResult(total=bad, baseline_until=onset.time, cohorts=[], no_cohort=[])
    return search.start(head if bad or others else search.nothing_found(), result).of_all(rows, "rows")
