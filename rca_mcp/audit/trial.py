"""Examines one instance of an incident: reads it, plays the oracle, which knows the answer, and then each shortcut."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rca_mcp.agents.shortcuts.lab_rules import LAB_RULES, LabKnowledge
from rca_mcp.agents.shortcuts.rules import RULES
from rca_mcp.agents.shortcuts.visible_facts import VisibleFacts
from rca_mcp.agents.shortcuts.visible_telemetry import read_telemetry
from rca_mcp.audit.attempts import AnyGuess, attempt
from rca_mcp.audit.expectations import NewWordOdds, ShortcutLimits, new_word_odds, shortcut_limits
from rca_mcp.audit.instance import AuditedInstance, InstanceName
from rca_mcp.audit.lab_draws import LabDraw, describe_draw, slip_commits
from rca_mcp.audit.saved_work import Attempt, OracleResult
from rca_mcp.audit.trained_shortcuts import TrainingCase
from rca_mcp.domain.actions import NONE
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.grading.facts import folded
from rca_mcp.lab.system import LabSystem


@dataclass(frozen=True)
class Trial:
    """The results of the oracle and the shortcuts on one instance of one incident."""

    name: InstanceName
    redrawn: int
    oracle: OracleResult
    problems: tuple[str, ...]
    """Why the incident is not solvable; empty when it is."""
    case: TrainingCase
    attempts: Mapping[str, Attempt]
    limits: ShortcutLimits
    new_word_odds: NewWordOdds
    draw: LabDraw | None = None
    """None outside the lab."""


def study(name: InstanceName) -> TrainingCase:
    """Reads a practice instance and its answer. Nothing is played."""
    with AuditedInstance(name) as instance:
        return _read(instance, name)


def examine(name: InstanceName) -> Trial:
    """Plays the oracle and the untrained shortcuts."""
    with AuditedInstance(name) as instance:
        case, incident = _read(instance, name), instance.incident
        limits, odds = shortcut_limits(incident, case.key), new_word_odds(incident.vocabulary, case.key)
        guesses: dict[str, AnyGuess] = {policy: rule(case.facts) for policy, rule in RULES.items()}
        draw = None
        if case.lab and isinstance(incident.system, LabSystem):
            guesses |= {policy: rule(instance.reader(), case.lab) for policy, rule in LAB_RULES.items()}
            draw = describe_draw(incident.system, case.lab)
        oracle = instance.oracle()
        attempts = {policy: attempt(instance, case.key, case.lab, guess) for policy, guess in guesses.items()}
    problems = (*oracle.problems, *_unlisted(case))
    return Trial(name, incident.redrawn, oracle, problems, case, attempts, limits, odds, draw)


def attempt_all(
    name: InstanceName, key: AnswerKey, lab: LabKnowledge | None, guesses: Mapping[str, AnyGuess]
) -> dict[str, Attempt]:
    """Judges more guesses on an instance that has been examined."""
    with AuditedInstance(name) as instance:
        return {policy: attempt(instance, key, lab, guess) for policy, guess in guesses.items()}


def culprits(key: AnswerKey) -> list[str]:
    """The shas that are to blame."""
    return [origin.commit for origin in key.origins if origin.commit != NONE]


def _read(instance: AuditedInstance, name: InstanceName) -> TrainingCase:
    key, system, reader = instance.key, instance.incident.system, instance.reader()
    facts = VisibleFacts(reader, long_history=isinstance(system, LabSystem))
    facts.fetch_all()
    if not name.entry.seeded:
        return TrainingCase(facts, key)
    telemetry = read_telemetry(reader, facts)
    if not isinstance(system, LabSystem):
        return TrainingCase(facts, key, telemetry)
    lab = LabKnowledge(facts, telemetry, len(key.faults), slip_commits(system))
    return TrainingCase(facts, key, telemetry, lab, system.application.name)


def _unlisted(case: TrainingCase) -> Iterator[str]:
    """What the answer key names and the tools don't list."""
    services = folded([*case.facts.kinds, NONE])
    for origin in case.key.origins:
        if not services & folded((origin.service, *origin.aliases)):
            yield f"no tool lists the origin {origin.service}"
    if sum(case.commits.right) < len(set(culprits(case.key))):
        yield "query_commits does not list the culprit"
