"""Plays one episode by exam rules. An agent's crash is scored; any other failure gives no score."""

import asyncio
import inspect
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from rca_mcp.agents.llm.conversation import Conversation
from rca_mcp.agents.provider import LimitError, as_provider_error, fit_to_save
from rca_mcp.agents.toolbox import Agent, Toolbox
from rca_mcp.catalogue import load_incident
from rca_mcp.domain.transcript import Call, Transcript
from rca_mcp.errors import InputError, RcaError
from rca_mcp.evals import processes
from rca_mcp.evals.agent_registry import AgentSpec
from rca_mcp.evals.result import EpisodeId, EpisodeResult, FailedTry, FailureCause
from rca_mcp.evals.supervision import Notify, SupervisedEpisode, TimeLimitReached, Watcher

_PAUSED_SHARE = 0.1
"""A model that runs out of time isn't blamed if more than this share of it went on waiting to retry."""


@dataclass(frozen=True)
class EpisodeTask:
    """One episode for a worker to play. It holds no secret or answer, and can be sent to another machine."""

    id: EpisodeId
    suite: str
    reference: str
    """The incident's name or path, as `open_episode` takes it."""
    agent_spec: AgentSpec
    rubric: str | None = None
    limit_seconds: float | None = None
    """How long the agent may play."""
    calls_to_repeat: tuple[Call, ...] | None = None
    """The calls of an agent that had to be killed with its worker. They are made again, in place of the agent."""

    def failure(self, cause: FailureCause, message: str, **fields: Any) -> FailedTry:
        """The record of a try at this episode that gave no score, with secrets removed from `message`."""
        return FailedTry(
            **self.id._asdict(), suite=self.suite, cause=cause, message=fit_to_save(message), **fields
        )


@dataclass(frozen=True)
class ScoredEpisode:
    """An episode that was played to its grade, with all that the run's folder saves of it."""

    result: EpisodeResult
    transcript: Transcript
    conversation: Conversation | None
    output: str | None = None
    """What a command agent printed."""
    was_interrupted: bool = False
    """Whether the agent is a function that was still running at its time limit."""


EpisodeOutcome = ScoredEpisode | FailedTry


@dataclass(frozen=True)
class _AgentEnding:
    """How an agent's play ended, and what it left beside the transcript."""

    crash: Exception | None = None
    conversation: Conversation | None = None
    output: str | None = None
    was_interrupted: bool = False


def play(task: EpisodeTask, watch: Watcher | None = None, notify: Notify = lambda _: None) -> EpisodeOutcome:
    """Plays `task`, and returns its score or the reason why it has none. It never raises.

    If the agent crashes or runs out of time, the episode is graded on what was done until then. Its time starts
    once the incident is open. `watch` is called after each tool call.
    """
    try:
        with _open(task, watch, notify) as episode:
            return _play(task, episode)
    except RcaError as error:
        return task.failure("incident", str(error), lasting=isinstance(error, InputError))
    except Exception as error:
        return task.failure("incident", f"a fault in rca-mcp: {_described(error)}")


def _open(task: EpisodeTask, watch: Watcher | None, notify: Notify) -> SupervisedEpisode:
    incident = load_incident(task.reference, task.id.seed)
    try:
        return SupervisedEpisode(incident, task.rubric, notify, watch)
    except BaseException:
        incident.close()
        raise


def _play(task: EpisodeTask, episode: SupervisedEpisode) -> EpisodeOutcome:
    key = episode.incident.key
    if key is None:
        raise InputError(
            f"{task.id.incident} has no answer key to grade against; put NAME.key.yaml beside it"
        )
    if task.calls_to_repeat is not None:
        ending = _repeat(task, episode)
    elif command := task.agent_spec.command:
        run = command.play(episode, task.limit_seconds)
        ending = _AgentEnding(run.error, output=run.output)
    else:
        ending = _play_function(task.agent_spec.agent(key), task, episode)
    crash, conversation = None if episode.timed_out else ending.crash, ending.conversation
    usage = conversation.usage if conversation else None
    if episode.fault:
        raise episode.fault
    if crash and not episode.done and (outage := as_provider_error(crash)):
        cause: FailureCause = "limit" if isinstance(outage, LimitError) else "provider"
        return task.failure(cause, str(outage), lasting=outage.lasting, usage=usage)
    if episode.timed_out and usage and usage.paused_seconds > _PAUSED_SHARE * (task.limit_seconds or 0):
        return task.failure(
            "limit", "pauses for the provider used up the time of --episode-timeout", usage=usage
        )
    if crash and conversation:
        raise crash  # A model's mistakes never raise, so this is a bug in our llm agent.
    if not episode.done:
        episode.call_for_agent("grade")
    error = fit_to_save(_described(crash)) if crash else conversation.stopped if conversation else None
    result = EpisodeResult.of(
        episode.transcript,
        **task.id._asdict(),
        suite=task.suite,
        error=f"it reached the time limit of {task.limit_seconds:g} s" if episode.timed_out else error,
        timed_out=episode.timed_out,
        usage=usage,
        seconds=episode.seconds,
    )
    return ScoredEpisode(result, episode.transcript, conversation, ending.output, ending.was_interrupted)


def _play_function(agent: Agent, task: EpisodeTask, episode: SupervisedEpisode) -> _AgentEnding:
    """Runs an agent in this process. At the time limit it is interrupted, and its processes are stopped."""
    toolbox = Toolbox(episode, Random(f"{task.id.incident}/{task.id.seed}/{task.id.attempt}"))
    spared, crash = processes.descendants() if task.limit_seconds else [], None
    with episode.playing(task.limit_seconds), suppress(TimeLimitReached), episode.interrupting():
        crash = _run_agent(agent, toolbox)
    if is_late := episode.is_late:
        processes.stop_descendants(spared)
    conversation = getattr(agent, "conversation", None) if task.agent_spec.model else None
    return _AgentEnding(crash, conversation, was_interrupted=is_late)


def _repeat(task: EpisodeTask, episode: SupervisedEpisode) -> _AgentEnding:
    """Brings the episode to where a killed agent left it."""
    for call in task.calls_to_repeat or ():
        episode.call_for_agent(call.tool, **call.arguments)
    episode.seconds, episode.timed_out = task.limit_seconds or 0, not episode.done
    return _AgentEnding()


def _run_agent(agent: Agent, toolbox: Toolbox) -> Exception | None:
    """Runs the agent, plain or async, and returns the exception that ended it, if any."""
    try:
        returned = agent(toolbox)
        if inspect.iscoroutine(returned):
            asyncio.run(returned)
    except Exception as error:
        return error
    except (SystemExit, asyncio.CancelledError) as error:
        return RuntimeError(f"the agent stopped with {error!r}").with_traceback(error.__traceback__)
    except BaseExceptionGroup as group:  # A task group wraps the interruption.
        if not group.subgroup(TimeLimitReached):
            raise
    return None


def _described(error: Exception) -> str:
    """The exception's type, place and message on one line. A program's failure has only a message."""
    if not error.__traceback__:
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}: {error}"
