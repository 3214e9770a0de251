"""The tables that are lists of facts rather than samples: each function gives all of its rows so far."""

import json
from collections.abc import Callable
from typing import Any

from rca_mcp.sim.library import names
from rca_mcp.sim.live import Live
from rca_mcp.sim.model.topology import APPLICATIONS

Row = dict[str, Any]
"""Its `ts` is in minutes."""


def _commits(live: Live) -> list[Row]:
    # In time order: the order of writing would show which are the suspects.
    return [
        {
            "ts": commit.minute,
            "sha": commit.sha,
            "author": commit.author,
            "message": commit.message,
            "files": list(commit.files),
            "diff": commit.diff,
            "service": commit.service,
        }
        for commit in sorted(live.draft.repository.commits, key=lambda commit: commit.minute)
    ]


def _deploys(live: Live) -> list[Row]:
    return [
        {
            "ts": deploy.minute - deploy.ahead,
            "service": deploy.service.name,
            "version": deploy.version,
            "sha": deploy.commits[-1].sha if deploy.commits else None,
            "commits": [commit.sha for commit in deploy.commits],
            "attributes": json.dumps({"reverts": " ".join(deploy.reverts)}) if deploy.reverts else None,
        }
        for deploy in (*live.draft.repository.deploys, *(plan.deploy for _, plan in live.done if plan.deploy))
    ]


def _flags(live: Live) -> list[Row]:
    drafted = sorted(live.draft.flips, key=lambda flip: (flip.minute, flip.flag))
    return [
        {
            "ts": flip.minute,
            "service": flip.service.name,
            "flag": flip.flag,
            "old_value": flip.old,
            "new_value": flip.new,
            "actor": flip.actor,
        }
        for flip in (*drafted, *(plan.flip for _, plan in live.done if plan.flip))
    ]


def _services(live: Live) -> list[Row]:
    owners = names().owners
    rows = []
    for part in live.draft.system.parts:
        runs = {"language" if part.kind in APPLICATIONS else "software": part.runs}
        team = owners.get(part.runs) or owners[part.kind]
        rows.append({"name": part.name, "kind": part.kind, "attributes": json.dumps({**runs, "team": team})})
    return rows


def _edges(live: Live) -> list[Row]:
    system = live.draft.system
    edges = [(call.caller, call.callee, "uses" if call.uses else "calls") for call in system.calls]
    edges += [(worker, queue, "calls") for worker, queue in system.queues.items()]
    return [{"caller": caller.name, "callee": callee.name, "kind": kind} for caller, callee, kind in edges]


RECORDS: dict[str, Callable[[Live], list[Row]]] = {
    "commits": _commits,
    "deploys": _deploys,
    "flags": _flags,
    "services": _services,
    "edges": _edges,
}
