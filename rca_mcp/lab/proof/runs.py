"""The runs of one scenario up to the page: the actual one, the healthy one, and one for each fault alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from rca_mcp.lab.harm import ComparedRequest, HealthyOutcomes
from rca_mcp.lab.judging import without
from rca_mcp.lab.runtime.changes import Deploy
from rca_mcp.lab.runtime.records import Outcome
from rca_mcp.lab.runtime.run import Run, initial_state, restore
from rca_mcp.lab.scenario.builder import LabScenario
from rca_mcp.lab.scenario.plan import PlannedFault


@dataclass(frozen=True)
class ScenarioRuns:
    """The runs share their start, and part just before the first fault."""

    actual: Run
    healthy: Run
    early: list[Outcome]
    """Those of the shared start."""
    healthy_outcomes: list[Outcome]
    compared: list[ComparedRequest]
    """The actual run's, since they parted."""
    by_fault: list[list[ComparedRequest]]
    """For each fault, those of a run that has only that one."""


def run_scenario(scenario: LabScenario) -> ScenarioRuns:
    """Only the actual run records its telemetry."""
    application, timeline, faults = scenario.application, scenario.timeline, scenario.faults
    workload, versions = timeline.workload, without(scenario.history, ())
    parting = int(min(fault.onset for fault in faults) // 60) - 1
    state = initial_state(application, versions, timeline.deployed, workload, timeline.slowness)
    actual = Run(application, versions, workload, state, records=True)
    for change in timeline.earlier:
        if not isinstance(change, Deploy):
            actual.fleet.apply(change)
    actual.plan(one for one in timeline.changes if one.at < parting * 60)
    early = actual.until(parting)
    saved, later = actual.save(), [one for one in timeline.changes if one.at >= parting * 60]

    def run_without(left_out: Sequence[PlannedFault]) -> tuple[Run, list[Outcome]]:
        code = without(scenario.history, [sha for fault in left_out for sha in scenario.shas(fault)])
        run = Run(application, code, workload, restore(saved))
        run.plan(one for one in later if not any(one in fault.causes for fault in left_out))
        run.plan(one for fault in left_out for one in fault.cures)
        return run, run.until(timeline.page_minute)

    healthy, healthy_outcomes = run_without(faults)
    reference = HealthyOutcomes([*early, *healthy_outcomes])
    actual.plan(later)
    compared = reference.compare(actual.until(timeline.page_minute))
    by_fault = [
        reference.compare(run_without([one for one in faults if one is not fault])[1])
        if faults[1:]
        else compared
        for fault in faults
    ]
    return ScenarioRuns(actual, healthy, early, healthy_outcomes, compared, by_fault)
