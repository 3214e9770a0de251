"""The tools as a server offers them: the core's table with `episode_id`, and two tools of its own."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import anyio
from anyio.to_thread import run_sync
from mcp import types
from pydantic import Field

from rca_mcp.catalogue import MAX_SEED
from rca_mcp.domain.step import Step
from rca_mcp.errors import ToolError, nearest
from rca_mcp.results.base import Result, output_schema
from rca_mcp.results.status import IncidentItem, IncidentsResult, StartResult
from rca_mcp.serve import live_tools
from rca_mcp.serve.connections import Connection
from rca_mcp.serve.registry import Registry
from rca_mcp.serve.served_episode import ServedEpisode
from rca_mcp.serve.settings import DEFAULT_WAIT_SECONDS
from rca_mcp.serve.waiting import CallWait, PendingError, PendingStep, ReportProgress
from rca_mcp.text import one_line
from rca_mcp.tools import all_tools
from rca_mcp.tools.arguments import Arguments, input_schema, parse_arguments

MAX_LISTED = 35
MAX_LINE_CHARS = 220

logger = logging.getLogger(__name__)


class _ListIncidents(Arguments):
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,9}$", description="From a result that was cut.")


class _Start(Arguments):
    pass


class _StartSeeded(_Start):
    seed: int | None = Field(None, ge=0, le=MAX_SEED, description="Another instance of a simulated incident.")


class _StartNamed(_StartSeeded):
    incident: str | None = Field(None, description="A name from list_incidents.")


class Toolset:
    """Lists the tools of one server, and takes each call to its episode."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._offered = offered = registry.offered
        start = _StartNamed if not offered.fixed else _StartSeeded if offered.takes_seed else _Start
        self._start: type[Arguments] = live_tools.StartLive if offered.live else start
        self._lists = offered.live is not None or not offered.fixed

    @cached_property
    def tools(self) -> dict[str, types.Tool]:
        """Every tool by name, in the order of use."""
        start = "Opens a new episode, in place of this connection's."
        if self._registry.settings.exam:
            start = "Opens the exam's one episode, which can't be restarted."
        start += " Returns the briefing, and an episode_id to pass to the other tools."
        graded = self._offered.graded
        start += " Costs no step." if graded else ""
        listing = "The incidents that start_incident can open."
        if self._offered.live:
            start, listing = live_tools.START_DESCRIPTION, live_tools.LIST_DESCRIPTION
        tools = [self._tool("start_incident", start, input_schema(self._start), StartResult, read_only=False)]
        if self._lists:
            tools.insert(
                0, self._tool("list_incidents", listing, input_schema(_ListIncidents), IncidentsResult)
            )
        for name in self._offered.tool_names:
            tool = all_tools()[name]
            schema = _with_episode_id(tool.input_schema)
            # Only a simulated incident carries actions out, and each of those has an answer key.
            description, destructive = tool.describe(graded=graded), tool.destructive
            destructive = destructive and (graded or tool.report is None)
            tools.append(self._tool(name, description, schema, tool.result, tool.read_only, destructive))
        return {tool.name: tool for tool in tools}

    def _tool(
        self,
        name: str,
        description: str,
        schema: dict[str, Any],
        result: type[Result],
        read_only: bool = True,
        destructive: bool = False,
    ) -> types.Tool:
        hints = types.ToolAnnotations(
            read_only_hint=read_only, destructive_hint=destructive, open_world_hint=False
        )
        # MCP requires structured content from a tool that has an output schema.
        output = output_schema(result) if self._registry.settings.results == "both" else None
        return types.Tool(
            name=name, description=description, input_schema=schema, output_schema=output, annotations=hints
        )

    async def call(
        self,
        connection: Connection | None,
        tool: str,
        arguments: Mapping[str, Any],
        report: ReportProgress | None = None,
    ) -> Step:
        """Makes a call for `connection`, None being a caller that can't be told from others. Never raises."""
        rest = dict(arguments)
        wait = CallWait(self._registry.settings.max_wait_seconds or DEFAULT_WAIT_SECONDS, report)
        episode_id = rest.pop("episode_id", None)
        try:
            if tool == "start_incident":
                return await self._start_incident(connection, rest, wait)
            if tool == "list_incidents" and self._lists:
                return await self._list_incidents(parse_arguments(_ListIncidents, rest))
            if not isinstance(episode_id, str | None):
                raise ToolError("episode_id must be the text that start_incident returned.")
            served = await self._find(connection, tool, episode_id or None, wait)
        except PendingError as error:
            return PendingStep(str(error), {}, is_error=True)
        except ToolError as error:
            return _refusal(str(error))
        return await self.call_in(served, tool, rest, wait)

    async def call_in(
        self,
        served: ServedEpisode,
        tool: str,
        arguments: Mapping[str, Any],
        wait: CallWait | None = None,
    ) -> Step:
        """Makes a call in an episode that is already found. A fault of ours is logged, and not shown."""
        try:
            if wait and served.in_lab:
                return await served.call_slow(tool, arguments, wait)
            return await served.call(tool, arguments, wait.report if wait else None)
        except PendingError as error:
            return PendingStep(str(error), {}, is_error=True)
        except Exception:
            logger.exception("%r failed", tool[:100])
            return _refusal("The server failed on this call. Its log has the cause.")

    async def _find(
        self, connection: Connection | None, tool: str, episode_id: str | None, wait: CallWait
    ) -> ServedEpisode:
        try:
            return await self._registry.find(connection, episode_id, wait)
        except ToolError:
            if tool in self.tools:
                raise
            raise ToolError(
                f"No such tool. Try {', '.join(nearest(tool, self.tools) or self.tools)}."
            ) from None

    async def _start_incident(
        self, connection: Connection | None, arguments: dict[str, Any], wait: CallWait
    ) -> Step:
        served = await self._open(connection, arguments, wait)
        try:
            briefing = await served.brief(wait.report)
        except anyio.get_cancelled_exc_class():
            if self._offered.live:
                await self._registry.discard(connection, served)
            raise
        return replace(
            briefing,
            text=f"episode_id: {served.id}\n{briefing.text}",
            data={"episode_id": served.id, **briefing.data},
        )

    async def _open(
        self, connection: Connection | None, arguments: dict[str, Any], wait: CallWait
    ) -> ServedEpisode:
        if live := self._offered.live:
            scope = await live_tools.scope_for(live, arguments)
            return await self._registry.start(connection, scope=scope)
        if self._offered.fixed and arguments.pop("incident", None):
            raise ToolError("This server has one incident. Call start_incident without a name.")
        choice = parse_arguments(self._start, arguments).model_dump()
        return await self._registry.start(connection, choice.get("incident"), choice.get("seed"), wait=wait)

    async def _list_incidents(self, arguments: _ListIncidents) -> Step:
        first = int(arguments.cursor or 0)
        if live := self._offered.live:
            firing = await run_sync(live.firing, abandon_on_cancel=True)
            items, head = live_tools.firing_items(firing), live_tools.firing_notes(firing)
            return _listing(items, head, first, live_tools.MAX_LISTED_ALERTS)
        items = [
            IncidentItem(name=one.name, suite=one.suite, description=one.description, seeded=one.seeded)
            for one in self._offered.choices
        ]
        return _listing(items, [f"{len(items)} incidents. Open one with start_incident."], first, MAX_LISTED)


def _listing(items: list[IncidentItem], head: list[str], first: int, most: int) -> Step:
    """The page of `items` that starts at `first`, under the lines of `head`."""
    page, rest = items[first : first + most], list[str]()
    result = IncidentsResult(total=len(items), incidents=page)
    if first + most < len(items):
        rest.append(f'The list is cut. For the rest: cursor="{first + most}"')
        result = result.model_copy(update={"next_cursor": str(first + most)})
    lines = [one_line(f"{one.name}: {one.description}".rstrip(": "), MAX_LINE_CHARS) for one in page]
    return Step("\n".join([*head, *lines, *rest]), result.as_data() | {"notes": [*head, *rest]})


def _refusal(text: str) -> Step:
    """A tool error that reached no episode."""
    return Step(text, {}, is_error=True)


def _with_episode_id(schema: dict[str, Any]) -> dict[str, Any]:
    return {**schema, "properties": {**schema.get("properties", {}), "episode_id": {"type": "string"}}}
