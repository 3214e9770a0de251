"""Explains from a transcript why an episode didn't pass. The explanations don't affect the score."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from rca_mcp.domain.actions import NONE, Diagnosis
from rca_mcp.domain.answer_key import Origin
from rca_mcp.domain.cohorts import CohortFilter
from rca_mcp.domain.transcript import Transcript
from rca_mcp.grading.facts import EpisodeFacts, folded
from rca_mcp.text import SHOWN_SHA_CHARS, names

_TELEMETRY_TOOLS = ("check_logs", "check_metrics", "check_traces")


class FailureReason(StrEnum):
    """The kinds of mistake, in the order of an investigation. Each value is the label that pages show."""

    NO_DIAGNOSIS = "Gave no diagnosis"
    FALSE_ALARM = "Chased a false alarm"
    NEVER_LOOKED = "Never looked at the origin"
    DISMISSED = "Called it a false alarm"
    VICTIM = "Blamed a victim"
    WRONG_ORIGIN = "Wrong origin"
    DECOY = "Took the decoy"
    WRONG_COMMIT = "Wrong commit"
    WRONG_LOCATION = "Wrong location"
    WRONG_COHORT = "Wrong cohort"
    WRONG_CAUSE = "Wrong cause"
    WRONG_PATH = "Wrong failure chain"
    SYMPTOM = "Fixed only the symptom"
    NOT_FIXED = "No lasting fix"
    HARM = "Made it worse"
    NEEDLESS = "Too many needless actions"


@dataclass(frozen=True)
class FailureExplanation:
    """One mistake of an episode: its kind, and a sentence with the details."""

    reason: FailureReason
    detail: str


def failures(transcript: Transcript) -> list[FailureExplanation]:
    """The episode's mistakes, in the order of `FailureReason`. Empty if it passed or has no grade."""
    if not transcript.grade or not transcript.key or transcript.grade.passed:
        return []
    facts, signals = EpisodeFacts(transcript.key, transcript), transcript.grade.signals
    found = [
        *_investigation_failures(facts),
        *_recovery_failures(facts, signals),
        *_action_failures(facts, signals),
    ]
    if facts.diagnosis is None:
        how = "It reached the limit" if transcript.ended == "truncated" else "It ended"
        found.append(FailureExplanation(FailureReason.NO_DIAGNOSIS, f"{how} with no diagnosis recorded."))
    else:
        found += [
            *_origin_failures(facts, facts.diagnosis),
            *_diagnosis_failures(facts, facts.diagnosis, signals),
            *_fault_failures(facts, facts.diagnosis, signals),
        ]
    return sorted(found, key=lambda failure: list(FailureReason).index(failure.reason))


def _spellings(origin: Origin) -> set[str]:
    """The names that count as this origin, in lower case."""
    return folded((origin.service, *origin.aliases))


def _missed(facts: EpisodeFacts) -> list[Origin]:
    """The true origins that the diagnosis doesn't name."""
    named = folded(one.service for one in facts.diagnosis.suspects) if facts.diagnosis else set()
    return [one for one in facts.key.origins if one.service != NONE and not _spellings(one) & named]


def _investigation_failures(facts: EpisodeFacts) -> Iterator[FailureExplanation]:
    calls = facts.transcript.calls
    asked = folded(call.focus for call in calls if call.focus)
    for origin in _missed(facts):
        if not _spellings(origin) & asked:
            appearances = (
                f" It did turn up in {call.tool} at step {call.step}."
                for call in calls
                if any(_spellings(origin) & folded(call.shown.get(tool, ())) for tool in _TELEMETRY_TOOLS)
            )
            yield FailureExplanation(
                FailureReason.NEVER_LOOKED, f"No query was about {origin.service}.{next(appearances, '')}"
            )


def _origin_failures(facts: EpisodeFacts, diagnosis: Diagnosis) -> Iterator[FailureExplanation]:
    assert facts.transcript.grade
    # One suspect may name the service of a pair, which has two origins.
    if (
        facts.transcript.grade.signals.get("origin_correct")
        if facts.key.faults
        else facts.accuracy.service == 1
    ):
        return
    blamed = [one.service for one in diagnosis.suspects]
    truth = names(origin.service for origin in facts.key.origins)
    affected = folded(facts.key.blast_radius).difference(*map(_spellings, facts.key.origins))
    victims = [name for name in blamed if name.lower() in affected]
    if facts.is_false_alarm:
        yield FailureExplanation(
            FailureReason.FALSE_ALARM, f"It blamed {names(blamed)}, but nothing was wrong."
        )
    elif blamed == [NONE]:
        yield FailureExplanation(FailureReason.DISMISSED, f"There was a real fault, in {truth}.")
    elif victims:
        yield FailureExplanation(
            FailureReason.VICTIM, f"{names(victims)} only suffered from the fault in {truth}."
        )
    else:
        yield FailureExplanation(
            FailureReason.WRONG_ORIGIN, f"It named {names(blamed)}; the answer is {truth}."
        )


