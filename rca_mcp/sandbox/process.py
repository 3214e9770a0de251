"""Starting, asking and watching one worker. DuckDB's own limits are soft; a process can be killed."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from rca_mcp.errors import ToolError
from rca_mcp.processes import python_environment
from rca_mcp.sandbox import limits, messages

if TYPE_CHECKING:
    import psutil

T = TypeVar("T")

_POLL_SECONDS = 0.01
_ADVICE = "Filter by service or time, or aggregate."


def _stopped_at(limit: str) -> str:
    return f"The query was stopped at its limit of {limit}. {_ADVICE}"


_OUT_OF_MEMORY = _stopped_at(f"{limits.MAX_MEMORY_BYTES // 1024**2} MB of memory")
_CRASHED = f"The query crashed its worker, most likely for lack of memory. {_ADVICE}"
_NOT_STARTED = (
    'The process that runs SQL did not start. `python -c "import rca_mcp.sandbox.worker"` may show why.'
)


class WorkerProcess:
    """A running `worker`, with a temporary folder of its own. One thread uses it at a time."""

    def __init__(self) -> None:
        import psutil  # Most episodes never run SQL.

        self.folder = Path(tempfile.mkdtemp(prefix="rca-sql-"))
        try:
            self._process = psutil.Popen(
                [sys.executable, "-P", "-m", "rca_mcp.sandbox.worker", str(self.folder)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=python_environment(),
            )
        except OSError:
            self.folder.rmdir()
            raise
        self._killed_for: str | None = None

    @property
    def is_alive(self) -> bool:
        """Whether it can take a request."""
        if self._killed_for is not None or self._process.poll() is not None:
            return False
        # A killed process has no exit status until its last thread has ended, but is a zombie before that.
        return "zombie" not in self._each(lambda process: str(process.status()))

    @property
    def memory_bytes(self) -> int:
        """Its resident memory."""
        return sum(self._each(lambda process: int(process.memory_info().rss)))

    def ask(
        self,
        request: messages.WorkerRequest,
        read: Callable[[int, int], bytes] | None = None,
        threads: int | None = None,
    ) -> Any:
        """The worker's result, or a `ToolError`. Meanwhile `read` serves it a file's bytes, by offset and length.

        With `threads`, the request runs an agent's text, and its CPU time is limited. After any failure but an
        ordinary error in that text, the worker is stopped.
        """
        done = threading.Event()
        most_cpu = self._cpu_seconds() + limits.MAX_SECONDS * threads if threads else None
        watching = threading.Thread(target=self._watch, args=(done, most_cpu), daemon=True)
        watching.start()
        reply: dict[str, Any] = {}
        try:
            reply = self._exchange(request, read)
        except (EOFError, OSError):
            crashed = _NOT_STARTED if isinstance(request, messages.OpenRequest) else _CRASHED
            raise ToolError(self._killed_for or crashed) from None
        finally:
            done.set()
            watching.join()
            if "result" not in reply and not reply.get("reusable"):
                self.stop()
        if "out_of_memory" in reply:
            raise ToolError(_OUT_OF_MEMORY)
        if "error" in reply:
            raise ToolError(" ".join(reply["error"].replace(str(self.folder), "").split()))
        return reply["result"]

    def stop(self) -> None:
        """Kills the worker, waits for its end, and removes its folder."""
        self._kill("The query was stopped, as the server is ending.")
        self._process.wait()
        for pipe in (self._process.stdin, self._process.stdout):
            with contextlib.suppress(OSError):
                pipe.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def disown(self) -> None:
        """In a fork of the server: lets go of the pipes, which would keep the worker alive after its parent."""
        with open(os.devnull, "r+b") as nothing:  # noqa: PTH123
            for pipe in (self._process.stdin, self._process.stdout):
                if not pipe.closed:
                    os.dup2(nothing.fileno(), pipe.fileno(), inheritable=False)

    def _exchange(
        self, request: messages.WorkerRequest, read: Callable[[int, int], bytes] | None
    ) -> dict[str, Any]:
        messages.send(self._process.stdin, messages.encode_request(request))
        while True:
            reply: dict[str, Any] = json.loads(messages.receive(self._process.stdout))
            if "read" not in reply:
                return reply
            messages.send(self._process.stdin, read(*reply["read"]) if read else b"")

    def _watch(self, done: threading.Event, most_cpu: float | None) -> None:
        deadline = time.monotonic() + limits.MAX_WALL_SECONDS
        while not done.wait(_POLL_SECONDS) and self._killed_for is None:
            if self.memory_bytes > limits.MAX_MEMORY_BYTES:
                self._kill(_OUT_OF_MEMORY)
            elif most_cpu is not None and self._cpu_seconds() > most_cpu:
                self._kill(_stopped_at(f"{limits.MAX_SECONDS} seconds of CPU time"))
            elif time.monotonic() > deadline:
                self._kill(
                    f"The query was stopped after {limits.MAX_WALL_SECONDS} seconds, as the machine is too busy. "
                    "Try again."
                )

    def _cpu_seconds(self) -> float:
        return sum(times.user + times.system for times in self._each(lambda process: process.cpu_times()))

    def _kill(self, reason: str) -> None:
        self._killed_for = self._killed_for or reason
        self._each(lambda process: process.kill())

    def _each(self, action: Callable[["psutil.Process"], T]) -> list[T]:
        """What `action` gives for each of the worker's processes; nothing if the worker has ended."""
        import psutil

        try:
            # On Windows, a virtual environment's python is a launcher whose child does the work.
            children = self._process.children() if sys.platform == "win32" else []
            return list(map(action, [*children, self._process]))
        except psutil.Error:
            return []
