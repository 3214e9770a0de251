"""Adds up what a run's models cost, and holds back the episodes for which `--max-cost` leaves no room."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from rca_mcp.agents.llm.spending import EpisodeAccount, Spending, SpendingFile
from rca_mcp.errors import InputError
from rca_mcp.evals.agent_registry import AgentSpec
from rca_mcp.evals.folder import RunFolder, file_of
from rca_mcp.evals.play import EpisodeOutcome, EpisodeTask, ScoredEpisode
from rca_mcp.evals.request import RunRequest
from rca_mcp.evals.result import EpisodeId, EpisodeResult, FailedTry

SPENDING = "spending.json"


def check_limit(limit_usd: float | None, agent_specs: Sequence[AgentSpec]) -> None:
    """Raises `InputError` if there is a limit that can't be kept for these agents."""
    if limit_usd is None:
        return
    if not 0 < limit_usd < math.inf:
        raise InputError("--max-cost should be a number of US dollars above 0")
    models = [one.model for one in agent_specs if one.model]
    if not models:
        raise InputError("--max-cost counts only what the llm agent's models cost, and this run has none")
    if unpriced := [model.name for model in models if model.prices is None]:
        raise InputError(f"--max-cost needs the prices of {unpriced[0]}; give them in a file for --models")


class RunSpending:
    """The runner's side of the spending file. Create it while the folder is locked.

    Workers check the limit before each request. An episode that they stop has cost money and has no score, so
    the runner also avoids starting one that is unlikely to finish.
    """

    def __init__(self, request: RunRequest, folder: RunFolder) -> None:
        self._limit = request.max_cost_usd
        self._priced = {one.name for one in request.agent_specs if one.model and one.model.prices}
        self._file = SpendingFile((folder.path / SPENDING).absolute())
        self._running: dict[str, str] = {}
        """The agent of each running episode that costs money, by the episode's name in the file."""
        self._scored_costs = defaultdict[str, list[float]](list)
        self._held_back = False
        if not self._priced:
            return
        results = folder.results()
        for result in results:
            self._note_cost(result)
        with self._file.locked():
            recorded = self._file.read().total_usd if self._file.path.exists() else 0
            # The lines are all there is for a run that is older than the file.
            in_lines = sum(map(_cost, results)) + sum(map(_cost, folder.failures()))
            self._file.write(Spending(ended_usd=round(max(recorded, in_lines), 9)))

    @property
    def total_usd(self) -> float | None:
        """All that the run has spent, or None if no model has prices."""
        return self._read().total_usd if self._priced else None

    @property
    def at_limit(self) -> bool:
        """Whether the limit has been reached, or kept the last episode that was offered from starting."""
        return self._limit is not None and (self._held_back or self._read().total_usd >= self._limit)

    def has_room_for(self, episode: EpisodeId) -> bool:
        """Whether `episode` may start now: whether it and the running ones fit, at their models' mean costs.

        Until a model has a scored episode to go by, it plays one at a time.
        """
        if self._limit is None or episode.agent not in self._priced:
            return True
        spending, usual = self._read(), {agent: fmean(costs) for agent, costs in self._scored_costs.items()}
        expected = spending.ended_usd + usual.get(episode.agent, 0)
        for name, agent in self._running.items():
            expected += max(spending.running_usd.get(name, 0), usual.get(agent, 0))
        awaits_first = episode.agent not in usual and episode.agent in self._running.values()
        fits = spending.total_usd < self._limit and round(expected, 9) <= self._limit
        # While episodes are running, the answer may yet change.
        self._held_back = not fits and not self._running
        return fits and not awaits_first

    def started(self, task: EpisodeTask) -> EpisodeTask:
        """Notes that `task` is being handed out, and returns it with an account for its model."""
        if task.id.agent not in self._priced:
            return task
        name = str(file_of(task.id))
        self._running[name] = task.id.agent
        account = EpisodeAccount(self._file, name, self._limit, self._read().total_usd)
        return replace(task, agent_spec=replace(task.agent_spec, account=account))

    def ended(self, outcome: EpisodeOutcome) -> None:
        """Settles the cost of a try. For a worker that died, that is what it had recorded."""
        line = outcome.result if isinstance(outcome, ScoredEpisode) else outcome
        name = str(file_of(line.id))
        if self._running.pop(name, None) is None:
            return
        if isinstance(line, EpisodeResult):
            self._note_cost(line)
        with self._file.locked():
            spending = self._file.read()
            running = dict(spending.running_usd)
            cost = max(running.pop(name, 0), _cost(line))
            self._file.write(Spending(ended_usd=round(spending.ended_usd + cost, 9), running_usd=running))

    def _note_cost(self, result: EpisodeResult) -> None:
        if result.usage and result.usage.cost_usd is not None:
            self._scored_costs[result.agent].append(result.usage.cost_usd)

    def _read(self) -> Spending:
        with self._file.locked():
            return self._file.read()


def _cost(line: EpisodeResult | FailedTry) -> float:
    return (line.usage and line.usage.cost_usd) or 0
