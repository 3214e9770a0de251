"""The lab's system while the agent works on it: runs on, carries out actions, and judges them at the end."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from rca_mcp.domain.actions import Escalation, Judgement, Remediation
from rca_mcp.errors import ToolError
from rca_mcp.garbage import rare_collections
from rca_mcp.lab.application import Application
from rca_mcp.lab.draw import ProvenIncident
from rca_mcp.lab.history import RepositoryHistory
from rca_mcp.lab.judging import Judge, Truth, packed, unpacked
from rca_mcp.lab.operations import ActionEffects, Operations
from rca_mcp.lab.runtime.continuation import Continuation
from rca_mcp.lab.runtime.records import Outcome
from rca_mcp.lab.runtime.run import Run
from rca_mcp.lab.telemetry import Instrumentation, lab_writer, store_rows
from rca_mcp.snapshot import Snapshot


@dataclass(frozen=True)
class _Done:
    action: Remediation
    operation: ActionEffects
    state: bytes
    """Just before it."""
    minute: int
    was_limited: bool


class LabSystem:
    """The `LiveSystem` of a lab incident."""

    def __init__(self, application: Application, proven: ProvenIncident, snapshot: Snapshot) -> None:
        self.application, self.proven, self._snapshot = application, proven, snapshot
        self.history, timeline = RepositoryHistory.from_data(proven.history), proven.timeline
        self._operations = Operations(self.history, timeline)
        state = unpacked(proven.actual)
        self._run = Run(application, self._operations.files, timeline.workload, state, records=True)
        self._instrumentation = Instrumentation(application, self.history, timeline, proven.instrumentation)
        self._outcomes: list[Outcome] = []
        self._done: list[_Done] = []
        self._courses: dict[int, Continuation] = {}
        """By the number of actions taken. The course with one action is also the course without the next."""

    @property
    def clock(self) -> datetime:
        """The time now."""
        return self.proven.timeline.time_of(self._run.state.minute * 60).replace(tzinfo=None)

    @rare_collections()
    def wait(self, minutes: int) -> None:
        """Serves the traffic of that many minutes, and stores its telemetry."""
        minute = self._run.state.minute + minutes
        self._outcomes += self._run.until(minute)
        store_rows(self._snapshot, self._instrumentation.rows(self._run.take_log(), minute))
        vars(self).pop("_judge", None)

    def act(self, action: Remediation | Escalation) -> str:
        """Carries out an action, and says what was done."""
        if isinstance(action, Escalation):
            raise ToolError("No other team is on call. All that can be done, you can do with remediate.")
        operation = self._operations.plan(action, self._run.fleet)
        state = self._run.state
        self._done.append(
            _Done(action, operation, packed(self._run), state.minute, state.percent_admitted < 100)
        )
        if operation.commit:
            with lab_writer(self._snapshot) as writer:
                self._instrumentation.add_commit(writer, operation.commit)
        self._run.plan(operation.changes)
        return operation.report

    @rare_collections()
    def judge(self, index: int, *, final: bool) -> Judgement | None:
        """What an action did. That takes runs of twenty minutes, so it is left until the episode ends."""
        if not final:
            return None
        done = self._done[index]
        without_it = self._known_course(index, done.minute) or self._new_course(done.state)
        with_it = self._new_course(done.state, done.operation)
        self._courses = {index + 1: with_it}
        after = self._judge.forecast(with_it, done.minute)
        verdict = self._judge.verdict(
            done.action, done.operation, without_it, after, minute=done.minute, was_limited=done.was_limited
        )
        if verdict == "needless" and done.action.action == "run_job":
            # Wrong rows that no later request happens to read are worth mending all the same.
            run = self._judge.resume(done.state, self._operations.files)
            verdict = "fix" if self._judge.mends_rows(run, done.operation.changes) else verdict
        return Judgement(verdict=verdict, recovery=self._judge.recovery(after))

    @rare_collections()
    def harmed_requests(self) -> int:
        """How many requests were harmed since the page."""
        truth = self.proven.truth
        judge = (
            self._judge
            if truth.thinning == 1
            else self._new_judge(replace(truth, thinning=1, healthy_ahead=None))
        )
        return len(judge.harmed(self._outcomes, self._run.state.minute))

    @rare_collections()
    def recovery(self) -> float:
        """The share of the faults that stay away if the system now runs on, untouched."""
        now = self._run.state.minute
        course = self._known_course(len(self._done), now) or self._new_course(packed(self._run))
        return self._judge.recovery(self._judge.forecast(course, now))

    def close(self) -> None:
        """Frees the outcomes and the saved states."""
        self._outcomes, self._done, self._courses = [], [], {}
        vars(self).pop("_judge", None)

    @cached_property
    def _judge(self) -> Judge:
        return self._new_judge(self.proven.truth)

    def _new_judge(self, truth: Truth) -> Judge:
        changes = [change for done in self._done for change in done.operation.changes]
        return Judge(self.application, self.history, self.proven.timeline.workload, truth, changes)

    def _known_course(self, actions: int, minute: int) -> Continuation | None:
        """The course after that many actions, if it has been played into that minute."""
        course = self._courses.get(actions)
        return course if course and course.has_played(minute) else None

    def _new_course(self, state: bytes, operation: ActionEffects | None = None) -> Continuation:
        run = self._judge.resume(state, self._operations.files)
        run.plan(operation.changes if operation else ())
        return Continuation(run)
