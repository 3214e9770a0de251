"""Turns the agent's actions into changes of the running system. No word of it depends on the answer."""

import tomllib
from collections.abc import Sequence
from hashlib import sha1
from typing import Any, NamedTuple

from rca_mcp.domain.actions import Remediation
from rca_mcp.errors import ToolError, nearest
from rca_mcp.importers.code.from_memory import MemoryCommit
from rca_mcp.lab.application import Files
from rca_mcp.lab.history import RepositoryHistory, reverted
from rca_mcp.lab.runtime import changes
from rca_mcp.lab.runtime.fleet import Fleet
from rca_mcp.lab.runtime.loader import Build
from rca_mcp.lab.timeline import Timeline
from rca_mcp.text import count, names, one_line

ON_CALL = "on-call"
PIPELINE_SECONDS, ROLLBACK_SECONDS, OTHER_SECONDS = 120.0, 40.0, 5.0
MAX_INSTANCES = 12


class ActionEffects(NamedTuple):
    """What an action comes to."""

    changes: tuple[changes.SystemChange, ...]
    report: str
    undone: tuple[str, ...] = ()
    """The commits that it takes out of service."""
    commit: MemoryCommit | None = None
    """The one that it adds to main."""


class Operations:
    """Keeps what the actions so far have done to main and to each service's list of deploys."""

    def __init__(self, history: RepositoryHistory, timeline: Timeline) -> None:
        self._history, self._timeline = history, timeline
        self._commits = {one.sha: one for one in history.commits}
        self._reverted: set[str] = set()
        self._deploys: dict[str, list[str]] = {}
        for one in (*timeline.earlier, *timeline.changes):
            if isinstance(one, changes.Deploy):
                self._deploys.setdefault(one.service, []).append(one.sha)

    def files(self, sha: str) -> Files:
        """The repository at a commit of the history, or at a revert."""
        return self._commits[sha].files

    def plan(self, action: Remediation, fleet: Fleet) -> ActionEffects:
        """What `action` would do now. Raises a `ToolError`, before changing anything, if it can't be done."""
        now = fleet.state.minute * 60.0
        at, target, value = now + OTHER_SECONDS, action.target or "", action.value or ""
        match action.action:
            case "revert":
                return self._revert(target, action.service, now)
            case "rollback":
                return self._rollback(
                    _one_of(action.service, list(self._deploys), "service"), action.target, now
                )
            case "set_flag":
                flag = _one_of(target, list(fleet.state.flags), "flag")
                switch = changes.FlagSwitch(at, flag, value == "on", ON_CALL)
                return ActionEffects((switch,), f"The flag {flag} is now {value}.")
            case "set_setting":
                return _set_setting(fleet, action.service, target, value, at)
            case "restart":
                places = [
                    *_places(fleet),
                    *fleet.manifest.services,
                    *fleet.state.databases,
                    fleet.manifest.cache,
                ]
                place = _one_of(action.target or action.service, places, "part that can be restarted")
                return ActionEffects((changes.Restart(at, place),), f"{place} is being restarted.")
            case "drain" | "undrain":
                place, drains = _one_of(target, _places(fleet), "instance or zone"), action.action == "drain"
                report = f"{place} gets {'no more requests' if drains else 'requests again'}."
                return ActionEffects((changes.Drain(at, place, drains),), report)
            case "scale":
                service = _one_of(action.service, list(fleet.manifest.services), "service")
                if not 1 <= int(value) <= MAX_INSTANCES:
                    raise ToolError(f"A service can have 1 to {MAX_INSTANCES} instances.")
                report = f"{service} is being scaled to {count(int(value), 'instance')}."
                return ActionEffects((changes.Scale(now + ROLLBACK_SECONDS, service, int(value)),), report)
            case "limit_traffic" | "restore_traffic":
                percent = int(value) if action.action == "limit_traffic" else 100
                return ActionEffects(
                    (changes.TrafficLimit(at, percent),), f"The gateway lets in {percent}% of the visits."
                )
            case "run_job":
                job = _one_of(target, list(fleet.manifest.jobs), "job")
                return ActionEffects(
                    (changes.JobRun(at, job),), f"The job {job} was started; its log says how it ended."
                )
        raise ToolError(f"{one_line(action.action, 60)} can't be done on this system.")

    def _revert(self, sha: str, only: str | None, now: float) -> ActionEffects:
        if sha in self._reverted or all(sha != one.sha for one in self._history.commits):
            raise ToolError(f"{sha[:10]} is a revert, or has been reverted already.")
        head = list(self._commits.values())[-1]
        files = reverted(head.files, self._history, sha)
        if files is None:
            raise ToolError(f"git revert {sha[:10]} conflicts with later commits, so nothing was changed.")
        if failing := next(Build(files).failing_tests(), None):
            raise ToolError(
                f"Without {sha[:10]}, {failing} fails, so the pipeline stopped and nothing was changed."
            )
        services = [_one_of(only, list(self._deploys), "service")] if only else self._history.services_of(sha)
        subject = self._history.commit(sha).message.partition("\n")[0]
        commit = MemoryCommit(
            sha=sha1(f"{head.sha} reverts {sha}".encode(), usedforsecurity=False).hexdigest(),
            ts=int(self._timeline.time_of(now).timestamp()) * 1_000_000,
            author=ON_CALL,
            message=f'Revert "{subject}"\n\nThis reverts commit {sha}.',
            parents=(head.sha,),
            files=files,
        )
        self._commits[commit.sha] = commit
        self._reverted.add(sha)
        for service in services:
            self._deploys[service].append(commit.sha)
        deploys = tuple(
            changes.Deploy(now + PIPELINE_SECONDS, one, commit.sha, by=ON_CALL) for one in services
        )
        going = (
            f"Main reaches {names(services, 12)} in about 3 minutes."
            if services
            else "No service runs those files."
        )
        return ActionEffects(
            deploys, f"{sha[:10]} was reverted on main, as {commit.sha[:10]}. {going}", (sha,), commit
        )

    def _rollback(self, service: str, target: str | None, now: float) -> ActionEffects:
        deploys = self._deploys[service]
        if len(deploys) < 2 or (target and target not in deploys[:-1]):
            earlier = names([sha[:10] for sha in reversed(deploys[:-1])], 8) or "none"
            raise ToolError(f"rollback needs an earlier deploy of {service}. Those are: {earlier}.")
        sha, order = target or deploys[-2], list(self._commits)
        undone = order[order.index(sha) + 1 : order.index(deploys[-1]) + 1]
        del deploys[deploys.index(sha) + 1 :]
        report = (
            f"{service} is rolling back to {sha[:10]}, which takes about 2 minutes. Main and the databases stay as "
            "they are."
        )
        return ActionEffects(
            (changes.Deploy(now + ROLLBACK_SECONDS, service, sha, by=ON_CALL),), report, tuple(undone)
        )


