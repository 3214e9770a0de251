"""What happens to a system in one incident, and what people say about it. It doesn't say what is to blame."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from rca_mcp.lab.runtime.changes import SystemChange
from rca_mcp.lab.runtime.workload import Workload

WARM_UP_MINUTES = 6
"""The run's first minutes, in which visits pile up and caches fill, are left out of the telemetry."""


@dataclass(frozen=True)
class Remark:
    """Something that a person wrote: a customer's ticket, a colleague's message or a provider's status notice."""

    at: float
    kind: Literal["ticket", "chat", "status"]
    author: str
    text: str
    service: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class DeadExporter:
    """From `at` on, a service's or an instance's metrics can't be scraped. It serves and logs as before."""

    at: float
    target: str


@dataclass(frozen=True)
class Timeline:
    """Times are in seconds since the run's start, which is `workload.start`."""

    workload: Workload
    deployed: Mapping[str, str]
    """Each service's sha at the start."""
    earlier: tuple[SystemChange, ...]
    """The deploys and flag switches of the weeks before, in order. Their times are negative."""
    changes: tuple[SystemChange, ...]
    page_minute: int
    """When the agent takes over."""
    slowness: Mapping[str, float] = field(default_factory=dict)
    """For a database on a small machine, how many times longer its statements take."""
    remarks: tuple[Remark, ...] = ()
    dead_exporters: tuple[DeadExporter, ...] = ()

    def time_of(self, seconds: float) -> datetime:
        """That moment, in UTC and with its zone."""
        return self.workload.start + timedelta(0, seconds)
