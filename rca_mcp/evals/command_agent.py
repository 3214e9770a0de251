"""Runs a user's program as the agent of one episode, which it reaches through an exam server on loopback."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path

from rca_mcp.agents.provider import ProviderError, without_secrets
from rca_mcp.episode import Episode
from rca_mcp.errors import RcaError
from rca_mcp.evals import processes
from rca_mcp.evals.command_line import CommandLine
from rca_mcp.evals.supervision import StartedProgram, SupervisedEpisode

SERVER_NAME = "rca-mcp"
TRY_AGAIN_STATUS = 75
"""The exit status with which a program reports an outage of its provider: EX_TEMPFAIL in sysexits.h."""
CLOSING_SECONDS = 30
"""How long a program may go on after its episode has ended, to write its last words."""
MAX_OUTPUT_BYTES = 1_000_000

_WITHHELD = {"PWD", "OLDPWD", "SUDO_COMMAND", "RCA_EPISODE", "RAY_AUTH_TOKEN"}
"""Variables that tell where the run is or how it was started, or that open other servers of the run."""
_LAST_WORDS_CHARS = 300


class ProgramError(RcaError):
    """The program failed through its own fault. Its episode is graded as it stands."""


@dataclass(frozen=True)
class ExamServer:
    """A running server that has one episode, and the task to give to its agent."""

    url: str
    token: str = field(repr=False)
    task: str


ServeExam = Callable[[Episode], AbstractContextManager[ExamServer]]
"""Serves an episode for the length of a block. The command line supplies it, since servers are built on evals."""


@dataclass(frozen=True)
class ProgramRun:
    """How a program ended, and the end of what it printed, with secrets removed."""

    error: ProgramError | ProviderError | None
    output: str


@dataclass(frozen=True)
class CommandAgent:
    """The agent of `--agent command:…`."""

    line: CommandLine
    serve: ServeExam

    def play(self, episode: SupervisedEpisode, limit_seconds: float | None) -> ProgramRun:
        """Runs the program until it ends or its time is up, and then stops every process that it started."""
        with self.serve(episode) as server, _new_folder() as folder:
            spared = processes.descendants()
            with episode.playing(limit_seconds):
                try:
                    program = self._start(server, folder)
                except OSError as error:
                    message = f"{self.line.words[0]} can't be started: {error.strerror}"
                    return ProgramRun(ProviderError(message, lasting=True), "")
                output = _Output(program)
                try:
                    episode.notify(StartedProgram(program.pid, folder))
                    status = _wait(program, episode)
                finally:
                    episode.end_play()
                    processes.stop_descendants(spared)
                    processes.kill_group(program.pid)
                    program.wait()
            text = without_secrets(output.text()).replace(server.token, "<token>")
            return ProgramRun(_error(status, episode, text), text)

    def _start(self, server: ExamServer, folder: Path) -> subprocess.Popen[bytes]:
        task_file, config_file = folder / "task.txt", folder / "mcp.json"
        entry = {"type": "http", "url": server.url, "headers": {"Authorization": f"Bearer {server.token}"}}
        task_file.write_text(server.task + "\n", encoding="utf-8")
        config_file.write_text(json.dumps({"mcpServers": {SERVER_NAME: entry}}, indent=2), encoding="utf-8")
        values = {
            "task": server.task,
            "task_file": str(task_file),
            "mcp_config": str(config_file),
            "url": server.url,
        }
        variables = {f"RCA_{name.upper()}": value for name, value in values.items()}
        # Several agents add their input to their prompt, and would get the task twice.
        with (Path(os.devnull) if self.line.takes_task else task_file).open("rb") as stdin:
            return subprocess.Popen(
                self.line.filled(values),
                cwd=folder,
                env=_inherited() | variables | {"RCA_TOKEN": server.token, "PWD": str(folder)},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )


class _Output:
    """Reads a program's output as it comes, so that the program never waits, and keeps only the end."""

    def __init__(self, program: subprocess.Popen[bytes]) -> None:
        self._kept = bytearray()
        self._is_cut = False
        self._reader = threading.Thread(target=self._read, args=(program.stdout,), daemon=True)
        self._reader.start()

    def text(self) -> str:
        self._reader.join(1)  # A process that escaped may hold the pipe open.
        text = self._kept.decode(errors="replace")
        if not self._is_cut:
            return text
        # The first word may be the end of a secret, which would no longer be recognised.
        rest = re.sub(r"^\S{0,500}", "", text)
        return f"[Only the last {MAX_OUTPUT_BYTES:,} bytes are kept.]\n{rest}"

    def _read(self, pipe: BufferedReader) -> None:
        with pipe:
            while chunk := pipe.read1():
                self._kept += chunk
                self._is_cut |= len(self._kept) > MAX_OUTPUT_BYTES
                del self._kept[:-MAX_OUTPUT_BYTES]


@contextmanager
def _new_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="rca-agent-"))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _inherited() -> dict[str, str]:
    """This process's environment, which has the program's own keys, with loopback exempt from any proxy."""
    variables = {name: value for name, value in os.environ.items() if name not in _WITHHELD}
    exempt = variables.get("no_proxy") or variables.get("NO_PROXY")
    hosts = "*" if exempt == "*" else ",".join(filter(None, (exempt, "127.0.0.1")))
    return variables | dict.fromkeys(["NO_PROXY"] if os.name == "nt" else ["NO_PROXY", "no_proxy"], hosts)


def _wait(program: subprocess.Popen[bytes], episode: SupervisedEpisode) -> int | None:
    """The program's exit status, or None if it has run past its time or long past its episode's end."""
    last_open = time.monotonic()
    while program.poll() is None and not episode.is_late and time.monotonic() - last_open < CLOSING_SECONDS:
        time.sleep(processes.POLL_SECONDS)
        if not episode.done:
            last_open = time.monotonic()
    return program.returncode


def _error(
    status: int | None, episode: SupervisedEpisode, output: str
) -> ProgramError | ProviderError | None:
    """What the exit status means for the episode. None if the program did nothing wrong, or was stopped."""
    if status is None or (status == 0 and episode.was_read):
        return None
    how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
    when = "" if episode.was_read else " before its first call to the server"
    last_words = " ".join(output[-10 * _LAST_WORDS_CHARS :].split())[-_LAST_WORDS_CHARS:]
    message = f"the program {how}{when}" + (f": {last_words}" if last_words else "")
    if status == TRY_AGAIN_STATUS:
        return ProviderError(message)
    # A program that fails before it has seen the incident has a wrong key or option, and no score of 0.
    return ProgramError(message) if episode.was_read or status == 0 else ProviderError(message, lasting=True)
