"""Start-up, calls, whole episodes and memory, each beside its baseline in the same run.

    python benchmarks/speed.py [start] [episodes] [sql] [memory]

Times are medians of wall times, ours and the baseline's taken in turn. The exit status is 1 on any miss.
"""

import argparse
import gc
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean, median
from time import perf_counter

import anyio
import duckdb
import psutil
from figures import Figure, show
from mcp import Client, StdioServerParameters

import rca_mcp
from rca_mcp.agents.oracle import oracle
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.client.launch import server_command

ROUNDS = 7
EPISODES = 30
OPEN_EPISODES = 500
QUERIES = {
    "check_logs": {},
    "check_metrics": {},
    "check_traces": {},
    "check_dependencies": {},
    "query_commits": {},
    "check_changes": {},
    "run_sql": {"query": "SELECT service, count(*) FROM logs GROUP BY 1"},
}
BARE_SERVER = [sys.executable, str(Path(__file__).with_name("bare_server.py"))]
TEN_TIMES_THE_SERVICES = "version: 1\nsuite: oncall\ndifficulty: hard\nservices: [150, 300]\n"


def ratio(name: str, ours: float, baseline: float, most: float) -> Figure:
    return Figure(name, ours / baseline, most, f"{ours * 1e3:.1f} ms / {baseline * 1e3:.1f} ms")


def timed(action: Callable[..., object], *arguments: object) -> float:
    start = perf_counter()
    action(*arguments)
    return perf_counter() - start


async def session(command: list[str], calls: list[tuple[str, dict]]) -> list[float]:
    """The time from the server's start to its first result, and then of each further call."""
    times, start = [], perf_counter()
    async with Client(StdioServerParameters(command=command[0], args=command[1:])) as client:
        for tool, arguments in calls:
            if (await client.call_tool(tool, arguments)).is_error:
                raise SystemExit(f"{tool} failed")
            times.append(perf_counter() - start)
            start = perf_counter()
    return times


def start() -> Iterator[Figure]:
    """Each round is a new server. It is asked every query for the first time, and then once more.

    By default the SDK's client also checks each tool's output schema at its first call. With `--results text`,
    which `connect` writes, there is none. Every call moves the clock, so a later one has new data to read.
    """
    seen: dict[object, list[float]] = defaultdict(list)
    ours, calls = (
        server_command(incident="hard_memory_leak"),
        [("get_status", {}), *QUERIES.items(), *QUERIES.items()],
    )
    servers = {"": ours, ", text only": [*ours, "--results", "text"]}
    for _ in range(ROUNDS):
        first, *rest = anyio.run(session, BARE_SERVER, [("nothing", {})] * len(calls))
        seen["bare start"].append(first)
        seen["bare call"] += rest
        for mode, command in servers.items():
            for turn, seconds in enumerate(anyio.run(session, command, calls)):
                seen[mode, calls[turn][0], "first" if turn <= len(QUERIES) else "later"].append(seconds)
        seen["help"].append(timed(subprocess.check_output, [sys.executable, "-m", "rca_mcp", "--help"]))
    typical = {name: median(times) for name, times in seen.items()}
    bare_start, bare_call = typical["bare start"], typical["bare call"]
    yield ratio("--help / bare server's start", typical["help"], bare_start, 0.3)
    for mode in servers:
        yield ratio(
            f"start to first result / bare server's{mode}",
            typical[mode, "get_status", "first"],
            bare_start,
            2,
        )
        for turn in ("first", "later"):
            seconds = {tool: typical[mode, tool, turn] for tool in QUERIES}
            call = ratio(f"median {turn} query / bare call{mode}", median(seconds.values()), bare_call, 8)
            each = ", ".join(f"{tool} {one * 1e3:.0f}" for tool, one in seconds.items())
            yield Figure(call.name, call.value, call.most, f"{call.detail} ({each})")


def play(incident: str | Path, seed: int) -> None:
    with rca_mcp.open_episode(incident, seed) as episode:
        oracle(episode.incident.key)(Toolbox(episode))
    if not episode.transcript.grade.passed:
        raise SystemExit(f"the oracle failed {incident} with seed {seed}")


def episodes() -> Iterator[Figure]:
    """Means over fresh seeds, so that redrawn incidents count in full and no cache helps."""
    play("oncall_hard", 10**6)
    bare, hard = [], []
    for seed in range(EPISODES):
        bare.append(timed(lambda: duckdb.connect().close()))
        hard.append(timed(play, "oncall_hard", seed))
    yield ratio("oncall_hard episode / bare DuckDB connection", fmean(hard), median(bare), 16)
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder, "large.yaml")
        large.write_text(TEN_TIMES_THE_SERVICES)
        times = [timed(play, large, seed) for seed in range(EPISODES // 3)]
    yield ratio("ten times the services / that episode", fmean(times), fmean(hard), 12)


def sql_beside_check_logs(name: str, incident: str | Path) -> Figure:
    """The calls alternate, so on a simulated incident each first takes in the minutes that have passed."""
    seen = defaultdict(list)
    for seed in range(ROUNDS):
        with rca_mcp.open_episode(incident, seed) as episode:
            for turn in range(9):
                for tool in ("check_logs", "run_sql"):
                    start = perf_counter()
                    if episode.call(tool, **QUERIES[tool]).is_error:
                        raise SystemExit(f"{tool} failed")
                    seen[tool] += [perf_counter() - start] if turn else []
    return ratio(
        f"a later run_sql / check_logs, {name}", median(seen["run_sql"]), median(seen["check_logs"]), 3
    )


def sql() -> Iterator[Figure]:
    """After an episode's first SQL query, a simple one costs at most 3 times a `check_logs` call."""
    yield sql_beside_check_logs("simulated", "hard_memory_leak")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "incident.duckdb")
        with rca_mcp.open_episode("hard_memory_leak") as episode:
            episode.incident.snapshot.copy_to(file)
        yield sql_beside_check_logs("snapshot file", file)


def memory() -> Iterator[Figure]:
    """Each open episode has had its logs, metrics, traces and commits read."""
    peaks = []
    for first in (0, OPEN_EPISODES):
        held = [rca_mcp.open_episode("oncall_medium", first + seed) for seed in range(OPEN_EPISODES)]
        for episode in held:
            for tool in ("check_logs", "check_metrics", "check_traces", "query_commits"):
                episode.call(tool)
        peaks.append(psutil.Process().memory_info().rss / 1e9)
        while held:
            held.pop().close()
        gc.collect()
    yield Figure(f"GB with {OPEN_EPISODES} open oncall_medium episodes", peaks[0], 5, "resident")
    yield Figure(
        "the same again after they end / the first time", peaks[1] / peaks[0], 1.1, f"{peaks[1]:.2f} GB"
    )


PARTS = {"start": start, "episodes": episodes, "sql": sql, "memory": memory}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    return show([figure for part in chosen for figure in PARTS[part]()])


if __name__ == "__main__":
    sys.exit(main())
