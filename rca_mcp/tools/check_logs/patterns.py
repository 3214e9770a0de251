"""The patterns and exceptions views: groups of lines against the baseline, each with an example."""

from rca_mcp.analysis.log_patterns import Pattern, PatternRanking, rank_patterns
from rca_mcp.results.base import Output
from rca_mcp.results.logs import LogsResult, PatternItem, ReportedPatternItem
from rca_mcp.text import clip, count, number, one_line
from rca_mcp.tools.check_logs.search import LogSearch
from rca_mcp.tools.check_logs.summary import record_id, summarize
from rca_mcp.tools.page import Row
from rca_mcp.tools.read_code import has_code

_REPORTED = "Counted by the log pipeline over all levels and times, beyond the lines that were kept"
_HEADINGS = {
    "patterns": "Patterns, the new and severe first, each with an example (open it whole with record=):",
    "exceptions": "Exceptions, the new and severe first, each with an example (open it whole with record=):",
}

_NEARLY_GONE = 0.02


def patterns_view(search: LogSearch) -> Output:
    """The lines grouped by service, level, template and exception."""
    view, page = search.view, search.page
    onset = view.onset(search.arguments)
    reported = _reported_rows(search)
    # The reported rows come first and are on top of the limit, so that they can't crowd out the rest.
    own = range(start := max(0, page.start - len(reported)), start + len(page))
    ranking = rank_patterns(view.analysis, search.condition, search.window, onset.time, own)
    head = [
        f"{count(ranking.line_count, 'line')} ({ranking.error_count:,} at error or worse) in "
        f"{count(ranking.pattern_count, 'pattern')}. {view.baseline(onset)}",
        *_caveats(ranking),
    ]
    if not ranking.line_count:
        head = search.nothing_found() + (head if ranking.patterns else [])
    head += _code_hint(search, ranking)
    result = LogsResult(
        total=ranking.line_count,
        total_patterns=ranking.pattern_count,
        baseline_until=onset.time,
        patterns=[],
        notes=[*head, *search.hints, *([f"reported_patterns: {_REPORTED}."] if reported else [])],
    )
    rows = [*reported[page.start :], *(_row(search, pattern, "patterns") for pattern in ranking.patterns)]
    return search.start(head, result).of(rows, len(reported) + ranking.pattern_count, "patterns")


def exceptions_view(search: LogSearch) -> Output:
    """The lines that hold an exception, grouped by service, type and top application frame."""
    view = search.view
    onset = view.onset(search.arguments)
    ranking = rank_patterns(
        view.analysis, search.condition, search.window, onset.time, search.page, by_exception=True
    )
    head = [
        f"{count(ranking.line_count, 'line')} with an exception, in {count(ranking.pattern_count, 'group')} by "
        f"type and application frame. {view.baseline(onset)}",
        *_caveats(ranking),
    ]
    if not ranking.line_count:
        head.append(f"Errors logged without one are in view=patterns. {view.covered('logs', 'logs')}")
    head += _code_hint(search, ranking)
    result = LogsResult(total=ranking.line_count, baseline_until=onset.time, exceptions=[])
    rows = (_row(search, pattern, "exceptions") for pattern in ranking.patterns)
    return search.start(head, result).of(rows, ranking.pattern_count, "exceptions")


def _code_hint(search: LogSearch, ranking: PatternRanking) -> list[str]:
    has_frame = any(found.trace.app_frames for one in ranking.patterns if (found := one.example.exception))
    hint = (
        "For a frame's lines and commit: read_code with the service, the frame as path, and its time as at."
    )
    return [hint] if has_frame and has_code(search.view) else []


def _caveats(ranking: PatternRanking) -> list[str]:
    caveats = []
    busier = [one for one in ranking.patterns if one.traffic_growth >= 2]
    if busier:
        most = max(busier, key=lambda one: one.traffic_growth)
        caveats.append(
            f"Routine lines are up as a whole, to {number(most.traffic_growth)}x in "
            f"{one_line(most.example.service or '-', 100)}, as with more traffic. What grew in step is steady."
        )
    if ranking.unread:
        caveats.append(f"The exceptions of {count(ranking.unread, 'line')} were too varied to be grouped.")
    if ranking.lacks_vanished:
        caveats.append(
            "The baseline is very long, so it was searched only for the patterns that match in this window. "
            "Omit since to also see those that have vanished."
        )
    return caveats


