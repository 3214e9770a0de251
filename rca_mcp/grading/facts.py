"""What a transcript shows, compared with the answer key: the facts that formulas put weights on."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

from rca_mcp.domain.actions import NONE, Action, Diagnosis, Escalation, Remediation, Suspect
from rca_mcp.domain.answer_key import AnswerKey, Origin
from rca_mcp.domain.object_names import split_kind
from rca_mcp.domain.transcript import Transcript
from rca_mcp.domain.vocabulary import squash

_SHORTEST_PREFIX = 7


def folded(names: Iterable[str]) -> set[str]:
    """The names in lower case and without surrounding spaces, as they are compared."""
    return {name.strip().lower() for name in names}


def jaccard(one: Iterable[str], other: Iterable[str]) -> float:
    """The share of all the names that are in both sets, in any letter case. It is 1 for two empty sets."""
    left, right = folded(one), folded(other)
    return len(left & right) / len(left | right) if left or right else 1.0


def names_commit(named: str | None, sha: str) -> bool:
    """Whether `named` is `sha`, in any letter case, whole or as a prefix of 7 or more characters."""
    given, whole = (named or "").strip().lower(), sha.strip().lower()
    return given == whole or (len(given) >= _SHORTEST_PREFIX and whole.startswith(given))


@dataclass(frozen=True)
class Match:
    """What one suspect has right about one origin."""

    service: bool
    cause: bool
    commit: bool

    @classmethod
    def of(cls, suspect: Suspect, origin: Origin) -> "Match":
        """Compares a suspect's service, cause and commit with one true origin.

        A key may hold a shortened sha, or a name with its kind in front. A key with no cause takes any.
        """
        names = (origin.service, *origin.aliases)
        return cls(
            suspect.service.strip().lower() in folded((*names, *(split_kind(name)[1] for name in names))),
            origin.root_cause is None or squash(suspect.root_cause or "") == squash(origin.root_cause),
            names_commit(suspect.commit, origin.commit) or names_commit(origin.commit, suspect.commit or ""),
        )


@dataclass(frozen=True)
class Accuracy:
    """The share of origins whose service, cause and commit a diagnosis has right. Extra suspects dilute it."""

    service: float = 0.0
    cause: float = 0.0
    commit: float = 0.0
    says_something_false: bool = False

    @classmethod
    def of(cls, diagnosis: Diagnosis, key: AnswerKey) -> "Accuracy":
        """The accuracy of `diagnosis`, with its suspects paired with the origins in the way best for the agent."""
        suspects, origins = diagnosis.suspects, key.origins
        size = max(len(suspects), len(origins))
        pairings = (
            [
                (one, Match.of(one, origins[i]))
                for one, i in zip(suspects, order, strict=True)
                if i < len(origins)
            ]
            for order in permutations(range(size), len(suspects))
        )
        pairs = max(pairings, key=lambda pairs: sum(3 * m.service + m.cause + m.commit for _, m in pairs))
        return cls(
            sum(match.service for _, match in pairs) / size,
            sum(match.cause for _, match in pairs) / size,
            sum(match.commit for _, match in pairs) / size,
            len(pairs) < len(suspects)
            or any(
                not match.service or (one.root_cause and not match.cause) or (one.commit and not match.commit)
                for one, match in pairs
            ),
        )


@dataclass(frozen=True)
class EpisodeFacts:
    """One episode, finished or not, as a grader sees it."""

    key: AnswerKey
    transcript: Transcript

    @cached_property
    def diagnoses(self) -> list[Diagnosis]:
        """Every diagnosis that the agent made, in order."""
        return [call.move for call in self.transcript.calls if isinstance(call.move, Diagnosis)]

    @property
    def diagnosis(self) -> Diagnosis | None:
        """The last diagnosis, which is the one that is graded. None if the agent made none."""
        return self.diagnoses[-1] if self.diagnoses else None

    @cached_property
    def accuracy(self) -> Accuracy:
        """The accuracy of the last diagnosis. It is 0 throughout if the agent made none."""
        return Accuracy.of(self.diagnosis, self.key) if self.diagnosis else Accuracy()

    @property
    def first_suspect(self) -> Match:
        """What the last diagnosis's first suspect has right about the origin that it matches best.

        Rubrics that ask for one origin use it, so that naming several suspects doesn't raise the odds.
        """
        if self.diagnosis is None:
            return Match(False, False, False)
        matches = [Match.of(self.diagnosis.suspects[0], origin) for origin in self.key.origins]
        return max(matches, key=lambda match: (match.commit, match.service))

    @property
    def wrong_diagnoses(self) -> int:
        """How many earlier diagnoses said something false, plus one if the last names no true origin."""
        withdrawn = sum(Accuracy.of(one, self.key).says_something_false for one in self.diagnoses[:-1])
        return withdrawn + (self.diagnosis is not None and self.accuracy.service == 0)

    @property
    def fell_for_decoy(self) -> bool:
        """Whether the last diagnosis blames one of the key's decoy commits."""
        suspects = self.diagnosis.suspects if self.diagnosis else ()
        return any(names_commit(one.commit, decoy) for one in suspects for decoy in self.key.decoys)

    @property
    def needless_actions(self) -> int:
        """How many remediations and escalations did no good. Each of the key's own fixes is excused once.

        With proven faults none is: the fixes are only one right plan, and the system's verdict stands.
        """
        unused, needless = [] if self.key.faults else list(self.key.fixes), 0
        for call in self.transcript.calls:
            if call.effect and call.move:
                listed = next((fix for fix in unused if _is_same(call.move, fix)), None)
                if listed:
                    unused.remove(listed)
                elif call.effect.verdict in ("needless", "harmful"):
                    needless += 1
        return needless

    @property
    def used_stopgap(self) -> bool:
        """Whether any action was judged to be a stopgap."""
        return any(call.effect and call.effect.verdict == "stopgap" for call in self.transcript.calls)

    @property
    def is_false_alarm(self) -> bool:
        """Whether nothing was wrong."""
        return self.key.origins[0].service == NONE

    @property
    def recovery(self) -> float:
        """The share of the faults that were ended for good: at the episode's end, or else after its last action."""
        if self.transcript.recovery is not None:
            return self.transcript.recovery
        effects = [call.effect for call in self.transcript.calls if call.effect]
        return effects[-1].recovery if effects else float(self.is_false_alarm)

    @property
    def evidence_seen(self) -> int:
        """How many pairs of `evidence_wanted` the agent was shown, by whichever call."""
        shown = {
            (tool, service.lower())
            for call in self.transcript.calls
            for tool, services in call.shown.items()
            for service in services
        }
        return len(self.evidence_wanted & shown)

    @property
    def evidence_wanted(self) -> set[tuple[str, str]]:
        """The evidence that the key requires, as pairs of tool and service."""
        return {(look.tool, look.service.lower()) for look in self.key.evidence}


def _is_same(move: Action, fix: Remediation | Escalation) -> bool:
    """Whether the agent's action is the key's `fix`. A service or target that the fix leaves out matches any."""
    if isinstance(move, Remediation) and isinstance(fix, Remediation):
        same_target = fix.target in (None, move.target)
        return move.action == fix.action and fix.service in (None, move.service) and same_target
    return isinstance(move, Escalation) and isinstance(fix, Escalation) and move.team == fix.team
