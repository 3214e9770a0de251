"""Draws scenarios for a seed until one passes its proof."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from rca_mcp.domain.actions import NONE
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.errors import InputError
from rca_mcp.garbage import rare_collections
from rca_mcp.lab.answer import failover_of, lab_answer_key
from rca_mcp.lab.customers import Dice
from rca_mcp.lab.judging import Truth, packed
from rca_mcp.lab.proof.blame import prove_blame, prove_rest_sound
from rca_mcp.lab.proof.impact import PLACE_FIELDS, Impact, measure_impact
from rca_mcp.lab.proof.plans import prove_plans
from rca_mcp.lab.proof.replay import Replayer
from rca_mcp.lab.proof.runs import ScenarioRuns, run_scenario
from rca_mcp.lab.recovery import FaultSigns
from rca_mcp.lab.remarks import write_remarks
from rca_mcp.lab.runtime.changes import Deploy
from rca_mcp.lab.runtime.workload import Visit
from rca_mcp.lab.scenario.builder import LabScenario, build_lab_scenario
from rca_mcp.lab.scenario.plan import PlannedFault, RejectedDrawError
from rca_mcp.lab.spec import LabDefinition, Mechanism
from rca_mcp.lab.telemetry import (
    FiringAlert,
    Instrumentation,
    lab_writer,
    new_snapshot,
    save_snapshot,
    version_of,
    write_code,
)
from rca_mcp.lab.timeline import Timeline

LAB_VERSION = 1
"""It seeds every draw, so changing it would change every released incident."""
MAX_DRAWS, _DRAWS_PER_CHOICE = 24, 6
_RECENT_MINUTES = 10
_THINNING, _MANY_CUSTOMERS = 4, 110


@dataclass(frozen=True)
class ProvenIncident:
    """An incident at the moment of the page, as plain data. Episodes share it and never change it."""

    history: dict[str, Any]
    """As `RepositoryHistory.to_data` gives it."""
    timeline: Timeline
    actual: bytes
    """The run's state, as `judging.packed` gives it."""
    instrumentation: bytes
    snapshot: bytes
    page: str
    cohort_fields: dict[str, tuple[str, ...]]
    truth: Truth
    key: AnswerKey
    witness_visits: tuple[tuple[Visit, ...], ...]
    """For each fault, visits that show its harm when they are played alone. None do for an overload."""
    rejected: tuple[str, ...]
    """Why each earlier draw of this seed was not kept."""
    content_hash: str


@rare_collections()
def draw_lab_incident(definition: LabDefinition, seed: int) -> ProvenIncident:
    """The first scenario of `seed` that passes its proof, or an `InputError` with the commonest reason for failing."""
    root, rejected = f"{LAB_VERSION}/{definition.name}/{seed}", list[str]()
    for attempt in range(MAX_DRAWS):
        # A mechanism is kept for several draws, so that those which are hard to prove stay as common as asked.
        mechanisms = _mechanisms(definition, Dice(f"{root}/mechanisms/{attempt // _DRAWS_PER_CHOICE}"))
        try:
            scenario = build_lab_scenario(definition, mechanisms, f"{root}/{attempt}")
            return _prove(definition, scenario, tuple(rejected))
        except RejectedDrawError as reason:
            rejected.append(f"{'+'.join(mechanisms)}: {reason}")
    ((usual, _),) = Counter(rejected).most_common(1)
    raise InputError(f"{definition.name}: none of {MAX_DRAWS} draws could be proven ({usual})")


def _mechanisms(definition: LabDefinition, dice: Dice) -> list[Mechanism]:
    weights, chosen = dict(definition.spec.lab.mechanisms), list[Mechanism]()
    while weights and len(chosen) < definition.spec.lab.faults:
        chosen.append(dice.weighted(weights))
        del weights[chosen[-1]]
    real = [name for name in chosen if name != "false_alarm"]
    # An overload hides all else, so it is the fault that comes last.
    return sorted(real or chosen, key=lambda name: name != "overload")


