"""The analyst as a program of its own. It knows only what a command agent is given, and uses the SDK's client.

python analyst_program.py MCP_CONFIG MODE
"""

import json
import sys
from functools import partial
from pathlib import Path

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from rca_mcp import Step, Toolbox
from rca_mcp.agents import analyst


class RemoteEpisode:
    def __init__(self, portal, client):
        self._call = partial(portal.call, client.call_tool)
        self.tools = [
            {"name": one.name, "description": one.description, "input_schema": one.input_schema}
            for one in portal.call(client.list_tools).tools
        ]

    def call(self, tool, /, **arguments):
        answer = self._call(tool, arguments)
        assert "reward" not in answer.meta
        ended = answer.meta["terminated"], answer.meta["truncated"]
        return Step(answer.content[0].text, answer.structured_content or {}, 0, *ended, answer.is_error)


if __name__ == "__main__":
    (server,) = json.loads(Path(sys.argv[1]).read_text())["mcpServers"].values()
    transport = streamable_http_client(
        server["url"], http_client=httpx2.AsyncClient(headers=server["headers"], timeout=60)
    )
    client = Client(transport, mode=sys.argv[2], validate_tool_results=False)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        episode = RemoteEpisode(portal, client)
        episode.call("start_incident")
        analyst.play(Toolbox(episode))
