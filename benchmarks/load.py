"""Many clients at once against one real server on loopback: no error, no mixing, no growth.

    python benchmarks/load.py                    64 clients, 5,000 episodes
    python benchmarks/load.py --episodes 900     the fewest that fill the server before it is measured

Clients take turns at five ways in. Each episode makes its own number of overlapping calls, and its step
count and ticket must stay its own. One in three runs SQL, one in 49 is a lab incident, and one in ten
is left unfinished, to expire. The server's memory and threads
after the first third are compared with those at the end. The exit status is 1 on any miss.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle, islice, takewhile
from typing import Any

import anyio
import httpx2
import psutil
from figures import Figure, show
from mcp import Client
from mcp.client.sse import sse_client
from websockets.asyncio.client import connect

from rca_mcp.cli.output import note
from rca_mcp.client.launch import server_command
from rca_mcp.client.replay import network_server

EPISODES_PER_CONNECTION = 5
UNFINISHED_EVERY = 10
LAB_INCIDENT, LAB_EVERY, LAB_SEEDS = "lab_medium", 49, 2
PROGRESS_EVERY = 500
IDLE_SECONDS = 60
EPISODE_LIMIT_SECONDS = 300
MOST_GROWTH = 1.15
MEGABYTE = 1_000_000

Data = dict[str, Any]


@dataclass(frozen=True)
class Player:
    """One connection: `start` returns an episode's id, and `call` a tool's structured result."""

    start: Callable[[str, int], Awaitable[str]]
    call: Callable[[str, str, Data], Coroutine[None, None, Data]]


@dataclass
class Tally:
    """What the run has seen so far."""

    episodes: Counter[str] = field(default_factory=Counter)
    errors: Counter[str] = field(default_factory=Counter)
    mixed: int = 0
    calls: int = 0
    repeats: int = 0
    """The calls that were made again, because the server said that their work was still going on."""
    samples: list[tuple[int, int]] = field(default_factory=list)
    """The server's resident bytes and threads, after each episode."""


@asynccontextmanager
async def over_mcp(url: str, tally: Tally, *, sse: bool, mode: str) -> AsyncIterator[Player]:
    # The SSE client allows 5 s to connect, which a busy machine can spend on starting the other clients.
    target = sse_client(f"{url}/sse", timeout=EPISODE_LIMIT_SECONDS) if sse else f"{url}/mcp"
    async with Client(target, mode=mode) as client:

        async def call(episode_id: str, tool: str, arguments: Data) -> Data:
            # Where there is a connection, the server must find the episode by it.
            named = {} if sse or mode == "legacy" or not episode_id else {"episode_id": episode_id}
            while ((result := await client.call_tool(tool, arguments | named)).meta or {}).get("pending"):
                tally.repeats += 1
            if result.is_error:
                raise RuntimeError(result.content)
            return dict(result.structured_content)

        async def start(incident: str, seed: int) -> str:
            return str((await call("", "start_incident", {"incident": incident, "seed": seed}))["episode_id"])

        yield Player(start, call)


def _openenv_player(ask: Callable[[str, str, Data], Awaitable[Data]]) -> Player:
    async def start(incident: str, seed: int) -> str:
        return str((await ask("reset", "", {"task_id": incident, "seed": seed}))["metadata"]["episode_id"])

    async def call(episode_id: str, tool: str, arguments: Data) -> Data:
        seen = await ask("step", episode_id, {"type": "call_tool", "tool_name": tool, "arguments": arguments})
        if seen["error"]:
            raise RuntimeError(seen["error"])
        return dict(seen["result"]["data"])

    return Player(start, call)


@asynccontextmanager
async def over_websocket(url: str, _: Tally) -> AsyncIterator[Player]:
    turn = anyio.Lock()
    async with connect(
        f"{url.replace('http', 'ws')}/ws", proxy=None, open_timeout=EPISODE_LIMIT_SECONDS
    ) as socket:

        async def ask(kind: str, _: str, data: Data) -> Data:
            async with turn:
                await socket.send(json.dumps({"type": kind, "data": data}))
                answer = json.loads(await socket.recv())
            if answer["type"] == "error":
                raise RuntimeError(answer["data"])
            return dict(answer["data"]["observation"])

        yield _openenv_player(ask)


@asynccontextmanager
async def over_rest(url: str, _: Tally) -> AsyncIterator[Player]:
    async with httpx2.AsyncClient(base_url=url, trust_env=False, timeout=EPISODE_LIMIT_SECONDS) as http:

        async def ask(kind: str, episode_id: str, data: Data) -> Data:
            body = data if kind == "reset" else {"episode_id": episode_id, "action": data}
            return dict((await http.post(f"/{kind}", json=body)).raise_for_status().json()["observation"])

        yield _openenv_player(ask)


WAYS: dict[str, Callable[[str, Tally], AbstractAsyncContextManager[Player]]] = {
    "MCP over HTTP, 2026-07-28": partial(over_mcp, sse=False, mode="auto"),
    "MCP over HTTP, with a session": partial(over_mcp, sse=False, mode="legacy"),
    "MCP over SSE": partial(over_mcp, sse=True, mode="legacy"),
    "OpenEnv over WebSocket": over_websocket,
    "OpenEnv over REST": over_rest,
}


