"""Importing and querying what teams really export, each beside a baseline in the same run.

    python benchmarks/real_sizes.py                      every part but the last; needs lnav
    python benchmarks/real_sizes.py hundred-million      needs 40 GB of disk

Times are wall times unless named otherwise. The exit status is 1 on any miss.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import ParamSpec, TypeVar

import duckdb
from figures import Figure, show
from log_data import RARE_PHRASE, TEXT_FORMATS, write_logs, write_text_logs
from measuring import first_call, ratio, run, run_import
from telemetry_data import write_jaeger, write_prometheus

P, T = ParamSpec("P"), TypeVar("T")

MILLION = 1_000_000
ACCESS_LOG = "access log"
_COUNT_ERRORS = ";SELECT count(*) FROM access_log WHERE sc_status = 500"
_LOAD_JSON = "import json, sys\nfor path in sys.argv[1:]: json.load(open(path))"
_GROUP_BY = "SELECT service, metric, labels, count(*), avg(value) FROM metrics GROUP BY ALL"


def _apart(write: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
    """Generates data in another process. A child's peak memory starts from that of its parent."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(write, *arguments, **named).result()


def _access_log(folder: Path) -> Iterator[Figure]:
    logs = folder / "access.log"
    _apart(write_text_logs, logs, MILLION, ACCESS_LOG)
    ours, theirs = [], []
    for _ in range(3):
        theirs.append(
            run(["lnav", "-n", "-c", _COUNT_ERRORS, logs], os.environ | {"HOME": str(folder)}).seconds
        )
        ours.append(run_import(logs, folder / "logs.duckdb", MILLION).seconds)
    yield ratio("1M access-log lines / lnav", median(ours), median(theirs), 2)


def _text_logs(folder: Path) -> Iterator[Figure]:
    logs, snapshot = folder / "app.log", folder / "logs.duckdb"
    _apart(write_logs, logs, MILLION)
    baseline = min(run_import(logs, snapshot, MILLION).seconds for _ in range(2))
    for name in (name for name in TEXT_FORMATS if name != ACCESS_LOG):
        _apart(write_text_logs, logs, MILLION, name)
        yield ratio(f"{name} / JSON lines", run_import(logs, snapshot, MILLION).seconds, baseline, 2.5)


def _many_files(folder: Path) -> Iterator[Figure]:
    records, whole = 100_000, folder / "whole.log"
    for name in ("JSON lines", "plain text with stack traces"):
        if name in TEXT_FORMATS:
            _apart(write_text_logs, whole, records, name)
        else:
            _apart(write_logs, whole, records)
        lines = whole.read_text().splitlines(keepends=True)
        starts = [number for number, line in enumerate(lines) if line[0] in "{2"]
        folders = {files: folder / f"{name} in {files}" for files in (500, 5)}
        for files, parts in folders.items():
            parts.mkdir()
            cuts = [*starts[:: records // files], len(lines)]
            for number in range(files):
                (parts / f"service{number}.log").write_text("".join(lines[cuts[number] : cuts[number + 1]]))
        rounds = [
            [run_import(parts, folder / "logs.duckdb", records).seconds for parts in folders.values()]
            for _ in range(5)
        ]
        many, few = map(median, zip(*rounds, strict=True))
        yield ratio(f"{name}, 500 files / 5", many, few, 1.5)


def _metrics(folder: Path) -> Iterator[Figure]:
    (exports := folder / "exports").mkdir()
    snapshot, samples = folder / "metrics.duckdb", _apart(write_prometheus, exports, 100_000)
    bare = run([sys.executable, "-c", _LOAD_JSON, *exports.iterdir()])
    ours = run_import(exports, snapshot, samples)
    yield ratio("100,000 series / json.load, in CPU time", ours.cpu_seconds, bare.cpu_seconds, 4)
    baseline = min(_group_by_cpu_seconds(snapshot) for _ in range(2))
    for tool in ("get_status", "check_metrics"):
        yield ratio(
            f"first {tool} / GROUP BY, in CPU time", first_call(snapshot, tool, {}).cpu_seconds, baseline, 2
        )


def _group_by_cpu_seconds(snapshot: Path) -> float:
    with duckdb.connect(snapshot, read_only=True) as connection:
        start = time.process_time()
        connection.execute(_GROUP_BY).fetchall()
        return time.process_time() - start


def _spans(folder: Path) -> Iterator[Figure]:
    traces, snapshots = (
        folder / "jaeger.json",
        {has_ids: folder / f"{has_ids}.duckdb" for has_ids in (True, False)},
    )
    peak_gb = 0.0
    for has_ids, snapshot in snapshots.items():
        _apart(write_jaeger, traces, MILLION, has_ids)
        peak_gb = max(peak_gb, run_import(traces, snapshot, MILLION).peak_gb)
    yield Figure("1M Jaeger spans, peak GB", peak_gb, 1, f"one file of {traces.stat().st_size / 1e6:.0f} MB")
    with_ids, with_templates = (first_call(one, "check_traces", {}).seconds for one in snapshots.values())
    yield ratio("check_traces, ids in names / templates", with_ids, with_templates, 1.5)


def _hundred_million(folder: Path) -> Iterator[Figure]:
    logs, snapshot, imports = folder / "app.log", folder / "logs.duckdb", []
    for lines in (10 * MILLION, 100 * MILLION):
        _apart(write_logs, logs, lines)
        imports.append(run_import(logs, snapshot, lines))
    yield ratio("100M lines / ten times 10M", imports[1].seconds, 10 * imports[0].seconds, 1.25)
    yield Figure("100M lines, peak GB", imports[1].peak_gb, 6, f"{logs.stat().st_size / 1e9:.0f} GB of logs")
    grep = run(["grep", "-ci", RARE_PHRASE, logs]).seconds
    yield ratio("pattern view / grep", first_call(snapshot, "check_logs", {}).seconds, grep, 0.03)
    searches = {
        "a new error": {"query": f'"{RARE_PHRASE}"'},
        "a common word, as lines": {"query": "basket", "view": "lines"},
        "a common word, against the whole baseline": {"query": "basket"},
    }
    for name, search in searches.items():
        seconds = first_call(
            snapshot, "check_logs", {"service": "payments", "since": "-15m", **search}
        ).seconds
        yield ratio(f"one service's 15 minutes, {name} / grep", seconds, grep, 0.05)


PARTS = {
    "access-log": _access_log,
    "text-logs": _text_logs,
    "many-files": _many_files,
    "spans": _spans,
    "metrics": _metrics,
    "hundred-million": _hundred_million,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parts = parser.parse_args().parts or list(PARTS)[:-1]
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part called {unknown.pop()}")
    figures: list[Figure] = []
    for part in parts:
        with tempfile.TemporaryDirectory(prefix="rca-mcp-benchmark-") as folder:
            figures += PARTS[part](Path(folder))
    return show(figures)


if __name__ == "__main__":
    sys.exit(main())
