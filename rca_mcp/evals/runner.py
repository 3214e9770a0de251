"""Runs an evaluation: plays each episode that has no score yet, saves it as it ends, and retries failures."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from rca_mcp.evals.content_hashes import check_unchanged
from rca_mcp.evals.folder import RunFolder
from rca_mcp.evals.plan import RunPlan
from rca_mcp.evals.play import EpisodeOutcome, ScoredEpisode
from rca_mcp.evals.request import RunRequest
from rca_mcp.evals.result import EpisodeId, FailedTry
from rca_mcp.evals.run_spending import RunSpending
from rca_mcp.evals.workers import Workers

TRIES = 3
"""How often one episode is tried, each time that the command is run."""
MAX_CONSECUTIVE_FAILED_EPISODES = 3
"""When this many in a row use up their tries, that agent's or incident's other episodes are skipped."""


@dataclass
class RunStatus:
    """A run's progress, in episodes."""

    planned: int
    resumed: int
    """How many had a score before this command started."""
    played: int = 0
    failures: list[FailedTry] = field(default_factory=list)
    spent_usd: float | None = None
    """What the run's models have cost, in earlier commands too. None if no model has prices."""
    at_spending_limit: bool = False

    @property
    def unscored(self) -> int:
        """How many episodes still have no score."""
        return self.planned - self.resumed - self.played


Observer = Callable[[RunStatus, EpisodeOutcome | None], None]
"""A progress callback. It is called once before the first episode, with None, and after each try."""


def evaluate(
    request: RunRequest, path: Path, start: Callable[[], Workers], observe: Observer | None = None
) -> RunStatus:
    """Runs `request` into the folder at `path`. Workers are started only if there is something to play."""
    folder = RunFolder(path)
    request.plan()  # A bad request is refused before a folder is made for it.
    with folder.locked():
        plan = request.plan(folder.plan())
        folder.check_plan(plan)
        check_unchanged(request, folder)
        spending = RunSpending(request, folder)
        folder.save_plan(plan)
        queue = _Queue(_still_to_play(plan, folder))
        status = RunStatus(plan.size, plan.size - len(queue), spent_usd=spending.total_usd)
        if observe:
            observe(status, None)
        if not queue:
            return status
        with closing(start()) as workers:
            for outcome in _outcomes(request, queue, workers, spending):
                _save(outcome, folder, status)
                if observe:
                    observe(status, outcome)
        status.spent_usd, status.at_spending_limit = spending.total_usd, spending.at_limit
    return status


class _Queue:
    """The episodes to play. It retries failed ones, and drops those of a failing agent or incident."""

    def __init__(self, episodes: list[EpisodeId]) -> None:
        self._waiting = deque(episodes)
        self._tries = Counter[EpisodeId]()
        self._failed_episodes = Counter[tuple[str, str]]()
        self._working: set[str] = set()

    def __len__(self) -> int:
        return len(self._waiting)

    def peek(self) -> EpisodeId:
        return self._waiting[0]

    def take(self) -> EpisodeId:
        return self._waiting.popleft()

    def note_score(self, episode: EpisodeId) -> None:
        self._working.add(episode.agent)
        del self._failed_episodes["agent", episode.agent], self._failed_episodes["incident", episode.incident]

    def note_failure(self, failure: FailedTry) -> None:
        episode, of_incident = failure.id, failure.cause == "incident"
        # An agent that has already scored in this run has valid settings, so its failure is retried.
        misconfigured = failure.lasting and not of_incident and episode.agent not in self._working
        blamed = "incident" if of_incident else "agent"
        failing = blamed, getattr(episode, blamed)
        self._tries[episode] += 1
        if misconfigured:
            self._failed_episodes[failing] += MAX_CONSECUTIVE_FAILED_EPISODES
        elif self._tries[episode] == TRIES or failure.cause == "limit" or (failure.lasting and of_incident):
            self._failed_episodes[failing] += 1
        else:
            self._waiting.appendleft(episode)
        if self._failed_episodes[failing] >= MAX_CONSECUTIVE_FAILED_EPISODES:
            self._waiting = deque(one for one in self._waiting if getattr(one, blamed) != failing[1])


def _still_to_play(plan: RunPlan, folder: RunFolder) -> list[EpisodeId]:
    """The episodes with no score. Those that failed before come last, so that they can't block the others."""
    scored = {result.id for result in folder.results()}
    failed = Counter(failure.id for failure in folder.failures())
    return sorted((one for one in plan.episodes() if one not in scored), key=lambda one: failed[one])


def _outcomes(
    request: RunRequest, queue: _Queue, workers: Workers, spending: RunSpending
) -> Iterator[EpisodeOutcome]:
    """Keeps the workers busy with the queue's episodes, and yields each outcome.

    A free worker gets its next task before its outcome is yielded, so that it doesn't wait while that is
    saved.
    """
    running, outcome = 0, None
    while True:
        while queue and running < workers.capacity and spending.has_room_for(queue.peek()):
            workers.submit(spending.started(request.task(queue.take())))
            running += 1
        if outcome:
            yield outcome
        if not running:
            return
        outcome, running = workers.collect(), running - 1
        spending.ended(outcome)
        if isinstance(outcome, ScoredEpisode):
            queue.note_score(outcome.result.id)
        else:
            queue.note_failure(outcome)


def _save(outcome: EpisodeOutcome, folder: RunFolder, status: RunStatus) -> None:
    if isinstance(outcome, ScoredEpisode):
        folder.add_result(outcome.result, outcome.transcript, outcome.conversation, outcome.output)
        status.played += 1
    else:
        folder.add_failure(outcome)
        status.failures.append(outcome)
