"""Workers that play episodes: in this process, or in child processes, of which one can die without the others."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from math import inf
from multiprocessing.connection import wait
from typing import Protocol

from rca_mcp.evals.play import EpisodeOutcome, EpisodeTask, ScoredEpisode, play
from rca_mcp.evals.worker_process import EpisodeWorker


class Workers(Protocol):
    """Plays up to `capacity` tasks at once. Each task that is submitted is collected once."""

    capacity: int

    def submit(self, task: EpisodeTask) -> None:
        """Starts a task."""

    def collect(self) -> EpisodeOutcome:
        """Waits for any task to end, and returns its outcome. If a worker dies, only its own task fails."""

    def close(self) -> None:
        """Stops whatever still runs."""


class InProcess:
    """`Workers` that play one episode at a time in this process, where a debugger can reach the agent."""

    capacity = 1

    def submit(self, task: EpisodeTask) -> None:
        self._task = task

    def collect(self) -> EpisodeOutcome:
        with redirect_stdout(sys.stderr):
            return play(self._task)

    def close(self) -> None:
        pass


class Processes:
    """`Workers` that are child processes, started when first needed and replaced when they die, hang or leak.

    The standard library's pool is not used: when one of its workers dies, every running task fails, and its
    workers outlive a killed parent.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._idle: list[EpisodeWorker] = []
        self._busy: dict[EpisodeWorker, EpisodeTask] = {}

    def submit(self, task: EpisodeTask) -> None:
        worker = self._idle.pop() if self._idle else EpisodeWorker()
        self._busy[worker] = task
        with suppress(OSError):  # The worker has died; `collect` reports that.
            worker.pipe.send(task)

    def collect(self) -> EpisodeOutcome:
        while True:
            first = min(self._busy, key=lambda worker: worker.deadline)
            seconds = None if first.deadline == inf else max(0, first.deadline - time.monotonic())
            ready = wait([worker.pipe for worker in self._busy], seconds)
            if first.pipe not in ready and time.monotonic() >= first.deadline:
                self._replace_hung(first)
            for worker in [worker for worker in self._busy if worker.pipe in ready]:
                if outcome := self._receive(worker):
                    return outcome

    def close(self) -> None:
        for worker in self._idle:
            worker.pipe.close()
        # Each may wait for its agent's processes, and meanwhile the others must not play on.
        with ThreadPoolExecutor(max(1, len(self._busy) + len(self._idle))) as threads:
            workers = [*self._busy, *self._idle]
            list(threads.map(lambda worker: worker.stop(at_once=worker in self._busy), workers))

    def _receive(self, worker: EpisodeWorker) -> EpisodeOutcome | None:
        try:
            outcome = worker.receive()
        except (EOFError, OSError):
            return self._busy.pop(worker).failure("worker", f"its process ended with status {worker.stop()}")
        if outcome:
            task = self._busy.pop(worker)
            # An interrupted function may have left threads running, or its own state half changed.
            is_unsound = isinstance(outcome, ScoredEpisode) and outcome.was_interrupted
            if is_unsound or worker.has_leaked(task.id.agent):
                worker.stop(at_once=is_unsound)
            else:
                self._idle.append(worker)
        return outcome

    def _replace_hung(self, worker: EpisodeWorker) -> None:
        """Kills a worker whose agent can't be interrupted, and has another grade the calls that it made."""
        task = self._busy.pop(worker)
        worker.stop(at_once=True)
        self.submit(replace(task, calls_to_repeat=worker.calls))
