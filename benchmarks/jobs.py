"""How many more episodes `rca-mcp eval` finishes with two jobs than with one.

    python benchmarks/jobs.py [--seeds N]

Each side is the whole command, start-up included, and the scores must agree. It needs two idle cores.
The exit status is 1 on a miss.
"""

import argparse
import subprocess
import sys
import tempfile
from time import perf_counter

from figures import Figure, show

from rca_mcp.evals.loading import load_results

LEAST_SPEED_UP = 1.6
SEEDS = 25


def measure(seeds: int = SEEDS) -> list[Figure]:
    """The time that two jobs take, as a share of what one takes for the same episodes."""
    (one, scores), (two, same_scores) = (_run(jobs, seeds) for jobs in (1, 2))
    if scores != same_scores:
        raise SystemExit("The scores with two jobs differ from those with one.")
    detail = f"{one / two:.2f} times the episodes; {len(scores)} took {one:.1f} s and {two:.1f} s"
    return [Figure("eval with two jobs / with one", two / one, 1 / LEAST_SPEED_UP, detail)]


def _run(jobs: int, seeds: int) -> tuple[float, list[float]]:
    with tempfile.TemporaryDirectory() as folder:
        options = ["--agent", "analyst", "--seeds", f"0:{seeds}", "--jobs", str(jobs), "-o", folder]
        started = perf_counter()
        subprocess.run(
            [sys.executable, "-m", "rca_mcp", "eval", "oncall", *options], check=True, capture_output=True
        )
        seconds = perf_counter() - started
        return seconds, [result.score for result in load_results([folder]).episodes]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=SEEDS, help="of each of the four oncall incidents")
    sys.exit(show(measure(parser.parse_args().seeds)))
