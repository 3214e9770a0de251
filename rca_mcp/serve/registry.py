"""A server's episodes: who may reach which, how many there are, and when they go.

All bookkeeping happens on the event loop. Only opening, calling and closing an episode run in threads.
"""

import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from typing import TYPE_CHECKING

import anyio
from anyio.to_thread import run_sync

from rca_mcp.errors import ToolError
from rca_mcp.sandbox.limits import MAX_WORKERS
from rca_mcp.serve.connections import Connection
from rca_mcp.serve.offered import OfferedIncidents
from rca_mcp.serve.served_episode import ServedEpisode, close_episode
from rca_mcp.serve.settings import Settings
from rca_mcp.serve.waiting import CallWait

if TYPE_CHECKING:
    from rca_mcp.live import LiveScope

MAX_ENDED_EPISODES = 128
"""Ended episodes are kept so that `grade` can be asked again; past this many, the oldest go."""
MAX_OPENING_AT_ONCE = 4
MAX_SWEEP_INTERVAL_SECONDS = 30.0
MAX_LIVE_STARTS_PER_MINUTE = 10
"""Each start of a live episode pulls its whole window from servers that are busy with an outage."""
LIVE_SPARE_SECONDS = 600
"""Nothing ends a live episode, so one that has been idle this long is closed when its place is needed."""

EXAM_HAS_ONE_EPISODE = "This is an exam: it has one episode, which can't be restarted or replaced."
_USE_AN_OPEN_ONE = (
    "Go on with the episode_id that you have, which an earlier since extends, or try again later."
)


class NoEpisodeError(ToolError):
    """A call that reaches no episode: none was started, its id is unknown, or it has expired."""


class FullError(ToolError):
    """The server holds as many episodes as it may."""