def _places(fleet: Fleet) -> list[str]:
    return [*(one.name for one in fleet.instances()), *fleet.manifest.zones]


def _one_of(given: str | None, choices: Sequence[str], noun: str) -> str:
    for choice in choices:
        if choice.casefold() == (given or "").strip().casefold():
            return choice
    listed = names(nearest(given or "", choices) or choices, 40)
    raise ToolError(f"No {noun} is called {one_line(given or '', 80)!r}. Choose from: {listed}.")


def _set_setting(fleet: Fleet, where: str | None, name: str, text: str, at: float) -> ActionEffects:
    place = _one_of(
        where, [*fleet.manifest.services, *(one.name for one in fleet.instances())], "service or instance"
    )
    settings = fleet.settings(fleet.instances(place)[0])
    # The framework reads any client's settings, whether or not a file names them.
    peers = (*fleet.manifest.services, *fleet.manifest.providers)
    known = {
        f"clients.{peer}.{one}": settings[f"clients.default.{one}"]
        for peer in peers
        for one in ("timeout_ms", "retries")
    } | dict(settings)
    name = name if name in known else _one_of(name, list(settings), f"setting of {place}")
    value = _like(known[name], text, name)
    return ActionEffects(
        (changes.SettingChange(at, place, name, value),), f"{place} now runs with {name} = {value!r}."
    )


def _like(current: Any, text: str, name: str) -> Any:
    """`text` as a value of the type that the setting has now."""
    if isinstance(current, str):
        return text.strip().strip("\"'")
    try:
        value = tomllib.loads(f"value = {text.lower() if isinstance(current, bool) else text}")["value"]
    except (ValueError, RecursionError):
        value = None
    is_number = type(value) in (int, float) and type(current) in (int, float)
    if not (0 <= value < 1e12 if is_number else type(value) is type(current)):
        raise ToolError(f"{name} is {current!r} now. Give a value of the same kind, written as in TOML.")
    return value
