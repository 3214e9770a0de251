"""Draws lab incidents in child processes, so that a draw holds neither the caller's interpreter nor the lab's lock.

The request goes to the child's stdin, so that no list of processes shows a name or a seed.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from rca_mcp.errors import RcaError
from rca_mcp.lab.draw import ProvenIncident, draw_lab_incident
from rca_mcp.lab.spec import read_lab_definition
from rca_mcp.processes import python_environment


class DrawProcesses:
    """Runs each draw in a process of its own, and at most `capacity` at once. Any thread may call it."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._places = threading.Semaphore(capacity)
        self._running: set[subprocess.Popen[bytes]] = set()
        self._changing = threading.Lock()
        self._closed = False

    def draw(self, path: Path, seed: int) -> ProvenIncident:
        """What the YAML at `path` gives for `seed`, or an `RcaError`. It neither reads nor writes the cache."""
        with self._places:
            process = self._start()
            try:
                answer = _ask(process, path, seed)
            finally:
                with self._changing:
                    self._running.discard(process)
        if isinstance(answer, RcaError):
            raise answer
        return answer

    def close(self) -> None:
        """Ends the draws that are running, and refuses those that wait."""
        with self._changing:
            self._closed = True
            for process in self._running:
                process.kill()

    def _start(self) -> subprocess.Popen[bytes]:
        with self._changing:
            if self._closed:
                raise RcaError("the draw was stopped")
            # In a session of its own it gets no Ctrl+C from the terminal, and ends when its stdin closes.
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=python_environment(),
                start_new_session=True,
            )
            self._running.add(process)
        return process


def _ask(process: subprocess.Popen[bytes], path: Path, seed: int) -> ProvenIncident | RcaError:
    """Sends the request, and returns the child's answer once the child has ended."""
    assert process.stdin and process.stdout
    with suppress(EOFError, OSError, pickle.UnpicklingError), process:
        pickle.dump((path, seed), process.stdin)
        process.stdin.flush()
        answer: ProvenIncident | RcaError = pickle.load(process.stdout)
        return answer
    return RcaError(f"the process that drew {path.stem} ended with status {process.wait()}")


def _answer_parent() -> None:
    """The child's whole life."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # An application's own code may print.
    path, seed = pickle.load(sys.stdin.buffer)

    def end_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    answer: ProvenIncident | RcaError
    try:
        answer = draw_lab_incident(read_lab_definition(path), seed)
    except RcaError as error:
        answer = error
    with answers:
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)


if __name__ == "__main__":
    _answer_parent()
