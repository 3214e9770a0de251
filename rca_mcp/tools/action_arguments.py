"""Resolves the arguments of `remediate` for a vocabulary whose actions declare theirs, as the lab's do.

Commits, deploys, flags and services are checked here, from the snapshot. Instances, zones, settings and jobs are
passed on, for the system to accept or refuse.
"""

import re
import tomllib
from dataclasses import dataclass, replace

from rca_mcp.analysis.history import same_sha
from rca_mcp.domain.actions import NONE, Remediation
from rca_mcp.domain.vocabulary import MAX_WAIT_MINUTES, Entry, squash
from rca_mcp.errors import ToolError, nearest
from rca_mcp.text import SHOWN_SHA_CHARS, names, one_line
from rca_mcp.tools.locations import CodeLocator
from rca_mcp.tools.query_commits import find_commit
from rca_mcp.tools.view import View

_DEFAULT_WAIT_MINUTES = 10
_MOST_SETTING_CHARS = 200
_SWITCH = dict.fromkeys(("on", "true", "1", "yes", "enable", "enabled"), "on") | dict.fromkeys(
    ("off", "false", "0", "no", "disable", "disabled"), "off"
)
_NUMBERS = {
    "instances": (1, 100, "instances?|replicas?|pods?"),
    "percent": (0, 100, "%|percent"),
    "minutes": (1, MAX_WAIT_MINUTES, "m|mins?|minutes?"),
}
"""For each kind of number: the least, the most, and the units that may follow it."""


@dataclass(frozen=True)
class TypedAction:
    """The arguments in the agent's words."""

    action: str
    service: str | None
    target: str | None
    value: str | None


def resolve_action(view: View, typed: TypedAction) -> Remediation:
    """The action to carry out, or a `ToolError` that says what it takes."""
    known = view.briefing.vocabulary
    name = known.action(typed.action)
    entry = known.actions[name]
    typed = _in_their_places(view, entry, replace(typed, action=name), entry.implied_value(typed.action))
    usage = f"It takes: {entry.arguments or 'no arguments'}."
    for argument, given, declared in (
        ("target", typed.target, entry.target),
        ("value", typed.value, entry.value),
    ):
        if given is not None and not declared:
            raise ToolError(f"{name} takes no {argument}. {usage}")
    if typed.target is None and entry.needs_target:
        raise ToolError(f"{name} needs a target. {usage}")
    value = _value(entry, typed, usage)
    if entry.target == "deploy":
        return _rollback(view, entry, typed)
    return Remediation(
        action=name,
        service=_service(view, entry, typed),
        target=_target(view, entry, typed.target),
        value=value,
    )


def default_service(view: View, action: str, entry: Entry, reached: list[str]) -> str:
    """The service that an action without one is meant for, from public facts alone."""
    able = [
        name
        for name, one in view.analysis.services.items()
        if not entry.applies_to or one.kind in entry.applies_to
    ]
    diagnosis = view.progress.diagnosis
    diagnosed = [one.service for one in diagnosis.suspects] if diagnosis else []
    for choices in ([name for name in diagnosed if name in reached], reached, diagnosed, able):
        fitting = [name for name in dict.fromkeys(choices) if name in able]
        if len(fitting) == 1:
            return fitting[0]
    if not able:
        raise ToolError(f"{action} applies to a {' or '.join(entry.applies_to)}, and this system has none.")
    raise ToolError(f"Say which service to {action}. It applies to: {names(able, 40)}.")


def _in_their_places(view: View, entry: Entry, typed: TypedAction, implied: str | None) -> TypedAction:
    """Moves what was clearly given in the wrong argument, as an instance in `service` or minutes in `target`."""
    service, value = typed.service, typed.value
    target = None if (typed.target or NONE).lower() == NONE else typed.target
    meant = view.find_service(target or "") if entry.target not in ("flag", "job") else None
    if meant and meant == view.find_service(service or meant):
        service, target = meant, None
    if entry.target == "place" and service and not target and _is_place(view, service):
        service, target = None, service
    if entry.value and value is None and target:
        if not entry.target:
            target, value = None, target
        elif "=" in target:
            target, value = (part.strip() for part in target.split("=", 1))
    if entry.target and not entry.value and not target:
        target, value = value, None
    if implied and value and _SWITCH.get(value.lower()) != implied:
        raise ToolError(f"The action means the value {implied}, but value is {one_line(value, 40)!r}.")
    return TypedAction(typed.action, service, target, implied or value)


def _owner(view: View, instance: str) -> str | None:
    """The service of an instance, which is named by it and a number."""
    found = re.fullmatch(r"(.+)-\d+", instance)
    return view.find_service(found[1]) if found else None


def _is_place(view: View, name: str) -> bool:
    zones = map(str.casefold, view.capabilities.cohort_fields.get("zone", ()))
    return not view.find_service(name) and (name.casefold() in zones or _owner(view, name) is not None)


