"""Explains from a transcript why an episode didn't pass. The explanations don't affect the score."""

from rca_mcp.domain.transcript import Transcript
from rca_mcp.grading.facts import EpisodeFacts
from rca_mcp.web.failures.actions import action_failures
from rca_mcp.web.failures.diagnosis import diagnosis_failures
from rca_mcp.web.failures.reasons import FailureExplanation, FailureReason

__all__ = ["FailureExplanation", "FailureReason", "failures"]

_OMISSIONS = (FailureReason.NO_DIAGNOSIS, FailureReason.NEVER_LOOKED, FailureReason.NOT_FIXED)


def failures(
    transcript: Transcript, interruption: FailureExplanation | None = None
) -> list[FailureExplanation]:
    """The episode's mistakes, in the order of `FailureReason`. Empty if it passed or has no grade.

    `interruption` says why the agent was stopped early. It then stands in place of what the agent left undone.
    """
    if not transcript.grade or not transcript.key or transcript.grade.passed:
        return []
    facts, signals = EpisodeFacts(transcript.key, transcript), transcript.grade.signals
    found = [*diagnosis_failures(facts, signals), *action_failures(facts, signals)]
    if interruption:
        found = [interruption, *(one for one in found if one.reason not in _OMISSIONS)]
    return sorted(found, key=lambda failure: list(FailureReason).index(failure.reason))
