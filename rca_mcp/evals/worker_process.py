"""One worker process, as the runner sees it and from the inside."""

import multiprocessing
import os
import shutil
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import astuple
from math import inf
from multiprocessing.connection import Connection

import psutil

from rca_mcp.domain.transcript import Call
from rca_mcp.evals import processes
from rca_mcp.evals.play import EpisodeOutcome, EpisodeTask, play
from rca_mcp.evals.processes import Footprint
from rca_mcp.evals.supervision import Checkpoint, Notice, StartedProgram

MOST_GROWTH = Footprint(memory_bytes=256 * 2**20, threads=32, files=128, processes=8)
"""A worker that has grown by more than any of these is replaced."""

_GRACE_SECONDS = 5
_ORPHAN_SECONDS = 0.5
"""How long a worker's children get to notice its end. SQL workers then remove their folders."""


class EpisodeWorker:
    """A worker process, and the pipe that carries its tasks, notices and outcomes."""

    def __init__(self) -> None:
        # A fork would copy DuckDB's threads' locks, and the lock on the run's folder.
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.deadline = inf
        """The time, by `time.monotonic`, from which the worker counts as hung."""
        self.calls: tuple[Call, ...] = ()
        """The calls of its last checkpoint."""
        self._process = context.Process(target=_serve, args=(theirs,))
        self._process.start()
        theirs.close()
        self._measured = psutil.Process(self._process.pid)
        self._program: tuple[StartedProgram, psutil.Process] | None = None
        self._agents: set[str] = set()
        self._last = self._growth = Footprint()

    def receive(self) -> EpisodeOutcome | None:
        """Reads one message: the outcome, or None for a notice. Raises `EOFError` or `OSError` if it has died."""
        message: EpisodeOutcome | Notice = self.pipe.recv()
        match message:
            case Checkpoint():
                self.calls, self.deadline = message.calls, time.monotonic() + message.patience_seconds
            case StartedProgram():
                with suppress(psutil.Error):
                    self._program = message, psutil.Process(message.pid)
            case None:
                self.deadline = inf
            case _:
                self._program = None
                return message
        return None

    def has_leaked(self, agent: str) -> bool:
        """Whether it has grown too much, after an episode of `agent`.

        An agent's first episode doesn't count: it imports libraries, and may load a model that should stay loaded.
        """
        try:
            now = Footprint.of(self._measured)
        except psutil.Error:
            return True
        if agent in self._agents:
            figures = zip(astuple(self._growth), astuple(self._last), astuple(now), strict=True)
            self._growth = Footprint(*(growth + after - before for growth, before, after in figures))
        self._agents.add(agent)
        self._last = now
        return any(a > b for a, b in zip(astuple(self._growth), astuple(MOST_GROWTH), strict=True))

    def stop(self, *, at_once: bool = False) -> int | None:
        """Ends the worker and all that it started, and returns its exit status."""
        others = processes.descendants(self._measured)
        if self._program:  # It is no longer among those if the worker has died.
            others += [self._program[1], *processes.descendants(self._program[1])]
        self.pipe.close()
        self._process.join(0 if at_once else _GRACE_SECONDS)
        self._process.kill()
        self._process.join()
        processes.wait_for(others, _ORPHAN_SECONDS)
        processes.stop(others)
        if self._program:
            _clear_away(self._program[0])
        return self._process.exitcode


def _serve(pipe: "Connection[EpisodeOutcome | Notice, EpisodeTask]") -> None:
    """A worker's main loop: plays each task that arrives, until the pipe is closed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # It ends the parent, and `end_with_parent` cleans up.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What an agent prints is no part of the results.
    processes.adopt_orphans()
    program: StartedProgram | None = None
    sending = threading.Lock()

    def notify(notice: Notice) -> None:
        nonlocal program
        if not isinstance(notice, Checkpoint):
            program = notice
        with sending, suppress(OSError):
            pipe.send(notice)

    def end_with_parent() -> None:
        """Exits when the parent dies, so that no tokens are spent on an episode that nobody will save."""
        if parent := multiprocessing.parent_process():
            parent.join()
            running = program
            processes.stop_descendants()
            if running:
                _clear_away(running)
            os._exit(1)

    watcher = threading.Thread(target=end_with_parent, daemon=True)
    watcher.start()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(play(pipe.recv(), notify=notify))
    if (parent := multiprocessing.parent_process()) and not parent.is_alive():
        watcher.join()


def _clear_away(program: StartedProgram) -> None:
    processes.kill_group(program.pid)
    shutil.rmtree(program.folder, ignore_errors=True)
