"""The results of `diagnose`, `remediate`, `escalate`, `suppress_alert` and `grade`."""

from typing import Any, Literal

from pydantic import Field

from rca_mcp.results.base import Item, Result
from rca_mcp.results.status import AlertItem, ServiceItem


class SuspectItem(Item):
    """One origin, as it was recorded."""

    service: str
    root_cause: str | None
    commit: str | None
    location: list[str] = Field(default_factory=list)
    affected: str | None = None


class LinkItem(Item):
    """One hop of a failure, from cause to effect."""

    source: str = Field(alias="from")
    target: str = Field(alias="to")


class DiagnosisResult(Result):
    """The diagnosis as it was recorded. It never says whether that is right."""

    suspects: list[SuspectItem]
    blast_radius: list[str]
    propagation_path: list[LinkItem]
    remediation: str | None
    confidence: float | None


class ReadingItem(Item):
    """A series of the service that was acted on, at the time of the action and now."""

    series: str
    before: float
    now: float
    baseline: float


class ActionResult(Result):
    """A remediation or an escalation and, if it was carried out, what the monitors show afterwards."""

    action: str | None = None
    service: str | None = None
    target: str | None = None
    value: str | None = None
    team: str | None = None
    reason: str | None = None
    executed: bool
    report: str | None = None
    """What was carried out."""
    readings: list[ReadingItem] = Field(default_factory=list)
    firing: int | None = None
    alerts: list[AlertItem] = Field(default_factory=list)
    services: list[ServiceItem] = Field(default_factory=list)
    """Those that are not healthy."""


class SuppressionResult(Result):
    """The ids of the alerts that were marked as noise."""

    suppressed: list[str]


class ScoreItem(Item):
    """One part of a score. Penalties are negative, so the parts add up to the score."""

    name: str
    score: float
    max: float
    explanation: str


class GradeResult(Result):
    """The episode's grade. `score` and `passed` are None for an incident with no answer key."""

    score: float | None
    passed: bool | None
    components: list[ScoreItem]
    steps: int
    rubric: str | None = None
    rubric_revision: int | None = None
    signals: dict[str, bool | float] = Field(default_factory=dict)
    mode: Literal["practice", "exam"] | None = None
    answer: dict[str, Any] | None = None
    """Left out in an exam, as is `debrief`."""
    debrief: str | None = None
