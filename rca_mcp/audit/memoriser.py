"""The shortcut that memorises practice seeds and reads the telemetry.

It remembers each practice fault: its edit, its signs in the telemetry, its cause and its fix. On a new incident, each
candidate recalls the remembered fault that is most like it. A ranker, trained on the practice seeds, weighs that
likeness with the tools' top rows, and the best candidate gets the recalled fault's cause and fix.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rca_mcp.agents.shortcuts.fault_guesses import DirectGuess, FaultGuess
from rca_mcp.agents.shortcuts.guess import victims
from rca_mcp.audit.candidates import CandidateOrigin, edit_of
from rca_mcp.audit.ranker import Ranker, RankingExample
from rca_mcp.audit.trained_shortcuts import TrainingCase
from rca_mcp.domain.actions import NONE, Escalation, Remediation
from rca_mcp.domain.answer_key import Origin
from rca_mcp.domain.cohorts import CohortFilter
from rca_mcp.domain.proven_fault import ProvenFault

_Fix = Remediation | Escalation
_SIGNS_WEIGHT = 0.5
_SAME_EDIT = 0.7
_HONEST_COMMITS_PER_CASE = 40


@dataclass(frozen=True)
class _Memory:
    """One origin of a practice incident."""

    case: TrainingCase
    origin: Origin
    candidate: CandidateOrigin
    edit: frozenset[str]
    fault: ProvenFault | None


class _Recall(NamedTuple):
    memory: _Memory | None
    edit: float
    signs: float


class _Similarity:
    """The cosine between sets of tokens and the remembered ones, with rare tokens weighing more if `weighs_rarity`."""

    def __init__(self, remembered: Sequence[frozenset[str]], *, weighs_rarity: bool) -> None:
        counts = Counter(token for tokens in remembered for token in sorted(tokens))
        self._columns = {token: column for column, token in enumerate(counts)}
        rarity = np.log((len(remembered) + 1) / np.array(list(counts.values()), float))
        self._weights = rarity if weighs_rarity else np.ones(len(counts))
        self._remembered = np.zeros((len(counts), len(remembered)))
        for position, tokens in enumerate(remembered):
            own = self._known(tokens)
            self._remembered[own, position] = self._weights[own] / (np.linalg.norm(self._weights[own]) or 1)

    def of(self, tokens: frozenset[str]) -> NDArray[np.float64]:
        own = self._known(tokens)
        weights = self._weights[own]
        length = float(np.sqrt(weights @ weights + len(tokens) - len(own)))
        return weights @ self._remembered[own] / (length or 1)

    def _known(self, tokens: frozenset[str]) -> list[int]:
        return sorted(self._columns[token] for token in tokens if token in self._columns)


class Memoriser:
    """Trained on construction, on `cases` that have telemetry."""

    def __init__(self, cases: Sequence[TrainingCase]) -> None:
        self._cases = cases
        self._memories = [memory for case in cases for memory in _memories(case)]
        self._edits = _Similarity([one.edit for one in self._memories], weighs_rarity=False)
        self._signs = _Similarity([one.candidate.signs for one in self._memories], weighs_rarity=True)
        self._kinds = np.array([_kind(one.candidate) for one in self._memories])
        self._slips = Ranker([_slip_example(case) for case in cases if case.lab])
        self._ranker = Ranker([self._example(case) for case in cases])

    def guess(self, case: TrainingCase) -> DirectGuess:
        """Its answer to `case`, of whose key it reads only the tier: as many faults as that most often has."""
        recalls = self._recalls(case)
        order = self._ranker.order(self._features(case, recalls))
        ranked = (_fault_guess(case, case.candidates[index], recalls[index]) for index in order)
        if case.lab:
            return case.lab.answer(ranked)
        peers = [one for one in self._cases if one.key.difficulty == case.key.difficulty]
        usual = Counter(len(one.key.origins) for one in peers).most_common(1) or [(1, 0)]
        faults: dict[str, FaultGuess] = {}
        for one in ranked:
            if len(faults) < usual[0][0] and NONE not in faults and not (faults and one.service == NONE):
                faults.setdefault(one.service, one)
        return DirectGuess(tuple(faults.values()), victims(case.facts, tuple(faults)))

    def _example(self, case: TrainingCase) -> RankingExample:
        right = [any(_is(one, origin) for origin in case.key.origins) for one in case.candidates]
        return RankingExample(self._features(case, self._recalls(case)), right)

    def _recalls(self, case: TrainingCase) -> list[_Recall]:
        """For each candidate, the most alike memory of its kind. A practice case doesn't recall its own."""
        is_other = np.array([one.case is not case for one in self._memories], bool)
        signs_of = {signs: self._signs.of(signs) for signs in {one.signs for one in case.candidates}}
        recalls = []
        for one in case.candidates:
            fits = is_other & (self._kinds == _kind(one))
            if not fits.any():
                recalls.append(_Recall(None, 0, 0))
                continue
            edits, signs = self._edits.of(one.edit), signs_of[one.signs]
            best = int(np.argmax(np.where(fits, edits + _SIGNS_WEIGHT * signs, -1)))
            recalls.append(_Recall(self._memories[best], edits[best], signs[best]))
        return recalls

    def _features(self, case: TrainingCase, recalls: Sequence[_Recall]) -> list[set[str]]:
        features = [
            {
                *one.features,
                *(f"edit alike>={step}" for step in range(int(20 * recall.edit + 1e-6))),
                *(f"{_kind(one)} signs alike>={step}" for step in range(int(10 * recall.signs + 1e-6))),
            }
            for one, recall in zip(case.candidates, recalls, strict=True)
        ]
        if case.lab:
            for rank, index in enumerate(self._slips.order([one.edit for one in case.candidates])):
                features[index].update(
                    f"among {most} likeliest slips" for most in (10, 20, 40, 80) if rank < most
                )
        return features


