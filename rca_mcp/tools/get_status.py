"""`get_status`: the briefing."""

import zlib
from typing import Literal

from rca_mcp.analysis.alerts import Alert, load_alerts
from rca_mcp.analysis.cache import TELEMETRY_TABLES
from rca_mcp.analysis.health import STATUS_ORDER, Health, assess
from rca_mcp.analysis.window import EPOCH
from rca_mcp.domain.cohorts import describe_fields
from rca_mcp.results.base import Output
from rca_mcp.results.status import ActionItem, AlertItem, OnsetItem, ServiceItem, StatusResult
from rca_mcp.snapshot.notes import read_notes
from rca_mcp.text import clip, count, iso, names, number, one_line
from rca_mcp.tools.arguments import Paged
from rca_mcp.tools.data_warnings import sampled_tables
from rca_mcp.tools.page import Page, Row
from rca_mcp.tools.tool import Tool
from rca_mcp.tools.view import View

_MOST_SUMMARY_CHARS = 1_200
_MOST_CAUSES_CHARS = 3_000
_MOST_FIELD_VALUES = 8


def alert_row(view: View, alert: Alert, heading: str = "") -> Row:
    """An alert as `get_status` and `remediate` list it."""
    suppressed = alert.id in view.progress.suppressed
    state: Literal["firing", "resolved"] = "firing" if alert.firing else "resolved"
    when = "since" if alert.firing else "at"
    # Only of a simulated system is it known that the message is never renewed; Alertmanager renews it.
    dated = "; when it fired" if alert.firing and view.capabilities.executes_actions else ""
    text = (
        f"  {one_line(alert.id, 60)} [{one_line(alert.severity or '-', 20)}] "
        f"{one_line(alert.service or '-', 100)}, {state} {when} {view.time(alert.since)}"
        f"{', suppressed' if suppressed else ''}{dated}: {one_line(alert.message, 240)}"
    )
    item = AlertItem(
        id=alert.id,
        service=alert.service,
        name=alert.name,
        severity=alert.severity,
        message=clip(alert.message, 240),
        state=state,
        since=alert.since,
        suppressed=suppressed,
    )
    return Row("alerts", text, [item], heading=heading)


def service_item(view: View, health: Health) -> ServiceItem:
    """A service as `get_status` and `remediate` list it."""
    kind = view.analysis.services[health.service].kind
    item = ServiceItem(name=health.service, kind=kind, status=health.status, **health.gauges)
    known = health.availability
    if known.down:
        update = {"instances": known.instances, "instances_down": known.down, "down_since": known.since}
        item = ServiceItem(**item.model_dump(exclude_unset=True) | update)
    if known.unscraped:
        item = ServiceItem(**item.model_dump(exclude_unset=True), instances_unscraped=known.unscraped)
    return (
        ServiceItem(**item.model_dump(exclude_unset=True), metrics_end=known.ended) if known.ended else item
    )


def availability_notes(view: View, health: Health) -> list[str]:
    """What to say of a service's instances that are down, of metrics that end early, and of errors outside metrics."""
    known = health.availability
    notes = [f"no metrics after {view.time(known.ended)}"] if known.ended else []
    if known.down:
        since = f"{', the first' if known.down > 1 else ''} since {view.time(known.since)}"
        notes.insert(0, f"{known.down} of {count(known.instances, 'instance')} down{since}")
    if known.unscraped:
        notes.append(
            f"still serves, but the metrics of {known.unscraped} of {count(known.instances, 'instance')} "
            f"are missing since {view.time(known.unscraped_since)}"
        )
    if health.errors_rose and not (known.down or health.symptoms):
        notes.append("more errors in its logs or spans")
    return notes


def _service_row(view: View, health: Health) -> Row:
    kind = view.analysis.services[health.service].kind
    readings = "/".join(number(value and round(value, 1)) for value in health.gauges.values())
    text = f"  {one_line(health.service, 100)}{f' ({one_line(kind, 30)})' if kind else ''} {health.status}"
    notes = availability_notes(view, health) or (["no telemetry"] if health.status == "unknown" else [])
    text += (f" ({'; '.join(notes)})" if notes else "") + (", alerting" if health.alerts else "")
    has_readings = any(value is not None for value in health.gauges.values())
    item = service_item(view, health)
    heading = "Services (status, then cpu/memory/disk/errors in %):"
    return Row("services", f"{text} {readings}" if has_readings else text, [item], heading=heading)


def _reference_rows(view: View) -> list[Row]:
    """The incident's own actions and the fields of its cohorts, where it has them."""
    known, rows = view.briefing.vocabulary, []
    for name, entry in known.actions.items() if known.declares_arguments else ():
        item = ActionItem(name=name, arguments=entry.arguments, about=entry.about)
        heading = "Actions for remediate (only these; [...] is optional):"
        rows.append(Row("actions", known.describe_action(name), [item], heading=heading))
    heading = (
        'Fields for affected (instance, zone and version are the faulty service\'s; "?" lists more values):'
    )
    # The structured result has them among its capabilities, so these rows add no items.
    fields = describe_fields(view.capabilities.cohort_fields, _MOST_FIELD_VALUES)
    return rows + [Row("services", line, [], heading=heading) for line in fields]


