"""What a run leaves behind. Times are in seconds since the run's start.

An `Outcome` is what a customer saw. The rest is what instrumentation saw, and is kept only if a run records.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rca_mcp.lab.customers import ClientRequest
from rca_mcp.lab.runtime.changes import SystemChange
from rca_mcp.lab.runtime.workload import Visit

SHED = 429
CANCELLED = 499
SAMPLED_SHARE = 0.15


@dataclass(slots=True)
class Effects:
    """What a request did besides answering."""

    stored: list[str] = field(default_factory=list)
    """The values that it wrote to databases."""
    sent_out: list[str] = field(default_factory=list)
    """Its requests to providers."""
    exchanged: list[str] = field(default_factory=list)
    """The requests, replies and messages between services."""
    logged: list[str] = field(default_factory=list)
    exceptions: list[tuple[str, str]] = field(default_factory=list)
    """Each that was logged: the service, and the stack trace."""


class Outcome(NamedTuple):
    """How one request, or one run of a job, ended."""

    visit: Visit | None
    """None for a job."""
    request: ClientRequest
    at: float
    route: str
    """Such as `GET /orders/{order_id}`, or the job's name."""
    status: int
    body: dict[str, Any]
    seconds: float
    dead_letters: int
    """How many of the messages that it caused could not be consumed."""
    served_by: tuple[tuple[str, str], ...]
    """The instances that took part, each with the sha that it ran."""
    request_id: str
    trace_id: str
    cache_misses: int
    effects: Effects | None
    """None unless the run watches them."""

    @property
    def failed(self) -> bool:
        """Whether it got a 5xx, was shed, or left work undone."""
        return self.status >= 500 or self.status == SHED or self.dead_letters > 0


@dataclass(slots=True)
class SpanRecord:
    """One timed operation."""

    parent: int | None
    """Its index among the trace's spans."""
    kind: Literal["server", "client", "database", "cache", "producer", "consumer", "job"]
    instance: str
    """Where it ran, such as `pricing-2`. A provider's own side of a call has no span."""
    sha: str
    name: str
    """The method and route, the SQL, `GET` or `SET` with the cache key, the topic, or the job."""
    peer: str | None
    """The service, provider, database, cache or queue at the other end."""
    start: float
    end: float = 0.0
    status: int = 200
    """As in HTTP. 499 if the caller gave up, 504 for that caller, and 404 for a cache miss."""
    rows: int | None = None
    """Returned or changed by a statement."""


class LoggedLine(NamedTuple):
    """One line that a service logged."""

    at: float
    span: int
    """The index of the server, consumer or job span that it was logged in."""
    level: str
    message: str
    fields: dict[str, Any]
    error: tuple[str, str, str] | None
    """An exception's type, message and stack trace."""


class Measurement(NamedTuple):
    """One update of a business metric. `kind` is counter, summary or gauge."""

    at: float
    span: int
    kind: str
    name: str
    value: float
    labels: dict[str, str]


@dataclass(slots=True)
class TraceRecord:
    """All that one request or job did, with the messages that it caused. The first span is the root."""

    spans: list[SpanRecord] = field(default_factory=list)
    logs: list[LoggedLine] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)


class InstanceReading(NamedTuple):
    """One instance at the end of a minute."""

    name: str
    service: str
    zone: str
    sha: str
    up: bool
    drained: bool
    memory_mb: float
    cpu_seconds: float
    """Since the run's start."""
    restarts: int
    """Those that nobody asked for."""
    overrides: dict[str, Any]
    """The settings that its environment sets."""


class DatabaseReading(NamedTuple):
    """One database at the end of a minute."""

    name: str
    up: bool
    busy_seconds: float
    """Since the run's start."""
    connections: int


class Readings(NamedTuple):
    """The gauges at the end of a minute."""

    at: float
    instances: tuple[InstanceReading, ...]
    databases: tuple[DatabaseReading, ...]
    cache_keys: int


class Notice(NamedTuple):
    """Something that the platform did by itself. `reason` is `OOMKilled` or `Migrated`."""

    at: float
    target: str
    reason: str
    detail: str


@dataclass
class RunLog:
    """What a run has recorded, in order of time, since it was last taken."""

    traces: list[tuple[Outcome, TraceRecord]] = field(default_factory=list)
    readings: list[Readings] = field(default_factory=list)
    changes: list[SystemChange] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


def is_sampled(trace_id: str) -> bool:
    """Whether the trace's spans are kept. As with head sampling, that doesn't depend on how it ended."""
    return int(trace_id[-4:], 16) < SAMPLED_SHARE * 0x10000