def _prove(definition: LabDefinition, scenario: LabScenario, rejected: tuple[str, ...]) -> ProvenIncident:
    runs = run_scenario(scenario)
    faults = [fault for fault in scenario.faults if NONE not in fault.services]
    impacts = [
        measure_impact(scenario, fault, compared, runs)
        for fault, compared in zip(faults, runs.by_fault, strict=False)
    ]
    replayer = Replayer(scenario, runs.actual.state)
    prove_rest_sound(scenario, runs, replayer)
    blames = [prove_blame(scenario, *one, runs, replayer) for one in zip(faults, impacts, strict=True)]
    truth = Truth(
        healthy=packed(runs.healthy),
        culprits=tuple(sha for fault in faults for sha in scenario.shas(fault)),
        fixes=tuple(action for fault in faults for action in scenario.resolved(fault.fix)),
        signs=_signs(scenario, faults, impacts),
        harmed=frozenset(one.who for one in runs.compared if one.harm),
        failover=failover_of(scenario),
        thinning=_THINNING if all(map(_shows_in_few_visits, faults, impacts)) else 1,
    )
    actual = packed(runs.actual)
    truth = prove_plans(scenario, actual, truth)
    timeline = replace(
        scenario.timeline,
        remarks=write_remarks(
            scenario,
            impacts,
            [*runs.early, *(one.outcome for one in runs.compared if not one.harm)],
            definition.spec.lab,
        ),
    )
    instrumentation = Instrumentation(scenario.application, scenario.history, timeline)
    snapshot = _snapshot(scenario, instrumentation, runs)
    since = (timeline.page_minute - _RECENT_MINUTES) * 60
    harm_per_minute = (
        sum(bool(one.harm) and one.outcome.at >= since for one in runs.compared) / _RECENT_MINUTES
    )
    proofs = list(zip(impacts, blames, strict=True))
    key = lab_answer_key(scenario, proofs, truth.fixes, harm_per_minute, definition.spec.difficulty)
    page = _page(instrumentation.firing, timeline, is_false_alarm=not faults)
    answer = key.model_dump(mode="json", exclude={"debrief"})
    content = json.dumps(
        [scenario.history.commits[-1].sha, repr(timeline.changes), page, answer], sort_keys=True
    )
    return ProvenIncident(
        history=scenario.history.to_data(),
        timeline=timeline,
        actual=actual,
        instrumentation=instrumentation.save(),
        snapshot=snapshot,
        page=page,
        cohort_fields=_cohort_fields(scenario, runs),
        truth=truth,
        key=key,
        witness_visits=tuple(one.visits for one in blames),
        rejected=rejected,
        content_hash=hashlib.sha256(content.encode()).hexdigest()[:16],
    )


def _signs(
    scenario: LabScenario, faults: Sequence[PlannedFault], impacts: Sequence[Impact]
) -> tuple[FaultSigns, ...]:
    traits = scenario.application.spec.traits
    signs = [
        FaultSigns(
            impact.routes,
            {name: values for name, values in impact.cohort.items() if name in traits},
            slowed=len(impact.harmed) if impact.kind == "slow" and not fault.slowness else 0,
        )
        for fault, impact in zip(faults, impacts, strict=True)
    ]
    shared = [fmean(sum(sign.fit(one) for sign in signs) > 1 for one in impact.harmed) for impact in impacts]
    return tuple(replace(sign, stands_out=share < 0.5) for sign, share in zip(signs, shared, strict=True))


def _shows_in_few_visits(fault: PlannedFault, impact: Impact) -> bool:
    """Whether its harm would still show if most visits outside its cohort were left out."""
    has_traits = bool(impact.cohort.keys() - set(PLACE_FIELDS))
    return not fault.needs_load and (has_traits or len(impact.harmed) >= _MANY_CUSTOMERS)


def _snapshot(scenario: LabScenario, instrumentation: Instrumentation, runs: ScenarioRuns) -> bytes:
    minute, snapshot = scenario.timeline.page_minute, new_snapshot()
    try:
        with lab_writer(snapshot) as writer:
            write_code(writer, scenario.history, scenario.timeline.time_of(minute * 60))
            writer.write(
                [*instrumentation.first_rows(), *instrumentation.rows(runs.actual.take_log(), minute)]
            )
        return save_snapshot(snapshot)
    finally:
        snapshot.close()


def _page(firing: Sequence[FiringAlert], timeline: Timeline, *, is_false_alarm: bool) -> str:
    """The first alert that fires. If none does, support pages for its tickets."""
    if firing:
        return f"{firing[0].name} on {firing[0].service}: {firing[0].message}"
    if is_false_alarm:
        raise RejectedDrawError("the false alarm raises no alert")
    tickets = sum(one.kind == "ticket" for one in timeline.remarks)
    return f"Support has had {tickets} tickets in the last hour, which is more than usual. They are among the events."


def _cohort_fields(scenario: LabScenario, runs: ScenarioRuns) -> dict[str, tuple[str, ...]]:
    """Every value that the application knows, so that those of today's absent customers can be named too."""
    timeline, fleet = scenario.timeline, runs.actual.fleet
    shas = [*timeline.deployed.values(), *(one.sha for one in timeline.changes if isinstance(one, Deploy))]
    return {
        **{
            name: tuple(dict.fromkeys((*trait.weights, *trait.usual.values())))
            for name, trait in scenario.application.spec.traits.items()
        },
        "route": tuple(sorted({one.route for one in runs.early if one.visit})),
        "instance": tuple(one.name for one in fleet.instances()),
        "zone": fleet.manifest.zones,
        "version": tuple(dict.fromkeys(map(version_of, shas))),
    }
