"""The post-mortem's sentences on each origin: its cause, how sure that is, and what to do."""

from collections.abc import Iterator
from datetime import datetime

from rca_mcp.agents.analyst.findings import CommitSuspect, Findings, LikelyOrigin, ServiceSuspect
from rca_mcp.agents.analyst.verdict import advice, time_of_day
from rca_mcp.domain.vocabulary import vocabulary
from rca_mcp.text import SHOWN_SHA_CHARS, names
from rca_mcp.web.postmortem.summary import Fact

_TELEMETRY = {"metrics": "metrics", "logs": "logs", "traces": "traces", "resources": "Kubernetes objects"}


def cause_facts(findings: Findings, day: datetime) -> Iterator[Fact]:
    """The cause, the confidence and the advice for each origin. A time that is not on `day` has its date."""
    for origin in findings.origins:
        suffix = f" ({origin.service})" if len(findings.origins) > 1 else ""
        yield Fact(f"{'Possible' if origin.confidence == 'low' else 'Likely'} origin", origin.service)
        for one in (_cause(origin), *_changes(origin, findings, day)):
            yield Fact(one.label + suffix, one.text)
        yield Fact(f"How sure{suffix}", " ".join(_confidence(origin, findings)))
        if sentence := advice(origin, findings, day):
            yield Fact(f"Next step{suffix}", sentence)


def _cause(origin: LikelyOrigin) -> Fact:
    if not origin.cause:
        return Fact("Cause", "Not known.")
    known = vocabulary().causes.get(origin.cause)
    # A cause from Kubernetes is a phrase already, and may name a setting with underscores.
    cause = origin.cause if " " in origin.cause else origin.cause.replace("_", " ")
    label = "Cause" if origin.remedy or origin.cause_is_shown else "Possible cause"
    return Fact(label, f"{cause[0].upper()}{cause[1:]}{f': {known.about}' if known else ''}.")


def _changes(origin: LikelyOrigin, findings: Findings, day: datetime) -> Iterator[Fact]:
    """The flag and the commit that are blamed."""
    if origin.flag:
        yield Fact("Flag", origin.flag)
    if commit := findings.commit_of(origin):
        label = "Possible commit" if origin.commit_confidence == "low" else "Commit"
        live = (
            f", live in {commit.service} from {time_of_day(commit.deployed, day)}" if commit.deployed else ""
        )
        yield Fact(label, f'{commit.sha[:SHOWN_SHA_CHARS]}, "{commit.message}"{live}.')
    elif origin.commit_confidence:
        yield Fact("Commit", "One may be to blame, but none stands out.")
    elif findings.has_baseline:
        yield Fact("Commit", "None in the data explains it.")


def _confidence(origin: LikelyOrigin, findings: Findings) -> Iterator[str]:
    yield f"{origin.confidence.capitalize()} confidence in the origin."
    if not findings.has_baseline:
        yield "With no healthy time to compare with, it goes by error rates alone."
    if own := next((one for one in findings.services if one.service == origin.service), None):
        origins = {one.service for one in findings.origins}
        rival = next((one for one in findings.services if one.service not in origins), None)
        signals = dict.fromkeys(_TELEMETRY[one.signal] for one in own.evidence if one.signal in _TELEMETRY)
        evidence = f"evidence in {names(signals)}" if signals else "no telemetry of its own against it"
        yield f"It has {_lead(own, rival)}, and {evidence}."
    if origin.cause_is_shown:
        yield "A Kubernetes object shows the cause."
    elif origin.cause:
        yield "The cause is inferred from the symptoms."
    if commit := findings.commit_of(origin):
        blamed = {one.commit for one in findings.origins}
        other = next((one for one in findings.commits if one.sha not in blamed), None)
        lead = _lead(commit, other)
        yield f"{(origin.commit_confidence or 'low').capitalize()} confidence in the commit, which has {lead}."


def share(score: float) -> str:
    """A share of the suspicion, in whole percent."""
    return "<1%" if score < 0.005 else f"{score:.0%}"


def _lead(own: ServiceSuspect | CommitSuspect, rival: ServiceSuspect | CommitSuspect | None) -> str:
    if rival is None:
        return f"{share(own.score)} of the suspicion"
    name = rival.service if isinstance(rival, ServiceSuspect) else rival.sha[:SHOWN_SHA_CHARS]
    return f"{share(own.score)} of the suspicion against {share(rival.score)} for {name}"
