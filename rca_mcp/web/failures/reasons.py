"""The reasons for which an episode can fail."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

Signals = Mapping[str, float | bool]
"""A grade's findings by name."""


class FailureReason(StrEnum):
    """The kinds of mistake, in the order of an investigation. Each value is the label that pages show."""

    STOPPED = "Crashed or stopped early"
    TIMED_OUT = "Ran out of time"
    REFUSED = "Diagnosis was refused"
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
    PARTLY_FIXED = "Fixed only a part"
    NOT_FIXED = "No lasting fix"
    HARM = "Made it worse"
    NEEDLESS = "Too many needless actions"


@dataclass(frozen=True)
class FailureExplanation:
    """One mistake of an episode: its kind, and a sentence with the details."""

    reason: FailureReason
    detail: str
