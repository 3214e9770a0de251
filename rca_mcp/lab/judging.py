"""Judges actions and recovery by running the system on, beside the healthy run of the same requests."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial

from rca_mcp.domain.actions import ActionVerdict, Remediation
from rca_mcp.lab.application import Application, Files
from rca_mcp.lab.cohort import selects
from rca_mcp.lab.customers import Customer
from rca_mcp.lab.harm import ComparedRequest, HealthyOutcomes, who
from rca_mcp.lab.history import RepositoryHistory, reverted
from rca_mcp.lab.operations import ActionEffects
from rca_mcp.lab.recovery import CHANCE_HARM, FaultSigns, Forecast, lasting_harm, share_recovered
from rca_mcp.lab.runtime.changes import FlagSwitch, SystemChange
from rca_mcp.lab.runtime.compressing import compress, decompress
from rca_mcp.lab.runtime.continuation import Continuation
from rca_mcp.lab.runtime.fleet import Versions
from rca_mcp.lab.runtime.records import Outcome
from rca_mcp.lab.runtime.run import Run, restore
from rca_mcp.lab.runtime.state import RunState
from rca_mcp.lab.runtime.workload import Workload
from rca_mcp.lab.scenario.plan import RejectedDrawError

SETTLING_MINUTES, WATCHED_MINUTES = 11, 10
"""Recovery is judged on the minutes after those in which deploys roll and the visits in progress end."""
_LEAST_HARM_DONE = 3
_LEAKED_OBJECTS = 30


@dataclass(frozen=True)
class Truth:
    """All that judging needs beyond the public facts. No tool and no action's report reads it."""

    healthy: bytes
    """The healthy run at the page, as `packed` gives it."""
    culprits: tuple[str, ...]
    fixes: tuple[Remediation, ...]
    signs: tuple[FaultSigns, ...]
    harmed: frozenset[str]
    """The customers who were harmed before the page."""
    failover: str | None = None
    """The flag for a stand-by whose answers may differ from its provider's. The healthy run follows it."""
    thinning: int = 1
    """Outside the faults' cohorts, forecasts play one visit in this many. It is 1 where the load matters."""
    healthy_ahead: bytes | None = None
    """The healthy run after the page, as far as the proof played it with this thinning. No episode plays that again."""

    def watches(self, customer: Customer) -> bool:
        """Whether forecasts play that customer's visit."""
        is_hit = any(one.cohort and selects(one.cohort, customer.traits) for one in self.signs)
        return is_hit or int(customer.id[:4], 16) % self.thinning == 0


def packed(run: Run) -> bytes:
    """A run's state, small enough to keep one for each action."""
    return compress(run.save())


def unpacked(state: bytes) -> RunState:
    """A copy of the state that `packed` was called on."""
    return restore(decompress(state))


def without(history: RepositoryHistory, shas: Iterable[str]) -> Versions:
    """The history's versions as they would be had those commits never been made."""
    order = {commit.sha: number for number, commit in enumerate(history.commits)}
    newest_first = sorted(shas, key=order.__getitem__, reverse=True)

    @cache
    def files_at(version: str) -> Files:
        files: Files | None = history.commit(version).files
        for sha in newest_first:
            if files is not None and order[sha] <= order[version]:
                files = reverted(files, history, sha)
        if files is None:
            raise RejectedDrawError("a commit can't be taken out of a deployed version")
        return files

    return files_at