async def play(player: Player, incident: str, number: int, tally: Tally) -> None:
    """One episode, whose seed, step count and marker all differ from those of its neighbours."""
    is_lab = number % LAB_EVERY == 0
    started = player.start(LAB_INCIDENT, number % LAB_SEEDS) if is_lab else player.start(incident, number)
    call = partial(player.call, await started)
    before = await call("get_status", {})
    service, marker, queries = before["services"][0]["name"], f"episode {number}", 1 + number % 3
    async with anyio.create_task_group() as group:
        for tool in ("check_logs", "check_changes")[:queries]:
            group.start_soon(call, tool, {"service": service})
        if queries == 3:
            seen = await call("run_sql", {"query": f"SELECT '{marker}', epoch(max(ts)) > 0 FROM logs"})
            tally.mixed += seen["rows"] != [[marker, True]]
    diagnosis = await call("diagnose", {"service": service, "remediation": marker})
    after = await call("get_status", {})
    steps = after["step"] if number % UNFINISHED_EVERY == 0 else (await call("grade", {}))["steps"]
    own = (before["step"], steps, after["ticket"], diagnosis["remediation"])
    tally.mixed += own != (0, queries + 1, before["ticket"], marker)
    tally.calls += queries + 4 + (number % UNFINISHED_EVERY != 0)


async def run_client(
    way: str, url: str, incident: str, numbers: Iterator[int], server: psutil.Process, tally: Tally
) -> None:
    while batch := list(islice(numbers, EPISODES_PER_CONNECTION)):
        try:
            async with WAYS[way](url, tally) as player:
                for number in batch:
                    with anyio.fail_after(EPISODE_LIMIT_SECONDS):
                        await play(player, incident, number, tally)
                    tally.episodes[way] += 1
                    tally.samples.append((server.memory_info().rss, server.num_threads()))
                    if len(tally.samples) % PROGRESS_EVERY == 0:
                        note(f"{len(tally.samples):,} episodes, {tally.samples[-1][0] / MEGABYTE:,.0f} MB")
        except Exception as error:
            tally.errors[f"{way}: {error!r}"[:400]] += 1


async def run_clients(url: str, server: psutil.Process, options: argparse.Namespace) -> Tally:
    tally, deadline = Tally(), time.monotonic() + options.minutes * 60
    numbers = takewhile(lambda _: time.monotonic() < deadline, range(options.episodes))
    async with anyio.create_task_group() as group:
        for way in islice(cycle(WAYS), options.clients):
            group.start_soon(run_client, way, url, options.incident, numbers, server, tally)
    return tally


def growth(samples: list[tuple[int, int]]) -> list[Figure]:
    """The first third fills the caches and the ended episodes that a server keeps. The last tenth winds down."""
    tenth = max(1, len(samples) // 10)
    windows = samples[len(samples) // 3 :][:tenth], samples[-2 * tenth :][:tenth]
    early, late = (statistics.median(resident for resident, _ in window) / MEGABYTE for window in windows)
    few, many = (max(threads for _, threads in window) for window in windows)
    return [
        Figure("memory, late over early", late / early, MOST_GROWTH, f"{early:,.0f} MB, then {late:,.0f} MB"),
        Figure("threads, late over early", many / few, MOST_GROWTH, f"{few}, then {many}"),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--episodes", type=int, default=5000)
    parser.add_argument("--minutes", type=float, default=60, help="start no more episodes after this long")
    parser.add_argument("--incident", default="easy_disk_full", help="a built-in incident")
    options = parser.parse_args()
    prepare = [sys.executable, "-m", "rca_mcp", "prepare", LAB_INCIDENT, "--seeds", f"0:{LAB_SEEDS}"]
    subprocess.run(prepare, check=True)
    started = time.monotonic()
    with network_server(server_command(idle_timeout=IDLE_SECONDS)) as (url, process):
        server = psutil.Process(process.pid)
        tally = anyio.run(run_clients, url, server, options)
        processor_seconds = sum(server.cpu_times()[:2])
    for what, count in (*sorted(tally.episodes.items()), *tally.errors.most_common(10)):
        print(f"{count:7,}  {what}")
    figures = [
        Figure("errors", tally.errors.total(), 0, f"in {tally.calls:,} calls, and {tally.repeats:,} repeats"),
        Figure(
            "episodes not played", options.episodes - tally.episodes.total(), 0, f"of {options.episodes:,}"
        ),
        Figure("episodes mixed or miscounted", tally.mixed, 0, f"of {tally.episodes.total():,}"),
        Figure("the server's exit status", abs(process.returncode), 0, "after SIGTERM"),
        *(growth(tally.samples) if tally.samples else ()),
    ]
    seconds = time.monotonic() - started
    return show(figures, f"{options.clients} clients, {seconds:.0f} s, server CPU {processor_seconds:.0f} s")


if __name__ == "__main__":
    sys.exit(main())
