"""Plays a replay script against a real server process, through the MCP SDK's client."""

import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal, TextIO, cast

import anyio
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.sse import sse_client

from rca_mcp.client.launch import server_command
from rca_mcp.client.script import ReplayScript, ScriptStep, ToolReply
from rca_mcp.errors import InputError, RcaError

Transport = Literal["stdio", "sse", "http"]

STOP_SECONDS = 30
_ERROR_PREFIX = "rca-mcp: "


@dataclass(frozen=True)
class StepOutcome:
    """A step as it was sent, the server's reply, and how that differs from what was expected."""

    step: ScriptStep
    reply: ToolReply
    differences: list[str]


def replay(
    script: ReplayScript,
    transport: Transport = "stdio",
    *,
    legacy: bool = False,
    record: Path | None = None,
    watch: Callable[[StepOutcome], None] = lambda _: None,
) -> list[StepOutcome]:
    """Starts a server for `script`, plays every step, and stops it. `watch` sees each outcome as it comes.

    With `legacy`, the client opens with the handshake of the protocols before 2026-07-28.
    """
    command = server_command(
        incident=script.incident, seed=script.seed, exam=script.exam, rubric=script.rubric, record=record
    )

    async def run() -> list[StepOutcome]:
        async with _connected(command, transport, "legacy" if legacy else "auto") as client:
            return await play(script, client, watch)

    try:
        return anyio.run(run)
    except ExceptionGroup as errors:
        raise _first(errors) from None


async def play(
    script: ReplayScript, client: Client, watch: Callable[[StepOutcome], None] = lambda _: None
) -> list[StepOutcome]:
    """Plays `script` in a new episode of a server that was started on its incident."""
    started = await _call(client, "start_incident", {})
    if started.is_error:
        raise RcaError(f"the server opened no episode: {started.text}")
    outcomes: list[StepOutcome] = []
    kept: dict[str, Any] = {}
    for written in script.steps:
        step = written.filled_in(kept)
        if step.tool == "start_incident" and outcomes:
            started = reply = await _call(client, step.tool, step.arguments)
        elif step.tool == "start_incident":
            reply = started
        else:
            arguments = {"episode_id": started.data.get("episode_id"), **step.arguments}
            reply = await _call(client, step.tool, arguments)
        kept |= step.kept_from(reply)
        outcomes.append(StepOutcome(step, reply, step.differences(reply)))
        watch(outcomes[-1])
    return outcomes


@contextmanager
def network_server(command: list[str]) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """Runs a `server_command` on a free loopback port, and yields its URL and its process."""
    environment = {name: value for name, value in os.environ.items() if name != "RCA_TOKEN"}
    words = [*command, "--transport", "http", "--port", "0"]
    with subprocess.Popen(
        words, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment
    ) as process:
        stderr = cast(IO[bytes], process.stderr)
        forwarding = threading.Thread(target=_forward, args=(stderr,), daemon=True)
        try:
            url = _announced_url(stderr)
            forwarding.start()
            yield url, process
        finally:
            _stop(process)
            if forwarding.is_alive():
                forwarding.join(STOP_SECONDS)


def _forward(log: IO[bytes]) -> None:
    """Copies the server's log to our stderr. Unread, the pipe would fill up and block the server."""
    for line in log:
        sys.stderr.write(line.decode(errors="replace"))


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()


@asynccontextmanager
async def _connected(command: list[str], transport: Transport, mode: str) -> AsyncIterator[Client]:
    if transport != "stdio":
        with network_server(command) as (url, _):
            target = sse_client(f"{url}/sse") if transport == "sse" else f"{url}/mcp"
            async with Client(target, mode=mode, validate_tool_results=False) as client:
                yield client
        return
    parameters = StdioServerParameters(command=command[0], args=command[1:], env=dict(os.environ))
    with tempfile.TemporaryFile("w+", errors="replace") as stderr:
        try:
            pipes = stdio_client(parameters, cast(TextIO, stderr))
            async with Client(pipes, mode=mode, validate_tool_results=False) as client:
                yield client
        except* MCPError:
            stderr.seek(0)
            raise _failure(stderr.read()) from None


def _announced_url(stderr: IO[bytes]) -> str:
    """Reads the server's log until it gives its URL. Raises if the server ends first."""
    said = ""
    for line in stderr:
        said += line.decode(errors="replace")
        if found := re.search(r"^rca-mcp is serving (\S+)", said, re.MULTILINE):
            return found[1]
    raise _failure(said)


def _failure(stderr: str) -> RcaError:
    """The error to raise for a server that stopped, made from the last line of its log."""
    last = (stderr.strip().splitlines() or ["it gave no reason"])[-1]
    if last.startswith(_ERROR_PREFIX):
        return InputError(last.removeprefix(_ERROR_PREFIX))
    return RcaError(f"the server stopped: {last}")


def _first(error: Exception) -> Exception:
    """The first exception inside nested exception groups."""
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


async def _call(client: Client, tool: str, arguments: dict[str, Any]) -> ToolReply:
    """Makes a call, and again for as long as the server says that its work is pending."""
    result = await client.call_tool(tool, arguments)
    while (result.meta or {}).get("pending"):
        result = await client.call_tool(tool, arguments)
    text = "\n".join(part.text for part in result.content if isinstance(part, types.TextContent))
    return ToolReply(
        text, result.structured_content or {}, result.is_error, (result.meta or {}).get("reward")
    )
