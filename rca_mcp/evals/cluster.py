"""Plays episodes on a Ray cluster. Results return to the runner, so only its machine needs the run's folder."""

import logging
import os
import secrets
import site
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rca_mcp.errors import InputError, RcaError
from rca_mcp.evals.play import EpisodeOutcome, EpisodeTask, play
from rca_mcp.evals.workers import Processes

LOCAL = "local"

_HOME = "USERPROFILE" if os.name == "nt" else "HOME"
_LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
"""Despite its name, this keeps Ray on loopback on every system."""
_CONNECT_SECONDS = 10
_EPISODES_PER_WORKER = 25
"""Ray replaces a worker after this many, which frees whatever an agent has leaked."""


class RayWorkers:
    """`Workers` on the Ray cluster at `address`, or on a temporary one if that is `local`.

    It plays `jobs` episodes at once; by default, one for each CPU of the cluster.
    """

    def __init__(self, address: str, jobs: int | None = None) -> None:
        self._running: dict[Any, EpisodeTask] = {}
        with ExitStack() as stack:
            self._ray = stack.enter_context(ray_cluster(address, jobs))
            cpus = self._ray.cluster_resources().get("CPU", 0)
            self.capacity = jobs or max(1, int(cpus))
            # A task may take part of a CPU, since a model's episodes mostly wait. The runner does the retries.
            share = max(0.01, int(100 * min(1, cpus / self.capacity)) / 100) if cpus else 1
            self._play = self._ray.remote(
                num_cpus=share, max_retries=0, max_calls=_EPISODES_PER_WORKER, scheduling_strategy="SPREAD"
            )(_play_on_node)
            self._stack = stack.pop_all()

    def submit(self, task: EpisodeTask) -> None:
        self._running[self._play.remote(task)] = task

    def collect(self) -> EpisodeOutcome:
        (ready,), _ = self._ray.wait(list(self._running))
        task = self._running.pop(ready)
        try:
            outcome: EpisodeOutcome = self._ray.get(ready)
        except self._ray.exceptions.RayError as error:
            last_line = str(error).strip().rpartition("\n")[2]
            return task.failure("worker", f"{type(error).__name__} on Ray: {last_line}")
        return outcome

    def close(self) -> None:
        self._stack.close()


@contextmanager
def ray_cluster(address: str, jobs: int | None) -> Iterator[Any]:
    """Connects to the cluster at `address`, or starts a `local` one with `jobs` CPUs, and yields the `ray` module."""
    if find_spec("ray") is None:
        raise InputError("--ray needs Ray: pip install '.[ray]' in a clone of rca-mcp")
    with (
        _environment(RAY_USAGE_STATS_ENABLED="0"),
        redirect_stdout(sys.stderr),  # Ray reports dead workers on stdout.
        _local_cluster(jobs) if address == LOCAL else _existing_cluster(address) as ray,
    ):
        yield ray


def _play_on_node(task: EpisodeTask) -> EpisodeOutcome:
    """Plays a task in Ray's worker, or in a child of it if the agent may have to be killed."""
    if not (task.limit_seconds or task.agent_spec.command):
        return play(task)
    with closing(Processes(1)) as child:
        child.submit(task)
        return child.collect()


@contextmanager
def _existing_cluster(address: str) -> Iterator[Any]:
    """Connects to an existing cluster, and yields the `ray` module."""
    _check_listening(address)
    import ray

    try:
        _start(ray, address)
        yield ray
    finally:
        ray.shutdown()


def _start(ray: Any, address: str, **options: Any) -> None:
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except Exception as error:  # Ray raises plain exceptions.
        raise RcaError(f"--ray {address} failed, and the same command tries again: {error}") from error


def _check_listening(address: str) -> None:
    """Fails at once if nothing listens at `address`, for which Ray itself would wait many minutes."""
    if address != "auto":
        host, _, port = address.removeprefix("ray://").rpartition(":")
        try:
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        except (OSError, ValueError, OverflowError):
            raise InputError(
                f"no Ray cluster answers at {address}; give HOST:PORT, auto or {LOCAL}"
            ) from None


@contextmanager
def _local_cluster(jobs: int | None) -> Iterator[Any]:
    """Starts a cluster on loopback, with a token for this run alone, and yields the `ray` module.

    Even with statistics off, Ray asks cloud metadata addresses where it runs, unless its home folder holds a
    cluster configuration. So it starts with a temporary home folder, and its workers get the real one back.
    """
    options = {"include_dashboard": False, "runtime_env": {"env_vars": {_HOME: str(Path.home())}}}
    variables = {"RAY_AUTH_TOKEN": secrets.token_hex(), "PYTHONUSERBASE": site.getuserbase()}
    with tempfile.TemporaryDirectory() as home, _environment(**variables, **_LOOPBACK_ONLY):
        import ray

        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n", encoding="utf-8")
        try:
            with _environment(**{_HOME: home}):
                _start(ray, LOCAL, num_cpus=jobs, **options)
            yield ray
        finally:
            ray.shutdown()


@contextmanager
def _environment(**variables: str) -> Iterator[None]:
    """Sets environment variables for the length of the block."""
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
