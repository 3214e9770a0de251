"""What the audit expects of an incident: the limits for shortcuts, and that its own causes give no answer away."""

from collections.abc import Collection
from dataclasses import dataclass

from rca_mcp.domain.actions import Remediation
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.domain.vocabulary import Vocabulary, vocabulary
from rca_mcp.incident import Incident
from rca_mcp.lab.system import LabSystem
from rca_mcp.sim.simulated_system import SimulatedSystem

MOST_STORMS_PASSED = 0.50
MOST_LAB_PASSED = 0.15
_LIMITED_LAB_TIERS = ("hard", "expert")


@dataclass(frozen=True)
class ShortcutLimits:
    """The limits that shortcuts are held to. With none set, they may win."""

    most_passed: float | None = None
    """The largest share of the incidents that a shortcut may pass."""
    scores: bool = False
    """On a shortcut's mean score, and on how often the paging service is the origin."""
    culprits: bool = False
    """On how often a shortcut names the culprit."""
    if_faults_vary: bool = False
    """Whether the limits hold only if seeds differ in their fault. A trained shortcut learns a fixed one."""


# Recorded data declares nothing but its rubric. `chain` and `origin` grade where a failure began, so a
# guessable commit is no flaw of their suites.
_RECORDED_LIMITS = {
    "chain": ShortcutLimits(scores=True),
    "origin": ShortcutLimits(scores=True),
    "alertstorm": ShortcutLimits(MOST_STORMS_PASSED),
}


def shortcut_limits(incident: Incident, key: AnswerKey) -> ShortcutLimits:
    """The limits for an incident: by its tier if it has seeds, else by its rubric."""
    if isinstance(incident.system, LabSystem):
        return ShortcutLimits(MOST_LAB_PASSED if key.difficulty in _LIMITED_LAB_TIERS else None)
    if not isinstance(incident.system, SimulatedSystem):
        return _RECORDED_LIMITS.get(key.rubric, ShortcutLimits(scores=True, culprits=True))
    definition = incident.system.scenario.definition
    if definition.spec.alert_storm:
        return ShortcutLimits(MOST_STORMS_PASSED if definition.tier.storm_resists_shortcuts else None)
    resists = definition.tier.resists_shortcuts
    return ShortcutLimits(scores=resists, culprits=resists, if_faults_vary=True)


@dataclass(frozen=True)
class NewWordOdds:
    """The chance of being right by picking at random among the words that don't ship with rca-mcp."""

    cause: float
    action: float


def new_word_odds(words: Vocabulary, key: AnswerKey) -> NewWordOdds:
    """The odds for an incident with the vocabulary `words`. They are 0 if it adds nothing to the shipped one."""
    causes = {origin.root_cause for origin in key.origins}
    actions = {fix.action for fix in key.fixes if isinstance(fix, Remediation)}
    return NewWordOdds(
        cause=_share_right(words.causes.keys() - vocabulary().causes.keys(), causes),
        action=_share_right(words.actions.keys() - vocabulary().actions.keys(), actions),
    )


def _share_right(new: Collection[str], right: Collection[str | None]) -> float:
    return sum(name in right for name in new) / len(new) if new else 0.0
