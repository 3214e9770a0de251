"""A sample of an application's visits, played on the pristine code and then on changed code."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from rca_mcp.lab.application import Application, Files
from rca_mcp.lab.harm import ComparedRequest, HealthyOutcomes
from rca_mcp.lab.runtime.coverage import tracing
from rca_mcp.lab.runtime.run import Run, restore, save, seeded_state
from rca_mcp.lab.runtime.workload import LONGEST_VISIT_MINUTES, Visit, Workload
from rca_mcp.lab.slips import Slip
from rca_mcp.lab.source import definition_at

TRIED, PRISTINE = "tried", "pristine"
"""The two versions that a trial knows."""
_MINUTES, _VISITS_PER_MINUTE = 40, 30


@dataclass(frozen=True)
class TrialResult:
    """Some visits, played on changed code."""

    run: Run
    compared: list[ComparedRequest]

    @property
    def harmed(self) -> list[ComparedRequest]:
        """The requests that show harm."""
        return [one for one in self.compared if one.harm]

    def differing_in(self, *effects: str) -> set[str]:
        """The customers for whom one of those fields of `Effects` is not as in the healthy run."""
        return {one.who for one in self.compared if one.differs_in(effects)}


class VisitSample:
    """Some 1,200 visits, each with its healthy outcomes and the lines that it runs."""

    def __init__(self, application: Application) -> None:
        self.application = application
        self.workload = Workload("survey", datetime(2026, 3, 17, 13, tzinfo=UTC), _VISITS_PER_MINUTE)
        self.visits = [one for minute in range(_MINUTES) for one in self.workload.visits(application, minute)]
        self._saved = save(seeded_state(application, application.files, self.workload, TRIED))
        run = self._start(application.files, self.visits, {})
        self.outcomes = run.until(_MINUTES + LONGEST_VISIT_MINUTES)
        self.healthy = HealthyOutcomes(self.outcomes)
        self.most_retained = {
            service: max(one.retained for one in instances)
            for service, instances in run.state.instances.items()
        }
        self._by_line: dict[tuple[str, int], list[int]] = {}
        self._customers: dict[str, set[str]] = {}

    @property
    def retried_routes(self) -> tuple[str, ...]:
        """Those on which a customer whose request fails keeps trying."""
        return tuple(sorted({one.route for one in self.outcomes if one.request.insists}))

    def trace_lines(self) -> None:
        """Finds out which visits run each line. Each visit is played with an empty cache."""
        by_line, lines = defaultdict(list), set[tuple[str, int]]()
        state, files = restore(self._saved), self.application.files
        for position, visit in enumerate(self.visits):
            state.minute, state.cache, state.agenda = int(visit.at // 60), {}, []
            for database in state.databases.values():
                database.backlog = database.seen = 0.0
            run = Run(self.application, lambda _: files, self.workload, state, visits=[visit])
            for instance in run.fleet.instances():
                instance.free_at = [0.0] * len(instance.free_at)
            with tracing(lambda path, line: lines.add((path, line))):
                run.until_idle(state.minute + LONGEST_VISIT_MINUTES)
            for line in lines:
                by_line[line].append(position)
            lines.clear()
        self._by_line = dict(by_line)

    def reaching(self, slip: Slip) -> list[Visit]:
        """The visits that run the slip's line, or a line that names its constant or setting."""
        if slip.line:
            return [self.visits[one] for one in self._by_line.get((slip.path, slip.line), ())]
        name = re.compile(rf"\b{re.escape(slip.name)}\b")
        found = {
            position
            for path, text in self.application.files.items()
            if path.endswith(".py") and slip.name in text
            for number, line in enumerate(text.splitlines(), 1)
            if name.search(line)
            for position in self._by_line.get((path, number), ())
        }
        # Indexes, and settings whose names are put together, are named by no line that runs.
        return [self.visits[one] for one in sorted(found)] if len(found) > 2 else self.visits

    def customers_near(self, slip: Slip) -> set[str]:
        """Those whose visits enter the slip's function. They may reach the slip once another lets a value through."""
        if slip.location not in self._customers:
            found = slip.line and definition_at(self.application.files[slip.path], slip.line)
            lines = range(found.first_line, found.last_line + 1) if found else ()
            entering = (
                self.visits[one] for line in lines for one in self._by_line.get((slip.path, line), ())
            )
            self._customers[slip.location] = {
                one.customer.id for one in (entering if found else self.reaching(slip))
            }
        return self._customers[slip.location]

    def trial(
        self, files: Files, visits: Sequence[Visit], flags: Mapping[str, bool] | None = None
    ) -> TrialResult:
        """Plays `visits` on `files`."""
        run = self._start(files, visits, flags or {})
        outcomes = run.until_idle(int(visits[-1].at // 60) + LONGEST_VISIT_MINUTES)
        return TrialResult(run, self.healthy.compare(outcomes))

    def _start(self, files: Files, visits: Sequence[Visit], flags: Mapping[str, bool]) -> Run:
        state = restore(self._saved)
        state.minute = int(visits[0].at // 60)
        state.flags |= flags
        for database in state.databases.values():
            database.migrate(files)
        versions = {TRIED: files, PRISTINE: self.application.files}
        return Run(self.application, versions.__getitem__, self.workload, state, visits=visits, watches=True)
