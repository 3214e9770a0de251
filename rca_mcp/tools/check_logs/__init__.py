"""`check_logs`: search the logs, and see the matching lines in one of several views."""

from rca_mcp.errors import ToolError
from rca_mcp.results.base import Output
from rca_mcp.results.logs import LogsResult
from rca_mcp.tools.check_logs.breaks import breaks_view
from rca_mcp.tools.check_logs.cohorts import cohorts_view
from rca_mcp.tools.check_logs.counts import counts_view, groups_view
from rca_mcp.tools.check_logs.lines import lines_view
from rca_mcp.tools.check_logs.measures import measures_view
from rca_mcp.tools.check_logs.patterns import exceptions_view, patterns_view
from rca_mcp.tools.check_logs.record import record_view
from rca_mcp.tools.check_logs.search import NAME, LogArguments, resolve
from rca_mcp.tools.tool import Tool
from rca_mcp.tools.view import View

_VIEWS = {
    "patterns": patterns_view,
    "lines": lines_view,
    "exceptions": exceptions_view,
    "counts": counts_view,
    "cohorts": cohorts_view,
    "breaks": breaks_view,
}


def _run(view: View, arguments: LogArguments) -> Output:
    if arguments.record:
        return record_view(view, arguments.record, arguments.cursor)
    if arguments.by and arguments.view not in ("patterns", "counts"):
        raise ToolError(
            f"by does not go with view={arguments.view}. Omit view for totals per value, or use view=counts. "
            "To look at one value, put field:value in query."
        )
    if arguments.measure and arguments.view not in ("patterns", "counts"):
        raise ToolError(f"measure does not go with view={arguments.view}. Omit view, or use view=counts.")
    search = resolve(view, arguments)
    if arguments.measure:
        return measures_view(search, arguments.measure)
    if arguments.by and arguments.view == "patterns":
        return groups_view(search, arguments.by)
    return _VIEWS[arguments.view](search)


TOOL = Tool(
    NAME,
    "Search logs. By default, groups them into patterns with counts and an example, and ranks first those "
    "that are new, up or vanished since the onset. view=lines gives the lines; exceptions, groups by type and "
    "frame; counts, lines over time; cohorts, what sets errors apart; "
    "breaks, where requests now stop short, even with no error logged.",
    LogArguments,
    LogsResult,
    _run,
)
