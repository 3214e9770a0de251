"""Writes what is needed to check a lab incident's answer with nothing but its repository, and tries it out."""

import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from rca_mcp.exporters.serialization import as_json
from rca_mcp.exporters.task import ExportTask, template
from rca_mcp.lab.application import Application, Files
from rca_mcp.lab.customers import Dice
from rca_mcp.lab.history import RepositoryHistory, reverted
from rca_mcp.lab.manifest import manifest_of
from rca_mcp.lab.runtime.run import Run, initial_state
from rca_mcp.lab.runtime.workload import LONGEST_VISIT_MINUTES, Visit, Workload

WITNESS_VERSION = 1
_SCRIPT, _DATA = "replay.py", "witness.json"
_HARMED = 1
_MOST_SECONDS = 60
"""For one replay. A slip may loop for ever, and outside the runtime nothing else stops it."""


@dataclass(frozen=True)
class WitnessedFault:
    """A fault that commits cause, with the visits that show its harm."""

    application: Application
    history: RepositoryHistory
    workload: Workload
    flags: Mapping[str, bool]
    """As they were at the page."""
    culprits: Sequence[str]
    visits: Sequence[Visit]


def write_witness(task: ExportTask, fault: WitnessedFault) -> bool:
    """Fills the task's folder if the script finds the visits harmed, and sound without the last culprit.

    That is tried at the culprit, and else at the newest commit. Neither shows a harm that needs load, time or a
    provider's latency; the folder is then left out, and the result is False.
    """
    history = fault.history
    culprit = max(fault.culprits, key=lambda sha: history.commit(sha).ts)
    for sha in dict.fromkeys((culprit, history.commits[-1].sha)):
        faulty = history.commit(sha).files
        if (sound := reverted(faulty, history, culprit)) is None:
            continue
        requests = _requests(fault, sound)
        data = {"version": WITNESS_VERSION, "check_out": sha, "revert": culprit, "flags": fault.flags}
        task.write(_SCRIPT, template("witness", _SCRIPT))
        task.write(_DATA, as_json(data | {"requests": requests}))
        for database, statements in _rows(fault, sound).items():
            task.write(f"rows/{database}.sql", (f"{statement};\n" for statement in statements))
        if (shown := _run_script(task.folder, sound, "--show")).returncode:
            continue
        # The answers stay those of the runtime, so that the script is held to them. Only it can count its work.
        for request, answer in zip(requests, json.loads(shown.stdout), strict=True):
            request["sound"] = answer | request["sound"]
        task.write(_DATA, as_json(data | {"requests": requests}, indent=1) + "\n")
        if [_run_script(task.folder, files).returncode for files in (faulty, sound)] == [_HARMED, 0]:
            return True
    shutil.rmtree(task.folder, ignore_errors=True)
    return False


def _requests(fault: WitnessedFault, files: Files) -> list[dict[str, Any]]:
    """The requests of the visits, with the answers that they get in the runtime when every service runs `files`."""
    application, workload, visits = fault.application, fault.workload, fault.visits
    deployed = dict.fromkeys(manifest_of(files).services, "")
    state = initial_state(application, lambda _: files, deployed, workload)
    state.flags, state.minute = dict(fault.flags), int(visits[0].at // 60)
    run = Run(application, lambda _: files, workload, state, visits=visits)
    return [
        {
            "id": one.request_id,
            "time": (workload.start + timedelta(0, one.at)).isoformat(),
            "method": one.request.method,
            "path": one.request.path,
            "query": one.request.query,
            "headers": application.traffic.headers(one.visit.customer),
            "body": one.request.body,
            "sound": {"status": one.status, "body": one.body},
        }
        for one in run.until_idle(int(visits[-1].at // 60) + LONGEST_VISIT_MINUTES)
        if one.visit
    ]


def _rows(fault: WitnessedFault, files: Files) -> dict[str, list[str]]:
    """For each database, the statements that put in the reference data and the customers' own past."""
    statements: dict[str, list[str]] = {name: [] for name in manifest_of(files).databases}
    with ExitStack() as opened:
        databases = {}
        for name, seen in statements.items():
            database = opened.enter_context(closing(sqlite3.connect(":memory:", isolation_level=None)))
            for path in sorted(path for path in files if path.startswith(f"migrations/{name}/")):
                database.executescript(files[path])
            database.set_trace_callback(seen.append)
            databases[name] = database
        traffic, workload = fault.application.traffic, fault.workload
        traffic.seed(databases, Dice(f"{workload.seed}/rows"), workload.start)
        for visit in fault.visits:
            traffic.arrive(databases, visit.customer, Dice(f"{visit.customer.id}/rows"))
    return statements


def _run_script(folder: Path, files: Files, *options: str) -> subprocess.CompletedProcess[bytes]:
    with tempfile.TemporaryDirectory() as repository:
        for name, text in files.items():
            (path := Path(repository, name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        command = [sys.executable, "-I", str(folder / _SCRIPT), repository, *options]
        try:
            return subprocess.run(command, capture_output=True, timeout=_MOST_SECONDS)
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, returncode=-1)
