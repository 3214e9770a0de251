"""The arguments of `check_logs`, and what all its views work from."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from rca_mcp.analysis.condition import Condition
from rca_mcp.analysis.window import Window
from rca_mcp.results.logs import LogsResult
from rca_mcp.snapshot import LEVELS
from rca_mcp.tools.arguments import Compared
from rca_mcp.tools.cql import OF_TRACE, attribute_named, field_sql, level_named
from rca_mcp.tools.page import PAGE_CHARS, Cursor, Page
from rca_mcp.tools.query_text import any_record, attribute_list, read_field, read_query
from rca_mcp.tools.view import View

NAME = "check_logs"

_MOST_ROWS = 200
_DEFAULT_ROWS = {"lines": 30, "counts": _MOST_ROWS}
_USUAL_ROWS = 20


class LogArguments(Compared):
    """The arguments of `check_logs`."""

    query: str | None = Field(
        None,
        description='CQL: words, "phrases", field:value, wild*, @duration_ms > 3000, AND, OR, NOT, (). '
        "Fields: service, level, msg, trace_id, pattern_id, any attribute, trace.X (X on any line of its trace).",
    )
    level: str | None = Field(None, description="This level or worse: debug, info, warn, error, fatal.")
    view: Literal["patterns", "lines", "exceptions", "counts", "cohorts", "breaks"] = "patterns"
    by: str | None = Field(None, description="A field, such as pod or version: lines and errors per value.")
    measure: str | None = Field(None, description="A numeric field: its values, per by or over time.")
    record: str | None = Field(None, description="A line's id, such as r12: shows it whole.")
    order: Literal["newest", "oldest"] = Field("newest", description="Of lines.")
    limit: int | None = Field(None, ge=1, description="Fewer rows show longer messages.")


@dataclass(frozen=True)
class LogSearch:
    """One call, with its arguments resolved against the data."""

    view: View
    arguments: LogArguments
    service: str | None
    window: Window
    page: range
    """The ranks of the rows that were asked for."""
    condition: Condition
    any_level: Condition
    """The condition without the `level` argument."""
    texts: tuple[str, ...]
    """What the query looks for."""
    hints: tuple[str, ...]

    @property
    def message_chars(self) -> int:
        """How long a row's message may be: the fewer rows, the longer."""
        return max(260, (PAGE_CHARS - 1_000) // len(self.page) * 2 // 3)

    def start(self, head: list[str], result: LogsResult) -> Page:
        """The page for a view's rows, with the hints about the query below `head`."""
        return Page(self.view, NAME, self.arguments.cursor, [*head, *self.hints], result, self.service)

    def grouping(self, by: str) -> tuple[Condition, str]:
        """The SQL for the field `by`, and a sentence if the matching lines have it only through their traces."""
        field, attribute = read_field(self.view, by), attribute_named(by)
        if attribute is None or self._any_line_has(field):
            return field, ""
        of_trace = field_sql(OF_TRACE + attribute)
        if not self._any_line_has(of_trace):
            return field, ""
        return of_trace, " These lines lack the field, so it is taken from another line of each trace."

    def _any_line_has(self, field: Condition) -> bool:
        sql = f"({self.condition.sql}) AND {field.sql} IS NOT NULL"
        return any_record(self.view, "logs", Condition(sql, self.condition.parameters | field.parameters))

    def nothing_found(self) -> list[str]:
        """The head of an empty result: what the logs cover, and how a query matches."""
        lines = ["No log lines match.", self.view.covered("logs", "logs")]
        if self.arguments.query:
            lines += [
                "Bare words search the message and every attribute's value, and all must match. field:value "
                "needs the whole value, and field:*part* does not. AND, OR and NOT are upper case. "
                "trace.field:value looks at every line of a line's trace.",
                attribute_list(self.view),
            ]
        return [" ".join(filter(None, lines))]


def levels_from(level: str) -> str:
    """The SQL condition that a line has this level or a worse one."""
    return f"level IN ({', '.join(map(repr, LEVELS[LEVELS.index(level_named(level)) :]))})"


def resolve(view: View, arguments: LogArguments) -> LogSearch:
    """The search that `arguments` ask for, or a `ToolError`."""
    service, window = view.scope(arguments)
    offset = Cursor.parse(arguments.cursor).offset
    size = min(arguments.limit or _DEFAULT_ROWS.get(arguments.view, _USUAL_ROWS), _MOST_ROWS)
    any_level = Condition("service = $service", {"service": service}) if service else Condition("true", {})
    texts: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    if arguments.query:
        query = read_query(view, arguments.query)
        compiled, texts, hints = query.condition, query.condition.texts, query.hints
        any_level = Condition(
            f"{any_level.sql} AND {compiled.sql}", any_level.parameters | compiled.parameters
        )
    condition = any_level
    if arguments.level:
        condition = Condition(f"{levels_from(arguments.level)} AND {any_level.sql}", any_level.parameters)
    condition = Condition(condition.sql, condition.parameters, is_by_source=not arguments.query)
    page = range(offset, offset + size)
    return LogSearch(view, arguments, service, window, page, condition, any_level, texts, hints)
