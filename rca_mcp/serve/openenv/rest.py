"""OpenEnv over plain HTTP, with the further routes that AlertStorm's clients use."""

from collections.abc import Awaitable, Callable
from typing import Any

from pydantic_core import from_json, to_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from rca_mcp.errors import ToolError
from rca_mcp.serve.connections import Connection, Connections
from rca_mcp.serve.openenv.baseline import Baseline
from rca_mcp.serve.openenv.environment import Environment, failure_of
from rca_mcp.serve.openenv.observations import GraderReport, State, Transition, grader_report
from rca_mcp.serve.openenv.requests import (
    Addressed,
    BadRequestError,
    Reset,
    StepRequest,
    TaskRequest,
    parse,
    parse_action,
)
from rca_mcp.serve.registry import NoEpisodeError
from rca_mcp.serve.served_episode import ServedEpisode

Handler = Callable[[dict[str, Any]], Awaitable[object]]


class RestApi:
    """The REST routes' handlers. Requests that name no episode share a default one, as older clients send no id."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._default = Connection()
        self._labelled = Connections()
        self._baseline = Baseline(environment.registry)

    def routes(self) -> list[Route]:
        """The routes, whose handlers' docstrings describe them in /openapi.json."""
        table: list[tuple[str, str, Handler]] = [
            ("POST", "/reset", self._reset),
            ("POST", "/step", self._step),
            ("GET", "/state", self._state),
            ("GET", "/tasks", self._tasks),
            ("POST", "/reset_with_task", self._reset_with_task),
            ("GET", "/baseline", self._scores),
            ("POST", "/grader", self._grader),
        ]
        return [Route(path, _endpoint(handler), methods=[method]) for method, path, handler in table]

    async def _reset(self, fields: dict[str, Any]) -> Transition:
        """Starts an episode."""
        request = parse(Reset, fields)
        connection = self._labelled.get(request.episode_id) if request.episode_id else self._default
        return await self._environment.reset(connection, request)

    async def _step(self, fields: dict[str, Any]) -> Transition:
        """Takes one action."""
        request = parse(StepRequest, fields)
        action = parse_action(request.action)
        return await self._environment.step(action, lambda: self._find(request), request.episode_id)

    async def _state(self, fields: dict[str, Any]) -> State:
        """How far the episode has come."""
        request = parse(Addressed, fields)
        if not request.episode_id:
            return await self._environment.state(self._default)
        return State.of(await self._find(request), request.episode_id)

    async def _tasks(self, _: dict[str, Any]) -> dict[str, object]:
        """The names that a reset takes."""
        description = "Incidents to investigate, diagnose and fix. Pass one to /reset as task_id."
        return {"tasks": self._environment.tasks, "description": description}

    async def _reset_with_task(self, fields: dict[str, Any]) -> dict[str, str]:
        """Picks the task of later resets that name none."""
        task = parse(TaskRequest, fields).task
        self._environment.pick(task)
        return {"status": "task_set", "task": task}

    async def _scores(self, _: dict[str, Any]) -> dict[str, float]:
        """The built-in analyst's score on each task. No model is called."""
        return await self._baseline.scores()

    async def _grader(self, fields: dict[str, Any]) -> GraderReport:
        """Ends the episode, and grades the server's own transcript of it. Only episode_id is read."""
        named = fields.get("episode_id")
        try:
            served = await self._find(Addressed(episode_id=named[:255] if isinstance(named, str) else None))
        except NoEpisodeError as error:
            return GraderReport(score=0.0, feedback=str(error), valid=False)
        return grader_report(await self._environment.toolset.call_in(served, "grade", {}))

    async def _find(self, request: Addressed) -> ServedEpisode:
        if not request.episode_id:
            return await self._environment.find(self._default)
        if request.episode_id in self._labelled:
            return await self._environment.find(self._labelled.get(request.episode_id))
        return await self._environment.find(None, request.episode_id)


def json_response(value: object, status: int = 200) -> Response:
    """Models, times and all, as JSON."""
    return Response(to_json(value, inf_nan_mode="null"), status, media_type="application/json")


def _endpoint(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            return json_response(await handler({**request.query_params, **await _body(request)}))
        except ToolError as error:
            return json_response({"detail": str(error)}, failure_of(error).status)

    endpoint.__doc__ = handler.__doc__
    return endpoint


async def _body(request: Request) -> dict[str, Any]:
    try:
        fields = from_json((await request.body()).strip() or b"null", allow_inf_nan=False)
    except (ValueError, ClientDisconnect) as error:
        raise BadRequestError(f"The body is not JSON: {error}") from error
    if not isinstance(fields, dict | None):
        raise BadRequestError("The body must be a JSON object.")
    return fields or {}
