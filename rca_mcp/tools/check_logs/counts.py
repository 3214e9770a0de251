"""The counts view, which is lines over time, and the `by` argument, which is lines for each value of a field."""

from rca_mcp.analysis.condition import Condition
from rca_mcp.analysis.log_counts import (
    NO_VALUE,
    TimeBucket,
    ValueCounts,
    count_by_value,
    count_over_time,
)
from rca_mcp.results.base import Output
from rca_mcp.results.logs import BucketItem, LogGroupItem, LogsResult
from rca_mcp.text import clip, count, number, one_line
from rca_mcp.tools.check_logs.search import LogSearch
from rca_mcp.tools.page import Row

_VALUE_CHARS = 100
_UNITS = ((86_400, "day"), (3_600, "hour"), (60, "minute"), (1, "second"))


def counts_view(search: LogSearch) -> Output:
    """A histogram of the matching lines, by level or by the field in `by`."""
    view, by = search.view, search.arguments.by or "level"
    onset = view.onset(search.arguments)
    field, source = search.grouping(by)
    shortened = Condition(f"left({field.sql}, {_VALUE_CHARS})", field.parameters)
    histogram = count_over_time(view.analysis, search.condition, search.window, shortened)
    total = histogram.untimed + sum(sum(bucket.counts.values()) for bucket in histogram.buckets)
    seconds, unit = next(one for one in _UNITS if histogram.bucket_seconds >= one[0])
    head = [
        f"{count(total, 'line')} by {one_line(by, 60)}, in buckets of "
        f"{count(histogram.bucket_seconds // seconds, unit)}; the first and the last may be partial. "
        f"{view.baseline(onset)}{source}",
        f"Not shown: {count(histogram.untimed, 'line')} with no time." if histogram.untimed else "",
    ]
    rows = [_bucket_row(search, one, one.start <= onset.time < one.end) for one in histogram.buckets]
    result = LogsResult(total=total, baseline_until=onset.time, buckets=[])
    page = search.start(head if total else search.nothing_found(), result)
    return page.of_all(rows, "buckets", len(search.page))


def _bucket_row(search: LogSearch, bucket: TimeBucket, has_onset: bool) -> Row:
    time, total = search.view.time, sum(bucket.counts.values())
    values = ", ".join(f"{one_line(value, _VALUE_CHARS)} {lines:,}" for value, lines in bucket.counts.items())
    text = (
        f"{time(bucket.start)} {total:,}: {values}"
        if total
        else f"{time(bucket.start)} 0 until {time(bucket.end)}"
    )
    item = BucketItem(start=bucket.start, end=bucket.end, count=total, counts=bucket.counts)
    return Row("buckets", text + (" <- onset" if has_onset else ""), [item])


def groups_view(search: LogSearch, by: str) -> Output:
    """Lines and errors for each value of the field `by`, against the baseline."""
    view, name = search.view, one_line(by, 60)
    onset = view.onset(search.arguments)
    field, source = search.grouping(by)
    ranking = count_by_value(view.analysis, search.condition, search.window, onset.time, field, search.page)
    overall = ranking.overall
    head = [
        f"{count(ranking.value_count, 'value')} of {name}, those with the most added errors first. "
        f"{view.baseline(onset)}{source}",
        f"In all, since the baseline: {_figures(overall)}.",
    ]
    top = ranking.values[0] if ranking.values and not search.page.start else None
    if top and top.value is not None and ranking.value_count > 1 and overall.trend in ("new", "up"):
        head.append(
            f"{name}={one_line(top.value, _VALUE_CHARS)} has {_share(top.errors, overall.errors)} of these errors "
            f"and {_share(top.lines, overall.lines)} of these lines."
        )
    result = LogsResult(total=ranking.line_count, baseline_until=onset.time, groups=[])
    rows = (_group_row(name, one) for one in ranking.values)
    page = search.start(head if ranking.value_count else search.nothing_found(), result)
    return page.of(rows, ranking.value_count, "values")


def _group_row(name: str, counts: ValueCounts) -> Row:
    value = NO_VALUE if counts.value is None else one_line(counts.value, _VALUE_CHARS)
    item = LogGroupItem(
        value=counts.value and clip(counts.value, 300),
        lines=counts.lines,
        errors=counts.errors,
        baseline_lines=counts.baseline_lines,
        baseline_errors=counts.baseline_errors,
        change=counts.trend,
    )
    return Row("groups", f"{name}={value}: {_figures(counts)}", [item])


def _figures(counts: ValueCounts) -> str:
    now = _errors_in(counts.errors, counts.lines)
    before = _errors_in(counts.baseline_errors, counts.baseline_lines)
    text = f"{now}; in the baseline {before}"
    if counts.trend == "no baseline" or not (counts.errors or counts.baseline_errors):
        return text
    return f"{text}; errors {'steady' if counts.trend == 'steady' else counts.trend.upper()}"


def _errors_in(errors: int, lines: int) -> str:
    if not lines:
        return "no lines"
    share = f" ({_share(errors, lines)})" if 0 < errors < lines else ""
    return f"{count(errors, 'error')} in {count(lines, 'line')}{share}"


def _share(part: int, whole: int) -> str:
    return f"{number(100 * part / whole)}%"
