"""Timing whole processes, imports and first calls, for the benchmarks of large data."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from figures import Figure

import rca_mcp


@dataclass(frozen=True)
class Run:
    """What one process or call took."""

    seconds: float
    cpu_seconds: float
    peak_gb: float = 0.0
    output: str = ""


def run(command: list[str | Path], environment: Mapping[str, str] | None = None) -> Run:
    """Runs a program to its end. A failure stops the benchmark."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[:4]} failed")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_bytes / 1e9, output)


def run_import(exports: Path, snapshot: Path, records: int) -> Run:
    """Runs `rca-mcp import`, and checks that it stored that many records."""
    done = run([sys.executable, "-m", "rca_mcp", "import", exports, "-o", snapshot, "--json"])
    if json.loads(done.output)["records"] != records:
        raise SystemExit(f"the import did not give {records:,} records: {done.output[:2_000]}")
    return done


def first_call(snapshot: Path, tool: str, arguments: Mapping[str, Any]) -> Run:
    """The quicker of two calls, each the first of a new episode."""
    runs = []
    for _ in range(2):
        with rca_mcp.open_episode(snapshot) as episode:
            start, cpu_start = time.perf_counter(), time.process_time()
            step = episode.call(tool, **arguments)
            runs.append(Run(time.perf_counter() - start, time.process_time() - cpu_start))
        if step.is_error:
            raise SystemExit(f"{tool} failed: {step.text}")
    return min(runs, key=lambda one: one.seconds)


def ratio(name: str, seconds: float, baseline: float, most: float) -> Figure:
    """One time as a multiple of another."""
    return Figure(name, seconds / baseline, most, f"{seconds:.2f} s / {baseline:.2f} s")
