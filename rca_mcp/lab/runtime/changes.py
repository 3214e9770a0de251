"""What can be done to a running system, by its team, by the outside world or by the agent.

`at` is in seconds since the run's start.
"""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class SystemChange:
    """The base of all changes."""

    at: float


@dataclass(frozen=True)
class Deploy(SystemChange):
    """Runs new migrations, and gives a service's instances the code of a commit, one after the other."""

    service: str
    sha: str
    canary: bool = False
    """Only the first instance gets it."""
    at_once: bool = False
    """All instances switch together, as they must when a migration breaks the old code."""
    by: str = "ci"


@dataclass(frozen=True)
class Switch(SystemChange):
    """One instance's part of a deploy, or its restart if there is no `sha`."""

    instance: str
    sha: str | None = None


@dataclass(frozen=True)
class FlagSwitch(SystemChange):
    """Turns a feature flag on or off."""

    flag: str
    on: bool
    by: str


@dataclass(frozen=True)
class SettingChange(SystemChange):
    """Overrides a setting in the environment of a service's instances, or of one. It outlives deploys."""

    target: str
    name: str
    value: Any


@dataclass(frozen=True)
class Restart(SystemChange):
    """Restarts a service, an instance, a zone's instances, a database or the cache, which loses its entries."""

    target: str
    reason: str = "restarted"


@dataclass(frozen=True)
class Drain(SystemChange):
    """Takes an instance or a zone out of the load balancers, or puts it back."""

    target: str
    drained: bool = True


@dataclass(frozen=True)
class Scale(SystemChange):
    """Sets how many instances a service has."""

    service: str
    instances: int


@dataclass(frozen=True)
class TrafficLimit(SystemChange):
    """Has the gateway answer 429 to all but a share of the requests. 100 lifts the limit."""

    percent: int


@dataclass(frozen=True)
class JobRun(SystemChange):
    """Runs one of the repository's jobs."""

    job: str
    scheduled: bool = False
    """Otherwise somebody started it by hand."""


@dataclass(frozen=True)
class ProviderTrouble(SystemChange):
    """From now on, a provider fails a share of its calls, or hangs on them. A share of 0 ends that."""

    provider: str
    share: float
    hangs: bool = False
