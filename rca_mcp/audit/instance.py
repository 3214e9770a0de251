"""Reads and plays one instance of an incident for the audit, opening it no more often than it must."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

from rca_mcp.agents.oracle import oracle
from rca_mcp.agents.toolbox import Agent, Toolbox
from rca_mcp.audit.saved_work import Attempt, OracleResult, SavedWork, load_work, save_work, work_file
from rca_mcp.catalogue import CatalogueEntry, load_incident
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.domain.step import Step
from rca_mcp.domain.transcript import Grade, Transcript
from rca_mcp.episode import Episode
from rca_mcp.errors import InputError
from rca_mcp.incident import Incident

LEAST_ORACLE_SCORE = 0.95


@dataclass(frozen=True)
class InstanceName:
    """One seed of a simulated incident or one recorded incident, and the folder in which its work is saved."""

    entry: CatalogueEntry
    seed: int | None
    folder: Path | None = None

    def __str__(self) -> str:
        return self.entry.name if self.seed is None else f"{self.entry.name} seed {self.seed}"


class AuditedInstance:
    """Use it in a `with` block, at whose end the incident is closed and the work is saved."""

    def __init__(self, name: InstanceName) -> None:
        self._name = name
        self._file = work_file(name.folder, name.entry, name.seed) if name.folder else None
        self._work = load_work(self._file) if self._file else SavedWork()
        self._has_new_work = False
        self._unplayed: Episode | None = None

    @property
    def incident(self) -> Incident:
        """As it is at the page."""
        return self._episode().incident

    @property
    def key(self) -> AnswerKey:
        """Raises an `InputError` if the incident has none."""
        if self.incident.key is None:
            name = self._name.entry.name
            raise InputError(f"{name} has no answer key, so there is nothing to audit; see docs/scoring.md")
        return self.incident.key

    def reader(self) -> Toolbox:
        """The tools that only read. They cost no steps and no time passes, so shortcuts' figures are upper bounds."""
        return Toolbox(SimpleNamespace(tools=self._episode().tools, call=self._read))

    def oracle(self) -> OracleResult:
        """Plays the oracle."""
        if self._work.oracle is None:
            key = self.key
            transcript = self._play(oracle(key), lambda _: True)
            grade = transcript.grade
            assert grade
            problems = (*_oracle_problems(transcript, grade), *_hidden_evidence(transcript, key))
            self._work.oracle = OracleResult(
                score=grade.score, passed=grade.passed, steps=grade.steps, problems=problems
            )
        return self._work.oracle

    def attempt(
        self,
        name: str,
        agent: Agent,
        judge: Callable[[Transcript], Attempt],
        needs_grade: Callable[[Transcript], bool] = lambda _: True,
    ) -> Attempt:
        """Plays `agent` in an episode of its own, unless one of that name has been played."""
        if name not in self._work.attempts:
            attempt = judge(self._play(agent, needs_grade))
            self._work.attempts[name] = attempt
        return self._work.attempts[name]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._unplayed:
            self._unplayed.close()
        if self._file and self._has_new_work:
            save_work(self._file, self._work)

    def _episode(self) -> Episode:
        if self._unplayed is None:
            incident = load_incident(self._name.entry.reference, self._name.seed)
            self._unplayed = Episode(incident, exam=True)
            if self._work.content_hash != incident.content_hash:
                self._work = SavedWork(content_hash=incident.content_hash)
        return self._unplayed

    def _read(self, tool: str, /, **arguments: Any) -> Step:
        call = json.dumps([tool, arguments], sort_keys=True)
        if call not in self._work.results:
            step = self._episode().peek(tool, **arguments)
            if step.is_error:  # It may be a passing one, as when SQL runs out of time.
                return step
            self._work.results[call], self._has_new_work = replace(step, text=""), True
        return self._work.results[call]

    def _play(self, agent: Agent, needs_grade: Callable[[Transcript], bool]) -> Transcript:
        episode, self._has_new_work = self._episode(), True
        # Playing changes a live system, but not recorded data.
        if episode.incident.system is None:
            return _played(Episode(episode.incident, exam=True), agent, needs_grade)
        self._unplayed = None
        with episode:
            return _played(episode, agent, needs_grade)


def _played(episode: Episode, agent: Agent, needs_grade: Callable[[Transcript], bool]) -> Transcript:
    agent(Toolbox(episode))
    if needs_grade(episode.transcript):
        episode.call("grade")
    return episode.transcript


def _oracle_problems(transcript: Transcript, grade: Grade) -> Iterator[str]:
    for call in transcript.calls:
        if call.is_error:
            yield f"the oracle's {call.tool} was refused: {call.text[:200]}"
    if not grade.passed or grade.score < LEAST_ORACLE_SCORE:
        short = "; ".join(f"{one.name}: {one.explanation}" for one in grade.components if one.score < one.max)
        yield f"the oracle {'passes' if grade.passed else 'fails'} with {grade.score:.2f} ({short})"


def _hidden_evidence(transcript: Transcript, key: AnswerKey) -> Iterator[str]:
    """The oracle's first calls are the key's evidence, in order."""
    for evidence, call in zip(key.evidence, transcript.calls, strict=False):
        if evidence.shows and evidence.shows.lower() not in call.text.lower():
            yield f"{evidence.tool} on {evidence.service} does not show {evidence.shows!r}"
