"""Digests of the released incidents' tables and answer keys, for a few seeds of each.

digests.json was written by the release that first offered each incident. To add a new incident's digests:
python -m tests.released.digests. That never changes a digest that is already there.

A lab incident takes a draw for each seed, so its digests are in lab_digests.json, for one seed. --lab adds them, and
--check-lab compares them all.
"""

import argparse
import hashlib
import json
import sqlite3
import sys
from collections import defaultdict
from pathlib import Path

import rca_mcp
from rca_mcp.catalogue import entries

FILE = Path(__file__).with_name("digests.json")
LAB_FILE = FILE.with_name("lab_digests.json")
SEEDS = (0, 1, 7, 4242)
LAB_SEED = 0
# The tables of snapshot format 1, with their columns. Later tables and columns are no part of a digest.
COLUMNS = {
    "logs": "ts, service, level, message, trace_id, pattern_id, attributes",
    "metrics": "ts, service, metric, value, labels, kind",
    "spans": "ts, trace_id, span_id, parent_id, service, name, duration_ms, error, attributes",
    "commits": "ts, sha, author, message, files, diff, service",
    "alerts": "ts, service, id, name, severity, state, message, attributes",
    "deploys": "ts, service, version, sha, commits, attributes",
    "flags": "ts, service, flag, old_value, new_value, actor, attributes",
    "events": "ts, service, level, reason, object, message, attributes",
    "services": "name, kind, attributes",
    "edges": "caller, callee, kind, attributes",
    "patterns": "pattern_id, template",
}


def _digest(lines):
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()[:12]


def _cell(value):
    # Processors differ in the last bits of exp and log.
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def digests_of(name, seed):
    """The digest of the key, and of each table once the key's fixes have been carried out."""
    with rca_mcp.open_episode(name, seed) as episode:
        incident = episode.incident
        key = incident.key.model_dump(mode="json", exclude_defaults=True)
        found = {"key": _digest([json.dumps(key, sort_keys=True), incident.summary])}
        for fix in incident.key.fixes:
            incident.system.apply(fix)
        incident.system.wait(6)
        return found | _tables(incident.snapshot)


def lab_digests_of(name):
    """The digests of the answer and of each table at the page, and the SQLite that timed the statements."""
    with rca_mcp.open_episode(name, LAB_SEED) as episode:
        asked = {"mechanism", "services", "commits", "locations", "cohort"}
        faults = [fault.model_dump(mode="json", include=asked) for fault in episode.incident.key.faults]
        return {
            "answer": _digest([json.dumps(faults, sort_keys=True)]),
            "sqlite": sqlite3.sqlite_version,
            **_tables(episode.incident.snapshot),
        }


def lab_differences(name):
    """The digests that aren't as released. Another SQLite gives other latencies, so there only the answer counts."""
    before, now = released_lab()[name], lab_digests_of(name)
    compared = before if before["sqlite"] == now["sqlite"] else ["answer"]
    return [part for part in compared if before[part] != now[part]]


def _tables(snapshot):
    return {
        table: _digest("\t".join(map(_cell, row)) for row in snapshot.rows(f"SELECT {columns} FROM {table}"))
        for table, columns in COLUMNS.items()
    }


def released():
    """Incident name, then seed, then the digests by table."""
    return json.loads(FILE.read_text(encoding="utf-8"))


def released_lab():
    """Incident name, then what `lab_digests_of` gave."""
    return json.loads(LAB_FILE.read_text(encoding="utf-8")) if LAB_FILE.exists() else {}


def _add():
    known = defaultdict(dict, released() if FILE.exists() else {})
    for entry in entries():
        for seed in () if entry.in_lab else SEEDS:
            if str(seed) not in known[entry.name]:
                known[entry.name][str(seed)] = digests_of(entry.name, seed)
    _save(FILE, known)


def _add_lab():
    known = released_lab()
    new = [entry.name for entry in entries() if entry.in_lab and entry.name not in known]
    _save(LAB_FILE, known | {name: lab_digests_of(name) for name in new})


def _save(file, digests):
    file.write_text(json.dumps(digests, indent=1) + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lab", action="store_true")
    parser.add_argument("--check-lab", action="store_true")
    options = parser.parse_args()
    if options.check_lab:
        changed = {name: parts for name in released_lab() if (parts := lab_differences(name))}
        sys.exit(f"These have changed: {changed}" if changed else 0 if released_lab() else "Run --lab first.")
    (_add_lab if options.lab else _add)()
