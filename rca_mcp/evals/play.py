"""Plays one episode by exam rules. An agent's crash is scored; any other failure gives no score."""

import asyncio
import inspect
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from rca_mcp.agents.llm.conversation import Conversation
from rca_mcp.agents.provider import LimitError, as_provider_error, fit_to_save
from rca_mcp.agents.toolbox import Agent, Toolbox
from rca_mcp.catalogue import open_episode
from rca_mcp.domain.step import Step
from rca_mcp.domain.transcript import Transcript
from rca_mcp.episode import Episode
from rca_mcp.errors import InputError, RcaError
from rca_mcp.evals.agent_registry import AgentSpec
from rca_mcp.evals.result import EpisodeId, EpisodeResult, FailedTry, FailureCause

Watcher = Callable[[Episode], None]


@dataclass(frozen=True)
class EpisodeTask:
    """One episode for a worker to play. It holds no secret or answer, and can be sent to another machine."""

    id: EpisodeId
    suite: str
    reference: str
    """The incident's name or path, as `open_episode` takes it."""
    agent_spec: AgentSpec
    rubric: str | None = None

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


EpisodeOutcome = ScoredEpisode | FailedTry


class _MonitoredEpisode:
    """Passes an agent's calls to an episode, and records any exception that the episode raises.

    The agent might catch such an exception, or be blamed for it, although it is a bug in rca-mcp.
    """

    def __init__(self, episode: Episode, watch: Watcher | None) -> None:
        self.tools = episode.tools
        self.fault: Exception | None = None
        self._episode = episode
        self._watch = watch

    def call(self, tool: str, /, **arguments: Any) -> Step:
        if not isinstance(tool, str):
            raise TypeError(f"a tool's name is text, not {type(tool).__name__}")
        try:
            step = self._episode.call(tool, **arguments)
        except Exception as error:
            self.fault = error
            raise
        if self._watch:
            self._watch(self._episode)
        return step


def play(task: EpisodeTask, watch: Watcher | None = None) -> EpisodeOutcome:
    """Plays `task`, and returns its score or the reason why it has none. It never raises.

    If the agent crashes, the episode is graded on what was done until then. `watch` is called after each tool
    call.
    """
    try:
        with open_episode(task.reference, task.id.seed, exam=True, rubric=task.rubric) as episode:
            return _play(task, episode, _MonitoredEpisode(episode, watch))
    except RcaError as error:
        return task.failure("incident", str(error), lasting=isinstance(error, InputError))
    except Exception as error:
        return task.failure("incident", f"a fault in rca-mcp: {_described(error)}")


def _play(task: EpisodeTask, episode: Episode, monitored: _MonitoredEpisode) -> EpisodeOutcome:
    key = episode.incident.key
    if key is None:
        raise InputError(
            f"{task.id.incident} has no answer key to grade against; put NAME.key.yaml beside it"
        )
    agent, started = task.agent_spec.agent(key), time.perf_counter()
    crash = _run_agent(
        agent, Toolbox(monitored, Random(f"{task.id.incident}/{task.id.seed}/{task.id.attempt}"))
    )
    seconds = round(time.perf_counter() - started, 3)
    conversation: Conversation | None = (
        getattr(agent, "conversation", None) if task.agent_spec.model else None
    )
    usage = conversation.usage if conversation else None
    if monitored.fault:
        raise monitored.fault
    if crash and not episode.done and (outage := as_provider_error(crash)):
        cause: FailureCause = "limit" if isinstance(outage, LimitError) else "provider"
        return task.failure(cause, str(outage), lasting=outage.lasting, usage=usage)
    if crash and conversation:
        raise crash  # A model's mistakes never raise, so this is a bug in our llm agent.
    if not episode.done:
        monitored.call("grade")
    error = fit_to_save(_described(crash)) if crash else conversation.stopped if conversation else None
    known = {**task.id._asdict(), "suite": task.suite, "error": error, "usage": usage, "seconds": seconds}
    return ScoredEpisode(EpisodeResult.of(episode.transcript, **known), episode.transcript, conversation)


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
    return None


def _described(error: Exception) -> str:
    """The exception's type, place and message on one line."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}: {error}"
