"""The JSON routes that the web console's page calls, to list, start, play and follow episodes.

Playing an episode takes its secret id. Following one, which only reads, takes just its number.
"""

import secrets
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from pydantic import Field, ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from rca_mcp.domain.step import Step
from rca_mcp.serve.console.feed import feed
from rca_mcp.serve.console.replies import reply
from rca_mcp.serve.console.watched import WatchedEpisode
from rca_mcp.serve.openenv.rest import json_response
from rca_mcp.serve.registry import NoEpisodeError, Registry
from rca_mcp.serve.served_episode import ServedEpisode
from rca_mcp.serve.toolset import Toolset
from rca_mcp.serve.waiting import PendingStep
from rca_mcp.tools.arguments import Arguments

MAX_LISTED_EPISODES = 100
MAX_KEPT_FOR_FOLLOWERS = 8

_GONE = "This episode is gone: its client left, it expired, or the server was restarted."

A = TypeVar("A", bound=Arguments)


class _Start(Arguments):
    incident: str | None = None
    seed: str | None = None
    """The seed as text, since a browser's numbers lose digits."""
    since: str | None = None
    until: str | None = None
    """The stretch of time to pull from live sources."""


class _Numbered(Arguments):
    number: int
    run: str | None = None
    """Which run of the server the page means. After a restart, the same number is another episode."""


class _Feed(_Numbered):
    episode_id: str | None = None
    after: int | None = Field(None, ge=0)
    """How many calls the page has; None when it has nothing yet."""
    refresh: bool = False
    """Whether to top up live sources, and to answer even if there is no new call."""


class _Call(Arguments):
    episode_id: str
    tool: str
    arguments: dict[str, Any] = Field(default_factory=dict)
    request_id: str = Field(default_factory=secrets.token_hex, max_length=100)
    """The same for each attempt to send one call."""


class _Peek(_Numbered):
    tool: str
    arguments: dict[str, Any] = Field(default_factory=dict)


