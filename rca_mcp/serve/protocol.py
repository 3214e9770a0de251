"""MCP on the SDK's low-level server, which takes our tool table as it is and drops no argument."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext

from rca_mcp.domain.step import Step
from rca_mcp.serve.connections import Connection
from rca_mcp.serve.guidance import Guidance
from rca_mcp.serve.registry import Registry
from rca_mcp.serve.toolset import Toolset
from rca_mcp.serve.waiting import PendingStep

NAME = "rca-mcp"
DESCRIPTION = "A production incident to investigate, diagnose and fix through tools, with a graded outcome."
UNGRADED_DESCRIPTION = "Tools to investigate a production incident in its logs, metrics, traces and changes."

Context = ServerRequestContext[Connection, Any]


def mcp_server(
    registry: Registry, identify: Callable[[Context], Connection | None] | None = None, *, holds: bool = False
) -> Server[Connection]:
    """An MCP server on `registry`.

    Each run of it is one connection, as over stdio, SSE or in memory; with `holds`, that connection's
    episode never expires. Where one run serves many callers, `identify` tells whose a request is.
    """
    toolset = Toolset(registry)
    guidance = Guidance(registry)

    @asynccontextmanager
    async def lifespan(_: Server[Connection]) -> AsyncIterator[Connection]:
        connection = Connection(holds=holds)
        try:
            yield connection
        finally:
            await registry.leave(connection)

    async def list_tools(_: Context, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(toolset.tools.values()))

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        connection = identify(context) if identify else context.lifespan_context

        async def report(seconds: float, message: str) -> None:
            await context.session.report_progress(seconds, message=message)

        step = await toolset.call(connection, params.name, params.arguments or {}, report)
        return _result(step, registry)

    return Server(
        NAME,
        version=version(NAME),
        description=DESCRIPTION if registry.offered.graded else UNGRADED_DESCRIPTION,
        instructions=guidance.instructions,
        lifespan=lifespan,
        # No argument travels in a header, so the SDK need not list the tools on each call to find out.
        get_tool_input_schema=lambda _: None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=guidance.list_prompts,
        on_get_prompt=guidance.get_prompt,
        on_list_resources=guidance.list_resources,
        on_list_resource_templates=guidance.list_resource_templates,
        on_read_resource=guidance.read_resource,
        on_completion=guidance.complete,
    )


def _result(step: Step, registry: Registry) -> types.CallToolResult:
    settings = registry.settings
    meta: dict[str, Any] = {"terminated": step.terminated, "truncated": step.truncated}
    if not (registry.offered.live or settings.exam):
        meta["reward"] = step.reward
    if isinstance(step, PendingStep):
        meta["pending"] = True
    return types.CallToolResult(
        content=[types.TextContent(text=step.text)],
        structured_content=None if step.is_error or settings.results == "text" else step.data,
        is_error=step.is_error,
        _meta=meta,
    )