def _lacks_alerts(view: View) -> bool:
    """Whether a source of alerts has failed or is still being read, so that finding none proves nothing."""
    notes = [] if view.briefing.graded else read_notes(view.snapshot)
    return any((note.table_name, note.kind) == ("alerts", "missing") for note in notes)


def _summary(view: View) -> str:
    if view.briefing.summary:
        return clip(view.briefing.summary, _MOST_SUMMARY_CHARS)
    alerts = load_alerts(view.snapshot, view.analysis.clock)
    if not alerts:
        lack = "No alert is known" if _lacks_alerts(view) else "There is no alert"
        return f"{lack}; the data is all there is to go on."
    return clip(f"{alerts[0].service or 'Alert'}: {alerts[0].message}", _MOST_SUMMARY_CHARS)


def _onset_item(view: View) -> OnsetItem:
    onset = view.analysis.onset
    since = next(filter(None, (view.analysis.extent(table).since for table in TELEMETRY_TABLES)), None)
    return OnsetItem(
        time=onset.time, source=onset.source, is_before_data=onset.is_before_data, data_since=since
    )


def _standing(view: View) -> str:
    progress = view.progress
    if progress.max_steps is None:
        text = f"Steps taken: {progress.step}, with no limit."
    else:
        text = f"Steps used: {progress.step} of {progress.max_steps} (get_status and grade are free)."
    if progress.reward is not None:
        text += f" Practice mode: reward so far {progress.reward:.2f}, efficiency {progress.efficiency:.0%}."
    return text + (" The episode is over; grade gives the result." if progress.done else "")


def _run(view: View, arguments: Paged) -> Output:
    summary = _summary(view)
    # Made from what the agent sees anyway, so that it can't be traced back to a name or a seed.
    lasting = f"{'' if view.analysis.freshness else summary}{view.analysis.opened}"
    ticket = f"INC-{zlib.crc32(lasting.encode(errors='replace')) % 90_000 + 10_000}"
    progress, capabilities = view.progress, view.capabilities
    pace = "The data is recorded."
    if view.analysis.freshness:
        pace = "The data is read from your monitoring, and nothing is executed."
    elif capabilities.executes_actions:
        pace = (
            f"Each step takes {count(capabilities.minutes_per_step, 'minute')}, and actions are carried out."
        )
    clock = (
        "No record has a time." if view.clock == EPOCH else f"Clock: {iso(view.clock)}; all times are UTC."
    )
    alerts = load_alerts(view.snapshot)
    firing = [alert for alert in alerts if alert.firing]
    standing = [_standing(view)] if view.briefing.graded else []
    if not firing:
        standing.append(
            "Alerts are missing, so some may be firing." if _lacks_alerts(view) else "No alert is firing."
        )
    causes = list(view.briefing.vocabulary.causes) if view.briefing.vocabulary.closed else []
    head = [
        f"Incident {ticket}. {clock} {pace}",
        one_line(summary, _MOST_SUMMARY_CHARS),
        f"Your task: {view.briefing.ask}",
        f"Causes: {one_line(', '.join(causes), _MOST_CAUSES_CHARS)}." if causes else "",
        f"Teams for escalate: {names(view.briefing.teams, 20)}." if view.briefing.teams else "",
        *standing,
    ]
    # This tool costs no step, so it doesn't tell real alerts from noise where that is the task.
    with_requests = "suppression" not in view.briefing.expects
    health = sorted(
        assess(view.analysis, with_requests).values(), key=lambda one: STATUS_ORDER.index(one.status)
    )
    # In a simulation a resolved alert is old news; in real data it may be the whole incident.
    past = [] if capabilities.executes_actions else [alert for alert in alerts if not alert.firing]
    rows = [
        *(alert_row(view, alert, f"Alerts ({len(firing)} firing):") for alert in firing),
        *(_service_row(view, one) for one in health),
        *(alert_row(view, alert, "Resolved alerts:") for alert in past),
    ]
    reference = _reference_rows(view)
    result = StatusResult(
        ticket=ticket,
        summary=summary,
        task=view.briefing.ask,
        clock=view.clock,
        onset=_onset_item(view),
        sampled=sampled_tables(view.analysis),
        live=capabilities.executes_actions,
        capabilities=capabilities,
        expects=list(view.briefing.expects),
        teams=list(view.briefing.teams),
        step=progress.step,
        max_steps=progress.max_steps,
        done=progress.done,
        mode="exam" if progress.exam else "practice",
        notes=[f"{clock} {pace}", *standing],
        alerts=[],
        services=[],
    )
    if causes:
        result = result.model_copy(update={"causes": causes})
    if progress.reward is not None:
        result = result.model_copy(update={"reward": progress.reward, "efficiency": progress.efficiency})
    noun = "alerts, services, actions and fields" if reference else "alerts and services"
    return Page(view, "get_status", arguments.cursor, head, result).of_all([*rows, *reference], noun)


TOOL = Tool(
    "get_status",
    "Start here. The briefing: what is asked of you, firing alerts, each service's health, the clock and "
    "the steps left. Costs no step.",
    Paged,
    StatusResult,
    _run,
    costs_step=False,
    ungraded_description="Start here. The briefing: the alerts, each service's health, the clock, and what "
    "is missing from the data.",
)
