"""Importing JSON log lines and searching them, against DuckDB's bare `read_json` and `grep -ci`.

    python benchmarks/importing.py                    ten million lines; needs 5 GB of disk
    python benchmarks/importing.py --lines 1000000 --nested

The import and the bare load each run in a process of their own. Each tool call is the first of a fresh
episode, so no cache helps it. Times are wall times unless named otherwise.
The exit status is 1 on any miss.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from figures import Figure, show
from log_data import RARE_PHRASE, write_logs
from measuring import Run, first_call, ratio, run, run_import

LINES = 10_000_000
MOST_IMPORT_RATIO = 4.0
MOST_MEMORY_GB = 4.0
MOST_GROWTH = 1.25
PATTERN_VIEW = "check_logs"
PATTERN_VIEW_SPEED_UP = 5

CALLS: dict[str, tuple[str, dict[str, Any]]] = {
    PATTERN_VIEW: ("check_logs", {}),
    "check_logs, one service's errors": ("check_logs", {"service": "payments", "level": "error"}),
    "check_logs, lines": ("check_logs", {"view": "lines"}),
    "check_logs, breaks": ("check_logs", {"view": "breaks"}),
    "check_logs, text search": ("check_logs", {"query": f'"{RARE_PHRASE}"'}),
    "check_logs, text search, lines": ("check_logs", {"query": f'"{RARE_PHRASE}"', "view": "lines"}),
    "check_logs, a word that is in a key of every line": ("check_logs", {"query": "duration"}),
    "check_logs, attribute search": ("check_logs", {"query": "@duration_ms > 299"}),
    **{
        tool: (tool, {})
        for tool in (
            "get_status",
            "check_metrics",
            "check_traces",
            "check_dependencies",
            "check_changes",
            "query_commits",
        )
    },
}

_BARE_LOAD = """
import sys, duckdb
with duckdb.connect(sys.argv[2]) as connection:
    connection.execute("CREATE TABLE logs AS FROM read_json(?)", [sys.argv[1]])
"""


def measure(lines: int = LINES, nested: bool = False) -> list[Figure]:
    """Generates the data in a temporary folder, and measures everything on it."""
    with tempfile.TemporaryDirectory(prefix="rca-mcp-benchmark-") as folder:
        logs, snapshot = Path(folder, "logs.json"), Path(folder, "logs.duckdb")
        write_logs(logs, lines // 10, nested)
        tenth = run_import(logs, snapshot, lines // 10)
        write_logs(logs, lines, nested)
        # The bare load is short, and so at the mercy of the machine's drift. It runs before and after.
        before = _bare_load(logs)
        whole = run_import(logs, snapshot, lines)
        after = _bare_load(logs)
        bare = Run((before.seconds + after.seconds) / 2, (before.cpu_seconds + after.cpu_seconds) / 2)
        return [
            ratio("import / read_json", whole.seconds, bare.seconds, MOST_IMPORT_RATIO),
            ratio("the same in CPU time", whole.cpu_seconds, bare.cpu_seconds, MOST_IMPORT_RATIO),
            ratio("CPU time / ten times a tenth's", whole.cpu_seconds, 10 * tenth.cpu_seconds, MOST_GROWTH),
            Figure(
                "peak memory, GB",
                whole.peak_gb,
                MOST_MEMORY_GB,
                f"{logs.stat().st_size / 1e9:.2f} GB of logs",
            ),
            *_tools(logs, snapshot),
        ]


def _bare_load(logs: Path) -> Run:
    with tempfile.TemporaryDirectory(dir=logs.parent) as folder:
        return run([sys.executable, "-c", _BARE_LOAD, logs, Path(folder, "bare.duckdb")])


def _tools(logs: Path, snapshot: Path) -> Iterator[Figure]:
    grep = min(run(["grep", "-ci", RARE_PHRASE, logs]).seconds for _ in range(2))
    for name, (tool, arguments) in CALLS.items():
        seconds = first_call(snapshot, tool, arguments).seconds
        yield ratio(f"{name} / grep", seconds, grep, 1 / PATTERN_VIEW_SPEED_UP if name == PATTERN_VIEW else 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--lines", type=int, default=LINES)
    parser.add_argument("--nested", action="store_true", help="give each line a nested object")
    options = parser.parse_args()
    return show(measure(options.lines, options.nested), f"{options.lines:,} lines")


if __name__ == "__main__":
    sys.exit(main())
