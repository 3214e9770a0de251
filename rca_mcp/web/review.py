"""A finished episode beside its answer, as the report and the console's last page draw it."""

from dataclasses import dataclass
from typing import Self

from rca_mcp.grading.conduct import Accuracy, Conduct
from rca_mcp.grading.key import Origin
from rca_mcp.moves import Action, Diagnosis, Escalation, Link
from rca_mcp.transcript import Grade, Transcript
from rca_mcp.web.failures import Failure, failures


@dataclass(frozen=True)
class Answer:
    """The part of an answer key that practice mode shows. It names no incident, fault or difficulty."""

    origins: tuple[Origin, ...]
    blast_radius: tuple[str, ...]
    propagation_path: tuple[Link, ...]
    remediation: str | None
    fixes: tuple[Action | Escalation, ...]
    debrief: str


@dataclass(frozen=True)
class Review:
    """What `views/review.js` takes."""

    grade: Grade
    failures: list[Failure]
    answer: Answer
    diagnosis: Diagnosis | None
    accuracy: Accuracy
    actions: list[Action | Escalation]
    recovery: float | None
    edges: tuple[tuple[str, str], ...]
    looked_at: list[str]
    """The services that a query was about."""

    @classmethod
    def of(cls, transcript: Transcript) -> Self | None:
        """None until the episode has been graded."""
        key, calls = transcript.key, transcript.calls
        if key is None or transcript.grade is None:
            return None
        conduct = Conduct(key, transcript)
        return cls(
            grade=transcript.grade,
            failures=failures(transcript),
            answer=Answer(
                key.origins, key.blast_radius, key.propagation_path, key.remediation, key.fixes, key.debrief
            ),
            diagnosis=conduct.diagnosis,
            accuracy=conduct.accuracy,
            actions=[call.move for call in calls if isinstance(call.move, Action | Escalation)],
            recovery=transcript.recovery,
            edges=transcript.edges,
            looked_at=list(dict.fromkeys(call.focus for call in calls if call.focus)),
        )
