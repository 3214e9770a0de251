"""What the analyst concludes. `rca-mcp investigate --json` prints it, so it is a stored format."""

from datetime import datetime
from typing import Literal

from rca_mcp.domain.actions import Link
from rca_mcp.files.documents import Document
from rca_mcp.results.status import AlertItem
from rca_mcp.text import SHOWN_SHA_CHARS

Signal = Literal["metrics", "logs", "traces", "alerts", "graph", "changes", "resources"]
Confidence = Literal["high", "medium", "low"]
Conclusion = Literal["origin", "nothing_wrong", "unknown"]
MomentRole = Literal["blamed", "suspect", "noise", "earlier"]

SUSPECT_SHARE = 0.2
"""A commit with this share of the suspicion is worth a look, even if none is blamed."""


class Evidence(Document):
    """One observation that counts against a service or a commit. `text` quotes telemetry: escape it."""

    signal: Signal
    text: str
    weight: float
    """For a service, from 0 to 1. For a commit, the logarithm of the factor that it puts on the odds."""
    ts: datetime | None = None
    """When it first showed."""
    detail: str | None = None
    """A log record with its line breaks, or its stack frames, if it has more lines than `text` quotes."""


class ServiceSuspect(Document):
    """A service where the fault may have begun."""

    service: str
    score: float
    """Its share of all suspicion, from 0 to 1. It orders suspects, and is no probability."""
    onset: datetime | None = None
    cause: str | None = None
    """For an origin, the cause that its symptoms fit best."""
    evidence: tuple[Evidence, ...] = ()


class CommitSuspect(Document):
    """A commit that may have caused the fault."""

    sha: str
    score: float
    """Its share of the suspicion on commits, of which "no commit" takes a part too."""
    message: str
    author: str | None = None
    service: str | None = None
    """Where it went live."""
    deployed: datetime | None = None
    evidence: tuple[Evidence, ...] = ()


class Moment(Document):
    """One entry of the timeline."""

    ts: datetime
    kind: Literal["commit", "deploy", "flag", "event", "symptom", "alert", "resolved"]
    """`commit` is a suspect with no recorded deploy, and `resolved` the end of an alert."""
    service: str | None
    text: str
    level: str | None = None
    """An event's level, if its source gives one."""
    role: MomentRole | None = None
    """What the analyst makes of it."""
    commits: tuple[str, ...] = ()
    """The blamed or suspected commits that it brought."""

    @property
    def note(self) -> str | None:
        """Its role, as words to show beside it."""
        shas = ", ".join(sha[:SHOWN_SHA_CHARS] for sha in self.commits)
        notes = {
            "blamed": f"blamed: {shas}" if shas else "blamed",
            "suspect": f"suspected: {shas}",
            "noise": "looks like noise",
            "earlier": "before the onset, so it may have another cause",
        }
        return self.role and notes[self.role]


class AffectedCohort(Document):
    """The requests of an origin that the harm is concentrated on, such as those of one instance or version."""

    field: str
    relation: Literal["=", ">=", "<"] = "="
    value: str
    harm_share: float
    """Its share of the failing or slow requests, from 0 to 1."""
    text: str


class LikelyOrigin(Document):
    """One fault, as the analyst would diagnose and treat it."""

    service: str
    cause: str | None = None
    """None when the cause is unknown."""
    cause_is_shown: bool = False
    """Whether a Kubernetes object shows the cause, which is otherwise inferred from symptoms."""
    commit: str | None = None
    """None when no commit explains the fault."""
    flag: str | None = None
    remedy: str | None = None
    """An action of the public vocabulary. It is given only on strong evidence."""
    worth_trying: str | None = None
    """The action that would follow if the findings are right, however sure they are."""
    onset: datetime | None = None
    """When its harm began; None if that was before the data does, or if nothing dates it."""
    confidence: Confidence = "low"
    """The confidence that the fault began in this service."""
    commit_confidence: Confidence | None = None
    affected: tuple[AffectedCohort, ...] = ()


class Findings(Document):
    """The result of an investigation. Suspects come most likely first, moments oldest first."""

    version: Literal[1] = 1
    summary: str
    """The briefing's account of the incident."""
    clock: datetime
    verdict: Conclusion = "unknown"
    conclusion: tuple[str, ...] = ()
    """The findings in a few sentences, with what is unknown."""
    warnings: tuple[str, ...] = ()
    """What is missing or cut in the data, or was not read."""
    baseline_until: datetime | None = None
    onset: datetime | None = None
    """When the harm began. A slow build-up ends the baseline earlier."""
    has_baseline: bool = True
    """False when the data begins inside the trouble."""
    origins: tuple[LikelyOrigin, ...] = ()
    """Empty unless the verdict is "origin"."""
    blast_radius: tuple[str, ...] = ()
    propagation_path: tuple[Link, ...] = ()
    services: tuple[ServiceSuspect, ...] = ()
    commits: tuple[CommitSuspect, ...] = ()
    timeline: tuple[Moment, ...] = ()
    noise_alerts: tuple[str, ...] = ()
    """Ids of firing alerts that nothing else bears out."""
    alerts: tuple[AlertItem, ...] = ()
    """The alerts of the briefing, but for those that only inform."""

    def commit_of(self, origin: LikelyOrigin) -> CommitSuspect | None:
        """The suspect that is blamed for `origin`."""
        return next((one for one in self.commits if one.sha == origin.commit), None)

    def describe_noise(self) -> list[str]:
        """Each alert of `noise_alerts` by its service and its message."""
        return [f"{one.service}: {one.message}" for one in self.alerts if one.id in self.noise_alerts]
