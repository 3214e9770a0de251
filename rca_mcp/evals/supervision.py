"""An episode under `eval`: it records faults of our own, and holds its agent to the time limit.

At the limit, the episode refuses further calls, and a signal raises `TimeLimitReached` in the agent. For an agent
that survives this, the runner has a `Checkpoint`: it kills the worker, and has another repeat the calls.
"""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

from rca_mcp.domain.step import Step
from rca_mcp.domain.transcript import Call
from rca_mcp.episode import Episode
from rca_mcp.incident import Incident

_GRACE_SECONDS = 5
"""How long an interrupted agent may take to end."""
_MOST_CALL_SECONDS = 600
"""How far past the limit a tool call that began before it may run."""
_REFUSAL = "The time limit has been reached, and the episode is over."


class TimeLimitReached(BaseException):
    """Raised in an agent whose time is up. Like `KeyboardInterrupt`, it passes `except Exception`."""


@dataclass(frozen=True)
class Checkpoint:
    """The calls that an agent has made, and how many seconds the runner should wait for its worker's next word."""

    calls: tuple[Call, ...]
    patience_seconds: float


@dataclass(frozen=True)
class StartedProgram:
    """A command agent's process and folder, which the runner clears away if the worker can't."""

    pid: int
    folder: Path


Notice = Checkpoint | StartedProgram | None
"""What a worker tells the runner during an episode. None says that the agent has ended."""

Notify = Callable[[Notice], None]
Watcher = Callable[[Episode], None]


class SupervisedEpisode(Episode):
    """An episode by exam rules whose agent plays inside `playing`. `watch` is called after each tool call."""

    def __init__(self, incident: Incident, rubric: str | None, notify: Notify, watch: Watcher | None) -> None:
        super().__init__(incident, exam=True, rubric=rubric)
        self.notify = notify
        self.fault: Exception | None = None
        """What a call raised. The agent might catch it, or be blamed for it, although it is a bug in rca-mcp."""
        self.was_read = False
        """Whether the agent has been shown anything, the briefing included."""
        self.seconds = 0.0
        """How long the agent played."""
        self.timed_out = False
        """Whether the time ran out before the episode's end."""
        self._watch = watch
        self._turn = threading.RLock()
        self._started, self._deadline = 0.0, inf
        self._is_playing = False

    @property
    def is_late(self) -> bool:
        """Whether the agent's time is up."""
        return time.monotonic() >= self._deadline

    @contextmanager
    def playing(self, limit_seconds: float | None) -> Iterator[None]:
        """Takes the agent's calls during the block, for at most `limit_seconds`."""
        self._started = time.monotonic()
        self._deadline, self._is_playing = self._started + (limit_seconds or inf), True
        self._checkpoint(_GRACE_SECONDS)
        try:
            yield
        finally:
            self.end_play()
            self.notify(None)

    def end_play(self) -> None:
        """Stops the agent's clock, and refuses its calls from now on. A call that is running is finished first."""
        ran_out = self.is_late
        with self._turn:
            if self._is_playing:
                self._is_playing = False
                self.seconds = round(time.monotonic() - self._started, 3)
                self.timed_out = ran_out and not self.done

    @contextmanager
    def interrupting(self) -> Iterator[None]:
        """Raises `TimeLimitReached` in the block when the time is up, but never inside a tool call.

        That takes a signal, so it does nothing on Windows, or outside the main thread.
        """
        is_main = threading.current_thread() is threading.main_thread()
        if sys.platform == "win32" or not is_main or self._deadline == inf:
            yield
            return
        main_thread, is_inside = threading.get_ident(), True

        def send() -> None:
            with self._turn:
                signal.pthread_kill(main_thread, signal.SIGUSR1)

        def receive(*_: object) -> None:
            if is_inside and self.is_late:
                raise TimeLimitReached

        before = signal.signal(signal.SIGUSR1, receive)
        timer = threading.Timer(self._deadline - time.monotonic() + 0.01, send)
        try:
            timer.start()
            yield
        finally:
            is_inside = False
            timer.cancel()
            timer.join()
            signal.signal(signal.SIGUSR1, before)

    def call(self, tool: str, /, **arguments: Any) -> Step:
        """As `Episode.call`, but a call outside the agent's time is refused, and changes nothing."""
        if not isinstance(tool, str):
            raise TypeError(f"a tool's name is text, not {type(tool).__name__}")
        with self._turn:
            if self.is_late or not self._is_playing:
                return Step(_REFUSAL, {}, truncated=True, is_error=True)
            self._checkpoint(_MOST_CALL_SECONDS)
            try:
                return self.call_for_agent(tool, **arguments)
            finally:
                self._checkpoint(_GRACE_SECONDS)

    def call_for_agent(self, tool: str, /, **arguments: Any) -> Step:
        """Makes a call in the agent's name, whatever the time."""
        self.was_read = True
        try:
            step = super().call(tool, **arguments)
        except Exception as error:
            self.fault = error
            raise
        if self._watch:
            self._watch(self)
        return step

    def peek(self, tool: str, /, **arguments: Any) -> Step:
        """As `Episode.peek`, with which a server hands out the briefing."""
        self.was_read = True
        return super().peek(tool, **arguments)

    def _checkpoint(self, extra_seconds: float) -> None:
        if self._deadline < inf:
            calls = tuple(call for call in self.transcript.calls if not call.is_error)
            self.notify(Checkpoint(calls, max(0, self._deadline - time.monotonic()) + extra_seconds))
