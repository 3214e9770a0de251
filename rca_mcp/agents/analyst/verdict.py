"""Says how sure the findings are, and sums them up in sentences."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from rca_mcp.agents.analyst.blame import Blame
from rca_mcp.agents.analyst.clues.model import Role
from rca_mcp.agents.analyst.clues.unexplained import error_rises
from rca_mcp.agents.analyst.clues.without_baseline import steadily_failing
from rca_mcp.agents.analyst.findings import Conclusion, Confidence, Findings, LikelyOrigin
from rca_mcp.agents.analyst.observations import Observations
from rca_mcp.agents.analyst.paged_harm import find_paged_harm
from rca_mcp.text import SHOWN_SHA_CHARS, names, one_line

_SURE_SHARE, _LIKELY_SHARE = 0.6, 0.4
_SURE_WEIGHT, _LIKELY_WEIGHT = 0.6, 0.4
_COUNTING_WEIGHT = 0.2
_MOST_RISES = 3


def origin_confidence(seen: Observations, blame: Blame, service: str, origins: Sequence[str]) -> Confidence:
    """How sure it is that `service` is an origin: low, medium or high.

    High needs a clear lead over the services that are no origin, harm that arises in the service itself, and more
    than one signal that shows it.
    """
    others = sum(score for name, score in blame.scores.items() if name not in origins)
    share, profile = blame.scores[service] / (blame.scores[service] + others), blame.profiles[service]
    harms = (one for one in profile.clues if one.role in (Role.FAULT, Role.SYMPTOM))
    signals = {one.signal for one in harms if one.weight >= _COUNTING_WEIGHT}
    if share >= _SURE_SHARE and profile.own >= _SURE_WEIGHT and len(signals) > 1:
        return "high"
    if (
        signals <= {"metrics"}
        and not profile.weight(Role.FAULT)
        and seen.alerts
        and not find_paged_harm(seen)
    ):
        return "low"  # Nothing ties its symptoms to the page.
    return "medium" if share >= _LIKELY_SHARE and profile.harm >= _LIKELY_WEIGHT else "low"


def conclude(findings: Findings, seen: Observations, *, has_commits: bool) -> Findings:
    """The findings with their verdict and their conclusion."""
    unexplained = [
        one for one in seen.alerts if one.state == "firing" and one.id not in findings.noise_alerts
    ]
    is_measured = any(one.status != "unknown" for one in seen.services.values())
    verdict: Conclusion = "origin"
    lines = [line for origin in findings.origins for line in _sentences_about(origin, findings, has_commits)]
    if not findings.origins:
        verdict = "unknown"
        if not is_measured:
            lines = ["Cause unknown: the data has no metrics, logs or traces of any service."]
        elif rises := error_rises(seen):
            lines = [
                f"Cause unknown: errors rose in {names(one.service for one in rises)}, but the evidence is too "
                "weak to name an origin, or to rule out an outage.",
                *(f"Seen in {one_line(one.service, 100)}: {one.text}." for one in rises[:_MOST_RISES]),
                "An error rate can stay flat while messages or jobs fail, or while errors are answered with a 200.",
            ]
        elif unexplained or seen.onset.source == "stated" or not findings.has_baseline:
            lines = ["Cause unknown: nothing in the metrics, logs or traces shows where the trouble began."]
        else:
            verdict = "nothing_wrong"
            lines = [
                "Nothing is wrong, as far as this data shows: no service fails more, or is slower, than before."
            ]
            if failing := steadily_failing(seen):
                lines.append(
                    f"Errors are as frequent at the start of the data as later, in {names(failing)}. If that is "
                    "not usual, there is no healthy time to compare with: add earlier data."
                )
            lines += ["Some data is missing or cut, so harm there would not show."] * bool(findings.warnings)
    if not findings.has_baseline:
        lines.insert(
            0,
            "There is no healthy time to compare with: the trouble seems older than the data. Add earlier "
            "data to find when it began, and what changed then.",
        )
    return findings.model_copy(update={"verdict": verdict, "conclusion": tuple(lines)})


def advice(origin: LikelyOrigin, findings: Findings, day: datetime) -> str | None:
    """A sentence on what to do about an origin, or on why nothing is advised. None if there is nothing to say."""
    suspect = findings.commit_of(origin)
    if origin.remedy and suspect and suspect.deployed and origin.commit_confidence == "low":
        return (
            f"Advised: {origin.remedy} of the whole deploy of {suspect.service} at "
            f"{time_of_day(suspect.deployed, day)} UTC. The evidence points to that deploy, and is too "
            "weak to pick one of its commits."
        )
    if origin.remedy:
        return f"Advised: {origin.remedy}."
    return "The evidence is too weak to advise undoing that commit: read it first." if origin.commit else None


def time_of_day(time: datetime, day: datetime) -> str:
    """The time to the second, with its date unless that is the date of `day`."""
    return f"{time:%H:%M:%S}" if time.date() == day.date() else f"{time:%Y-%m-%d %H:%M:%S}"


def _sentences_about(origin: LikelyOrigin, findings: Findings, has_commits: bool) -> Iterator[str]:
    """The sentences of the conclusion about one origin."""
    likely = "Possible" if origin.confidence == "low" else "Likely"
    began = f", from {time_of_day(origin.onset, findings.clock)} UTC" if origin.onset else ""
    yield f"{likely} origin: {origin.service}{began} ({origin.confidence} confidence)."
    if origin.affected:
        yield f"Who is affected: {names(one.text for one in origin.affected)}."
    cause = f"{'Cause' if origin.remedy or origin.cause_is_shown else 'Possible cause'}: {origin.cause}."
    yield cause if origin.cause else "Cause unknown."
    if origin.flag:
        yield f"Flag: {origin.flag}."
    if origin.commit:
        label = "Possible commit" if origin.commit_confidence == "low" else "Commit"
        yield f"{label}: {origin.commit[:SHOWN_SHA_CHARS]} ({origin.commit_confidence} confidence)."
    elif origin.commit_confidence:
        yield "A commit may be to blame, but none stands out."
    elif findings.has_baseline:
        yield "No commit explains this." if has_commits else "The data has no commits to check."
    if sentence := advice(origin, findings, findings.clock):
        yield sentence
