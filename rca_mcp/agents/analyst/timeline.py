"""Dates the harm once for all the findings, and lists what happened around it."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from rca_mcp.agents.analyst.blame import SAME_TIME, Blame
from rca_mcp.agents.analyst.clues.from_logs import quote_pattern
from rca_mcp.agents.analyst.clues.from_notices import describe_change
from rca_mcp.agents.analyst.commit_odds import CLOCK_ERROR
from rca_mcp.agents.analyst.findings import (
    SUSPECT_SHARE,
    CommitSuspect,
    Findings,
    LikelyOrigin,
    Moment,
    MomentRole,
)
from rca_mcp.agents.analyst.observations import Observations
from rca_mcp.results.history import ChangeItem
from rca_mcp.text import SHOWN_SHA_CHARS, count

_LONGEST_RAMP = timedelta(minutes=10)
"""A new error can be logged this long before it is frequent enough to move the error rate."""


def with_timeline(findings: Findings, seen: Observations, blame: Blame) -> Findings:
    """The findings with an onset that agrees with the first symptoms and the blamed deploy, and their timeline."""
    involved = [*(one.service for one in findings.origins), *findings.blast_radius]
    symptoms = {name: found for name in involved if (found := _first_symptom(seen, blame, name))}
    origins = tuple(
        one.model_copy(update={"onset": _onset(findings, seen, blame, one, symptoms)})
        for one in findings.origins
    )
    onset = min(filter(None, (one.onset for one in origins)), default=None)
    findings = findings.model_copy(update={"origins": origins, "onset": onset})
    moments = [
        *_changes(findings, seen, involved),
        *(
            one.model_copy(update={"role": "earlier"}) if onset and one.ts < onset else one
            for one in symptoms.values()
        ),
        *_alerts(findings, involved),
    ]
    return findings.model_copy(update={"timeline": tuple(sorted(moments, key=lambda one: one.ts))})


def _first_symptom(seen: Observations, blame: Blame, service: str) -> Moment | None:
    """The service's first clue of harm, or the first line of an error that built up to it. None if none has a time.

    An error that began shortly before the baseline's end counts as "up" and not as new, so its clue has no time.
    """
    profile, data_since = blame.profiles[service], seen.onset.data_since
    if not (ts := profile.onset()):
        return None
    text = next(one.text for one in profile.clues if one.signal != "alerts" and one.ts == ts)
    found = [Moment(ts=ts, kind="symptom", service=service, text=text)]
    for one in seen.patterns:
        is_rising = (one.service, one.change) == (service, "up") and one.level in ("error", "fatal")
        if is_rising and data_since and one.first_seen and one.incident_count >= one.baseline_count:
            lead, quiet = ts - one.first_seen, one.first_seen - data_since
            if lead <= min(_LONGEST_RAMP, quiet / 4):
                text = f"the first of {count(one.count, f'{one.level} line')}: {quote_pattern(one)}"
                found.append(Moment(ts=one.first_seen, kind="symptom", service=service, text=text))
    return min(found, key=lambda one: one.ts)


def _onset(
    findings: Findings, seen: Observations, blame: Blame, origin: LikelyOrigin, symptoms: Mapping[str, Moment]
) -> datetime | None:
    """When an origin's harm began. None if nothing but the end of the data dates it.

    A victim's sample often shows the first fault a moment before the origin's own does. Lighter harm from before
    the blamed deploy is not that deploy's doing.
    """
    own = symptoms.get(origin.service)
    if origin.onset is None or (origin.onset == seen.clock and not own):
        return None
    times = [
        origin.onset,
        *([own.ts] if own and origin.onset - _LONGEST_RAMP <= own.ts < origin.onset else []),
    ]
    if all(origin.onset <= one.onset for one in findings.origins if one.onset):
        victims = [one.ts for name, one in symptoms.items() if name in findings.blast_radius]
        times += [time for time in victims if min(times) - SAME_TIME <= time < origin.onset]
    if seen.onset.source == "stated":
        times = [max(time, min(seen.onset.time, origin.onset)) for time in times]
    culprit = findings.commit_of(origin)
    if not (culprit and (deployed := culprit.deployed)):
        return min(times)
    if later := [time for time in times if time > deployed]:
        return min(later)
    worst = blame.profiles[origin.service].worst_from()
    return worst if worst and worst > deployed > origin.onset + CLOCK_ERROR else deployed


def _changes(findings: Findings, seen: Observations, involved: Sequence[str]) -> Iterator[Moment]:
    """The changes to the services involved, and whatever brought a leading suspect, wherever and however old."""
    blamed = {one.commit for one in findings.origins}
    suspects = [one for one in findings.commits if one.sha in blamed or one.score >= SUSPECT_SHARE]
    flags = {one.flag for one in findings.origins if one.flag}
    onset = max(filter(None, (one.onset for one in findings.origins)), default=findings.clock) + SAME_TIME
    flips = {one.flag: one for one in seen.changes if one.flag in flags and one.ts and one.ts <= onset}

    def role_of(commits: Sequence[str]) -> MomentRole | None:
        return "blamed" if blamed.intersection(commits) else "suspect" if commits else None

    placed: set[str] = set()
    for change in seen.changes:
        commits = tuple(one.sha for one in suspects if _brought(change, one))
        commits = tuple(sha for sha in commits if sha in blamed) or commits
        role = "blamed" if change in flips.values() else role_of(commits)
        if change.ts and (role or change.service is None or change.service in involved):
            placed.update(one.sha for one in suspects if _brought(change, one))
            text = describe_change(change)
            yield Moment(
                ts=change.ts,
                kind=change.kind,
                service=change.service,
                text=text,
                level=change.level,
                role=role,
                commits=commits,
            )
    for one in suspects:
        made = next((evidence.ts for evidence in one.evidence if evidence.ts), None)
        if one.sha not in placed and (ts := one.deployed or made):
            yield Moment(
                ts=ts,
                kind="deploy" if one.deployed else "commit",
                service=one.service,
                text=f"{one.sha[:SHOWN_SHA_CHARS]} ({one.message})",
                role=role_of([one.sha]),
                commits=(one.sha,),
            )


def _brought(change: ChangeItem, commit: CommitSuspect) -> bool:
    return (change.kind, change.service, change.ts) == ("deploy", commit.service, commit.deployed)


def _alerts(findings: Findings, involved: Sequence[str]) -> Iterator[Moment]:
    """The firing alerts, and the ends of those of the services involved."""
    for one in findings.alerts:
        if one.since and one.state == "firing":
            role: MomentRole | None = "noise" if one.id in findings.noise_alerts else None
            yield Moment(ts=one.since, kind="alert", service=one.service, text=one.message, role=role)
        elif one.since and one.service in involved:
            yield Moment(ts=one.since, kind="resolved", service=one.service, text=one.message)
