"""A server's lab instances, from the request for one until an episode has been opened on it.

Each is read from the cache or drawn in the background, and outlasts the call that asked for it. So a caller who is
told to call again, or whose client gave up, finds it further along. The lab is slow to import, and is imported only
once somebody asks for it.
"""

import logging
import secrets
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rca_mcp.domain.answer_key import AnswerKey, RequiredEvidence
from rca_mcp.domain.capabilities import SIMULATED
from rca_mcp.domain.proven_fault import ProvenFault
from rca_mcp.domain.vocabulary import lab_vocabulary
from rca_mcp.errors import RcaError, ToolError
from rca_mcp.incident import FRESH_SEEDS, Incident
from rca_mcp.processes import usable_cores
from rca_mcp.serve.waiting import CallWait
from rca_mcp.snapshot import TABLES, Snapshot

if TYPE_CHECKING:
    from rca_mcp.lab.draw_processes import DrawProcesses

MAX_DRAWS_AT_ONCE = 8
MAX_UNFINISHED = 64
MAX_KEPT = 8
"""Of finished instances that nobody waits for, each of which holds its snapshot."""

NOT_OPENED = "The incident could not be opened. The server's log has the cause."
_STILL_PREPARING = (
    "The incident is still being prepared. Make the same call again: it costs no step, and the work goes on."
)
_TABLES_NEVER_FILLED = {"resources"}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabRequest:
    """A lab incident's YAML, and a seed or None for a fresh one."""

    path: Path
    seed: int | None


@dataclass(eq=False)
class _Instance:
    request: LabRequest
    is_finished: bool = False
    open: Callable[[], Incident] | None = None
    """None until it is finished, and then if it failed."""
    waiters: int = 0
    was_opened: bool = False


class LabSource:
    """Where instances come from: the cache, or else a child process."""

    def __init__(self) -> None:
        self._processes: DrawProcesses | None = None
        self._starting = threading.Lock()

    def check(self, path: Path) -> None:
        """Raises an `InputError` for a bad YAML, application, survey or size of the cache."""
        from rca_mcp.lab.cache import max_cache_bytes
        from rca_mcp.lab.spec import read_lab_definition
        from rca_mcp.lab.survey.findings import load_findings

        load_findings(read_lab_definition(path).application)
        max_cache_bytes()

    def fetch(self, request: LabRequest) -> Callable[[], Incident]:
        """Blocks until the instance is there, and returns a function that opens it, any number of times."""
        from rca_mcp.lab.cache import cached
        from rca_mcp.lab.draw_processes import DrawProcesses
        from rca_mcp.lab.opening import incident_of
        from rca_mcp.lab.spec import read_lab_definition

        with self._starting:
            self._processes = self._processes or DrawProcesses(min(usable_cores(), MAX_DRAWS_AT_ONCE))
            definition = read_lab_definition(request.path)
        seed = secrets.randbelow(FRESH_SEEDS) if request.seed is None else request.seed
        proven = cached(definition, seed, partial(self._processes.draw, request.path, seed))
        return partial(incident_of, definition, seed, proven)

    def close(self) -> None:
        """Ends the draws."""
        if self._processes:
            self._processes.close()


class LabInstances:
    """Callers who ask for the same seed share one instance. Those who ask for a fresh one each get their own."""

    def __init__(self) -> None:
        self._source = LabSource()
        self._instances: list[_Instance] = []
        self._closed = False

    def prepare(self, request: LabRequest) -> None:
        """Checks the incident at once, and starts on an instance for the first caller."""
        self._source.check(request.path)
        self._begin(request)

    @asynccontextmanager
    async def ready(self, request: LabRequest, wait: CallWait) -> AsyncIterator[Callable[[], Incident]]:
        """Yields the function that opens an instance, or raises a `ToolError`.

        If the block fails, the instance stays for the next call.
        """
        await wait.until(
            lambda: self._can_take(request), "Waiting for other incidents' draws", _STILL_PREPARING
        )
        instance = self._under_way(request) or self._begin(request)
        instance.waiters += 1
        try:
            await wait.until(
                lambda: instance.is_finished or self._closed, "Preparing the incident", _STILL_PREPARING
            )
            if instance.open is None:
                self._forget(instance)
                raise ToolError("The server is stopping." if self._closed else NOT_OPENED)
            yield instance.open
            instance.was_opened = True
            if request.seed is None:
                self._forget(instance)
        finally:
            instance.waiters -= 1

    def close(self) -> None:
        """Ends the draws, and answers the calls that wait for them."""
        self._closed = True
        self._source.close()

    def _under_way(self, request: LabRequest) -> _Instance | None:
        """The instance that is furthest along among those that this request may have."""
        fitting = (one for one in self._instances if one.request == request)
        free = (one for one in fitting if request.seed is not None or not one.waiters)
        return min(free, key=lambda one: not one.is_finished, default=None)

    def _can_take(self, request: LabRequest) -> bool:
        unfinished = sum(not one.is_finished for one in self._instances)
        return unfinished < MAX_UNFINISHED or self._under_way(request) is not None

    def _begin(self, request: LabRequest) -> _Instance:
        idle = [one for one in self._instances if one.is_finished and not one.waiters]
        for one in sorted(idle, key=lambda one: not one.was_opened)[:-MAX_KEPT]:
            self._forget(one)
        self._instances.append(instance := _Instance(request))
        # A daemon, since it may be waiting for the cache's lock, which nothing can interrupt.
        threading.Thread(target=self._fetch, args=(instance,), name="lab instance", daemon=True).start()
        return instance

    def _fetch(self, instance: _Instance) -> None:
        try:
            instance.open = self._source.fetch(instance.request)
        except Exception as error:
            if not self._closed:
                logger.error(
                    "an incident could not be drawn: %s", error, exc_info=not isinstance(error, RcaError)
                )
        finally:
            instance.is_finished = True

    def _forget(self, instance: _Instance) -> None:
        self._instances = [one for one in self._instances if one is not instance]


def lab_stand_in(path: Path) -> Incident:
    """An empty incident with the tools, the vocabulary and the kind of answer key that every lab incident has.

    An episode on it tells a server what to list, and whether its rubric will do, without a draw.
    """
    key = AnswerKey.model_validate(
        {
            "faults": [ProvenFault(services=("service",))],
            "evidence": [RequiredEvidence(tool="check_logs", service="service")],
            "optimal_steps": 1,
        }
    )
    capabilities = replace(SIMULATED, tables=tuple(TABLES.keys() - _TABLES_NEVER_FILLED))
    return Incident(
        path.stem, Snapshot.in_memory(), key=key, capabilities=capabilities, vocabulary=lab_vocabulary()
    )