def _service(view: View, entry: Entry, typed: TypedAction) -> str | None:
    if entry.target == "place" and typed.target:
        owner = _owner(view, typed.target)
        if typed.service and view.service(typed.service) != owner:
            raise ToolError(
                f"{one_line(typed.target, 60)!r} is no instance of {view.service(typed.service)}. Name one of its "
                f"instances, or leave out service to {typed.action} a zone for all services."
            )
        return owner
    if entry.service == "none" and not entry.applies_to:
        return None
    if typed.service and entry.target == "setting" and _is_place(view, typed.service):
        return typed.service
    if typed.service:
        service = view.service(typed.service)
        if entry.applies_to and view.analysis.services[service].kind not in (None, *entry.applies_to):
            raise ToolError(f"{typed.action} applies to a {' or '.join(entry.applies_to)}, not to {service}.")
        return None if entry.service == "none" else service
    return default_service(view, typed.action, entry, []) if entry.service == "required" else None


def _target(view: View, entry: Entry, typed: str | None) -> str | None:
    if typed and entry.target == "commit":
        return find_commit(view, typed).sha
    if typed and entry.target == "flag":
        return _flag(view, typed)
    # A setting may have its file in front, as it has in a diagnosis.
    return typed.rpartition(":")[2] if typed and entry.target == "setting" else typed


def _flag(view: View, typed: str) -> str:
    switched = view.snapshot.rows("SELECT DISTINCT flag FROM flags WHERE flag IS NOT NULL")
    path = view.briefing.vocabulary.flags_file
    declared = tomllib.loads(CodeLocator(view).latest_text(path)) if path else {}
    flags = sorted({*declared, *(flag for (flag,) in switched)})
    if found := [flag for flag in flags if squash(flag) == squash(typed)]:
        return found[0]
    choices = names(dict.fromkeys([*nearest(typed, flags), *flags]), 30) or "none"
    raise ToolError(f"No flag is called {one_line(typed, 80)!r}. Flags: {choices}.")


def _rollback(view: View, entry: Entry, typed: TypedAction) -> Remediation:
    """A rollback, with the sha of the earlier deploy that its target names by version or sha."""
    if not (target := typed.target):
        return Remediation(action=typed.action, service=_service(view, entry, typed))
    deploys = view.snapshot.rows(
        """
        SELECT service, coalesce(version, ''), sha FROM deploys
        WHERE service IS NOT NULL AND sha IS NOT NULL
        ORDER BY ts DESC, rowid DESC
        """
    )
    named = [
        (service, sha)
        for service, version, sha in deploys
        if version.casefold().removeprefix("v") == target.casefold().removeprefix("v")
        or same_sha(sha, target)
    ]
    instead = "To undo one commit, use revert. To go back one deploy, give no target."
    if not named and not typed.service:
        raise ToolError(f"No deploy has the version or sha {one_line(target, 60)!r}. {instead}")
    reached = list(dict.fromkeys(service for service, _ in named))
    service = (
        _service(view, entry, typed) if typed.service else default_service(view, typed.action, entry, reached)
    )
    own = [(version, sha) for deployed_to, version, sha in deploys if deployed_to == service]
    sha = next((sha for deployed_to, sha in named if deployed_to == service), None)
    if sha and sha != own[0][1]:
        return Remediation(action=typed.action, service=service, target=sha)
    problem = "is the latest deploy of" if sha else "was never the version or head of a deploy of"
    earlier = dict.fromkeys(f"{version} {sha[:SHOWN_SHA_CHARS]}".strip() for version, sha in own[1:])
    raise ToolError(
        f"{one_line(target, 60)!r} {problem} {service}, and rollback's target is the deploy to go back to. "
        f"{instead} Earlier deploys, newest first: {names(earlier, 8) or 'none'}."
    )


def _value(entry: Entry, typed: TypedAction, usage: str) -> str | None:
    text = typed.value
    if entry.value is None:
        return None
    if text is None:
        if entry.value == "minutes":
            return str(_DEFAULT_WAIT_MINUTES)
        raise ToolError(f"{typed.action} needs a value. {usage}")
    if entry.value == "text":
        if len(text) > _MOST_SETTING_CHARS:
            raise ToolError(f"value is longer than the limit of {_MOST_SETTING_CHARS} characters.")
        quoted = re.fullmatch(r"([\"'])(.*)\1", text)
        return quoted[2] if quoted else text.lower() if text.lower() in ("true", "false") else text
    if entry.value == "switch":
        if text.lower() not in _SWITCH:
            raise ToolError(f"value must be on or off, not {one_line(text, 40)!r}.")
        return _SWITCH[text.lower()]
    least, most, units = _NUMBERS[entry.value]
    found = re.fullmatch(rf"(\d{{1,4}})(?:\.0*)?\s*(?:{units})?", text, re.IGNORECASE | re.ASCII)
    if not (found and least <= int(found[1]) <= most):
        raise ToolError(
            f"value must be a whole number of {entry.value} from {least} to {most}, not {one_line(text, 40)!r}."
        )
    return str(int(found[1]))
