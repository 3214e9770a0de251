"""The baseline table, in Markdown: the oracle, the analyst, chance and the best shortcut, on each suite.

    python benchmarks/baselines.py [DATA_SET...] [--seeds A:B] [--lab-seeds A:B] [-o DIR]

The built-in suites come first, then each data set that is given by its path. With -o the runs are kept, and
the same command resumes them. The best shortcut is picked after the fact, which flatters it. The lab's suites take
a draw for each instance, and are played only with --lab-seeds.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from rca_mcp.catalogue import entries
from rca_mcp.evals.agent_registry import SHORTCUT_PREFIX, SHORTCUTS
from rca_mcp.evals.folder import slug
from rca_mcp.evals.loading import load_results
from rca_mcp.evals.report import AgentSummary, build_report
from rca_mcp.evals.tables import METHOD, Cell, ReportTable, interval, markdown_table

AGENTS = "oracle", "analyst", "random"


def baselines(suite: str, seeds: str, runs: Path) -> list[AgentSummary]:
    """Plays one suite into a folder of `runs`."""
    folder = runs / slug(Path(suite).name)
    agents = [f"--agent={name}" for name in (*AGENTS, SHORTCUTS)]
    command = [sys.executable, "-m", "rca_mcp", "eval", suite, *agents, "--seeds", seeds, "-o", str(folder)]
    if status := subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
        sys.exit(status)
    best_first = {one.agent: one for one in build_report(load_results([folder]), by=()).agents}
    if crashed := [name for name, one in best_first.items() if one.summary.agent_errors]:
        sys.exit(f"{', '.join(crashed)} crashed on {suite}, so the figures would not be the agents' own.")
    shortcut = next(name for name in best_first if name.startswith(SHORTCUT_PREFIX))
    return [best_first[name] for name in (*AGENTS, shortcut)]


def _row(standing: AgentSummary) -> dict[str, Cell]:
    summary = standing.summary
    return {
        "Suite": standing.suite,
        "Incidents": summary.incidents,
        "Agent": standing.agent.replace(SHORTCUT_PREFIX, "best shortcut: "),
        "Score": interval(summary.score, ".3f"),
        "Pass rate": interval(summary.pass_rate, ".0%"),
        "Steps": f"{summary.steps:.1f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data_sets", nargs="*", metavar="DATA_SET")
    parser.add_argument("--seeds", default="0:50", metavar="A:B")
    parser.add_argument("--lab-seeds", metavar="A:B")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR")
    options = parser.parse_args()
    built_in = {one.suite: options.lab_seeds if one.in_lab else options.seeds for one in entries()}
    suites = {suite: seeds for suite, seeds in built_in.items() if suite and seeds}
    suites |= dict.fromkeys(options.data_sets, options.seeds)
    with tempfile.TemporaryDirectory() as scratch:
        runs = options.output or Path(scratch)
        rows = [_row(one) for suite, seeds in suites.items() for one in baselines(suite, seeds, runs)]
    print(markdown_table(ReportTable.of("Baselines", rows)), METHOD, sep="\n\n")


if __name__ == "__main__":
    main()
