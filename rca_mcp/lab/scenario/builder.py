"""Puts a scenario together from its faults and distractors."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from rca_mcp.lab.application import Application
from rca_mcp.lab.customers import Dice
from rca_mcp.lab.history import HistoryError, RepositoryHistory, Wish, build_history, colliding_slips
from rca_mcp.lab.manifest import FLAGS, manifest_of
from rca_mcp.lab.runtime.changes import Deploy, FlagSwitch, SystemChange
from rca_mcp.lab.runtime.workload import Workload
from rca_mcp.lab.scenario import code_faults, other_faults
from rca_mcp.lab.scenario.decoy_slips import DecoySlips
from rca_mcp.lab.scenario.distractors import Distractors, plan_distractors
from rca_mcp.lab.scenario.observers import Observers, plan_observers
from rca_mcp.lab.scenario.plan import (
    HOUR,
    LONGEST_WAIT_FOR_DEPLOY,
    MINUTE,
    Plan,
    PlannedFault,
    RejectedDrawError,
    Setup,
    WishedCommit,
)
from rca_mcp.lab.scenario.releases import plan_deploys
from rca_mcp.lab.scenario.triggers import somebody
from rca_mcp.lab.scenario.unreached import harmful_after_all
from rca_mcp.lab.spec import LabDefinition, Mechanism
from rca_mcp.lab.survey.findings import load_findings
from rca_mcp.lab.timeline import Timeline

MECHANISMS: dict[Mechanism, Callable[[Setup], PlannedFault]] = {
    "crash": code_faults.crash,
    "leak": code_faults.leak,
    "slow_query": code_faults.slow_query,
    "provider_outage": other_faults.provider_outage,
    "false_alarm": other_faults.false_alarm,
    "cohort": code_faults.cohort,
    "canary": code_faults.canary,
    "wrong_answers": code_faults.wrong_answers,
    "two_changes": code_faults.two_changes,
    "bad_rows": code_faults.bad_rows,
    "overload": other_faults.overload,
    "unsafe_rollback": code_faults.unsafe_rollback,
    "new_traffic": code_faults.new_traffic,
    "setting_drift": other_faults.setting_drift,
}

VISITS_PER_MINUTE = 24
LEAST_UNREACHED_SLIPS = 10
_FIRST_MONDAY = datetime(2026, 2, 2, tzinfo=UTC)
_SETTLED = -LONGEST_WAIT_FOR_DEPLOY - 3 * HOUR
_ROOMY = 0.5
"""Unless an overload is planned, the database behind a costly query is fast enough to outlast a cold cache."""
_TRIES_FOR_SEPARATE_FAULTS = 60


@dataclass(frozen=True)
class LabScenario:
    """An incident that is ready to be run. The timeline has the faults' changes, and no tickets yet."""

    application: Application
    history: RepositoryHistory
    timeline: Timeline
    faults: tuple[PlannedFault, ...]
    distractors: Distractors
    observers: Observers

    def shas(self, fault: PlannedFault) -> tuple[str, ...]:
        """The fault's culprits."""
        return tuple(self.history.by_label[one.label] for one in fault.culprits)

    def resolved(self, plan: Plan) -> Plan:
        """`plan` with shas in place of labels."""
        return tuple(
            one.model_copy(update={"target": self.history.by_label[one.target or ""]})
            if one.action == "revert"
            else one
            for one in plan
        )


def build_lab_scenario(definition: LabDefinition, mechanisms: Sequence[Mechanism], seed: str) -> LabScenario:
    """A scenario with a fault of each mechanism. Raises `RejectedDrawError` if its parts don't go together."""
    application, settings, dice = definition.application, definition.spec.lab, Dice(f"{seed}/scenario")
    findings = load_findings(application)
    harmless = [one for one in findings.harmless if one.kind not in settings.without_slips]
    slips = [
        one
        for one in findings.slips
        if not any(slip and slip.kind in settings.without_slips for slip in (one.slip, one.with_slip))
    ]
    page_minute = dice.between(56, 62)
    start = _FIRST_MONDAY + timedelta(
        weeks=dice.between(0, 40), days=dice.between(1, 4), minutes=dice.between(10 * 60, 16 * 60)
    )
    page = page_minute * MINUTE
    onset = page - dice.between(22 * 60, 30 * 60)
    setup = Setup(
        application, slips, dice, start, onset, "", harmless, findings.retried_routes, settings.quiet
    )
    faults = _separate_faults(setup, mechanisms, same_route=dice.chance(settings.same_route))
    distractors = plan_distractors(
        _without_colliding_slips(setup, faults), faults, page, settings.new_customers
    )
    shifts = (*distractors.shifts, *(one for fault in faults for one in fault.shifts))
    workload = Workload(seed, start, VISITS_PER_MINUTE, shifts)
    _drop_harmful_decoys(application, workload, distractors.decoys, page_minute)
    observers = plan_observers(setup, faults, settings.observers)
    commits = [one for fault in faults for one in (*fault.culprits, *fault.bystanders)] + distractors.commits
    history = _history(
        replace(application, files={**application.files, **observers.runbooks}), seed, commits, start, page
    )
    releases = {history.by_label[one.label]: one.release for one in commits if one.release}
    manifest = manifest_of(application.files)
    services = list(manifest.services)
    changes: list[SystemChange] = [*plan_deploys(history, services, releases, dice, start, _SETTLED, page)]
    changes += [*distractors.changes, *(one for fault in faults for one in (*fault.changes, *fault.causes))]
    flags_off = [*distractors.flags_off, *(flag for fault in faults for flag in fault.flags_off)]
    changes += [
        FlagSwitch(_added_at(history, flag, start), flag, False, somebody(setup)) for flag in flags_off
    ]
    changes.sort(key=lambda one: one.at)
    roomy = {manifest.services[hot.service].database or "": _ROOMY for hot in application.spec.hot_caches}
    timeline = Timeline(
        workload=workload,
        deployed=_deployed_at_start(changes),
        earlier=tuple(one for one in changes if one.at < 0),
        changes=tuple(one for one in changes if one.at >= 0),
        page_minute=page_minute,
        slowness=roomy | {name: factor for fault in faults for name, factor in fault.slowness.items()},
        dead_exporters=observers.dead_exporters,
    )
    return LabScenario(application, history, timeline, faults, distractors, observers)


