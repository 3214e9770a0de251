"""Starting and watching the worker. DuckDB's own limits are soft; a process can be killed."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rca_mcp.errors import ToolError
from rca_mcp.sandbox.worker import DATABASE
from rca_mcp.snapshot import TABLES, Snapshot

MAX_SECONDS = 4
MAX_MEMORY_BYTES = 900 * 1024**2
MAX_WORKERS = 4

_POLL_SECONDS = 0.01
_LARGE_FILE_BYTES = 50 * 1024**2
_SHUFFLES = re.compile(r"\b(group|distinct|join|union|except|intersect|over)\b", re.IGNORECASE)
_ORDERED = re.compile(r"\border\s+by\b[^)]*$", re.IGNORECASE)
_ADVICE = "Filter by service or time, or aggregate."
_OUT_OF_MEMORY = (
    f"The query was stopped at its limit of {MAX_MEMORY_BYTES // 1024**2} MB of memory. {_ADVICE}"
)
_workers = threading.BoundedSemaphore(MAX_WORKERS)


@dataclass(frozen=True)
class Answer:
    """Some rows of a query's result, as JSON values."""

    columns: list[str]
    rows: list[list[Any]]
    total: int | None
    """None when counting them all would take too long."""
    tables: list[str]


def run_query(snapshot: Snapshot, query: str, clock: datetime, page: range, row_chars: int) -> Answer:
    """The rows `page` of `query` on the data up to `clock`, each cut to about `row_chars`; or a `ToolError`."""
    try:
        with _workers, TemporaryDirectory(prefix="rca-sql-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            _copy(snapshot, folder / DATABASE, clock)
            request = {
                "query": query,
                "clock": str(clock),
                "tables": list(TABLES),
                "offset": page.start,
                "limit": len(page),
                "row_chars": row_chars,
                "seconds": MAX_SECONDS + 1,
                "memory_bytes": MAX_MEMORY_BYTES,
                "threads": _threads(query, folder / DATABASE),
            }
            reply = _ask_worker(folder, request)
    except OSError as error:
        raise ToolError(f"The query could not be started: {error.strerror}.") from error
    if "out_of_memory" in reply:
        raise ToolError(_OUT_OF_MEMORY)
    if "error" in reply:
        raise ToolError(" ".join(reply["error"].replace(name, "").split()))
    return Answer(**reply)


def _threads(query: str, database: Path) -> int:
    """Two threads would shuffle the rows of an unordered grouping or join, and so lose some between pages."""
    may_shuffle = _SHUFFLES.search(query) and not _ORDERED.search(query)
    return 1 if may_shuffle or database.stat().st_size < _LARGE_FILE_BYTES else 2


def _copy(snapshot: Snapshot, target: Path, clock: datetime) -> None:
    if snapshot.path is None:
        snapshot.copy_to(target, until=clock)
        return
    try:
        target.hardlink_to(snapshot.path)
    except OSError:
        shutil.copyfile(snapshot.path, target)


def _ask_worker(folder: Path, request: dict[str, Any]) -> dict[str, Any]:
    import psutil  # Most episodes never run SQL.

    (folder / "request").write_text(json.dumps(request), encoding="ascii")
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path),
        # NumPy's thread pool would reserve memory per core, which counts against the limit.
        "OPENBLAS_NUM_THREADS": "1",
    }
    with (folder / "request").open("rb") as stdin, (folder / "reply").open("wb") as stdout:
        command = [sys.executable, "-P", "-m", "rca_mcp.sandbox.worker"]
        worker = psutil.Popen(
            command, stdin=stdin, stdout=stdout, stderr=subprocess.DEVNULL, cwd=folder, env=environment
        )
    deadline = time.monotonic() + MAX_SECONDS
    try:
        while worker.poll() is None:
            if time.monotonic() > deadline:
                raise ToolError(f"The query was stopped at its limit of {MAX_SECONDS} seconds. {_ADVICE}")
            with contextlib.suppress(psutil.Error):  # It has just ended.
                # On Windows, a virtual environment's python is a launcher whose child does the work.
                family = [worker, *(worker.children() if sys.platform == "win32" else ())]
                if sum(process.memory_info().rss for process in family) > MAX_MEMORY_BYTES:
                    raise ToolError(_OUT_OF_MEMORY)
            time.sleep(_POLL_SECONDS)
    finally:
        with contextlib.suppress(psutil.Error):
            worker.kill()
        worker.wait()
    try:
        reply: dict[str, Any] = json.loads((folder / "reply").read_bytes())
    except ValueError:
        raise ToolError(f"The query crashed its worker, most likely for lack of memory. {_ADVICE}") from None
    return reply
