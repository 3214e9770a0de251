"""The `measure` argument: what numbers a field of the matching lines holds, by a value or over time."""

from datetime import timedelta

from rca_mcp.analysis.condition import Condition
from rca_mcp.analysis.log_counts import NO_VALUE, bucket_seconds
from rca_mcp.analysis.log_measures import (
    MOST_GROUPS,
    Figures,
    MeasuredGroup,
    measure_by_value,
    measure_over_time,
)
from rca_mcp.errors import ToolError
from rca_mcp.results.base import Output
from rca_mcp.results.logs import FiguresItem, LogsResult, MeasureItem
from rca_mcp.text import clip, count, number, one_line
from rca_mcp.tools.check_logs.search import LogSearch
from rca_mcp.tools.page import Row
from rca_mcp.tools.query_text import read_field

_VALUE_CHARS = 100


def measures_view(search: LogSearch, name: str) -> Output:
    """The field `name` against the baseline, for each value of `by`; or over time, with `view=counts`."""
    view, by = search.view, search.arguments.by
    if by and search.arguments.view == "counts":
        raise ToolError("measure over time takes no by. To follow one value, put field:value in query.")
    onset, measured = view.onset(search.arguments), read_field(view, name, parameter="measured")
    if search.arguments.view == "counts":
        size = bucket_seconds(view.analysis, search.window)
        buckets = measure_over_time(view.snapshot, search.condition, search.window, measured, size)
        total, how = sum(one.lines for one in buckets.values()), "over time."
        rows = [
            Row(
                "measures",
                f"{view.time(start)} {_text(one)}"
                + (" <- onset" if start <= onset.time < start + timedelta(seconds=size) else ""),
                [MeasureItem(start=start, figures=_item(one))],
            )
            for start, one in buckets.items()
        ]
    else:
        field, source = search.grouping(by) if by else (Condition("NULL::VARCHAR", {}), "")
        groups = measure_by_value(view.snapshot, search.condition, search.window, onset.time, measured, field)
        total = sum(one.now.lines for one in groups if one.now)
        how = f"by {one_line(by, 60)}, the most shifted first.{source}" if by else "since the baseline."
        how += f" Only the {MOST_GROUPS:,} commonest values are kept." if len(groups) == MOST_GROUPS else ""
        rows = [_group_row(by, one) for one in groups]
    head = [f"The numbers in {one_line(name, 60)}, {how} {view.baseline(onset)}"]
    if not rows:
        head = [f"No matching line has a number in {one_line(name, 60)}."]
    result = LogsResult(total=total, baseline_until=onset.time, measures=[])
    return search.start(head, result).of_all(rows, "rows", len(search.page))


def _group_row(by: str | None, group: MeasuredGroup) -> Row:
    value = NO_VALUE if group.value is None else one_line(group.value, _VALUE_CHARS)
    text = f"{one_line(by, 60)}={value}: " if by else ""
    text += f"{_text(group.now)}; in the baseline {_text(group.baseline)}"
    text += f"; {group.shift.upper()}" if group.shift in ("higher", "lower") else ""
    item = MeasureItem(
        value=group.value and clip(group.value, 300),
        figures=_item(group.now),
        baseline=_item(group.baseline),
        change=group.shift,
    )
    return Row("measures", text, [item])


def _item(figures: Figures | None) -> FiguresItem | None:
    return FiguresItem(**figures._asdict()) if figures else None


def _text(figures: Figures | None) -> str:
    if figures is None:
        return "no lines"
    if figures.lowest == figures.highest:
        return f"{figures.lowest:.10g} in {'all ' if figures.lines > 1 else ''}{count(figures.lines, 'line')}"
    return (
        f"median {figures.median:.10g}, mean {number(figures.mean)}, {figures.lowest:.10g} to "
        f"{figures.highest:.10g} in {count(figures.lines, 'line')}"
    )
