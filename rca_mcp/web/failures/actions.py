"""Mistakes in what an agent did to the system. Each agrees with the verdicts that its steps show."""

from collections.abc import Iterator, Sequence

from rca_mcp.grading.facts import EpisodeFacts
from rca_mcp.text import names
from rca_mcp.web.failures.reasons import FailureExplanation, FailureReason, Signals


def action_failures(facts: EpisodeFacts, signals: Signals) -> Iterator[FailureExplanation]:
    """Why the system didn't recover, and the harmful and needless actions that kept the episode from passing."""
    fixes, harmful = _steps(facts, "fix"), _steps(facts, "harmful")
    is_unwell = not signals.get("recovered", True)
    had_recovered = any(call.effect and call.effect.recovery == 1 for call in facts.transcript.calls)
    # Lasting harm hides a recovery, so with harm a fix for each fault is all that the steps can show.
    is_spoilt = bool(harmful and fixes) and (
        had_recovered or len(fixes) >= len(facts.key.faults or facts.key.origins)
    )
    if is_unwell and not (is_spoilt or facts.is_false_alarm):
        yield _no_recovery(facts, fixes)
    if harmful and (is_unwell or signals.get("did_harm")):
        spoilt = f" The system didn't recover, despite the real fix at {_listed(fixes)}." * (
            is_unwell and is_spoilt
        )
        yield FailureExplanation(FailureReason.HARM, f"The action at {_listed(harmful)} did harm.{spoilt}")
    if signals.get("too_many_needless"):
        wasted = _listed(_steps(facts, "needless", "harmful"))
        yield FailureExplanation(FailureReason.NEEDLESS, f"Those at {wasted} did no good.")


def _no_recovery(facts: EpisodeFacts, fixes: Sequence[int | None]) -> FailureExplanation:
    if fixes or facts.recovery:
        done = f"The action at {_listed(fixes)} was a real fix, but" if fixes else "In the end"
        rest = f"only {facts.recovery:.0%} of the faults were ended" if facts.recovery else "more was needed"
        return FailureExplanation(FailureReason.PARTLY_FIXED, f"{done} {rest}.")
    if stopgaps := _steps(facts, "stopgap"):
        return FailureExplanation(FailureReason.SYMPTOM, f"The relief from {_listed(stopgaps)} did not last.")
    return FailureExplanation(FailureReason.NOT_FIXED, "No action ended the fault.")


def _steps(facts: EpisodeFacts, *verdicts: str) -> list[int | None]:
    """The steps whose action got one of those verdicts."""
    return [call.step for call in facts.transcript.calls if call.effect and call.effect.verdict in verdicts]


def _listed(steps: Sequence[int | None]) -> str:
    return names(f"step {step}" for step in steps)
