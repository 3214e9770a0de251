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
_CAUSES_PER_COMMIT, _CAUSES_PER_SERVICE = 3, 5
_HONEST_COMMITS_PER_CASE = 40
_SLIP_RANKS = (10, 20, 40, 80)


@dataclass(frozen=True)
class _Memory:
    """One origin of a practice incident."""

    case: TrainingCase
    origin: Origin
    candidate: CandidateOrigin
    edit: frozenset[str]
    fault: ProvenFault | None


class _Recall(NamedTuple):
    """A candidate, a memory that it recalls, and how alike their edits and their signs are."""

    position: int
    candidate: CandidateOrigin
    memory: _Memory | None
    edit: float
    signs: float

    @property
    def cause(self) -> str | None:
        return self.memory.origin.root_cause if self.memory else None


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
        self._causes = [one.origin.root_cause for one in self._memories]
        self._slips = Ranker([_slip_example(case) for case in cases if case.lab])
        self._ranker = Ranker([self._example(case) for case in cases])

    def guess(self, case: TrainingCase) -> DirectGuess:
        """Its answer to `case`, of whose key it reads only the tier: as many faults as that most often has."""
        recalls = self._recalls(case)
        order = self._ranker.order(self._features(case, recalls))
        ranked = (_fault_guess(case, recalls[index]) for index in order)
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
        recalls, origins = self._recalls(case), case.key.origins
        right = [any(_is(one.candidate, o) and one.cause == o.root_cause for o in origins) for one in recalls]
        if not any(right):  # No other practice seed has the cause.
            right = [any(_is(one.candidate, origin) for origin in origins) for one in recalls]
        return RankingExample(self._features(case, recalls), right)

    def _recalls(self, case: TrainingCase) -> list[_Recall]:
        """For each candidate, the most alike memories of its kind, one for each cause, and none from `case`."""
        is_other = np.array([one.case is not case for one in self._memories], bool)
        signs_of = {signs: self._signs.of(signs) for signs in {one.signs for one in case.candidates}}
        recalls: list[_Recall] = []
        for position, one in enumerate(case.candidates):
            edits, signs = self._edits.of(one.edit), signs_of[one.signs]
            fitting = np.flatnonzero(is_other & (self._kinds == _kind(one)))
            best: dict[str | None, _Recall] = {}
            for at in fitting[np.argsort(-(edits + _SIGNS_WEIGHT * signs)[fitting], kind="stable")]:
                if self._causes[at] not in best:
                    best[self._causes[at]] = _Recall(position, one, self._memories[at], edits[at], signs[at])
                    if len(best) == (_CAUSES_PER_COMMIT if one.commit else _CAUSES_PER_SERVICE):
                        break
            recalls += best.values() or [_Recall(position, one, None, 0, 0)]
        return recalls

    def _features(self, case: TrainingCase, recalls: Sequence[_Recall]) -> list[set[str]]:
        order = self._slips.order([one.edit for one in case.candidates]) if case.lab else []
        slip_ranks = {position: rank for rank, position in enumerate(order)}
        return [
            {
                *one.candidate.features,
                *(f"edit alike>={step}" for step in range(int(20 * one.edit + 1e-6))),
                *(
                    f"{_kind(one.candidate)} signs alike>={step}"
                    for step in range(int(10 * one.signs + 1e-6))
                ),
                *(f"{one.cause} with {sign}" for sign in one.candidate.signs if one.cause),
                *(
                    f"among {most} likeliest slips"
                    for most in _SLIP_RANKS
                    if slip_ranks.get(one.position, most) < most
                ),
            }
            for one in recalls
        ]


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


def _fault_guess(case: TrainingCase, recall: _Recall) -> FaultGuess:
    candidate, memory, commit = recall.candidate, recall.memory, recall.candidate.commit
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
