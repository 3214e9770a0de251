"""The results of `get_status`, `start_incident` and `list_incidents`."""

from typing import Literal

from pydantic import Field

from rca_mcp.domain.capabilities import Capabilities, Expectation
from rca_mcp.domain.onset import OnsetSource
from rca_mcp.results.base import Item, Listing, Result, Time

Status = Literal["down", "critical", "degraded", "healthy", "unknown"]


class AlertItem(Item):
    """An alert. `since` is when it took its present state."""

    id: str
    service: str | None
    name: str | None
    severity: str | None
    message: str
    state: Literal["firing", "resolved"]
    since: Time | None
    suppressed: bool


class ServiceItem(Item):
    """A service's health. The four readings are percentages, and None where no metric gives them."""

    name: str
    kind: str | None = None
    status: Status
    cpu: float | None
    memory: float | None
    disk: float | None
    error_rate: float | None
    instances: int | None = None
    """How many it has, where any is down."""
    instances_down: int | None = None
    down_since: Time | None = None
    instances_unscraped: int | None = None
    """How many can't be scraped, while logs or spans show that it still serves."""
    metrics_end: Time | None = None
    """The time of its last sample, if its metrics end well before those of others."""


class OnsetItem(Item):
    """The end of the baseline that the tools compare with."""

    time: Time
    source: OnsetSource
    is_before_data: bool
    """Whether an alert was already firing when the data begins, and nothing got worse since."""
    data_since: Time | None
    """When the metrics, or else the logs or spans, begin."""


class ActionItem(Item):
    """An action of `remediate`. Optional arguments are in brackets."""

    name: str
    arguments: str
    about: str


class StatusResult(Listing):
    """The briefing, and the state of the system and of the episode."""

    ticket: str
    summary: str
    task: str
    expects: list[Expectation] = Field(default_factory=list)
    """The kinds of action that the task asks for."""
    causes: list[str] = Field(default_factory=list)
    """The causes that a diagnosis must choose from. Left out unless the task has a list of its own."""
    actions: list[ActionItem] = Field(default_factory=list)
    """The actions that `remediate` takes. Left out unless the incident has a list of its own."""
    clock: Time
    onset: OnsetItem
    sampled: list[str] = Field(default_factory=list)
    """The tables that hold only a sample. It may favour errors, so their share there is too high."""
    live: bool
    """Whether actions are carried out."""
    capabilities: Capabilities
    teams: list[str]
    step: int
    max_steps: int | None
    done: bool
    mode: Literal["practice", "exam"]
    reward: float | None = None
    """Left out in an exam, as is `efficiency`."""
    efficiency: float | None = None
    alerts: list[AlertItem]
    services: list[ServiceItem]


class StartResult(StatusResult):
    """The briefing of a new episode."""

    episode_id: str


class IncidentItem(Item):
    """An incident that can be started."""

    name: str
    suite: str | None
    description: str
    seeded: bool
    """Whether each seed gives another instance."""


class IncidentsResult(Result):
    """One page of the incidents that a server offers."""

    total: int
    incidents: list[IncidentItem]
    next_cursor: str | None = None