def _kind(candidate: CandidateOrigin) -> str:
    return "commit" if candidate.commit else "false alarm" if candidate.service == NONE else "service"


def _is(candidate: CandidateOrigin, origin: Origin) -> bool:
    if candidate.commit:
        return candidate.commit.sha == origin.commit
    return origin.commit == NONE and candidate.service == origin.service


def _memories(case: TrainingCase) -> Iterator[_Memory]:
    for origin in case.key.origins:
        if found := next((one for one in case.candidates if _is(one, origin)), None):
            fault = next((one for one in case.key.faults if origin.commit in one.commits), None)
            slip = case.lab.slips.get(origin.commit) if case.lab else None
            edit = found.edit
            if slip and found.commit and case.telemetry:
                edit = edit_of(case.facts, case.telemetry, found.commit, slip.partition(":")[0])
            yield _Memory(case, origin, found, edit, fault)


def _slip_example(case: TrainingCase) -> RankingExample:
    """The commits that hold a slip, against some that don't. It teaches what a slip looks like."""
    slips = case.lab.slips if case.lab else {}
    commits = [(one.edit, one.commit.sha in slips) for one in case.candidates if one.commit]
    kept = sorted(commits, key=lambda one: not one[1])[: len(slips) + _HONEST_COMMITS_PER_CASE]
    return RankingExample([edit for edit, _ in kept], [has_slip for _, has_slip in kept])


def _fault_guess(case: TrainingCase, candidate: CandidateOrigin, recall: _Recall) -> FaultGuess:
    memory, commit = recall.memory, candidate.commit
    if memory and memory.case.application != case.application:
        memory = None  # Its cohort, flags and jobs are another application's.
    if case.lab and commit and not (memory and recall.edit >= _SAME_EDIT):
        return case.lab.blame(commit)
    guess = FaultGuess(candidate.service, commit.sha if commit else NONE)
    if memory is None:
        return guess
    fixes = tuple(_moved(fix, memory, case, guess) for fix in _fixes(memory))
    guess = replace(guess, cause=memory.origin.root_cause, fixes=fixes)
    # An instance or a version says nothing of another seed.
    if memory.fault and memory.fault.cohort.keys().isdisjoint(("instance", "zone", "version")):
        return replace(guess, affected=str(CohortFilter.of(memory.fault.cohort)))
    return guess


def _fixes(memory: _Memory) -> list[_Fix]:
    """The key's fixes, without those that are clearly for another origin."""
    others = [one for one in memory.case.key.origins if one is not memory.origin]

    def is_for(fix: _Fix, origin: Origin) -> bool:
        if isinstance(fix, Escalation):
            return origin.commit == NONE
        return fix.target == origin.commit or fix.service == origin.service

    return [
        fix
        for fix in memory.case.key.fixes
        if is_for(fix, memory.origin) or not any(is_for(fix, other) for other in others)
    ]


def _moved(fix: _Fix, memory: _Memory, case: TrainingCase, guess: FaultGuess) -> _Fix:
    """A remembered fix with the service, commit and flag of the new incident."""
    if isinstance(fix, Escalation):
        return fix.model_copy(update={"reason": "It is out of our reach."})
    assert case.telemetry and memory.case.telemetry
    target = guess.commit if fix.target == memory.origin.commit else fix.target
    if not case.lab and any(flip.flag == target for flip in memory.case.telemetry.flips):
        flips = (one for one in case.telemetry.flips if one.service == guess.service)
        nearest = min(flips, key=lambda one: abs(one.ts - case.facts.onset), default=None)
        target = nearest.flag if nearest else target
    return fix.model_copy(update={"service": fix.service and guess.service, "target": target})