def _trend(pattern: Pattern) -> str:
    rate = f"{number(pattern.incident_count / pattern.expected)}x its usual rate" if pattern.expected else ""
    match pattern.trend:
        case "new":
            return "NEW (few lines, short baseline)" if pattern.may_be_chance else "NEW"
        case "vanished":
            return f"VANISHED ({pattern.baseline_count:,} in the baseline)"
        case "down" if pattern.incident_count < _NEARLY_GONE * pattern.expected:
            return f"NEARLY VANISHED ({pattern.baseline_count:,} in the baseline, {pattern.incident_count:,} since)"
        case "up" | "down":
            return f"{pattern.trend.upper()} to {rate}"
        case "steady" if not pattern.incident_count:
            return "only in the baseline"
        case "steady" if pattern.traffic_growth > 1 and pattern.incident_count > 2 * pattern.expected:
            return f"steady for the traffic ({rate})"
        case "steady":
            return "steady"
    return ""


def _row(search: LogSearch, pattern: Pattern, field: str) -> Row:
    view, most, example = search.view, search.message_chars, pattern.example
    seen = " to ".join(dict.fromkeys((view.time(pattern.first), view.time(pattern.last))))
    facts = filter(None, (count(pattern.count, "line"), _trend(pattern), seen))
    summary = summarize(search, example, attribute_chars=0 if pattern.trend == "steady" else most // 2)
    text = (
        f"{one_line(example.service or '-', 100)} {one_line(example.level or '-', 20).upper()} "
        f"{', '.join(facts)} (pattern_id:{one_line(example.pattern_id, 40)})\n"
        f"    {record_id(example)} {summary.text}"
    )
    item = PatternItem(
        pattern_id=example.pattern_id,
        service=example.service,
        level=example.level,
        template=clip(pattern.template, most),
        count=pattern.count,
        baseline_count=pattern.baseline_count,
        incident_count=pattern.incident_count,
        expected_count=round(pattern.expected, 2),
        change=pattern.trend,
        first_seen=pattern.first,
        last_seen=pattern.last,
        example=summary.message,
        attributes=summary.attributes,
    )
    if pattern.traffic_growth > 1 or pattern.may_be_chance:
        factor = round(pattern.traffic_growth, 2)
        item = item.model_copy(update={"traffic_factor": factor, "may_be_chance": pattern.may_be_chance})
    return Row(field, text, [summary.added_to(item)], [example.service], _HEADINGS[field])


def _reported_rows(search: LogSearch) -> list[Row]:
    """Counts that came with the data. They have no level and no time, so those filters don't apply."""
    view = search.view
    if not view.analysis.has_reported_patterns:
        return []
    condition = search.any_level
    found = view.snapshot.rows(
        f"""
        SELECT service, message, reported_count, reported_change, ts FROM (
            SELECT *, template AS message, first_seen AS ts, NULL::VARCHAR AS level, NULL::VARCHAR AS trace_id
            FROM patterns WHERE reported_count IS NOT NULL
        ) WHERE {condition.sql} ORDER BY reported_count DESC, service, message
        """,
        **condition.parameters,
    )
    rows = []
    for service, template, lines, change, first in found:
        facts = [count(lines, "line")]
        facts += [f"{one_line(change, 40)} against its baseline"] if change else []
        facts += [f"first at {view.time(first)}"] if first else []
        text = f"{one_line(service or '-', 100)} {', '.join(facts)}: {one_line(template, 300)}"
        item = ReportedPatternItem(
            service=service, template=clip(template or "", 300), count=lines, change=change, first_seen=first
        )
        rows.append(Row("reported_patterns", text, [item], [service], f"{_REPORTED}:"))
    return rows
