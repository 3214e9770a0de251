"""Where and when a record comes from: an instance's service and zone, a commit's version, and the time."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from rca_mcp.lab.manifest import Manifest
from rca_mcp.lab.runtime.fleet import new_instance
from rca_mcp.lab.runtime.records import Outcome, TraceRecord
from rca_mcp.snapshot.rows import Micros
from rca_mcp.text import SHOWN_SHA_CHARS

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ODD_64_BITS = 0x9E3779B97F4A7C15


def version_of(sha: str) -> str:
    """The label by which telemetry and deploys name the code of a commit."""
    return sha[:SHOWN_SHA_CHARS]


def micros_of(time: datetime) -> Micros:
    """A time with no zone is taken as UTC."""
    return (time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)


def span_id_of(trace_id: str, index: int) -> str:
    """The id of a trace's span, by its index among the spans."""
    return f"{(int(trace_id[8:24], 16) | 1) * (index + 1) * _ODD_64_BITS % 2**64:016x}"


class InstancePlace(NamedTuple):
    """What an instance is part of."""

    service: str
    zone: str


class DeadLetter(NamedTuple):
    """A message that one of its consumers gave up on."""

    at: float
    topic: str
    consumer: str


class Sources:
    """The system's layout, and the time at which its run started."""

    def __init__(self, manifest: Manifest, start: datetime) -> None:
        self.manifest = manifest
        self._start = micros_of(start)
        self._places: dict[str, InstancePlace] = {}

    def micros(self, seconds: float) -> Micros:
        """The time that many seconds after the run's start."""
        return self._start + round(seconds * 1e6)

    def place(self, instance: str) -> InstancePlace:
        """Also for an instance that scaling has added."""
        if instance not in self._places:
            service, _, number = instance.rpartition("-")
            zone = new_instance(self.manifest, service, int(number), "").zone
            self._places[instance] = InstancePlace(service, zone)
        return self._places[instance]

    def service_of(self, target: str) -> str | None:
        """The service, database or cache that `target` is or is an instance of. None for a zone."""
        if target in self.manifest.zones:
            return None
        service, _, number = target.rpartition("-")
        return service if service in self.manifest.services and number.isdigit() else target

    def gateway_instance(self, outcome: Outcome, trace: TraceRecord) -> str:
        """The instance that answered a request. One that was turned away has no span to tell, so its id picks."""
        if trace.spans:
            return trace.spans[0].instance
        gateway = self.manifest.gateway
        return f"{gateway}-{int(outcome.trace_id[:4], 16) % self.manifest.services[gateway].instances + 1}"

    def dead_letters(self, outcome: Outcome, trace: TraceRecord) -> list[DeadLetter]:
        """The published messages that a consumer never finished with."""
        if not outcome.dead_letters:
            return []
        last_attempts = {
            (span.parent, self.place(span.instance).service): span
            for span in trace.spans
            if span.kind == "consumer"
        }
        return [
            DeadLetter((last or span).end, span.name, consumer)
            for index, span in enumerate(trace.spans)
            if span.kind == "producer"
            for consumer, spec in self.manifest.services.items()
            if span.name in spec.consumes
            if (last := last_attempts.get((index, consumer))) is None or last.status != 200
        ]