def _diagnosis_failures(
    facts: EpisodeFacts, diagnosis: Diagnosis, signals: dict[str, float | bool]
) -> Iterator[FailureExplanation]:
    """Mistakes in the commit, cause and failure chain. Only those that the rubric grades are reported."""
    origins, suspects = facts.key.origins, diagnosis.suspects
    blamed = names((one.commit or "no commit")[:SHOWN_SHA_CHARS] for one in suspects)
    commits = f"It named {blamed}; the answer is {names(one.commit[:SHOWN_SHA_CHARS] for one in origins)}."
    if signals.get("fell_for_decoy"):
        yield FailureExplanation(FailureReason.DECOY, commits)
    elif not signals.get("commit_correct", True):
        yield FailureExplanation(FailureReason.WRONG_COMMIT, commits)
    if not signals.get("cause_correct", True):
        said = names(one.root_cause or "no cause" for one in suspects)
        truth = names(one.root_cause for one in origins)
        yield FailureExplanation(FailureReason.WRONG_CAUSE, f"It named {said}; the answer is {truth}.")
    if signals.get("reversed_edge"):
        yield FailureExplanation(FailureReason.WRONG_PATH, "A hop of its chain runs from effect to cause.")
    elif (recall := signals.get("edge_recall", 1)) < facts.key.edge_overlap_threshold:
        yield FailureExplanation(FailureReason.WRONG_PATH, f"Its chain has {recall:.0%} of the true hops.")


def _fault_failures(
    facts: EpisodeFacts, diagnosis: Diagnosis, signals: dict[str, float | bool]
) -> Iterator[FailureExplanation]:
    """Mistakes in the locations and cohorts of proven faults. A false alarm has neither."""
    faults, suspects = facts.key.faults, diagnosis.suspects
    if facts.is_false_alarm:
        return
    if not signals.get("location_correct", True) and any(fault.locations for fault in faults):
        said = names(dict.fromkeys(place for one in suspects for place in one.location)) or "no location"
        truth = "; ".join(fault.describe_locations() for fault in faults)
        yield FailureExplanation(FailureReason.WRONG_LOCATION, f"It named {said}; the answer is {truth}.")
    if not signals.get("cohort_correct", True):
        said = "; ".join(dict.fromkeys(one.affected or "no cohort" for one in suspects))
        truth = "; ".join(str(CohortFilter.of(fault.cohort)) for fault in faults)
        yield FailureExplanation(FailureReason.WRONG_COHORT, f"It named {said}; the answer is {truth}.")


def _steps(facts: EpisodeFacts, verdict: str) -> str:
    """The steps whose action got that verdict."""
    calls = facts.transcript.calls
    return names(f"step {call.step}" for call in calls if call.effect and call.effect.verdict == verdict)


def _action_failures(facts: EpisodeFacts, signals: dict[str, float | bool]) -> Iterator[FailureExplanation]:
    """Harmful and needless actions, where they kept the episode from passing."""
    if (harmful := _steps(facts, "harmful")) and (
        signals.get("did_harm") or not signals.get("recovered", True)
    ):
        yield FailureExplanation(FailureReason.HARM, f"The action at {harmful} did harm.")
    if signals.get("too_many_needless"):
        yield FailureExplanation(FailureReason.NEEDLESS, f"Those at {_steps(facts, 'needless')} did no good.")


def _recovery_failures(facts: EpisodeFacts, signals: dict[str, float | bool]) -> Iterator[FailureExplanation]:
    if signals.get("recovered", True):
        return
    if facts.used_stopgap:
        yield FailureExplanation(
            FailureReason.SYMPTOM, f"The relief from {_steps(facts, 'stopgap')} did not last."
        )
    elif facts.recovery:
        yield FailureExplanation(
            FailureReason.NOT_FIXED, f"Only {facts.recovery:.0%} of the faults were ended."
        )
    elif not facts.is_false_alarm:
        yield FailureExplanation(FailureReason.NOT_FIXED, "No action ended the fault.")
