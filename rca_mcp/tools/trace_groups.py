"""The views of `check_traces` that say who is affected: the split by one field, and the cohorts."""

from collections.abc import Sequence

from rca_mcp.analysis.cohorts import GroupCohorts
from rca_mcp.analysis.condition import Condition
from rca_mcp.analysis.onset import Onset
from rca_mcp.analysis.span_cohorts import (
    PEER_ADDRESS,
    PEER_ADDRESS_SQL,
    SLOW_FACTOR,
    failing_cohorts,
    slow_cohorts,
)
from rca_mcp.analysis.span_groups import MOST_GROUPS, SpanCounts, SpanGroup, SpanScope, group_spans
from rca_mcp.errors import nearest
from rca_mcp.results.base import Output
from rca_mcp.results.cohorts import CohortOutcome
from rca_mcp.results.traces import SpanCountsItem, SpanGroupItem, TracesResult
from rca_mcp.text import clip, count, names, number, one_line
from rca_mcp.tools.cohort_rows import cohort_rows, old_failures_note, percent
from rca_mcp.tools.cql import attribute_named
from rca_mcp.tools.page import Cursor, Page, Row
from rca_mcp.tools.query_text import read_field
from rca_mcp.tools.span_text import telling_first
from rca_mcp.tools.view import View

_MOST_ROWS = 50
_COMPUTED_FIELDS = {"callee": "callee", PEER_ADDRESS: PEER_ADDRESS_SQL}
_SPANS_SEARCHED_FOR_KEYS = 20_000


def show_cohorts(
    view: View, tool: str, scope: SpanScope, onset: Onset, cursor: str | None, hints: Sequence[str]
) -> Output:
    """What sets the failing requests in `scope` apart, and then the slow ones."""
    found: dict[CohortOutcome, list[GroupCohorts]] = {
        "failing": failing_cohorts(view.snapshot, scope),
        "slow": slow_cohorts(view.snapshot, scope),
    }
    rows = cohort_rows(found, "request", "spans")
    spans = _spans_since_onset(view, scope)
    head = [
        f"Requests since the onset, compared within one operation and time. {view.baseline(onset)}",
        f"Slow means successful, but over {SLOW_FACTOR} times the operation's 90th percentile in the baseline."
        if found["slow"]
        else "",
        *(old_failures_note(groups, outcome, "request") for outcome, groups in found.items()),
    ]
    if not spans:
        head = [f"No spans since the onset match. {view.baseline(onset)} {view.covered('spans', 'traces')}"]
    elif not rows:
        head.append(
            "No service has clearly more failing or slow requests than in the baseline, and no cohort has."
        )
    result = TracesResult(
        total=len(rows), spans=spans, baseline_until=onset.time, operations=[], cohorts=[], no_cohort=[]
    )
    return Page(view, tool, cursor, [*head, *hints], result, scope.service).of_all(rows, "rows")


def show_groups(
    view: View, tool: str, scope: SpanScope, onset: Onset, by: str, cursor: str | None, hints: Sequence[str]
) -> Output:
    """Errors and latency for each value of the field `by`."""
    field = Condition(_COMPUTED_FIELDS[by], {}) if by in _COMPUTED_FIELDS else read_field(view, by, "spans")
    is_column = attribute_named(by, "spans") is None or by in _COMPUTED_FIELDS
    every_span = scope.query is not None or (is_column and by != "service")
    groups, source = group_spans(view.snapshot, scope, field, every_span=every_span), ""
    if not groups and not is_column:
        groups = group_spans(view.snapshot, scope, field, every_span=every_span, from_trace=True)
        source = " These spans lack the field, so it is taken from another span of each trace."
    limit = (
        f" Only the {MOST_GROUPS:,} with most errors and spans are kept."
        if len(groups) == MOST_GROUPS
        else ""
    )
    head = (
        f"{count(len(groups), 'group')} by {one_line(by, 80)}, since the onset; those that add the most errors and "
        f"time first. {view.baseline(onset)}{source}{limit}"
    )
    if not groups:
        head = (
            f"No such span has {one_line(by, 80)}. {_other_fields(view, by)}{view.covered('spans', 'traces')}"
        )
    spans = sum(group.incident.spans for group in groups if group.incident)
    result = TracesResult(total=len(groups), spans=spans, baseline_until=onset.time, operations=[], groups=[])
    offset = Cursor.parse(cursor).offset
    rows = (_group_row(group, scope.service) for group in groups[offset : offset + _MOST_ROWS])
    return Page(view, tool, cursor, [head, *hints], result, scope.service).of(rows, len(groups), "groups")


def _spans_since_onset(view: View, scope: SpanScope) -> int:
    groups = group_spans(view.snapshot, scope, Condition("''", {}), every_span=True)
    return sum(group.incident.spans for group in groups if group.incident)


def _other_fields(view: View, by: str) -> str:
    rows = view.snapshot.rows(
        f"""
        SELECT key FROM (
            SELECT unnest(json_keys(attributes)) AS key
            FROM (SELECT attributes FROM spans ORDER BY hash(rowid) LIMIT {_SPANS_SEARCHED_FOR_KEYS})
        ) GROUP BY key ORDER BY count(*) DESC, key LIMIT 500
        """
    )
    keys = list(telling_first(dict.fromkeys(key for (key,) in rows)))
    close = [key for key in keys if by.lower() in key.lower() and key != by] or nearest(by, set(keys) - {by})
    return f"Try {names(dict.fromkeys([*close, 'name', 'callee', *keys]), 25)}. "


def _describe(now: SpanCounts, before: SpanCounts | None) -> str:
    def was(text: str) -> str:
        return f" (was {text})" if before else ""

    usual = before or now
    return (
        f"{count(now.spans, 'span')}, {now.errors:,} failed, {percent(now.errors / now.spans)}"
        f"{was(f'{percent(usual.errors / usual.spans)} of {usual.spans:,}')}, "
        f"median {number(now.median_ms)} ms{was(number(usual.median_ms))}, "
        f"p95 {number(now.p95_ms)} ms{was(number(usual.p95_ms))}"
    )


def _group_row(group: SpanGroup, focus: str | None) -> Row:
    now, before = group.incident, group.baseline
    if now:
        facts = _describe(now, before) + ("" if before else ", not in the baseline")
    else:
        assert before is not None
        facts = f"only in the baseline: {_describe(before, None)}"
    value = "(none)" if group.value is None else one_line(group.value, 160)
    callee = focus if focus != group.service else None
    subject = one_line(group.service or "-", 100) + (f" -> {one_line(callee, 100)}" if callee else "")
    item = SpanGroupItem(
        service=group.service,
        callee=callee,
        value=group.value and clip(group.value, 160),
        incident=SpanCountsItem(**vars(now)) if now else None,
        baseline=SpanCountsItem(**vars(before)) if before else None,
    )
    return Row("groups", f"{subject} {value}: {facts}", [item], [group.service])
