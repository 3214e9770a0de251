"""The tool table. Every way in (MCP, OpenEnv, the console, Python) calls these, through an episode."""

from typing import Any

from rca_mcp.tools import (
    check_changes,
    check_dependencies,
    check_logs,
    check_metrics,
    check_traces,
    diagnose,
    escalate,
    get_status,
    grade,
    query_commits,
    remediate,
    run_sql,
    suppress_alert,
)
from rca_mcp.tools.tool import Tool

TOOLS: dict[str, Tool[Any]] = {
    tool.name: tool
    for tool in (
        get_status.TOOL,
        check_logs.TOOL,
        check_metrics.TOOL,
        check_traces.TOOL,
        check_dependencies.TOOL,
        query_commits.TOOL,
        check_changes.TOOL,
        run_sql.TOOL,
        suppress_alert.TOOL,
        diagnose.TOOL,
        remediate.TOOL,
        escalate.TOOL,
        grade.TOOL,
    )
}
