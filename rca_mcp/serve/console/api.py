"""The JSON routes that the web console's page calls, to list, start, play and follow episodes.

Playing an episode takes its secret id. Following one, which only reads, takes just its number.
"""

from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar
from weakref import WeakSet

from pydantic import Field, ValidationError
from pydantic_core import to_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from rca_mcp.domain.step import Step
from rca_mcp.serve.console.feed import feed
from rca_mcp.serve.openenv.rest import json_response
from rca_mcp.serve.registry import NoEpisodeError, Registry
from rca_mcp.serve.served_episode import ServedEpisode
from rca_mcp.serve.toolset import Toolset
from rca_mcp.serve.waiting import PendingStep
from rca_mcp.tools.arguments import Arguments

MAX_LISTED_EPISODES = 100
MAX_KEPT_FOR_FOLLOWERS = 8

A = TypeVar("A", bound=Arguments)


class _Start(Arguments):
    incident: str | None = None
    seed: str | None = None
    """The seed as text, since a browser's numbers lose digits."""


class _Feed(Arguments):
    number: int
    episode_id: str | None = None
    after: int | None = Field(None, ge=0)
    """How many calls the page has; None when it has nothing yet."""


class _Call(Arguments):
    episode_id: str
    tool: str
    arguments: dict[str, Any] = Field(default_factory=dict)


class _Peek(Arguments):
    number: int
    tool: str
    arguments: dict[str, Any] = Field(default_factory=dict)


class ConsoleApi:
    """The handlers of the `/console/` routes. They serve only our own page, and may change with any release."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._toolset = Toolset(registry)
        self._by_hand: WeakSet[ServedEpisode] = WeakSet()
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
            {"name": one.name, "suite": one.suite, "description": one.description, "seeded": one.seeded}
            for one in offered.choices
        ]
        return json_response(
            {
                "exam": self._registry.settings.exam,
                "takes_seed": offered.takes_seed,
                "incidents": incidents,
                "episodes": [self._summary(served) for served in reversed(episodes[-MAX_LISTED_EPISODES:])],
                "total_episodes": len(episodes),
            }
        )

    async def _start(self, request: _Start) -> Response:
        step = await self._toolset.call(None, "start_incident", request.model_dump(exclude_none=True))
        if step.is_error:
            return json_response(_result(step) | {"pending": isinstance(step, PendingStep)})
        served = await self._registry.find(None, step.data["episode_id"])
        self._by_hand.add(served)
        return json_response({"number": served.number, "episode_id": served.id})

    async def _feed(self, request: _Feed) -> Response:
        """Answers a poll with the episode's new calls and its state, or with null if there is no new call."""
        playing = request.episode_id is not None
        served = await self._registry.find(None, request.episode_id) if playing else self._follow(request)
        if request.after == len(served.episode.transcript.calls):
            # Taking the episode's turn for nothing would keep one that is only watched from expiring.
            return json_response(None)
        work = partial(feed, served.episode, request.after or 0, playing=playing, briefing=served.briefing)
        news = await served.in_turn(work)
        words = served.episode.incident.vocabulary
        vocabulary = {
            "causes": {name: entry.about for name, entry in words.causes.items()},
            "actions": {
                name: f"{entry.about} ({entry.arguments or 'no arguments'})"
                if words.declares_arguments
                else entry.about
                for name, entry in words.actions.items()
            },
        }
        return self._without_ids({"episode": self._summary(served), "vocabulary": vocabulary, **vars(news)})

    async def _call(self, request: _Call) -> Response:
        served = await self._registry.find(None, request.episode_id)
        return json_response(_result(await self._toolset.call_in(served, request.tool, request.arguments)))

    async def _peek(self, request: _Peek) -> Response:
        """Runs a follower's query in an agent's episode, at no cost in steps."""
        served = self._numbered(request.number)
        if not self._may_peek(served):
            return json_response({"detail": "Only an agent's practice episode may be queried for free."}, 403)
        return json_response(_result(await served.peek(request.tool, request.arguments)))

    def _may_peek(self, served: ServedEpisode) -> bool:
        """Whether followers may query this episode for free. Only an agent's practice episode allows it.

        Otherwise a person could follow their own episode in another tab, and get their queries for free.
        """
        return not served.episode.exam and served not in self._by_hand

    def _follow(self, request: _Feed) -> ServedEpisode:
        """The episode that a follower asks for by number, even a closed one if it has calls that the page lacks.

        An agent may make its last calls and leave between two polls, so the last few followed episodes are kept.
        """
        for served in self._followed:
            if served.number == request.number and len(served.episode.transcript.calls) > (
                request.after or 0
            ):
                return served
        served = self._numbered(request.number)
        if served not in self._followed:
            self._followed.append(served)
        return served

    def _numbered(self, number: int) -> ServedEpisode:
        for served in self._registry.episodes():
            if served.number == number:
                return served
        raise NoEpisodeError(f"No open episode has the number {number}.")

    def _summary(self, served: ServedEpisode) -> dict[str, object]:
        """The summary of an episode that the page shows.

        It names the incident only if a caller chose it by name. It never gives an exam's seed, with which the exam
        could be rehearsed.
        """
        episode = served.episode
        seed = episode.transcript.seed if served.task and not episode.exam else None
        return {
            "number": served.number,
            "incident": served.task,
            "seed": None if seed is None else str(seed),
            "step": episode.transcript.steps,
            "max_steps": episode.transcript.max_steps,
            "done": episode.done,
            "by_hand": served in self._by_hand,
            "may_peek": self._may_peek(served),
        }

    def _without_ids(self, value: object) -> Response:
        """`value` as a JSON response, with the id of every open episode hidden.

        An id lets its holder act, and an agent may put one in any argument, as by misspelling `episode_id`.
        """
        body = to_json(value, inf_nan_mode="null")
        for served in self._registry.episodes():
            body = body.replace(served.id.encode(), b"[episode id]")
        return Response(body, media_type="application/json")


def _result(step: Step) -> dict[str, object]:
    return {"text": step.text, "data": step.data, "is_error": step.is_error}


def _route(name: str, model: type[A], handler: Callable[[A], Awaitable[Response]]) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            return await handler(model.model_validate_json(await request.body()))
        except (ValidationError, ClientDisconnect):
            return json_response({"detail": "The server can't read this request. Reload the page."}, 400)
        except NoEpisodeError:
            return json_response({"detail": "This episode is gone: its client left, or it expired."}, 404)

    return Route(f"/console/{name}", endpoint, methods=["POST"], include_in_schema=False)
