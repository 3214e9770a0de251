#!/usr/bin/env python3
"""Calls a tool of the incident's server.

rca                              lists the tools and their arguments
rca TOOL [KEY=VALUE...]          calls one; a list is JSON, as in sha='["a1", "b2"]'
rca TOOL '{"KEY": VALUE}'        the same, with all arguments as JSON
rca TOOL ... --json              prints the structured result
rca TOOL --help                  explains one tool
rca rca://vocabulary             lists the causes and actions; rca://schema, the tables
"""

import json
import os
import sys
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

URL = os.environ.get("RCA_URL", "http://rca:8000").rstrip("/").removesuffix("/mcp") + "/mcp"
PROTOCOL = "2026-07-28"
TIMEOUT_SECONDS = 100


class RefusedError(Exception):
    """A call that was not made, or not accepted."""


def request(method: str, /, **params: Any) -> Any:
    """The result of one MCP request."""
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": PROTOCOL,
        "Mcp-Method": method,
    }
    if subject := params.get("name") or params.get("uri"):
        headers["Mcp-Name"] = quote(subject, safe=":/")
    params["_meta"] = {
        "io.modelcontextprotocol/protocolVersion": PROTOCOL,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
    try:
        # A proxy that is set for the model's provider can't reach a neighbouring container.
        reply = build_opener(ProxyHandler({})).open(Request(URL, body, headers), timeout=TIMEOUT_SECONDS)
    except HTTPError as refusal:
        reply = refusal
    with reply:
        text = reply.read().decode(errors="replace")
    if reply.status != 200 or "result" not in (answer := json.loads(text)):
        raise RefusedError(text)
    return answer["result"]


def call(tool: str, arguments: dict[str, Any]) -> tuple[str, Any]:
    """A tool's text and its structured result."""
    result = request("tools/call", name=tool, arguments=arguments)
    while result.get("_meta", {}).get("pending"):
        result = request("tools/call", name=tool, arguments=arguments)
    text = "\n".join(part["text"] for part in result["content"])
    if result.get("isError"):
        raise RefusedError(text)
    return text, result.get("structuredContent")


def parse(words: list[str]) -> dict[str, Any]:
    """The arguments. A value after `=` is sent as text, and the server reads it by the tool's schema."""
    arguments = {}
    for word in words:
        key, equals, value = word.partition("=")
        if word.lstrip().startswith("{"):
            try:
                arguments.update(json.loads(word))
            except ValueError as error:
                raise RefusedError(f"the arguments are not JSON: {error}") from error
        elif not equals or key in arguments:
            raise RefusedError(f"write each argument once, as KEY=VALUE or KEY='two words', not {word!r}")
        else:
            arguments[key] = value
    return arguments


def explain(wanted: list[str]) -> str:
    """The `wanted` tools, or else all, with their arguments."""
    tools = [tool for tool in request("tools/list")["tools"] if tool["name"] != "start_incident"]
    lines = [__doc__]
    for tool in [tool for tool in tools if tool["name"] in wanted] or tools:
        schema = tool["inputSchema"]
        lines.append(f"{tool['name']}: {tool['description']}")
        for key, field in schema["properties"].items():
            required = " (required)" if key in schema.get("required", ()) else ""
            about = [*field.get("enum", ()), field.get("description", "")]
            if key != "episode_id":
                lines.append(f"    {key}{required}  {' | '.join(filter(None, about))}".rstrip())
    return "\n".join(lines)


def run(words: list[str]) -> str:
    """What a command line prints."""
    plain = [word for word in words if word != "--json"]
    if not plain or "--help" in plain or "-h" in plain:
        return explain(plain)
    if "://" in plain[0]:
        return str(request("resources/read", uri=plain[0])["contents"][0]["text"])
    text, data = call(plain[0], parse(plain[1:]))
    return json.dumps(data, indent=2) if "--json" in words else text


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(f"{run(sys.argv[1:])}\n".encode(errors="replace"))
    except RefusedError as error:
        print(f"rca: {error}", file=sys.stderr)
        sys.exit(2)
    except (OSError, ValueError) as error:
        sys.exit(f"rca: no answer from {URL}: {error}")