def _separate_faults(
    setup: Setup, mechanisms: Sequence[Mechanism], *, same_route: bool
) -> tuple[PlannedFault, ...]:
    """Faults in different services and cohorts, whose onsets are a few minutes apart.

    With `same_route`, the first half of the tries are spent on faults that share a route.
    """
    for attempt in range(_TRIES_FOR_SEPARATE_FAULTS):
        faults = []
        for number, name in enumerate(mechanisms):
            onset = setup.onset - number * setup.dice.between(2 * 60, 8 * 60)
            faults.append(MECHANISMS[name](replace(setup, onset=onset, label=f"culprit {number}")))
        if len(faults) == 1:
            return tuple(faults)
        first, second = (set(fault.found.routes if fault.found else ()) for fault in faults)
        needs_route = same_route and first and second and attempt < _TRIES_FOR_SEPARATE_FAULTS // 2
        if _claims(faults[0]).isdisjoint(_claims(faults[1])) and not (
            needs_route and first.isdisjoint(second)
        ):
            return tuple(faults)
    raise RejectedDrawError("the faults get in each other's way")


def _claims(fault: PlannedFault) -> set[object]:
    """What no other fault may use. A change to shared code is deployed everywhere, and so claims every deploy."""
    claims: set[object] = set(fault.services)
    if fault.found:
        claims |= {(trait, value) for trait, values in fault.found.cohort.items() for value in values}
        claims |= {fault.found.slip.location, fault.found.flag or fault.found.slip.location}
    return claims | {one.slip.location for one in fault.culprits if one.slip}


def _drop_harmful_decoys(
    application: Application, workload: Workload, decoys: DecoySlips, minute: int
) -> None:
    slips = [one.slip for one in (*decoys.unreached, *decoys.harmless) if one.slip]
    harmful = harmful_after_all(application, workload, slips, minute)
    decoys.unreached = [one for one in decoys.unreached if one.slip not in harmful]
    decoys.harmless = [one for one in decoys.harmless if one.slip not in harmful]
    if len(decoys.unreached) < LEAST_UNREACHED_SLIPS:
        raise RejectedDrawError("too few slips go unreached")


def _history(
    application: Application, seed: str, commits: Sequence[WishedCommit], start: datetime, page: float
) -> RepositoryHistory:
    wishes = [
        Wish(one.label, start + timedelta(0, one.at), one.slip, one.feature, one.service, one.near)
        for one in commits
    ]
    now, quiet_from = start + timedelta(0, page - 5 * MINUTE), start + timedelta(0, _SETTLED - HOUR)
    # Not every function can be rewritten. Another one of its service then stands in.
    anywhere = [
        replace(one, near=None, service=one.near.split("/")[1]) if one.near else one for one in wishes
    ]
    with suppress(HistoryError):
        return build_history(application, Dice(f"{seed}/history"), wishes, now=now, quiet_from=quiet_from)
    try:
        return build_history(
            application, Dice(f"{seed}/history again"), anywhere, now=now, quiet_from=quiet_from
        )
    except HistoryError as error:
        raise RejectedDrawError(f"the history can't be built ({error})") from error


def _without_colliding_slips(setup: Setup, faults: Sequence[PlannedFault]) -> Setup:
    """`setup` without the slips that lie in the lines of a feature that one of the faults lands."""
    features = [
        one.feature for fault in faults for one in (*fault.culprits, *fault.bystanders) if one.feature
    ]
    slips = [*setup.harmless, *(one.slip for one in setup.slips)]
    colliding = colliding_slips(setup.application, features, slips)
    return replace(
        setup,
        slips=[one for one in setup.slips if one.slip not in colliding],
        harmless=[one for one in setup.harmless if one not in colliding],
    )


def _added_at(history: RepositoryHistory, flag: str, start: datetime) -> float:
    """A minute after the commit that added the flag, and before the run."""
    first = next(one for one in history.commits if f"[{flag}]" in one.files[FLAGS])
    return min(first.ts / 1e6 - start.timestamp() + MINUTE, -HOUR)


def _deployed_at_start(changes: Sequence[SystemChange]) -> Mapping[str, str]:
    return {one.service: one.sha for one in changes if isinstance(one, Deploy) and one.at < 0}