class ConsoleApi:
    """The handlers of the `/console/` routes. They serve only our own page, and may change with any release."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._toolset = Toolset(registry)
        self._run = secrets.token_hex(4)
        self._watched: WeakKeyDictionary[ServedEpisode, WatchedEpisode] = WeakKeyDictionary()
        self._followed: deque[ServedEpisode] = deque(maxlen=MAX_KEPT_FOR_FOLLOWERS)

    def routes(self) -> list[Route]:
        """The routes, each of which takes and gives JSON."""
        return [
            _route("lobby", Arguments, self._lobby),
            _route("start", _Start, self._start),
            _route("feed", _Feed, self._feed),
            _route("call", _Call, self._call),
            _route("peek", _Peek, self._peek),
        ]

    async def _lobby(self, _: Arguments) -> Response:
        """Lists the incidents that can be started and the episodes that are open."""
        offered, episodes = self._registry.offered, self._registry.episodes()
        incidents = [
            {name: getattr(one, name) for name in ("name", "suite", "description", "seeded", "in_lab")}
            for one in offered.choices
        ]
        return json_response(
            {
                "run": self._run,
                "exam": self._registry.settings.exam,
                "graded": offered.graded,
                "live": offered.live is not None,
                "takes_seed": offered.takes_seed and offered.graded,
                "incidents": incidents,
                "episodes": [self._summary(served) for served in reversed(episodes[-MAX_LISTED_EPISODES:])],
                "total_episodes": len(episodes),
            }
        )

    async def _start(self, request: _Start) -> Response:
        earlier = set(self._registry.episodes())
        step = await self._toolset.call(None, "start_incident", request.model_dump(exclude_none=True))
        if step.is_error:
            return reply(_result(step) | {"pending": isinstance(step, PendingStep)})
        served = await self._registry.find(None, step.data["episode_id"])
        self._watch(served).started_by_hand |= served not in earlier
        return reply({"number": served.number, "episode_id": served.id, "run": self._run})

    async def _feed(self, request: _Feed) -> Response:
        """Answers a poll with the episode's new calls and its state, or with null if there is no new call."""
        playing = request.episode_id is not None
        served = await self._registry.find(None, request.episode_id) if playing else self._follow(request)
        watched = self._watch(served)
        if request.refresh and watched.may_peek:
            await served.peek("get_status")
        elif request.after == len(served.episode.transcript.calls):
            # Taking the episode's turn for nothing would keep one that is only watched from expiring.
            return reply(None)
        news = await served.in_turn(
            partial(feed, watched, request.after, playing=playing, briefing=served.briefing)
        )
        # An id lets its holder act, and an agent may put one in any argument, as by misspelling `episode_id`.
        ids = [one.id for one in self._registry.episodes()]
        return reply({"episode": self._summary(served), **vars(news)}, ids)

    async def _call(self, request: _Call) -> Response:
        served = await self._registry.find(None, request.episode_id)
        call = partial(self._toolset.call_in, served, request.tool, request.arguments)
        return reply(_result(await self._watch(served).call_once(request.request_id, call)))

    async def _peek(self, request: _Peek) -> Response:
        """Runs a query that costs no step, and that the transcript doesn't record."""
        served = self._numbered(request)
        watched = self._watch(served)
        if not watched.may_peek:
            return json_response({"detail": "This episode can't be queried for free."}, 403)
        step = await served.peek(request.tool, request.arguments)
        data = await served.in_turn(partial(watched.charted, request.tool, step.data))
        return reply(_result(step) | {"data": data})

    def _watch(self, served: ServedEpisode) -> WatchedEpisode:
        if served not in self._watched:
            self._watched[served] = WatchedEpisode(served.episode)
        return self._watched[served]

    def _follow(self, request: _Feed) -> ServedEpisode:
        """The episode that a follower asks for by number, even a closed one if it has calls that the page lacks.

        An agent may make its last calls and leave between two polls, so the last few followed episodes are kept.
        """
        for served in self._followed:
            has_news = len(served.episode.transcript.calls) > (request.after or 0)
            if has_news and self._is_meant(served, request):
                return served
        served = self._numbered(request)
        if served not in self._followed:
            self._followed.append(served)
        return served

    def _numbered(self, request: _Numbered) -> ServedEpisode:
        for served in self._registry.episodes():
            if self._is_meant(served, request):
                return served
        raise NoEpisodeError(f"No open episode has the number {request.number}.")

    def _is_meant(self, served: ServedEpisode, request: _Numbered) -> bool:
        return served.number == request.number and request.run in (None, self._run)

    def _summary(self, served: ServedEpisode) -> dict[str, object]:
        """The summary of an episode that the page shows.

        It names the incident only if a caller chose it by name. It never gives an exam's seed, with which the exam
        could be rehearsed.
        """
        episode, watched = served.episode, self._watch(served)
        seed = episode.transcript.seed if served.task and not episode.exam else None
        return {
            "number": served.number,
            "incident": served.task,
            "seed": None if seed is None else str(seed),
            "step": episode.transcript.steps,
            "max_steps": episode.transcript.max_steps,
            "done": episode.done,
            "abandoned": served.abandoned,
            "player": watched.player,
            "may_peek": watched.may_peek,
        }


def _result(step: Step) -> dict[str, object]:
    return {"text": step.text, "data": step.data, "is_error": step.is_error}


def _route(name: str, model: type[A], handler: Callable[[A], Awaitable[Response]]) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            return await handler(model.model_validate_json(await request.body()))
        except (ValidationError, ClientDisconnect):
            return json_response({"detail": "The server can't read this request. Reload the page."}, 400)
        except NoEpisodeError:
            return json_response({"detail": _GONE}, 404)

    return Route(f"/console/{name}", endpoint, methods=["POST"], include_in_schema=False)
