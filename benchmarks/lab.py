"""Drawing, opening and stepping a lab incident, each beside a whole `oncall_hard` episode in the same run.

    python benchmarks/lab.py [--seeds 5]

Each seed is drawn in a new process, into an empty cache, and opened in another. The exit status is 1 on any miss.
"""

import argparse
import gc
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from statistics import fmean, median

import psutil
from figures import Figure, show
from speed import QUERIES, ratio, timed

import rca_mcp
import rca_mcp.lab.opening
from rca_mcp.agents.oracle import oracle
from rca_mcp.agents.toolbox import Toolbox


def simulated_episode(seed: int) -> None:
    with rca_mcp.open_episode("oncall_hard", seed) as episode:
        oracle(episode.incident.key)(Toolbox(episode))


def draw(seed: int) -> tuple[float, float]:
    """The seconds that a fresh incident takes, and the baseline's."""
    baseline = median(timed(simulated_episode, 10 * seed + more) for more in range(10))
    return timed(lambda: rca_mcp.open_episode("lab_hard", seed).close()), baseline


def work(seed: int) -> tuple[float, float, float]:
    """The seconds to open a cached incident and of its mean step, and the megabytes of one more open episode."""
    episodes, process = [], psutil.Process()
    opening = timed(lambda: episodes.append(rca_mcp.open_episode("lab_hard", seed)))
    calls = [*QUERIES.items(), ("read_code", {})] * 2
    steps = [timed(lambda one=one: episodes[0].call(one[0], **one[1])) for one in calls]
    gc.collect()
    before = process.memory_info().rss
    for _ in range(2):
        episodes.append(rca_mcp.open_episode("lab_hard", seed))
        for tool, arguments in calls[: len(calls) // 2]:
            episodes[-1].call(tool, **arguments)
    gc.collect()
    megabytes = (process.memory_info().rss - before) / 2 / 1e6
    for episode in episodes:
        episode.close()
    return opening, fmean(steps), megabytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds = range(parser.parse_args().seeds)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RCA_MCP_CACHE"] = folder
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
            draws, baselines = zip(*pool.map(draw, seeds), strict=True)
            openings, steps, megabytes = zip(*pool.map(work, seeds), strict=True)
    baseline = median(baselines)
    return show(
        [
            ratio("A fresh lab_hard incident, the mean with its redraws", fmean(draws), baseline, 100),
            ratio("Opening it from the cache", median(openings), baseline, 10),
            ratio("A step, the mean over the query tools", median(steps), baseline, 3),
            Figure("Megabytes of an open episode", median(megabytes), 300, ""),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
