"""The rows of the tools' structured results, as far as the analyst reads them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict


class Reading(BaseModel):
    """One row. Fields that the analyst has no use for are left out."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Alert(Reading):
    """From `get_status`."""

    id: str
    service: str | None
    message: str
    state: str
    since: datetime | None


class Service(Reading):
    """From `get_status`."""

    name: str
    kind: str | None
    status: str
    error_rate: float | None


class Edge(Reading):
    """From `check_dependencies`."""

    caller: str
    callee: str
    kind: str


class Series(Reading):
    """From `check_metrics`."""

    service: str | None
    metric: str
    baseline: float
    peak: float
    changed_at: datetime | None
    shape: str
    ongoing: bool
    score: float


class Pattern(Reading):
    """From `check_logs`."""

    service: str | None
    level: str | None
    incident_count: int
    expected_count: float
    change: str
    first_seen: datetime | None
    example: str


class Break(Reading):
    """From `check_logs` with `view="breaks"`."""

    service: str | None
    template: str
    traces: int
    stopped: int
    baseline_traces: int
    baseline_stopped: int
    surprise: float


class Period(Reading):
    """An operation's spans on one side of the onset."""

    spans: int
    traces: int
    calls_per_trace: float
    typical_self_ms: float
    errors: int
    own_errors: int
    first_own_error: datetime | None


class Operation(Reading):
    """From `check_traces`."""

    service: str | None
    name: str
    callee: str | None
    incident: Period | None
    baseline: Period | None
    typical_added_ms: float
    added_errors: float
    slowed: bool
    slow_side: str | None


class Change(Reading):
    """From `check_changes`."""

    ts: datetime | None
    kind: Literal["deploy", "flag", "event"]
    service: str | None
    summary: str
    level: str | None = None
    flag: str | None = None


class Rollout(Reading):
    """A commit reaching one service."""

    service: str | None
    ts: datetime | None


class Commit(Reading):
    """From `query_commits`."""

    sha: str
    ts: datetime | None
    author: str | None
    message: str
    files: tuple[str, ...]
    service: str | None
    deploys: tuple[Rollout, ...]
    diff: str | None = None
