"""Mistakes in an agent's investigation and diagnosis."""

from collections.abc import Iterator

from rca_mcp.domain.actions import NONE, Diagnosis
from rca_mcp.domain.answer_key import Origin
from rca_mcp.domain.cohorts import CohortFilter
from rca_mcp.domain.object_names import split_kind
from rca_mcp.grading.facts import EpisodeFacts, folded
from rca_mcp.text import SHOWN_SHA_CHARS, count, names, one_line
from rca_mcp.web.failures.reasons import FailureExplanation, FailureReason, Signals
from rca_mcp.web.looks import looked_at

_TELEMETRY_TOOLS = ("check_logs", "check_metrics", "check_traces")


def diagnosis_failures(facts: EpisodeFacts, signals: Signals) -> Iterator[FailureExplanation]:
    """What is wrong with the last diagnosis, or why there is none."""
    # One suspect may name the service of a pair, which has two origins.
    is_origin_right = signals.get("origin_correct") if facts.key.faults else facts.accuracy.service == 1
    if not is_origin_right:
        yield from _investigation_failures(facts)
    if facts.diagnosis is None:
        yield _no_diagnosis(facts)
        return
    if not is_origin_right:
        yield from _origin_failures(facts, facts.diagnosis)
    yield from _explanation_failures(facts, facts.diagnosis, signals)
    yield from _fault_failures(facts, facts.diagnosis, signals)


def _no_diagnosis(facts: EpisodeFacts) -> FailureExplanation:
    if refused := [call for call in facts.transcript.calls if call.tool == "diagnose" and call.is_error]:
        detail = f"It tried {count(len(refused), 'time')}. The last answer: {one_line(refused[-1].text, 300)}"
        return FailureExplanation(FailureReason.REFUSED, detail)
    how = "It reached the limit" if facts.transcript.ended == "truncated" else "It ended"
    return FailureExplanation(FailureReason.NO_DIAGNOSIS, f"{how} with no diagnosis recorded.")


def _spellings(origin: Origin) -> set[str]:
    """The names that count as this origin, in lower case."""
    given = (origin.service, *origin.aliases)
    return folded((*given, *(split_kind(name)[1] for name in given)))


def _missed(facts: EpisodeFacts) -> list[Origin]:
    """The true origins that the diagnosis doesn't name."""
    named = folded(one.service for one in facts.diagnosis.suspects) if facts.diagnosis else set()
    return [one for one in facts.key.origins if one.service != NONE and not _spellings(one) & named]


def _investigation_failures(facts: EpisodeFacts) -> Iterator[FailureExplanation]:
    calls = facts.transcript.calls
    asked = folded(looked_at(facts.transcript))
    for origin in _missed(facts):
        if not _spellings(origin) & asked:
            appearances = (
                f" It did turn up in {call.tool} at step {call.step}."
                for call in calls
                if call.step
                if any(_spellings(origin) & folded(call.shown.get(tool, ())) for tool in _TELEMETRY_TOOLS)
            )
            yield FailureExplanation(
                FailureReason.NEVER_LOOKED, f"No query was about {origin.service}.{next(appearances, '')}"
            )


def _origin_failures(facts: EpisodeFacts, diagnosis: Diagnosis) -> Iterator[FailureExplanation]:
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


def _explanation_failures(
    facts: EpisodeFacts, diagnosis: Diagnosis, signals: Signals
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
    facts: EpisodeFacts, diagnosis: Diagnosis, signals: Signals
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