class Judge:
    """Compares runs with the healthy one, which it runs as far as is needed."""

    def __init__(
        self,
        application: Application,
        history: RepositoryHistory,
        workload: Workload,
        truth: Truth,
        actions: Iterable[SystemChange] = (),
    ) -> None:
        self._application, self._workload, self._truth = application, workload, truth
        self._healthy_versions = without(history, truth.culprits)
        self._failovers = failovers(truth, actions)
        self.healthy = self._new_healthy()

    def resume(self, state: bytes, versions: Versions) -> Run:
        """A run from a state that `packed` gave."""
        return self._run(versions, unpacked(state))

    def harmed(self, outcomes: Sequence[Outcome], until_minute: int) -> list[ComparedRequest]:
        """Those of a run's outcomes before that minute that show harm."""
        return self._healthy_outcomes(until_minute).harmed(outcomes)

    def forecast(
        self, course: Continuation, began: int, is_enough: Callable[[Forecast], bool] = lambda _: False
    ) -> Forecast:
        """What happens in `course` from the minute `began` on.

        Each minute can only add harm. So a caller that needs no more than some harm says so with `is_enough`,
        and gets the forecast as soon as that holds.
        """
        settled = began + SETTLING_MINUTES
        end, signs = settled + WATCHED_MINUTES, self._truth.signs
        healthy, harmed, visitors = self._healthy_outcomes(end), list[ComparedRequest](), set[str]()
        for minute in range(began, end):
            if is_enough(so_far := Forecast(harmed, lasting_harm(harmed, settled, signs), leaks=False)):
                return so_far
            outcomes = course.minute(minute).outcomes
            harmed += healthy.harmed(outcomes)
            visitors |= {who(one) for one in outcomes if minute >= settled}
        usual = self.healthy.before(end)
        leaks = any(
            retained > 1.5 * max(one.retained[service] for one in usual) + _LEAKED_OBJECTS
            for service, retained in course.minute(end - 1).retained.items()
        )
        return Forecast(harmed, lasting_harm(harmed, settled, signs, len(visitors)), leaks)

    def mends_rows(self, run: Run, changes: Sequence[SystemChange]) -> bool:
        """Whether a job gives rows the contents that they have in the healthy run, which is further on."""
        before, healthy = _rows(run), self._new_healthy().run
        healthy.until(run.state.minute + SETTLING_MINUTES + WATCHED_MINUTES)
        run.state.agenda.clear()
        alone = Run(self._application, run.fleet.versions, self._workload, run.state, visits=())
        alone.plan(changes)
        alone.until(run.state.minute + 1)
        return bool((_rows(alone) - before) & _rows(healthy))

    def recovery(self, forecast: Forecast) -> float:
        """The share of the faults that are gone. It stays below 1 while any harm lasts."""
        return share_recovered(forecast, self._truth.signs)

    def verdict(
        self,
        action: Remediation,
        operation: ActionEffects,
        without_it: Continuation,
        after: Forecast,
        *,
        minute: int,
        was_limited: bool,
    ) -> ActionVerdict:
        """What an action at that minute did, given the system's course without it and the forecast with it."""
        truth = self._truth
        if action.action == "restore_traffic":
            return "fix" if was_limited else "needless"
        if action.action == "limit_traffic" and any(one.action == action.action for one in truth.fixes):
            return "fix"
        is_listed = any(
            (one.action, one.target) == (action.action, action.target) for one in truth.fixes if one.target
        )
        is_known_fix = is_listed or bool(set(operation.undone) & set(truth.culprits))
        harmed = ({one.who for one in after.harmed if one.harm != "slow"} | after.customers) - truth.harmed

        def does_harm(before: Forecast) -> bool:
            anyway = {one.who for one in before.harmed}
            # While a leak lasts, a restart only changes who meets the next kill, so only a rise in their number counts.
            added = len(harmed) - len(anyway) if after.leaks else len(harmed - anyway)
            return added >= max(_LEAST_HARM_DONE, len(anyway) // 5)

        before = self.forecast(without_it, minute, lambda so_far: is_known_fix and not does_harm(so_far))
        if does_harm(before):
            return "harmful"
        if is_known_fix or self.recovery(after) > self.recovery(before):
            return "fix"
        relieved = before.customers - after.customers
        relieves = len(relieved) > CHANCE_HARM and len(after.harmed) < 0.85 * len(before.harmed)
        return "stopgap" if relieves else "needless"

    def _run(self, versions: Versions, state: RunState) -> Run:
        return Run(self._application, versions, self._workload, state, only=self._truth.watches)

    def _new_healthy(self) -> Continuation:
        if self._truth.healthy_ahead and not self._failovers:
            return Continuation.unpack(self._truth.healthy_ahead, partial(self._run, self._healthy_versions))
        run = self.resume(self._truth.healthy, self._healthy_versions)
        run.plan(self._failovers)
        return Continuation(run)

    def _healthy_outcomes(self, until_minute: int) -> HealthyOutcomes:
        return HealthyOutcomes(one for played in self.healthy.before(until_minute) for one in played.outcomes)


def failovers(truth: Truth, actions: Iterable[SystemChange]) -> list[FlagSwitch]:
    """Those of `actions` that the healthy run follows."""
    return [one for one in actions if isinstance(one, FlagSwitch) and one.flag == truth.failover]


def _rows(run: Run) -> set[tuple[object, ...]]:
    rows: set[tuple[object, ...]] = set()
    for database in run.state.databases.values():
        connection = database.unmetered()
        for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            rows.update((table, *row) for row in connection.execute(f'SELECT * FROM "{table}"'))
    return rows
