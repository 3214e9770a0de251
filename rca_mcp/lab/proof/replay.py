"""Plays single visits again on the system as it is at the page, with any commits left out."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rca_mcp.lab.harm import ComparedRequest, HealthyOutcomes
from rca_mcp.lab.judging import without
from rca_mcp.lab.runtime.changes import SystemChange
from rca_mcp.lab.runtime.fleet import Versions
from rca_mcp.lab.runtime.records import Outcome
from rca_mcp.lab.runtime.run import Run, initial_state, restore
from rca_mcp.lab.runtime.state import RunState
from rca_mcp.lab.runtime.workload import LONGEST_VISIT_MINUTES, Visit
from rca_mcp.lab.scenario.builder import LabScenario


@dataclass(frozen=True)
class Replayed:
    """How the requests of some visits ended, and how much the instances then kept in memory."""

    outcomes: list[Outcome]
    retained: int

    def harmed(self, healthy: "Replayed") -> list[ComparedRequest]:
        """The requests that show harm."""
        return HealthyOutcomes(healthy.outcomes).harmed(self.outcomes)

    def differs_from(self, healthy: "Replayed") -> bool:
        """Whether a request is harmed, or more is kept in memory."""
        return bool(self.harmed(healthy)) or self.retained > healthy.retained


class Replayer:
    """Has freshly seeded databases, and the instances, flags and providers of the actual run at the page."""

    def __init__(self, scenario: LabScenario, at_page: RunState) -> None:
        self._scenario, timeline = scenario, scenario.timeline
        versions = without(scenario.history, ())
        state = initial_state(
            scenario.application, versions, timeline.deployed, timeline.workload, timeline.slowness
        )
        state.instances, state.flags = copy.deepcopy(at_page.instances), dict(at_page.flags)
        state.troubles = dict(at_page.troubles)
        run = Run(scenario.application, versions, timeline.workload, state)
        for one in run.fleet.instances():
            one.free_at, one.up_from, one.pause_seconds, one.limit_mb = (
                [0.0] * len(one.free_at),
                0.0,
                0.0,
                10**6,
            )
        self._saved = run.save()

    def play(
        self, visits: Sequence[Visit], versions: Versions, changes: Iterable[SystemChange] = ()
    ) -> Replayed:
        """Plays `visits`, which are in order of time, after `changes`."""
        state = restore(self._saved)
        state.minute = int(visits[0].at // 60)
        run = Run(
            self._scenario.application, versions, self._scenario.timeline.workload, state, visits=visits
        )
        for change in changes:
            run.fleet.apply(change)
        for service, instances in state.instances.items():
            if database := run.fleet.manifest.services[service].database:
                state.databases[database].migrate(versions(instances[0].sha))
        outcomes = run.until_idle(int(visits[-1].at // 60) + LONGEST_VISIT_MINUTES)
        return Replayed(outcomes, sum(one.retained for one in run.fleet.instances()))
