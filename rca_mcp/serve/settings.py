"""What the operator decides when starting a server."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000
DEFAULT_MAX_EPISODES = 1000
DEFAULT_MAX_LAB_EPISODES = 16
"""Each holds about 250 MB."""
DEFAULT_IDLE_SECONDS = 1800
DEFAULT_WAIT_SECONDS = 25
"""Most MCP clients give a call 60 s and some 30 s, and many don't extend that on progress."""
DEFAULT_OPENENV_WAIT_SECONDS = 50
"""OpenEnv's client gives a message 60 s, and raises if it is told to call again."""
DEFAULT_MAX_LIVE_EPISODES = 4
DEFAULT_LOOKBACK_HOURS = 24


@dataclass(frozen=True)
class Settings:
    """Which incidents are served, and by which rules."""

    incident: str | None = None
    """The only incident to serve, as a name or a path. Callers never learn it."""
    seed: int | None = None
    offers: tuple[str, ...] = ()
    """Paths of incidents and data sets that callers may start by name, beside the built-in ones."""
    exam: bool = False
    rubric: str | None = None
    record: Path | None = None
    max_episodes: int = DEFAULT_MAX_EPISODES
    idle_seconds: float = DEFAULT_IDLE_SECONDS
    results: Literal["both", "text"] = "both"
    """Whether MCP results have structured content beside their text."""
    sources: Path | None = None
    """A sources.yaml. With it, callers open stretches of time on running systems, and nothing else."""
    max_lookback_hours: float = DEFAULT_LOOKBACK_HOURS
    keep: Path | None = None
    """A folder that gets the snapshot of each episode on `sources`."""
    max_lab_episodes: int = DEFAULT_MAX_LAB_EPISODES
    max_wait_seconds: float | None = None
    """How long a call waits for a lab incident's draw or grade. None leaves that to the protocol's default."""


@dataclass(frozen=True)
class Access:
    """Where a network server listens, and whom it answers."""

    host: str = DEFAULT_HOST
    port: int = DEFAULT_PORT
    token: str | None = None
    no_auth: bool = False
    allowed_hosts: tuple[str, ...] = ()
    """Further names that the Host and Origin headers may hold. `*` accepts any Host."""
