"""Running `eval` as a user does, and reading what it wrote."""

import json
import os
from contextlib import suppress
from pathlib import Path

import psutil

from rca_mcp.cli import main
from rca_mcp.evals.result import EpisodeResult

OWN = "tests.evals.agents:"
DISK = "easy_disk_full"
DISK_SCRIPT = [
    {"tool": "check_logs", "arguments": {"service": "api-server"}},
    {"tool": "diagnose", "arguments": {"service": "api-server", "root_cause": "disk_full"}},
    {"tool": "remediate", "arguments": {"action": "clear_old_logs"}},
    {"tool": "remediate", "arguments": {"action": "configure_log_rotation"}},
    {"tool": "grade"},
]


def run_eval(folder, *options, suite=DISK, jobs=0):
    return main(["eval", str(suite), "-o", str(folder), "--jobs", str(jobs), *map(str, options)])


def lines(folder, name="results.jsonl"):
    file = folder / name
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def scores(folder):
    return sorted(
        (one["incident"], one["seed"], one["attempt"], one["score"], one["steps"]) for one in lines(folder)
    )


def result(seed=0, attempt=1, score=1.0, **fields):
    usual = {
        "agent": "a",
        "suite": "s",
        "incident": "i",
        "steps": 3,
        "rubric": "oncall",
        "rubric_revision": 1,
    }
    return EpisodeResult(
        **usual | {"seed": seed, "attempt": attempt, "score": score, "passed": score == 1} | fields
    )


def mark(name):
    """A file that an agent leaves for its test."""
    return Path(os.environ["MARKS"], name)


def survivors():
    """Those of the processes that an agent noted which still run."""
    alive = []
    for pid in map(int, mark("pids").read_text().split()):
        with suppress(psutil.NoSuchProcess):
            alive += [pid] if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE else []
    return alive


def run_model(folder, server, *options, jobs=0, **settings):
    """Runs the model of `server`, with `settings` in a models file."""
    folder.mkdir(exist_ok=True)
    model = {"name": "scripted", "base_url": server.url, **settings}
    (folder / "models.yaml").write_text(json.dumps({"version": 1, "models": [model]}))
    return run_eval(folder, "--models", folder / "models.yaml", *options, jobs=jobs)
