"""OpenEnv's reset, step and state operations, which the REST routes and the WebSocket route share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from rca_mcp.domain.actions import Remediation
from rca_mcp.domain.step import Step
from rca_mcp.errors import ToolError
from rca_mcp.serve.connections import Connection
from rca_mcp.serve.offered import OfferedIncidents
from rca_mcp.serve.openenv.observations import (
    Metadata,
    State,
    ToolListing,
    ToolsObservation,
    Transition,
    system_observation,
    tool_observation,
)
from rca_mcp.serve.openenv.requests import (
    Action,
    BadRequestError,
    CallTool,
    ListTools,
    Reset,
    ToolCall,
    TriageAction,
)
from rca_mcp.serve.registry import (
    EXAM_HAS_ONE_EPISODE,
    FullError,
    NoEpisodeError,
    Registry,
)
from rca_mcp.serve.served_episode import ServedEpisode
from rca_mcp.serve.settings import DEFAULT_OPENENV_WAIT_SECONDS
from rca_mcp.serve.toolset import Toolset
from rca_mcp.serve.waiting import CallWait, PendingError
from rca_mcp.tools import all_tools

DEFAULT_TASK = "easy_disk_full"
FIXED_TASK = "incident"
"""What the one incident of `--incident` is called, since its own name may be the answer."""

REWARD_DECIMALS = 12


@dataclass(frozen=True)
class Failure:
    """How a refusal is reported: as an HTTP status, and as one of OpenEnv's WebSocket codes."""

    status: int
    code: str


def failure_of(error: ToolError) -> Failure:
    """The status and code for `error`."""
    kinds = {
        BadRequestError: Failure(422, "VALIDATION_ERROR"),
        NoEpisodeError: Failure(404, "SESSION_ERROR"),
        FullError: Failure(503, "CAPACITY_REACHED"),
        PendingError: Failure(503, "CAPACITY_REACHED"),
    }
    return kinds.get(type(error), Failure(409, "EXECUTION_ERROR"))


@dataclass
class _CallerState:
    """The task that an episode's OpenEnv caller asked for, and the sum of the rewards sent to it so far."""

    task_id: str | None = None
    paid: float = 0.0


