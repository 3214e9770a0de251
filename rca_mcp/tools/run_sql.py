"""`run_sql`: read-only SQL, for what the other tools don't show."""

import json
from dataclasses import replace

from pydantic import Field

from rca_mcp.results.base import Output
from rca_mcp.results.sql import SqlResult
from rca_mcp.sandbox.limits import MAX_SECONDS
from rca_mcp.sandbox.runner import run_query
from rca_mcp.snapshot import LEVELS
from rca_mcp.text import count, one_line
from rca_mcp.tools.arguments import Paged
from rca_mcp.tools.page import PAGE_CHARS, Cursor, Page, Row
from rca_mcp.tools.tool import Tool
from rca_mcp.tools.view import View

_NAME = "run_sql"
_MOST_ROWS = 200
_NOUNS = {"flags": "flag changes"}
_EVIDENCE = {
    "logs": "check_logs",
    "metrics": "check_metrics",
    "spans": "check_traces",
    "edges": "check_dependencies",
    "commits": "query_commits",
    "deploys": "check_changes",
    "flags": "check_changes",
    "events": "check_changes",
}


class _Arguments(Paged):
    query: str = Field(description="One DuckDB SELECT.")


def _cell(value: object, most: int) -> str:
    return one_line(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), most)


def _run(view: View, arguments: _Arguments) -> Output:
    offset = Cursor.parse(arguments.cursor).offset
    page = range(offset, offset + _MOST_ROWS)
    answer = run_query(view.snapshot, arguments.query, view.clock, page, PAGE_CHARS - 1_500, view.data_until)
    total = answer.total if answer.total is not None else offset + len(answer.rows) + 1
    head = [f"{'At least ' if answer.total is None else ''}{count(total, 'row')}."]
    if not total:
        head += [
            view.covered(table, _NOUNS.get(table, table))
            for table in answer.tables
            if table in _EVIDENCE and table != "edges"
        ]
        head += (
            [f"Levels are in lower case: {', '.join(LEVELS)}."] if "level" in arguments.query.lower() else []
        )
    head.append(one_line(" | ".join(answer.columns), 1_000))
    services = view.analysis.services
    rows = [
        Row(
            "rows",
            " | ".join(_cell(value, PAGE_CHARS) for value in row),
            [list(row)],
            [name for name in shown if name in services],
        )
        for row, shown in zip(answer.rows, answer.services, strict=True)
    ]
    result = SqlResult(columns=answer.columns, rows=[], total=answer.total)
    output = Page(view, _NAME, arguments.cursor, head, result).of(rows, total, "rows")
    return _as_evidence(output, answer.tables, arguments.query)


def _as_evidence(output: Output, tables: list[str], query: str) -> Output:
    """Credits the services shown to the tool that reads the same table. A call is evidence of one kind at most."""
    kinds = {_EVIDENCE[table] for table in tables if table in _EVIDENCE}
    shown = output.shown.get(_NAME, ())
    if len(kinds) != 1 or not shown:
        return replace(output, shown={})
    asked_for = [name for name in shown if f"'{name}'" in query]
    return replace(output, shown={kinds.pop(): shown}, focus=asked_for[0] if len(asked_for) == 1 else None)


TOOL = Tool(
    _NAME,
    f"Read-only SQL, stopped after {MAX_SECONDS} CPU s. Tables: logs(ts, service, level, message, trace_id, "
    "pattern_id, attributes JSON), metrics(ts, service, metric, value, labels), spans(ts, trace_id, span_id, "
    "parent_id, service, name, duration_ms, error, attributes), commits(ts, sha, author, message, files LIST, diff), "
    "deploys, flags, events, alerts, services, edges, patterns, notes. Levels are lower case. DESCRIBE works.",
    _Arguments,
    SqlResult,
    _run,
)
