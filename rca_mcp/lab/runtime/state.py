"""All that a run holds between two requests. It is plain data, so that it can be copied and stored."""

from dataclasses import dataclass, field
from typing import Any

from rca_mcp.lab.customers import Reply
from rca_mcp.lab.runtime.changes import ProviderTrouble, SystemChange
from rca_mcp.lab.runtime.database import LabDatabase
from rca_mcp.lab.runtime.workload import Visit

BASE_MEMORY_SHARE = 0.3
MB_PER_OBJECT = 1.0
"""Far more than an object takes, so that an hour's leak stands for a day's."""


@dataclass
class Instance:
    """One process of a service."""

    name: str
    service: str
    zone: str
    sha: str
    limit_mb: int
    free_at: list[float]
    """A heap of the times at which its workers are next free."""
    memory: dict[str, Any] = field(default_factory=dict)
    overrides: dict[str, Any] = field(default_factory=dict)
    drained: bool = False
    up_from: float = 0.0
    pause_seconds: float = 0.0
    """What the garbage collector adds to each request."""
    cpu_seconds: float = 0.0
    restarts: int = 0

    @property
    def retained(self) -> int:
        """How many objects it keeps in memory."""
        return sum(len(one) if isinstance(one, dict | list) else 1 for one in self.memory.values())

    @property
    def memory_mb(self) -> float:
        """The memory in use."""
        return BASE_MEMORY_SHARE * self.limit_mb + self.retained * MB_PER_OBJECT


@dataclass
class OpenVisit:
    """A visit that has further requests. Its journey is played again from `replies` after the state is copied."""

    visit: Visit
    replies: list[Reply] = field(default_factory=list)
    failures: int = 0
    """How often its next request has failed."""


@dataclass
class RunState:
    """The system at the start of `minute`."""

    instances: dict[str, list[Instance]]
    databases: dict[str, LabDatabase]
    flags: dict[str, bool]
    minute: int = 0
    cache: dict[str, tuple[str, float, float]] = field(default_factory=dict)
    """Each key's value, and the times from and until which it can be read."""
    troubles: dict[str, ProviderTrouble] = field(default_factory=dict)
    percent_admitted: int = 100
    agenda: list[tuple[float, int, SystemChange | OpenVisit]] = field(default_factory=list)
    """A heap of what is to come, by time and then by order of entry."""
    entries: int = 0