class Environment:
    """OpenEnv's three operations on a registry. Refusals are `ToolError`s; see `failure_of`."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.toolset = Toolset(registry)
        self.tasks = [choice.name for choice in registry.offered.choices] or [FIXED_TASK]
        self._picked: str | None = None
        self._callers: WeakKeyDictionary[ServedEpisode, _CallerState] = WeakKeyDictionary()

    def pick(self, task: str) -> None:
        """Sets the task of resets that name none."""
        self._check_task(task)
        self._picked = task

    async def reset(self, connection: Connection, request: Reset) -> Transition:
        """Starts an episode for `connection`."""
        task = request.task_id or self._picked
        self._check_task(task)
        served = await self.registry.start(
            connection, self._incident_to_open(task), request.seed, wait=self._wait()
        )
        self._callers.setdefault(served, _CallerState()).task_id = task
        metadata = self._metadata(served, request.episode_id)
        metadata.notice = self._ignored_arguments_notice(task, request.seed)
        return Transition.to(await system_observation(served, [], 0.0, metadata))

    async def step(
        self, action: Action, find: Callable[[], Awaitable[ServedEpisode]], label: str | None
    ) -> Transition:
        """Takes `action` in the episode that `find` gives, which the caller knows as `label`."""
        if isinstance(action, ListTools):
            listings = _tool_listings(self.registry.offered)
            return Transition.to(ToolsObservation(tools=listings, reward=0.0, done=False))
        calls = (
            [ToolCall(action.tool_name, action.arguments)] if isinstance(action, CallTool) else action.calls()
        )
        served = await find()
        steps = await self._make_calls(served, calls, action)
        metadata = self._metadata(served, label)
        reward = self._take_reward(served, metadata.cumulative_reward)
        if isinstance(action, CallTool):
            return Transition.to(
                tool_observation(action.tool_name, steps[0], reward, served.episode.done, metadata)
            )
        return Transition.to(await system_observation(served, steps, reward, metadata))

    async def state(self, connection: Connection, label: str | None = None) -> State:
        """The progress of a connection's episode, or an empty state if it has none. It never starts an episode."""
        served = self.registry.current(connection)
        return State() if served is None else State.of(served, label)

    async def find(self, connection: Connection | None, episode_id: str | None = None) -> ServedEpisode:
        """The episode that `Registry.find` gives. If there is none, the error tells the client to reset."""
        try:
            return await self.registry.find(connection, episode_id, self._wait())
        except NoEpisodeError as error:
            raise NoEpisodeError(
                "There is no such episode, or it has expired. Reset to start one."
            ) from error

    def _wait(self) -> CallWait:
        """For a draw. OpenEnv has no way to report progress."""
        return CallWait(self.registry.settings.max_wait_seconds or DEFAULT_OPENENV_WAIT_SECONDS)

    async def _make_calls(self, served: ServedEpisode, calls: list[ToolCall], action: Action) -> list[Step]:
        """Makes an action's calls, up to the first that is refused or that ends the episode."""
        repeatable = (tool := all_tools().get(calls[0].tool)) and not tool.costs_step
        if served.episode.done and not repeatable:
            way_on = EXAM_HAS_ONE_EPISODE if self.registry.settings.exam else "Reset to start another."
            raise ToolError(f"The episode is over, and takes no more steps. {way_on}")
        steps = []
        for call in calls:
            steps.append(await self.toolset.call_in(served, call.tool, call.arguments))
            if steps[-1].is_error or served.episode.done:
                return steps
        # Incident Triage Env has no action that ends an episode, so its clients wait for the server to.
        if isinstance(action, TriageAction) and action.command == "remediate" and _has_run_every_fix(served):
            steps.append(await self.toolset.call_in(served, "grade", {}))
        return steps

    def _check_task(self, task: str | None) -> None:
        """Raises a `BadRequestError` if the server offers a choice of tasks and `task` is not among them."""
        # With one incident every name gets the same answer, or trying names would reveal the right one.
        if task is not None and not self.registry.offered.fixed:
            try:
                self.registry.offered.choose(task)
            except ToolError as error:
                raise BadRequestError(str(error).replace("list_incidents", "GET /tasks")) from error

    def _incident_to_open(self, task: str | None) -> str | None:
        """The incident to ask the registry for. None leaves it to the registry: the fixed one, or the exam's."""
        rejoining = self.registry.settings.exam and self.registry.episodes()
        return None if self.registry.offered.fixed else task if rejoining else task or DEFAULT_TASK

    def _ignored_arguments_notice(self, task: str | None, seed: int | None) -> str | None:
        """A notice that names the arguments of a reset that this server ignores. None if it ignores none."""
        offered = self.registry.offered
        ignored = ["task_id"] if offered.fixed and task not in (None, FIXED_TASK) else []
        ignored += ["seed"] if seed is not None and not offered.takes_seed else []
        return f"This server has one incident, and ignores {' and '.join(ignored)}." if ignored else None

    def _metadata(self, served: ServedEpisode, label: str | None) -> Metadata:
        transcript = served.episode.transcript
        grade = transcript.grade
        # A reward tells whether a step was right, so an exam pays everything at the end.
        so_far = 0.0 if served.episode.exam else sum(call.reward for call in transcript.calls)
        return Metadata(
            episode_id=label or served.id,
            task_id=self._callers.setdefault(served, _CallerState()).task_id,
            step=transcript.steps,
            max_steps=transcript.max_steps,
            cumulative_reward=grade.score if grade else round(so_far, REWARD_DECIMALS),
            available_tasks=self.tasks,
            final_score=grade.score if grade else None,
            passed=grade.passed if grade else None,
            mode=transcript.mode,
        )

    def _take_reward(self, served: ServedEpisode, earned: float) -> float:
        """Returns the part of `earned` not yet sent as a reward, and records it as sent.

        The rewards therefore sum to the score, even if steps overlap.
        """
        caller = self._callers[served]
        reward, caller.paid = earned - caller.paid, earned
        return round(reward, REWARD_DECIMALS)


def _tool_listings(offered: OfferedIncidents) -> list[ToolListing]:
    return [
        ToolListing(
            name=tool.name, description=tool.describe(graded=offered.graded), input_schema=tool.input_schema
        )
        for tool in map(all_tools().__getitem__, offered.tool_names)
    ]


def _has_run_every_fix(served: ServedEpisode) -> bool:
    """Whether the key lists remediations and each has been run: on its service, or on another where it helped."""
    key = served.episode.incident.key
    made = [
        (call.move, call.effect.verdict in ("fix", "stopgap"))
        for call in served.episode.transcript.calls
        if isinstance(call.move, Remediation) and call.effect
    ]
    listed = [fix for fix in key.fixes if isinstance(fix, Remediation)] if key else []
    return bool(listed) and all(
        any(move.action == fix.action and (move.service == fix.service or helped) for move, helped in made)
        for fix in listed
    )
