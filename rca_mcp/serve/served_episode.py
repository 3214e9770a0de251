"""One episode on a server: its calls run one at a time, in threads, and live data is topped up before each."""

import asyncio
import logging
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import anyio
from anyio.to_thread import run_sync

from rca_mcp.domain.step import Step
from rca_mcp.episode import Episode
from rca_mcp.serve.waiting import PROGRESS_INTERVAL_SECONDS, CallWait, ReportProgress
from rca_mcp.tools import all_tools

T = TypeVar("T")

_STILL_GRADING = "The episode is still being graded. Call grade again for its result: nothing is lost."

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class ServedEpisode:
    """An episode, and what the server knows about it."""

    episode: Episode
    number: int
    """Counts from 1. Unlike `id`, it grants nothing, so it may be shown to onlookers."""
    task: str | None
    """The incident's name if the caller chose it, and so already knows it."""
    sql_threads: anyio.CapacityLimiter = field(repr=False)
    """Shared by all episodes. SQL can take seconds, so it must not hold the threads that other tools need."""
    in_lab: bool = False
    id: str = field(default_factory=lambda: secrets.token_hex(12), repr=False)
    last_used: float = field(default_factory=time.monotonic)
    held: bool = False
    """Whether it is exempt from expiry: an exam's episode, or the current one of a stdio process."""
    abandoned: bool = False
    """Whether its connection has moved on, and nobody has asked for it by id since."""
    briefing: Step | None = field(default=None, repr=False)
    """The latest that its caller was handed outside the transcript, by a start or in an observation."""
    _turn: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True), repr=False)
    _grading: asyncio.Task[Step] | None = field(default=None, repr=False)
    """A call to `grade` whose result nobody has been given yet."""

    async def call(
        self, tool: str, arguments: Mapping[str, Any], report: ReportProgress | None = None
    ) -> Step:
        """Makes a tool call. Calls on one episode run one at a time, in the order they came."""
        threads = self.sql_threads if tool == "run_sql" else None
        top_up = partial(self._top_up, tool, arguments, report)
        return await self.in_turn(partial(self.episode.call, tool, **arguments), threads, top_up)

    async def call_slow(self, tool: str, arguments: Mapping[str, Any], wait: CallWait) -> Step:
        """As `call`, with progress, for an episode whose grade runs the system on for each action.

        Past the limit of `wait`, `grade` raises a `PendingError` and goes on, and the next `grade` gets its result.
        """
        if tool != "grade":
            task = asyncio.create_task(self.call(tool, arguments))
            await asyncio.wait([task], timeout=PROGRESS_INTERVAL_SECONDS / 2)
            await wait.until(task.done, "Running the system")
            return task.result()
        task = self._grading = self._grading or asyncio.create_task(self.call(tool, arguments))
        await wait.until(task.done, "Grading", _STILL_GRADING)
        if self._grading is not task:  # Another caller was given its result, and its reward.
            return await self.call_slow(tool, arguments, wait)
        self._grading = None
        return task.result()

    async def peek(
        self, tool: str, arguments: Mapping[str, Any] | None = None, report: ReportProgress | None = None
    ) -> Step:
        """Asks a read-only tool on the server's own behalf: no step, and nothing in the transcript."""
        top_up = partial(self._top_up, tool, arguments or {}, report)
        return await self.in_turn(partial(self.episode.peek, tool, **(arguments or {})), first=top_up)

    async def brief(self, report: ReportProgress | None = None) -> Step:
        """The briefing, to hand to the caller. It isn't recorded, so that transports' transcripts agree."""
        self.briefing = await self.peek("get_status", report=report)
        return self.briefing

    def stop_pull(self) -> None:
        """Cancels what is being fetched for a live incident. The next call resumes it."""
        if monitored := self.episode.incident.monitored:
            monitored.stop()

    async def close(self) -> None:
        """Frees the data, once the calls that are waiting have run."""
        with anyio.CancelScope(shield=True):
            async with self._turn:
                await run_sync(close_episode, self.episode)

    @property
    def busy(self) -> bool:
        """Whether a call is running."""
        return self._turn.locked()

    @property
    def is_spare(self) -> bool:
        """Whether it has ended or been abandoned, and no caller has yet to come back for its grade."""
        return (self.episode.done or self.abandoned) and self._grading is None

    async def in_turn(
        self,
        work: Callable[[], T],
        threads: anyio.CapacityLimiter | None = None,
        first: Callable[[], Awaitable[None]] | None = None,
    ) -> T:
        """Awaits `first` and runs `work` in a thread, while no other call on this episode runs."""
        # Waiting here, and not on the episode's own lock, keeps a queue from using up the thread pool.
        async with self._turn:
            try:
                if first:
                    await first()
                return await run_sync(work, limiter=threads)
            finally:
                self.last_used = time.monotonic()

    async def _top_up(self, name: str, arguments: Mapping[str, Any], report: ReportProgress | None) -> None:
        """Starts a live incident's top-up, and waits for it as long as that is worthwhile."""
        monitored, tool = self.episode.incident.monitored, all_tools().get(name)
        # A later page should see the data that the first one saw.
        if not monitored or not tool or arguments.get("cursor"):
            return
        since = arguments.get("since") if "since" in tool.arguments.model_fields else None
        monitored.top_up(str(since) if isinstance(since, str | int | float) else None)
        try:
            wait = CallWait(report=report)
            while awaited := monitored.waiting_for():
                await wait.pause(awaited)
        except anyio.get_cancelled_exc_class():
            if monitored.freshness().is_loading:
                monitored.stop()
            raise


def close_episode(episode: Episode) -> None:
    """Closes it, and only logs a failure."""
    try:
        episode.close()
    except Exception as error:  # One that fails must not keep the others open.
        logger.error("an episode could not be closed: %s", error)
