"""Stops the processes that an agent started, and measures what a worker holds."""

import ctypes
import os
import signal
import sys
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass

import psutil

from rca_mcp.sandbox.pool import POOL

POLL_SECONDS = 0.02

_GRACE_SECONDS = 2
"""How long a process may take to end after SIGTERM."""
_MOST_ROUNDS = 5
_PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Footprint:
    """What a process holds: its memory with that of its descendants, its threads, open files and descendants."""

    memory_bytes: int = 0
    threads: int = 0
    files: int = 0
    processes: int = 0

    @classmethod
    def of(cls, process: psutil.Process) -> "Footprint":
        """Measures `process`. Raises `psutil.Error` if it has ended."""
        children, memory = descendants(process), process.memory_info().rss
        for child in children:
            with suppress(psutil.Error):
                memory += child.memory_info().rss
        if sys.platform == "win32":
            files = process.num_handles()
        else:
            files = process.num_fds()
        return cls(memory, process.num_threads(), files, len(children))


def descendants(process: psutil.Process | None = None) -> list[psutil.Process]:
    """The descendants of `process`, by default of this one. None if it has ended."""
    try:
        return (process or psutil.Process()).children(recursive=True)
    except psutil.Error:
        return []


def adopt_orphans() -> None:
    """On Linux, keeps a process whose parent has ended among this one's descendants, where it can be found."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def stop_descendants(spared: Collection[psutil.Process] = ()) -> None:
    """Stops this process's descendants but for `spared`, and those that they start meanwhile."""
    POOL.close()  # SQL workers are among them, and have folders to remove.
    for _ in range(_MOST_ROUNDS):
        if not (found := [one for one in descendants() if one not in spared]):
            return
        stop(found)


def stop(processes: Collection[psutil.Process]) -> None:
    """Asks the processes to end, and kills those that don't."""
    for send in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.Error):
                send(process)
        wait_for(processes, _GRACE_SECONDS)
    for process in processes:
        with suppress(psutil.Error):
            process.wait(0)  # A child of ours stays a zombie until this.


def kill_group(leader: int) -> None:
    """Kills what is left of the process group that `leader` began. Windows has none."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def wait_for(processes: Iterable[psutil.Process], seconds: float) -> None:
    """Returns when all have ended, or after `seconds`. Unlike psutil's own, it takes a zombie as ended."""
    deadline = time.monotonic() + seconds
    for process in processes:
        with suppress(psutil.Error):
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    return
                time.sleep(POLL_SECONDS)
