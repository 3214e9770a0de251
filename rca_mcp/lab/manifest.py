"""What a repository's `deploy/system.toml` and `config/` say about how its services run."""

import tomllib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal

from pydantic import Field

from rca_mcp.files.documents import Document
from rca_mcp.lab.application import Files

MANIFEST, DEFAULTS, FLAGS = "deploy/system.toml", "config/defaults.toml", "config/flags.toml"


class ServiceSpec(Document):
    """A service, whose code is in `services/NAME/` and whose settings are in `config/NAME.toml`."""

    kind: Literal["gateway", "service", "worker"] = "service"
    team: str
    instances: int = Field(default=2, ge=1)
    workers: int = Field(default=8, ge=1)
    """How many requests an instance works on at once."""
    memory_mb: int = 512
    database: str | None = None
    consumes: tuple[str, ...] = ()
    """Topics."""


class DatabaseSpec(Document):
    """A database, whose schema is in `migrations/NAME/`."""

    connections: int = Field(default=20, ge=1)


class ProviderSpec(Document):
    """An outside company's API. Its sandbox, `sandbox/NAME.py`, stands in for it."""

    host: str
    latency_ms: float = 120


class JobSpec(Document):
    """A job of one service."""

    service: str
    every_minutes: int | None = Field(default=None, ge=1)
    """None for one that is run only by hand."""
    about: str


class Manifest(Document):
    """The contents of `deploy/system.toml`."""

    gateway: str
    zones: tuple[str, ...]
    cache: str
    queue: str
    services: dict[str, ServiceSpec]
    databases: dict[str, DatabaseSpec]
    providers: dict[str, ProviderSpec]
    jobs: dict[str, JobSpec]


def manifest_of(files: Files) -> Manifest:
    """The manifest of one version of a repository."""
    return _manifest(files[MANIFEST])


def settings_of(files: Files, service: str) -> Mapping[str, Any]:
    """A service's settings by their dotted names."""
    return {**flat_toml(files[DEFAULTS]), **flat_toml(files.get(f"config/{service}.toml", ""))}


def flags_of(files: Files) -> dict[str, bool]:
    """Whether each flag is on, unless somebody has switched it."""
    flat = flat_toml(files[FLAGS])
    return {name.removesuffix(".on"): value for name, value in flat.items() if name.endswith(".on")}


@lru_cache(16)
def _manifest(text: str) -> Manifest:
    return Manifest.model_validate(tomllib.loads(text))


@lru_cache(512)
def flat_toml(text: str) -> Mapping[str, Any]:
    """A TOML file's values by their dotted names."""
    return _flatten(tomllib.loads(text), "")


def _flatten(table: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in table.items():
        flat |= _flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat
