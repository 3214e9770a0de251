"""`remediate`: acting on the system, and seeing what the monitors show afterwards."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated

from pydantic import BeforeValidator, Field

from rca_mcp.analysis.alerts import load_alerts
from rca_mcp.analysis.change import Change
from rca_mcp.analysis.health import STATUS_ORDER, TROUBLED, assess
from rca_mcp.domain.actions import NONE, Action, Remediation
from rca_mcp.domain.vocabulary import Entry, squash, vocabulary
from rca_mcp.errors import ToolError, nearest
from rca_mcp.results.actions import ActionResult, ReadingItem
from rca_mcp.results.base import Output
from rca_mcp.text import count, names, number, one_line, value_text
from rca_mcp.tools.action_arguments import TypedAction, default_service, resolve_action
from rca_mcp.tools.arguments import Arguments
from rca_mcp.tools.check_dependencies import describe_health
from rca_mcp.tools.get_status import alert_row, service_item
from rca_mcp.tools.query_commits import find_commit
from rca_mcp.tools.tool import Tool
from rca_mcp.tools.view import View

_MOST_LISTED = 8
_MOVED = 0.1
_LEAST_SCORE = 1.0


class _Arguments(Arguments):
    action: str = Field(
        description=f'Such as: {", ".join(vocabulary().actions)}. "?" lists and explains all. '
        "If get_status lists actions, use those."
    )
    service: str | None = Field(None, description="Defaults to the target's service, or the diagnosed one.")
    target: str | None = Field(None, description="The sha, flag, setting, job, instance or zone.")
    value: Annotated[str | None, BeforeValidator(value_text)] = Field(
        None, description="For an action that get_status lists with one."
    )


def _target(view: View, entry: Entry, typed: str | None) -> tuple[str | None, list[str]]:
    """The whole sha or flag name, and the services that it is known to have reached."""
    if typed is None or typed.lower() == NONE:
        return None, []
    flags = view.snapshot.rows("SELECT DISTINCT flag, service FROM flags WHERE flag IS NOT NULL ORDER BY ALL")
    named = [(flag, service) for flag, service in flags if squash(flag) == squash(typed)]
    if named:
        return named[0][0], [service for _, service in named if service]
    if entry.target == "flag":
        known = list(dict.fromkeys(flag for flag, _ in flags))
        raise ToolError(
            f"No flag is called {one_line(typed, 80)!r}. Flags: {names(nearest(typed, known) or known, 30) or 'none'}."
        )
    commit = find_commit(view, typed)
    return commit.sha, list(dict.fromkeys(one.service for one in commit.rollouts if one.service))


def _recommend(view: View, arguments: _Arguments) -> Output:
    service = view.service(arguments.service) if arguments.service else None
    words = " ".join(filter(None, (arguments.action, service, arguments.target, arguments.value)))
    why = ", since the data is recorded" if view.briefing.graded else "; a person must carry it out"
    text = f"Recommendation recorded: {one_line(words, 400)}. Nothing was executed{why}."
    return _unexecuted(Remediation(**arguments.model_dump() | {"service": service}), text)


def _unexecuted(remediation: Remediation, text: str = "") -> Output:
    """The output before anything is carried out. Where something then is, `report` replaces it."""
    result = ActionResult(**remediation.model_dump(exclude={"kind"}), executed=False, notes=[text])
    return Output(text, result, action=remediation)


def _run(view: View, arguments: _Arguments) -> Output:
    if not view.capabilities.executes_actions and arguments.action != "?":
        return _recommend(view, arguments)
    known = view.briefing.vocabulary
    if known.declares_arguments:
        resolved = resolve_action(view, TypedAction(**arguments.model_dump()))
        waits = known.actions[resolved.action].value == "minutes"
        return replace(_unexecuted(resolved), wait_minutes=int(resolved.value or 0) if waits else None)
    action = known.action(arguments.action)
    entry = known.actions[action]
    if arguments.value is not None:
        raise ToolError(f"{action} takes no value here: leave it out.")
    meant = view.find_service(arguments.target or "")
    if meant and meant == view.service(arguments.service or meant):  # The target merely names the service.
        return _unexecuted(Remediation(action=action, service=meant))
    target, reached = _target(view, entry, arguments.target)
    service = (
        view.service(arguments.service)
        if arguments.service
        else default_service(view, action, entry, reached)
    )
    return _unexecuted(Remediation(action=action, service=service, target=target))


def report(before: View, view: View, action: Action, carried_out: str) -> Output:
    """What was carried out, and what the monitors show now. It never says whether the action was right."""
    alerts = load_alerts(view.snapshot)
    firing = [alert for alert in alerts if alert.firing]
    # Time passes at every step, so an alert may have resolved before this action and not have been told yet.
    told = max(before.progress.acted, default=before.analysis.opened)
    cleared = [alert for alert in alerts if not alert.firing and alert.since and alert.since > told]
    health = assess(view.analysis)
    unwell = sorted(
        (one for one in health.values() if one.status in TROUBLED),
        key=lambda one: STATUS_ORDER.index(one.status),
    )
    service = action.service if isinstance(action, Remediation) else None
    readings = _readings(before, view, service) if service else []
    rows = [alert_row(view, alert) for alert in (*firing[:_MOST_LISTED], *cleared[:_MOST_LISTED])]
    alerting = f"At {view.time(view.clock)}: {count(len(firing), 'alert')} firing, {len(cleared)} resolved meanwhile."
    services = [
        f"{count(len(unwell), 'service')} not healthy{':' if unwell else '.'}",
        *(one_line(f"  {one.service} {describe_health(view, one)}", 260) for one in unwell[:_MOST_LISTED]),
    ]
    if max(len(firing), len(cleared), len(unwell)) > _MOST_LISTED:
        services.append(f"Only the first {_MOST_LISTED} of each are listed; get_status has them all.")
    lines = [one_line(carried_out, 600), *(["Before and after:"] if readings else [])]
    lines += [
        f"  {one_line(service, 60)} {one_line(one.series, 100)}: "
        f"{number(one.before)} -> {number(one.now)} (baseline {number(one.baseline)})"
        for one in readings
    ]
    lines += [alerting, *(one_line(row.text, 200) for row in rows), *services]
    result = ActionResult(
        **action.model_dump(exclude={"kind"}),
        executed=True,
        report=carried_out,
        readings=readings,
        firing=len(firing),
        alerts=[item for row in rows for item in row.items],
        services=[service_item(view, one) for one in unwell[:_MOST_LISTED]],
        notes=[alerting, *(line.strip() for line in services)],
    )
    return Output("\n".join(lines), result, action=action)


def _is_affected(change: Change, acted: datetime) -> bool:
    """Whether a series was in trouble at the time of an action, or is now. A sawtooth is, even in a trough."""
    if change.score < _LEAST_SCORE:
        return False
    was_off = abs(change.series.at(acted) - change.baseline) > _MOVED * abs(change.peak - change.baseline)
    return was_off or change.ongoing or change.shape == "sawtooth"


def _readings(before: View, view: View, service: str) -> list[ReadingItem]:
    """How the service's changed series have moved since the action, its symptoms first."""
    own = [
        one
        for one in view.analysis.changes()
        if one.series.service == service and _is_affected(one, before.clock)
    ]
    own.sort(key=lambda one: (not one.worse, -one.score))
    return [
        ReadingItem(
            series=one.series.title, before=one.series.at(before.clock), now=one.now, baseline=one.baseline
        )
        for one in own[:_MOST_LISTED]
    ]


TOOL = Tool(
    "remediate",
    "Act on the system, then see the monitors. Needless actions cost, and a stopgap wears off: recovery counts "
    "only if it lasts. On recorded data it notes a recommendation and executes nothing.",
    _Arguments,
    ActionResult,
    _run,
    report,
    read_only=False,
    destructive=True,
    ungraded_description="Record the action that you recommend. Nothing is executed: a person must carry it out.",
)
