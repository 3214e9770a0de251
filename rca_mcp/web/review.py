"""Compares a graded episode with its answer, for the report and for the console's last page."""

from dataclasses import dataclass
from typing import Self

from rca_mcp.domain.actions import Diagnosis, Escalation, Link, Remediation
from rca_mcp.domain.answer_key import Origin
from rca_mcp.domain.cohorts import CohortFilter
from rca_mcp.domain.proven_fault import FaultyLines, ProvenFault, Witness
from rca_mcp.domain.removals import removal_notes
from rca_mcp.domain.transcript import Grade, Transcript
from rca_mcp.grading.facts import Accuracy, EpisodeFacts
from rca_mcp.web.failures import FailureExplanation, failures
from rca_mcp.web.looks import looked_at


@dataclass(frozen=True)
class RevealedFault:
    """A proven fault as a page shows it, without its counts of requests."""

    location: str
    affected: str
    faulty_lines: tuple[FaultyLines, ...]
    removals: list[str | None]
    """For each of `faulty_lines`, what was removed there."""
    witness: Witness | None

    @classmethod
    def of(cls, fault: ProvenFault) -> Self:
        """The parts of `fault` that a reader needs."""
        affected = str(CohortFilter.of(fault.cohort))
        return cls(
            fault.describe_locations(), affected, fault.faulty_lines, removal_notes(fault), fault.witness
        )


@dataclass(frozen=True)
class RevealedAnswer:
    """The part of an answer key that practice mode shows. It names no incident, fault or difficulty."""

    origins: tuple[Origin, ...]
    blast_radius: tuple[str, ...]
    propagation_path: tuple[Link, ...]
    remediation: str | None
    fixes: tuple[Remediation | Escalation, ...]
    debrief: str
    faults: tuple[RevealedFault, ...]


@dataclass(frozen=True)
class JudgedAction:
    """What the agent did, and what that did to the system. A recorded incident gives no verdict."""

    move: Remediation | Escalation
    verdict: str | None


@dataclass(frozen=True)
class Review:
    """The grade, the mistakes, and what the agent did beside the answer: the data of `views/review.js`."""

    grade: Grade
    failures: list[FailureExplanation]
    answer: RevealedAnswer
    diagnosis: Diagnosis | None
    accuracy: Accuracy
    actions: list[JudgedAction]
    recovery: float | None
    edges: tuple[tuple[str, str], ...]
    looked_at: list[str]
    """The services that a query was about."""

    @classmethod
    def of(cls, transcript: Transcript, interruption: FailureExplanation | None = None) -> Self | None:
        """The review of `transcript`, or None if it hasn't been graded. `interruption` is as for `failures`."""
        key, calls = transcript.key, transcript.calls
        if key is None or transcript.grade is None:
            return None
        facts = EpisodeFacts(key, transcript)
        return cls(
            grade=transcript.grade,
            failures=failures(transcript, interruption),
            answer=RevealedAnswer(
                key.origins,
                key.blast_radius,
                key.propagation_path,
                key.remediation,
                key.fixes,
                key.debrief,
                tuple(RevealedFault.of(fault) for fault in key.faults if not fault.is_false_alarm),
            ),
            diagnosis=facts.diagnosis,
            accuracy=facts.accuracy,
            actions=[
                JudgedAction(call.move, call.effect.verdict if call.effect else None)
                for call in calls
                if isinstance(call.move, Remediation | Escalation)
            ],
            recovery=transcript.recovery,
            edges=transcript.edges,
            looked_at=looked_at(transcript),
        )
