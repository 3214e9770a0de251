"""The post-mortem's sentences on impact and time: what failed, when it began and ended, and for whom."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from rca_mcp.agents.analyst.findings import Findings, Moment
from rca_mcp.agents.analyst.verdict import time_of_day
from rca_mcp.text import count, names, number
from rca_mcp.web.postmortem.impact import FailedRequests, ServiceImpact
from rca_mcp.web.postmortem.readings import SignalReading

_MOST_NAMED = 2


@dataclass(frozen=True)
class Fact:
    """One labelled statement."""

    label: str
    text: str


@dataclass(frozen=True)
class ImpactRow:
    """One service in the table of impact. A cell is None where the data lacks it."""

    service: str
    role: str
    failed: str | None
    errors: str | None
    latency: str | None
    state: str | None

    @classmethod
    def of(cls, impact: ServiceImpact, findings: Findings, day: datetime) -> "ImpactRow":
        """The row of `impact`. A time that is not on `day` has its date."""
        roles = dict.fromkeys(findings.blast_radius, "victim") | {
            one.service: "origin" for one in findings.origins
        }
        records, ended = impact.records, impact.ended
        logged = count(records.total, records.noun) if records else None
        state = f"ended {time_of_day(ended, day)}" if ended else "not over" if impact.goes_on else None
        return cls(
            service=impact.service,
            role=roles.get(impact.service, "looked at"),
            failed=logged or (_requests(impact.requests) if impact.requests else None),
            errors=_course(impact.errors),
            latency=_course(impact.latency),
            state=_instances_down(impact) or state or ("may not be over" if impact.harms else None),
        )


def full_time(time: datetime) -> str:
    """A time in UTC with its date."""
    return f"{time:%Y-%m-%d %H:%M:%S} UTC"


def first_alert(findings: Findings) -> Moment | None:
    """The first alert of a harmed service that is not older than the harm."""
    involved = {None, *(one.service for one in findings.origins), *findings.blast_radius}
    alerts = (one for one in findings.timeline if one.kind == "alert" and one.service in involved)
    return next((one for one in alerts if not findings.onset or one.ts >= findings.onset), None)


def end_of_harm(impacts: Sequence[ServiceImpact], findings: Findings) -> datetime | None:
    """When the last harm ended. None if no series shows harm, or any may not be over."""
    ends = [one.ended for one in impacts if one.harms]
    if _goes_on(impacts, findings) or not ends or None in ends:
        return None
    return max(filter(None, ends)).replace(tzinfo=UTC)


def impact_facts(
    findings: Findings, impacts: Sequence[ServiceImpact], data_until: datetime
) -> Iterator[Fact]:
    """The impact, start, detection, end and who was affected, for findings that have an origin."""
    yield Fact("Impact", _impact(impacts, findings))
    if findings.onset:
        yield Fact("Start", full_time(findings.onset))
    else:
        why = "nothing in the data dates it" if findings.has_baseline else "it seems older than the data"
        yield Fact("Start", f"Not known: {why}.")
    if alert := first_alert(findings):
        delay = f", {_duration(alert.ts - findings.onset)} after the start" if findings.onset else ""
        yield Fact("First alert", f"{full_time(alert.ts)}{delay}: {alert.text}")
    yield Fact("End", _end(findings, impacts, data_until))
    yield Fact("Who was affected", _affected(findings))


def _impact(impacts: Sequence[ServiceImpact], findings: Findings) -> str:
    """The harm to the first few services, beginning with those that no other harmed service calls."""
    passing_on = {link.source for link in findings.propagation_path}
    origins = {one.service for one in findings.origins}
    harmed = [one for one in impacts if _harm(one)]
    harmed.sort(key=lambda one: (one.service in passing_on, -(one.requests.failed if one.requests else 0)))
    named = harmed[:1] + sorted(harmed[1:], key=lambda one: one.service not in origins)[: _MOST_NAMED - 1]
    sentences = [f"{one.service} {' and '.join(_harm(one))}." for one in named]
    if len(harmed) > len(named):
        sentences.append(
            f"The data also shows harm in {names(one.service for one in harmed if one not in named)}."
        )
    return (
        " ".join(sentences)
        or "Not measured: the errors and latency of the services involved show no clear rise."
    )


def _harm(impact: ServiceImpact) -> list[str]:
    """What happened to a service, as phrases that follow its name."""
    errors, latency, records = impact.errors, impact.latency, impact.records
    phrases = [f"has {down}"] if (down := _instances_down(impact)) else []
    if errors and (errors.is_worse or (errors.usual is None and errors.worst > 0)):
        share = f"up to {errors.show(errors.worst)} of its requests"
        phrases.append(f"failed {_requests(impact.requests, ' requests') if impact.requests else share}")
    elif records and (records.reading.is_worse or records.reading.usual is None):
        phrases.append(f"had {count(records.total, records.noun)}")
    if latency and latency.is_worse and latency.usual is not None:
        unit = "" if latency.unit else " (in a unit that the data doesn't state)"
        phrases.append(
            f"slowed from {latency.show(latency.usual)} to as much as {latency.show(latency.worst)}{unit}"
        )
    return phrases


def _goes_on(impacts: Sequence[ServiceImpact], findings: Findings) -> bool:
    return any(one.goes_on for one in impacts) or any(one.cause_is_shown for one in findings.origins)


def _end(findings: Findings, impacts: Sequence[ServiceImpact], data_until: datetime) -> str:
    def since_start(time: datetime) -> str:
        return f", {_duration(time - findings.onset)} after the start" if findings.onset else ""

    if end := end_of_harm(impacts, findings):
        measured = {one.service for one in impacts}
        is_firing = any(one.state == "firing" and one.service in measured for one in findings.alerts)
        return f"{full_time(end)}{since_start(end)}." + " An alert is still recorded as firing." * is_firing
    if _goes_on(impacts, findings):
        return f"Not over when the data ends, at {full_time(data_until)}{since_start(data_until)}."
    if any(one.harms for one in impacts):
        return f"Not known: the harm had let up when the data ends, at {full_time(data_until)}, but not for long."
    return f"Not known. The data ends at {full_time(data_until)}."


def _affected(findings: Findings) -> str:
    cohorts = [f"In {origin.service}, {one.text}." for origin in findings.origins for one in origin.affected]
    services = names([*(one.service for one in findings.origins), *findings.blast_radius])
    spread = "No instance, version or group of customers was singled out, which doesn't rule one out."
    return " ".join([f"Those who depend on {services}.", *(cohorts or [spread])])


def _instances_down(impact: ServiceImpact) -> str | None:
    known = impact.availability
    is_down = known.is_down or known.is_reduced
    return f"{known.down} of {count(known.instances, 'instance')} down" if is_down else None


def _requests(requests: FailedRequests, noun: str = "") -> str:
    """Such as `31 of 252 (12.3%)`. An estimate keeps two significant digits."""
    share = f"({number(100 * requests.failed / requests.total)}%)"
    if not requests.is_estimate:
        return f"{requests.failed:,} of {requests.total:,}{noun} {share}"
    failed, total = (round(one, 2 - len(str(one))) for one in (requests.failed, requests.total))
    return f"about {failed:,} of {total:,}{noun} {share}"


def _course(reading: SignalReading | None) -> str | None:
    if reading is None:
        return None
    if reading.usual is None:
        return f"up to {reading.show(reading.worst)}"
    if not reading.is_worse:
        return f"{reading.show(reading.usual)}, no clear rise"
    return f"{reading.show(reading.usual)} → {reading.show(reading.worst)}"


def _duration(length: timedelta) -> str:
    seconds = round(length.total_seconds())
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{seconds} s" if seconds < 120 else f"{hours} h {minutes} min" if hours else f"{minutes} min"
