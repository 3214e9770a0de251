"""From a tool's name and raw arguments to its result."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rca_mcp.errors import ToolError, nearest
from rca_mcp.results.base import Listing, Output
from rca_mcp.text import one_line
from rca_mcp.tools import all_tools
from rca_mcp.tools.arguments import MAX_ARGUMENT_CHARS, Paged, parse_arguments
from rca_mcp.tools.page import Cursor
from rca_mcp.tools.tool import Tool
from rca_mcp.tools.view import View

_MOST_NESTING = 8


def find_tool(name: str) -> Tool[Any]:
    """The tool of that name, or a `ToolError` that lists them."""
    tools = all_tools()
    if name not in tools:
        hint = "".join(f" Did you mean {meant}?" for meant in nearest(name, tools, 1))
        raise ToolError(f"There is no tool {one_line(name, 80)!r}.{hint} Tools: {', '.join(tools)}.")
    return tools[name]


def as_json(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments as they would arrive over a wire: valid Unicode, JSON types, and of a bounded size."""
    try:
        text = json.dumps(arguments, ensure_ascii=False, default=str)
        if len(text) > MAX_ARGUMENT_CHARS:
            raise ToolError(f"The arguments are longer than the limit of {MAX_ARGUMENT_CHARS:,} characters.")
        plain: dict[str, Any] = json.loads(text.encode(errors="replace"), parse_constant=str)
    except (ValueError, TypeError, RecursionError):
        raise ToolError("The arguments must be plain JSON values.") from None
    level: list[Any] = [plain]
    for _ in range(_MOST_NESTING):
        nested = (
            one.values() if isinstance(one, dict) else one for one in level if isinstance(one, dict | list)
        )
        level = [value for values in nested for value in values]
    if level:
        raise ToolError(f"The arguments are nested deeper than the limit of {_MOST_NESTING} levels.")
    return plain


def run_tool(tool: Tool[Any], view: View, raw: Mapping[str, Any]) -> Output:
    """Checks the arguments and runs the tool. A later page sees the clock and the analysis as the first page did."""
    arguments, analysis = parse_arguments(tool.arguments, raw), view.analysis
    if not (isinstance(arguments, Paged) and tool.costs_step and view.capabilities.data_grows):
        return tool.run(view, arguments)
    listing = tool.name, repr(arguments.model_dump(exclude={"cursor", "limit"}))
    if then := Cursor.parse(arguments.cursor).clock:
        then = min(then, view.clock)
        return tool.run(replace(view, clock=then, analysis=analysis.of_listing((listing, then))), arguments)
    analysis.start_listing()
    output = tool.run(view, arguments)
    if isinstance(output.result, Listing) and output.result.truncated:
        # A cursor holds the clock in whole seconds.
        analysis.keep_listing((listing, view.clock.replace(microsecond=0)))
    return output
