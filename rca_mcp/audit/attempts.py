"""Judges a shortcut's guess. In the lab, where playing is costly, only a guess that could pass is played."""

from collections.abc import Iterable, Sequence
from functools import partial

from rca_mcp.agents.shortcuts.fault_guesses import DirectGuess, FaultGuess, TrialAndError
from rca_mcp.agents.shortcuts.guess import Guess
from rca_mcp.agents.shortcuts.lab_rules import LabGuess, LabKnowledge, as_lab_guess, with_locations
from rca_mcp.audit.instance import AuditedInstance
from rca_mcp.audit.saved_work import Attempt
from rca_mcp.domain.actions import NONE, Diagnosis, Suspect
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.domain.transcript import Transcript
from rca_mcp.grading.facts import EpisodeFacts, Match
from rca_mcp.grading.fault_accuracy import CohortBar, FaultAccuracy, fault_accuracy
from rca_mcp.grading.formulas import load_rubric
from rca_mcp.grading.formulas.lab import LabRubric

AnyGuess = Guess | DirectGuess | TrialAndError


def attempt(instance: AuditedInstance, key: AnswerKey, lab: LabKnowledge | None, guess: AnyGuess) -> Attempt:
    """How `guess` does. `lab` is None outside the lab."""
    if lab:
        return _lab_attempt(
            instance, key, lab, as_lab_guess(lab, guess) if isinstance(guess, Guess) else guess
        )
    if isinstance(guess, Guess):
        suspects = [Suspect(service=service, commit=guess.commit) for service in guess.services]
    else:
        suspects = [one.suspect for one in guess.faults]
    return instance.attempt(repr(guess), guess.play, partial(_played, suspects, None))


def cohort_bar(key: AnswerKey) -> CohortBar:
    """What the rubric of a lab incident asks of a cohort."""
    rubric = load_rubric(key.rubric)
    assert isinstance(rubric, LabRubric)
    return CohortBar(rubric.cohort_recall, rubric.cohort_precision)


def _lab_attempt(instance: AuditedInstance, key: AnswerKey, lab: LabKnowledge, guess: LabGuess) -> Attempt:
    bar, needed = cohort_bar(key), {sha for fault in key.faults for sha in fault.commits}

    def accuracy(faults: Sequence[FaultGuess]) -> FaultAccuracy:
        return fault_accuracy(Diagnosis(suspects=tuple(one.suspect for one in faults)), key.faults, bar)

    def with_the_culprits(guess: LabGuess) -> Iterable[Sequence[FaultGuess]]:
        return (faults for faults in guess.endings() if needed <= {one.commit for one in faults})

    def is_right(transcript: Transcript) -> bool:
        return _is_right(fault_accuracy(EpisodeFacts(key, transcript).diagnosis, key.faults, bar))

    def judge(transcript: Transcript) -> Attempt:
        diagnosis = EpisodeFacts(key, transcript).diagnosis
        suspects = diagnosis.suspects if diagnosis else ()
        return _played(suspects, True, transcript) if is_right(transcript) else _wrong(suspects, key)

    # Finding a location opens the incident, and can't make up for a wrong commit or cohort.
    if any(min(one.commit, one.cohort) == 1 for one in map(accuracy, with_the_culprits(guess))):
        guess = with_locations(instance.reader(), lab, guess)
        if any(_is_right(accuracy(faults)) for faults in with_the_culprits(guess)):
            return instance.attempt(repr(guess), guess.play, judge, needs_grade=is_right)
    return _wrong([one.suspect for one in guess.tried], key)


def _wrong(suspects: Sequence[Suspect], key: AnswerKey) -> Attempt:
    """A wrong diagnosis can't pass, so it gets no grade."""
    culprit, origin = _named(suspects, key)
    return Attempt(
        score=None, passed=False, named_culprit=culprit, named_origin=origin, right_diagnosis=False
    )


def _is_right(accuracy: FaultAccuracy) -> bool:
    return min(accuracy.commit, accuracy.location, accuracy.cohort) == 1


def _played(suspects: Sequence[Suspect], right_diagnosis: bool | None, transcript: Transcript) -> Attempt:
    grade, key = transcript.grade, transcript.key
    assert grade and key
    culprit, origin = _named(suspects, key)
    return Attempt(
        score=grade.score,
        passed=grade.passed,
        named_culprit=culprit,
        named_origin=origin,
        right_diagnosis=right_diagnosis,
    )


def _named(suspects: Sequence[Suspect], key: AnswerKey) -> tuple[bool, bool]:
    """Whether any of `suspects` has a culprit, and whether any has an origin."""
    matches = [(suspect, Match.of(suspect, origin)) for suspect in suspects for origin in key.origins]
    return (
        any(match.commit and suspect.commit != NONE for suspect, match in matches),
        any(match.service for _, match in matches),
    )
