"""The runs of one scenario up to the page: the actual one, the healthy one, and one for each fault alone."""

from collections.abc import Callable, Container, Sequence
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

    def run_without(
        left_out: Sequence[PlannedFault], only: Container[str] | None = None
    ) -> tuple[Run, list[Outcome]]:
        code = without(scenario.history, [sha for fault in left_out for sha in scenario.shas(fault)])
        plays = None if only is None else lambda customer: customer.id in only
        run = Run(application, code, workload, restore(saved), only=plays)
        run.plan(one for one in later if not any(one in fault.causes for fault in left_out))
        run.plan(one for fault in left_out for one in fault.cures)
        return run, run.until(timeline.page_minute)

    healthy, healthy_outcomes = run_without(faults)
    reference = HealthyOutcomes([*early, *healthy_outcomes])
    actual.plan(later)
    compared = reference.compare(actual.until(timeline.page_minute))

    def alone(fault: PlannedFault, only: Container[str] | None) -> list[ComparedRequest]:
        return reference.compare(run_without([one for one in faults if one is not fault], only)[1])

    by_fault = _by_fault(faults, compared, alone) if faults[1:] else [compared]
    return ScenarioRuns(actual, healthy, early, healthy_outcomes, compared, by_fault)


def _by_fault(
    faults: Sequence[PlannedFault],
    compared: Sequence[ComparedRequest],
    alone: Callable[[PlannedFault, Container[str] | None], list[ComparedRequest]],
) -> list[list[ComparedRequest]]:
    """Customers whom both faults spare are spared by each, so only the harmed are played again.

    All are played where the load matters, or if that leaves some harm unexplained, as when it needs another's visit.
    """
    if not any(fault.needs_load or (fault.found and fault.found.harm == "slow") for fault in faults):
        harmed = {one.who for one in compared if one.harm in ("failed", "wrong")}
        spared = [one._replace(harm=None) for one in compared if one.who not in harmed]
        again = [[one for one in alone(fault, harmed) if one.who in harmed] for fault in faults]
        if harmed <= {one.who for requests in again for one in requests if one.harm}:
            return [sorted([*spared, *requests], key=lambda one: one.outcome.at) for requests in again]
    return [alone(fault, None) for fault in faults]
