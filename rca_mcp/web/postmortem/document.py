"""`Postmortem`: all that a post-mortem says, ready to be laid out as a web page or as Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from rca_mcp.agents.analyst.findings import CommitSuspect, Evidence, Findings, Moment, ServiceSuspect
from rca_mcp.agents.analyst.verdict import time_of_day
from rca_mcp.analysis.cache import TELEMETRY_TABLES, AnalysisCache
from rca_mcp.analysis.window import EPOCH
from rca_mcp.domain.actions import Link
from rca_mcp.incident import Incident
from rca_mcp.text import SHOWN_SHA_CHARS, names
from rca_mcp.web.postmortem.causes import cause_facts, share
from rca_mcp.web.postmortem.charts import Chart, ChartMarker, choose_charts
from rca_mcp.web.postmortem.impact import measure_impact
from rca_mcp.web.postmortem.past_alerts import with_past_alerts
from rca_mcp.web.postmortem.summary import Fact, ImpactRow, end_of_harm, first_alert, full_time, impact_facts

_MOST_SERVICES_LOOKED_AT = 6
_LEADING_SUSPECTS = 3
_LEAST_SHOWN_SHARE = 0.03
_MOST_OF_A_KIND = 4
_MOST_MOMENTS = 15
_METHOD = (
    "These findings come from statistics on the telemetry, with no language model: check them before you rely on "
    "them. A share of the suspicion orders the suspects, and is no probability. Wrong answers that come with a "
    "normal status don't show in errors or latency."
)


@dataclass(frozen=True)
class TimelineEntry:
    """A `Moment` of the findings, with its role in words."""

    ts: datetime
    kind: str
    service: str | None
    text: str
    note: str | None
    is_key: bool
    """Whether the short timeline has it."""


@dataclass(frozen=True)
class SuspectEntry:
    """A service or a commit, with the evidence against it."""

    title: str
    score: float
    share: str
    facts: list[Fact]
    evidence: Sequence[Evidence]
    is_leading: bool
    """Whether it is likely enough to be shown at first."""


@dataclass(frozen=True)
class Postmortem:
    """All times are in UTC. One that is written without a date is on the date of `day`."""

    title: str
    day: datetime
    scope: str
    summary: list[Fact]
    impact: list[ImpactRow]
    charts: list[Chart]
    origins: list[str]
    victims: Sequence[str]
    path: Sequence[Link]
    onset: datetime | None
    timeline: list[TimelineEntry]
    services: list[SuspectEntry]
    commits: list[SuspectEntry]
    noise: list[str]
    limits: list[str]

    @classmethod
    def of(cls, findings: Findings, incident: Incident) -> Self:
        """The post-mortem of `findings`, with the impact measured on the incident, which must still be open."""
        clock, baseline_until = incident.system.clock if incident.system else None, findings.baseline_until
        analysis = AnalysisCache(incident.snapshot, clock, baseline_until)
        findings = with_past_alerts(findings, incident.snapshot)
        since, until = _data_range(analysis, findings)
        alerted = (one.ts for one in findings.timeline if one.kind == "alert" and one.role != "noise")
        day = findings.onset or next(alerted, since if findings.origins else until)
        start = (findings.onset or baseline_until or since) if findings.has_baseline else since
        origins = [one.service for one in findings.origins]
        impacts = [
            measure_impact(analysis, name, start.replace(tzinfo=None), has_baseline=findings.has_baseline)
            for name in _measured_services(findings, analysis)
        ]
        summary = [Fact("Finding", " ".join(findings.conclusion))]
        if origins:
            caveat = [] if findings.has_baseline else [Fact("Caution", findings.conclusion[0])]
            summary = [*caveat, *impact_facts(findings, impacts, until), *cause_facts(findings, day)]
        rows = (ImpactRow.of(one, findings, day) for one in impacts)
        is_dated = until.replace(tzinfo=None) != EPOCH
        scope = f"The data runs from {full_time(since)} to {full_time(until)}."
        scope += f" Times with no date are on {day:%Y-%m-%d}."
        return cls(
            title=f"Incident{f' of {day:%Y-%m-%d}' * is_dated}{f': {names(origins)}' * bool(origins)}",
            day=day,
            scope=scope if is_dated else "No record in the data has a time.",
            summary=[*summary, Fact("What was reported", findings.summary)],
            impact=[one for one in rows if one.failed or one.errors or one.latency or one.state],
            charts=choose_charts(impacts, origins, _markers(findings, end_of_harm(impacts, findings))),
            origins=origins,
            victims=findings.blast_radius,
            path=findings.propagation_path,
            onset=findings.onset,
            timeline=_timeline(findings),
            services=[
                _service(one, findings, day)
                for one in findings.services
                if findings.verdict != "nothing_wrong"
            ],
            commits=[_commit(one, findings, day) for one in findings.commits],
            noise=findings.describe_noise(),
            limits=[*findings.warnings, _METHOD],
        )


def _data_range(analysis: AnalysisCache, findings: Findings) -> tuple[datetime, datetime]:
    """The first time of the telemetry, and the last of it or of anything that the findings cite."""
    extents = [analysis.extent(table) for table in TELEMETRY_TABLES]
    times = [time.replace(tzinfo=UTC) for one in extents for time in (one.since, one.until) if time]
    evidence = (one.ts for suspect in findings.services for one in suspect.evidence if one.ts)
    cited = [*(one.ts for one in findings.timeline), *evidence]
    return min(times or cited, default=findings.clock), max([*times, *cited], default=findings.clock)


def _measured_services(findings: Findings, analysis: AnalysisCache) -> list[str]:
    """The origins and their victims. With no origin, the services that alert, then any with errors or latency."""
    if findings.origins:
        return [*(one.service for one in findings.origins), *findings.blast_radius]
    signals = {name: analysis.signals(name) for name in analysis.services}
    alerting = (one.service for one in findings.alerts if one.service and one.service in signals)
    measured = (name for name, own in signals.items() if own.errors or own.latency)
    return list(dict.fromkeys([*alerting, *measured]))[:_MOST_SERVICES_LOOKED_AT]


def _markers(findings: Findings, end: datetime | None) -> list[ChartMarker]:
    markers = [
        ChartMarker.of(one.ts, one.kind, f"{'blamed' if one.role == 'blamed' else 'suspected'} {one.kind}")
        for one in findings.timeline
        if one.role in ("blamed", "suspect")
    ]
    alert = first_alert(findings)
    moments = (
        (findings.onset, "symptom", "onset"),
        (alert and alert.ts, "alert", "first alert"),
        (end if findings.origins else None, "healthy", "end"),
    )
    markers += [ChartMarker.of(time, kind, label) for time, kind, label in moments if time]
    return sorted(markers, key=lambda one: one.at)


def _timeline(findings: Findings) -> list[TimelineEntry]:
    key = _key_moments(findings) if findings.origins else findings.timeline[-_MOST_MOMENTS:]
    symptoms = {(one.ts, one.service, one.text) for one in findings.timeline if one.kind == "symptom"}
    return [
        TimelineEntry(one.ts, one.kind, one.service, one.text, one.note, one in key)
        for one in findings.timeline
        if one.kind != "event" or (one.ts, one.service, one.text) not in symptoms
    ]


def _key_moments(findings: Findings) -> list[Moment]:
    """The suspected changes, the symptoms, each service's first alert and last resolved one, and the origins' own."""
    moments = [one for one in findings.timeline if one.role != "noise"]
    first_alerts = {one.service: one for one in reversed(moments) if one.kind == "alert"}
    last_ends = {one.service: one for one in moments if one.kind == "resolved"}
    key = [
        *(one for one in moments if one.role or one.kind == "symptom"),
        *first_alerts.values(),
        *last_ends.values(),
    ]
    for origin in findings.origins:
        own = [one for one in moments if one.service == origin.service]
        changes = [one for one in own if one.kind in ("deploy", "flag")]
        before = [one for one in changes if origin.onset and one.ts <= origin.onset]
        key += [one for one in before if one.kind == "deploy"][-1:]
        key += changes[len(before) :][:_MOST_OF_A_KIND]
        key += [one for one in own if one.kind == "event" and one.level not in ("debug", "info")][
            :_MOST_OF_A_KIND
        ]
    return key


def _service(suspect: ServiceSuspect, findings: Findings, day: datetime) -> SuspectEntry:
    is_origin = any(one.service == suspect.service for one in findings.origins)
    is_leading = suspect in findings.services[:_LEADING_SUSPECTS] and suspect.score >= _LEAST_SHOWN_SHARE
    facts = [Fact("first symptom", time_of_day(suspect.onset, day))] if suspect.onset else []
    return SuspectEntry(
        suspect.service, suspect.score, share(suspect.score), facts, suspect.evidence, is_origin or is_leading
    )


def _commit(suspect: CommitSuspect, findings: Findings, day: datetime) -> SuspectEntry:
    is_blamed = any(one.commit == suspect.sha for one in findings.origins)
    is_leading = suspect in findings.commits[:_LEADING_SUSPECTS] and suspect.score >= _LEAST_SHOWN_SHARE
    deployed = (
        f"{suspect.service}, {time_of_day(suspect.deployed, day)}" if suspect.deployed else "not recorded"
    )
    return SuspectEntry(
        f"{suspect.sha[:SHOWN_SHA_CHARS]} {suspect.message}",
        suspect.score,
        share(suspect.score),
        [Fact("deploy", deployed)],
        suspect.evidence,
        is_blamed or is_leading,
    )
