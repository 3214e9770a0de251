"""Dates the harm once for all the findings, and lists what happened around it."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from rca_mcp.agents.analyst.blame import SAME_TIME, Blame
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
from rca_mcp.text import SHOWN_SHA_CHARS


def with_timeline(findings: Findings, seen: Observations, blame: Blame) -> Findings:
    """The findings with an onset that agrees with the first symptoms and the blamed deploy, and their timeline."""
    first = min(filter(None, (one.onset for one in findings.origins)), default=None)
    origins = tuple(
        one.model_copy(update={"onset": _onset(findings, seen, blame, one, is_first=one.onset == first)})
        for one in findings.origins
    )
    onset = min(filter(None, (one.onset for one in origins)), default=None)
    findings = findings.model_copy(update={"origins": origins, "onset": onset})
    involved = [*(one.service for one in origins), *findings.blast_radius]
    moments = [
        *_changes(findings, seen, involved),
        *_first_symptoms(blame, involved, onset),
        *_alerts(findings, involved),
    ]
    return findings.model_copy(update={"timeline": tuple(sorted(moments, key=lambda one: one.ts))})


def _onset(
    findings: Findings, seen: Observations, blame: Blame, origin: LikelyOrigin, *, is_first: bool
) -> datetime | None:
    """When an origin's harm began. None if nothing but the end of the data dates it.

    A victim's sample often shows the first fault a moment before the origin's own does. Lighter harm from before
    the blamed deploy is not that deploy's doing.
    """
    profile = blame.profiles[origin.service]
    if origin.onset is None or (origin.onset == seen.clock and not profile.onset()):
        return None
    witnesses = [origin.service, *(findings.blast_radius if is_first else ())]
    symptoms = [time for name in witnesses if (time := blame.profiles[name].onset())]
    earliest = origin.onset - SAME_TIME
    if seen.onset.source == "stated":
        earliest = max(earliest, seen.onset.time)
    times = [origin.onset, *(time for time in symptoms if earliest <= time < origin.onset)]
    culprit = findings.commit_of(origin)
    if not (culprit and (deployed := culprit.deployed)):
        return min(times)
    if later := [time for time in times if time > deployed]:
        return min(later)
    worst = profile.worst_from()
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


def _first_symptoms(blame: Blame, involved: Sequence[str], onset: datetime | None) -> Iterator[Moment]:
    for name in involved:
        if ts := blame.profiles[name].onset():
            first = next(one for one in blame.profiles[name].clues if one.signal != "alerts" and one.ts == ts)
            role: MomentRole | None = "earlier" if onset and ts < onset else None
            yield Moment(ts=ts, kind="symptom", service=name, text=first.text, role=role)


def _alerts(findings: Findings, involved: Sequence[str]) -> Iterator[Moment]:
    """The firing alerts, and the ends of those of the services involved."""
    for one in findings.alerts:
        if one.since and one.state == "firing":
            role: MomentRole | None = "noise" if one.id in findings.noise_alerts else None
            yield Moment(ts=one.since, kind="alert", service=one.service, text=one.message, role=role)
        elif one.since and one.service in involved:
            yield Moment(ts=one.since, kind="resolved", service=one.service, text=one.message)