class Registry:
    """Every episode of one server. Creating it raises `InputError` if the settings are bad."""

    def __init__(self, settings: Settings, offered: OfferedIncidents | None = None) -> None:
        self.settings = settings
        self.offered = offered or OfferedIncidents(settings)
        self._episodes: dict[str, ServedEpisode] = {}
        self._closing: set[ServedEpisode] = set()
        self._numbers = count(1)
        self._opening: list[bool] = []
        """For each episode that is being opened, whether it is the lab's."""
        self._openers = anyio.CapacityLimiter(MAX_OPENING_AT_ONCE)
        self._sql_threads = anyio.CapacityLimiter(MAX_WORKERS)
        self._exam = Connection(holds=True)
        self._anonymous = Connection()
        self._live_starts: deque[float] = deque(maxlen=MAX_LIVE_STARTS_PER_MINUTE)

    def episodes(self) -> list[ServedEpisode]:
        """The episodes that are open now, oldest first."""
        return list(self._episodes.values())

    def current(self, connection: Connection) -> ServedEpisode | None:
        """The connection's episode, if it has one that is open."""
        return self._episodes.get((self._exam if self.settings.exam else connection).episode_id or "")

    async def start(
        self,
        connection: Connection | None,
        incident: str | None = None,
        seed: int | None = None,
        scope: "LiveScope | None" = None,
        wait: CallWait | None = None,
    ) -> ServedEpisode:
        """A new episode, which becomes the connection's own. In an exam, the one episode, as it stands.

        A `PendingError` leaves the connection with the episode that it had.
        """
        connection = self._exam if self.settings.exam else connection or Connection()
        async with connection.changing:
            if self.settings.exam and connection.episode_id:
                return self._rejoin(incident, seed)
            served = await self._open(connection, incident, seed, scope, wait)
            await self._hand_over(connection, served, private=False)
            return served

    async def find(
        self, connection: Connection | None, episode_id: str | None = None, wait: CallWait | None = None
    ) -> ServedEpisode:
        """The episode that a call is for. A connection's first call opens one, if there is one incident."""
        if episode_id is not None:
            return self._by_id(episode_id, "No episode has this episode_id: it is mistyped, or has expired.")
        connection = self._exam if self.settings.exam else connection or self._shared()
        if connection is None:
            raise NoEpisodeError(
                "This protocol doesn't tell callers apart, so each call needs an episode_id. "
                "Call start_incident to get one."
            )
        async with connection.changing:
            if connection.episode_id is not None:
                return self._by_id(connection.episode_id, "This connection's episode has expired.")
            if not self.offered.fixed:
                raise NoEpisodeError("No incident is open. Call list_incidents, then start_incident.")
            served = await self._open(connection, None, None, None, wait)
            await self._hand_over(connection, served, private=True)
            return served

    async def leave(self, connection: Connection) -> None:
        """Lets go of a connection's episode. One whose id was given out stays until it expires."""
        served = self._episodes.get(connection.episode_id or "")
        if served is not None:
            served.held, served.abandoned = False, True
            served.stop_pull()
            if connection.private:
                await self._drop([served])

    async def discard(self, connection: Connection | None, served: ServedEpisode) -> None:
        """Closes an episode whose start was cancelled, and whose id nobody has."""
        if connection and connection.episode_id == served.id:
            connection.episode_id = None
        await self._drop([served])

    async def sweep(self) -> None:
        """Closes the episodes that have been idle for too long."""
        deadline = time.monotonic() - self.settings.idle_seconds
        await self._drop([served for served in self._at_rest() if served.last_used <= deadline])

    @asynccontextmanager
    async def sweeping(self) -> AsyncIterator[None]:
        """Sweeps in the background while the block runs."""

        async def keep_sweeping() -> None:
            while True:
                await anyio.sleep(min(self.settings.idle_seconds / 2, MAX_SWEEP_INTERVAL_SECONDS))
                await self.sweep()

        async with anyio.create_task_group() as group:
            group.start_soon(keep_sweeping)
            try:
                yield
            finally:
                group.cancel_scope.cancel()

    def close(self) -> None:
        """Closes every episode, after its running call. It needs no event loop, so it can follow a signal."""
        self.stop_pulls()
        while self._episodes:
            close_episode(self._episodes.popitem()[1].episode)
        # One that is being closed may be saving its snapshot, in a thread that would end with the process.
        for served in list(self._closing):
            close_episode(served.episode)
        self.offered.close()

    def stop_pulls(self) -> None:
        """Cancels every fetch from live sources and every draw, so that the calls that wait are answered now."""
        self.offered.stop_draws()
        for served in self.episodes():
            served.stop_pull()

    def _shared(self) -> Connection | None:
        """Callers who can't be told apart share live sources' default window, while no other episode is open."""
        if not self.offered.live or self._episodes.keys() - {self._anonymous.episode_id}:
            return None
        if not self._episodes:
            self._anonymous.episode_id = None
        return self._anonymous

    def _by_id(self, episode_id: str, missing: str) -> ServedEpisode:
        served = self._episodes.get(episode_id)
        if served is None:
            way_out = (
                "Leave it out in an exam." if self.settings.exam else "Call start_incident for a new one."
            )
            raise NoEpisodeError(f"{missing} {way_out}")
        served.last_used, served.abandoned = time.monotonic(), False
        return served

    def _rejoin(self, incident: str | None, seed: int | None) -> ServedEpisode:
        (served,) = self._episodes.values()
        another = served.task is not None and (
            self.offered.choose(incident or served.task) != self.offered.choose(served.task)
            or seed not in (None, served.episode.incident.seed)
        )
        if served.episode.done or another:
            raise ToolError(f"{EXAM_HAS_ONE_EPISODE} Call grade for its score.")
        return served

    async def _open(
        self,
        connection: Connection,
        incident: str | None,
        seed: int | None,
        scope: "LiveScope | None",
        wait: CallWait | None,
    ) -> ServedEpisode:
        in_lab, starts = self.offered.in_lab(incident), self._live_starts
        async with self.offered.opener(incident, seed, scope, wait or CallWait()) as opener:
            if len(starts) == starts.maxlen and time.monotonic() - starts[0] < 60:
                raise FullError(f"The server starts at most {len(starts)} pulls a minute. {_USE_AN_OPEN_ONE}")
            await self._make_room(connection.episode_id, in_lab)
            if self.offered.live:
                starts.append(time.monotonic())
            self._opening.append(in_lab)
            try:
                episode = await run_sync(opener, limiter=self._openers)
            finally:
                self._opening.remove(in_lab)
        served = ServedEpisode(episode, next(self._numbers), incident, self._sql_threads, in_lab)
        self._episodes[served.id] = served
        return served

    async def _hand_over(self, connection: Connection, served: ServedEpisode, *, private: bool) -> None:
        await self.leave(connection)
        connection.episode_id, connection.private = served.id, private
        served.held = connection.holds

    async def _make_room(self, replacing: str | None, in_lab: bool) -> None:
        """Returns with a place free, having closed nothing that somebody is still working on."""
        ended = [served for served in self._at_rest() if served.episode.done]
        await self._drop(ended[:-MAX_ENDED_EPISODES])
        while full := self._full_limit(in_lab):
            limit, counted = full
            spare = [one for one in self._at_rest() if one in counted and one.is_spare]
            spare = spare or [served for served in counted if served.id == replacing]
            if self.offered.live and not spare:
                spare = [
                    one for one in self._at_rest() if time.monotonic() - one.last_used > LIVE_SPARE_SECONDS
                ]
            if not spare:
                way_out = _USE_AN_OPEN_ONE if self.offered.live else "End one with grade, or try again later."
                raise FullError(f"The server is at its limit of {limit}. {way_out}")
            await self._drop([min(spare, key=lambda served: not served.episode.done)])

    def _full_limit(self, in_lab: bool) -> tuple[str, set[ServedEpisode]] | None:
        """The limit that one more episode would pass, in words, and the episodes that count against it."""
        labs = {served for served in self._episodes.values() if served.in_lab} if in_lab else set()
        if in_lab and len(labs) + sum(self._opening) >= self.settings.max_lab_episodes:
            return f"{self.settings.max_lab_episodes:,} open lab episodes", labs
        if len(self._episodes) + len(self._opening) >= self.settings.max_episodes:
            return f"{self.settings.max_episodes:,} open episodes", set(self._episodes.values())
        return None

    def _at_rest(self) -> list[ServedEpisode]:
        """The episodes that may be closed, least recently used first."""
        resting = [served for served in self._episodes.values() if not served.held and not served.busy]
        return sorted(resting, key=lambda served: served.last_used)

    async def _drop(self, leaving: list[ServedEpisode]) -> None:
        # All are out of reach before the first wait, so that no call finds one that is about to close.
        for served in leaving:
            self._episodes.pop(served.id, None)
        self._closing.update(leaving)
        for served in leaving:
            await served.close()
            self._closing.discard(served)
