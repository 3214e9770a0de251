#!/usr/bin/env python3
"""Replays a harmed customer's visit on the code that is checked out in a repository.

    python replay.py REPOSITORY

It prints `sound` and exits with 0, or `harmed` with the reason and exits with 1. It needs only Python 3.11 and the
repository, whose code it runs. `witness.json` names the commit to check out and the one to revert.
"""

import argparse
import importlib
import json
import sys
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from types import FrameType
from typing import Any

HERE = Path(__file__).resolve().parent
WORK_FACTOR = 2
"""A request is far slower if it takes more than this many times the usual work, beyond its margin."""
WORK_MARGINS = {"SQL statements": 5, "SQLite instructions": 3000, "lines of Python": 1000}
INSTRUCTIONS_PER_TICK = 100


def replay(repository: Path, witness: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """What each request gets, and the work that it takes."""
    # Cached bytecode could be that of the code before a checkout in the same second.
    sys.dont_write_bytecode, sys.pycache_prefix = True, str(HERE / "no-cache")
    sys.path.insert(0, str(repository))
    system = importlib.import_module("kit.local").LocalSystem(repository)
    request_type = importlib.import_module("kit.http").Request
    system.flags.update(witness["flags"])
    work: Counter[str] = Counter()

    def count_line(frame: FrameType, event: str, _: Any) -> Any:
        work["lines of Python"] += event == "line"
        return count_line if frame.f_code.co_filename.startswith(str(repository)) else None

    for name, database in system.databases.items():
        database.executescript((HERE / "rows" / f"{name}.sql").read_text(encoding="utf-8"))
        database.set_progress_handler(
            lambda: work.update({"SQLite instructions": INSTRUCTIONS_PER_TICK}), INSTRUCTIONS_PER_TICK
        )
    for name in (*system.manifest["services"], *system.manifest["providers"]):
        system.service(name)  # Imports are no work of a request's.
    for one in witness["requests"]:
        request = request_type(one["method"], one["path"], one["query"], one["headers"], one["body"])
        work.clear()
        system.logs.clear()
        system.statements = 0
        sys.settrace(count_line)
        try:
            status, body = system.request(request, datetime.fromisoformat(one["time"]), one["id"])
        finally:
            sys.settrace(None)
        errors = [
            f"{service}: {error!r}"
            for service, level, _, _, error in system.logs
            if error and level == "error"
        ]
        yield {
            "status": status,
            "body": body,
            "errors": errors,
            "work": {**work, "SQL statements": system.statements},
        }


def differences(got: Any, sound: Any, path: str) -> Iterator[str]:
    """Where two JSON values differ."""
    if isinstance(got, dict) and isinstance(sound, dict):
        for name in {**got, **sound}:
            yield from differences(got.get(name), sound.get(name), f"{path}.{name}")
    elif isinstance(got, list) and isinstance(sound, list) and len(got) == len(sound):
        for position, pair in enumerate(zip(got, sound, strict=True)):
            yield from differences(*pair, f"{path}[{position}]")
    elif got != sound:
        yield f"{path} is {json.dumps(got)[:200]}, not {json.dumps(sound)[:200]}"


def harms(got: dict[str, Any], sound: dict[str, Any]) -> Iterator[str]:
    """How a request failed, was answered wrongly or was far slower."""
    yield from differences(got["status"], sound["status"], "the status")
    if len(got["errors"]) > len(sound["errors"]):
        yield f"it raised an exception in {got['errors'][0]}"
    if got["status"] == sound["status"]:
        yield from differences(got["body"], sound["body"], "body")
    for unit, margin in WORK_MARGINS.items():
        taken, usual = got["work"].get(unit, 0), sound["work"].get(unit, 0)
        if taken > WORK_FACTOR * usual + margin:
            yield f"it took {taken:,} {unit}, not {usual:,}"


def main() -> int:
    """Returns the exit status."""
    parser = argparse.ArgumentParser(description="Say whether the witness's visit is harmed or sound.")
    parser.add_argument("repository", type=Path)
    parser.add_argument("--show", action="store_true", help="print what each request gets, as JSON")
    arguments = parser.parse_args()
    if not (arguments.repository / "kit" / "local.py").is_file():
        parser.error(f"{arguments.repository} is not the incident's repository: it has no kit/local.py")
    witness = json.loads((HERE / "witness.json").read_text(encoding="utf-8"))
    answers = replay(arguments.repository.resolve(), witness)
    try:
        if arguments.show:
            print(json.dumps(list(answers)))
            return 0
        for request, got in zip(witness["requests"], answers, strict=True):
            if found := list(harms(got, request["sound"])):
                print(f"harmed: {request['method']} {request['path']}: {'; '.join(found[:3])}")
                return 1
    except Exception as error:  # Python's own exit status for it would say "harmed".
        parser.exit(2, f"the visit can't be replayed on this code: {error!r}\n")
    print("sound")
    return 0


if __name__ == "__main__":
    sys.exit(main())
