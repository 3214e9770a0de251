"""What OpenEnv clients get back: one observation with the fields of both older shapes."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from rca_mcp.domain.step import Step
from rca_mcp.files.documents import DEFER_BUILD
from rca_mcp.serve.served_episode import ServedEpisode
from rca_mcp.tools import all_tools


class _Shape(BaseModel):
    model_config = ConfigDict(defer_build=DEFER_BUILD)


class Metadata(_Shape):
    """Where the episode stands."""

    episode_id: str
    task_id: str | None = Field(description="Only ever a name that the caller gave.")
    step: int
    max_steps: int | None
    cumulative_reward: float
    available_tasks: list[str]
    final_score: float | None
    passed: bool | None
    mode: Literal["practice", "exam"]
    notice: str | None = Field(None, description="What the server did not do as asked.")


class _Observation(_Shape):
    reward: float
    done: bool
    metadata: Metadata


class AlertObservation(_Shape):
    """A firing alert, for Incident Triage Env's clients."""

    severity: str | None
    service: str | None
    message: str | None
    timestamp: str | None


class ActiveAlert(_Shape):
    """A firing alert that isn't suppressed, for AlertStorm's clients."""

    id: str
    service: str | None
    type: str | None
    timestamp: str | None


class ServiceObservation(_Shape):
    """Readings are percentages, and null where the data has none."""

    name: str
    status: str
    cpu: float | None = None
    memory: float | None = None
    disk: float | None = None
    error_rate: float | None = None


class SystemObservation(_Observation):
    """The answer to a reset, and to an action of either older shape."""

    incident_summary: str
    timestamp: str
    alerts: list[AlertObservation]
    services: list[ServiceObservation]
    command_output: str
    available_commands: list[str]
    active_alerts: list[ActiveAlert]
    dependency_graph: dict[str, list[str]]
    recent_logs: str = Field(description="The same text as command_output.")
    error: str | None = Field(description="Why the action was refused. It took no step.")


class ToolListing(_Shape):
    """A tool, as OpenEnv describes one."""

    name: str
    description: str
    input_schema: dict[str, Any]


class ToolsObservation(_Observation):
    """The answer to `list_tools`."""

    metadata: Metadata | None = None  # type: ignore[assignment]
    tools: list[ToolListing]


class ToolResult(_Shape):
    """A tool's readable text, and the same rows as data."""

    text: str
    data: dict[str, Any]


class ToolRefusal(_Shape):
    """Why a call was refused."""

    error_type: Literal["invalid_args", "tool_not_found"]
    message: str


class ToolObservation(_Observation):
    """The answer to `call_tool`."""

    tool_name: str
    result: ToolResult | None = None
    error: ToolRefusal | None = None


Observation = SystemObservation | ToolsObservation | ToolObservation


class Transition(_Shape):
    """The answer to a reset or a step."""

    observation: Observation
    reward: float
    done: bool

    @classmethod
    def to(cls, observation: Observation) -> Self:
        return cls(observation=observation, reward=observation.reward, done=observation.done)


class State(_Shape):
    """Progress alone: nothing about the incident."""

    episode_id: str | None = None
    step_count: int = 0
    max_steps: int | None = None
    done: bool = False

    @classmethod
    def of(cls, served: ServedEpisode, label: str | None) -> Self:
        transcript = served.episode.transcript
        return cls(
            episode_id=label or served.id,
            step_count=transcript.steps,
            max_steps=transcript.max_steps,
            done=served.episode.done,
        )


class GraderComponents(_Shape):
    """They add up to the score."""

    correctness: float = 0.0
    micro_progress: float = 0.0
    efficiency: float = 0.0


class GraderReport(_Shape):
    """A grade in AlertStorm's shape. It isn't valid where there was nothing to grade."""

    score: float
    feedback: str
    valid: bool
    in_range: bool = True
    components: GraderComponents = Field(default_factory=GraderComponents)


def grader_report(grade: Step) -> GraderReport:
    """The result of the `grade` tool as a `GraderReport`."""
    score = grade.data.get("score")
    if score is None:
        return GraderReport(score=0.0, feedback=grade.text, valid=False)
    parts = {part["name"]: part["score"] for part in grade.data["components"]}
    progress, efficiency = parts.get("investigation", 0.0), parts.get("efficiency", 0.0)
    components = GraderComponents(
        correctness=round(score - progress - efficiency, 9), micro_progress=progress, efficiency=efficiency
    )
    return GraderReport(
        score=score, feedback=grade.text, valid=True, in_range=0 <= score <= 1, components=components
    )


def tool_observation(tool: str, step: Step, reward: float, done: bool, metadata: Metadata) -> ToolObservation:
    """One call's result."""
    observation = ToolObservation(tool_name=tool[:200], reward=reward, done=done, metadata=metadata)
    if step.is_error:
        observation.error = ToolRefusal(
            error_type="invalid_args" if tool in all_tools() else "tool_not_found", message=step.text
        )
    else:
        observation.result = ToolResult(text=step.text, data=step.data)
    return observation


async def system_observation(
    served: ServedEpisode, steps: list[Step], reward: float, metadata: Metadata
) -> SystemObservation:
    """The monitors as they are now, with the text of `steps`, or the briefing if there are none."""
    briefing = await served.brief()
    status = await _all_pages(served, briefing)
    firing = [alert for alert in status["alerts"] if alert["state"] == "firing"]
    output = "\n\n".join(step.text for step in steps or [briefing])
    return SystemObservation(
        incident_summary=status["summary"],
        timestamp=f"T+{served.episode.minutes_passed}min",
        alerts=[AlertObservation(**alert, timestamp=alert["since"]) for alert in firing],
        services=[ServiceObservation(**service) for service in status["services"]],
        command_output=output,
        available_commands=served.episode.tool_names,
        active_alerts=[
            ActiveAlert(**alert, type=alert["name"], timestamp=alert["since"])
            for alert in firing
            if not alert["suppressed"]
        ],
        dependency_graph=await served.in_turn(lambda: _graph(served)),
        recent_logs=output,
        error=next((step.text for step in steps if step.is_error), None),
        reward=reward,
        done=served.episode.done,
        metadata=metadata,
    )


async def _all_pages(served: ServedEpisode, first: Step) -> Mapping[str, Any]:
    """The `get_status` data `first` with its later pages added, since an observation must be whole."""
    status, page = dict(first.data), first
    while cursor := page.data.get("next_cursor"):
        page = await served.peek("get_status", {"cursor": cursor})
        status |= {name: status[name] + page.data.get(name, []) for name in ("alerts", "services")}
    return status


def _graph(served: ServedEpisode) -> dict[str, list[str]]:
    rows = served.episode.incident.snapshot.rows("""
        SELECT name, coalesce(list(DISTINCT callee ORDER BY callee) FILTER (callee IS NOT NULL), [])
        FROM services LEFT JOIN edges ON caller = name
        GROUP BY name
        ORDER BY name
    """)
    return dict(rows)
