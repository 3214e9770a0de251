"""The answers of the shortcuts that read the telemetry: a whole guess for each fault, and how it is played."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations

from rca_mcp.agents.shortcuts.symptoms import Symptom, still_showing
from rca_mcp.agents.shortcuts.visible_facts import VisibleFacts
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.domain.actions import NONE, Escalation, Remediation, Suspect

_WAIT_MINUTES, _WATCHED_MINUTES = 12, 7


@dataclass(frozen=True)
class FaultGuess:
    """One fault, and the actions that should end it."""

    service: str
    commit: str = NONE
    cause: str | None = None
    location: str | None = None
    affected: str | None = None
    fixes: tuple[Remediation | Escalation, ...] = ()

    @property
    def suspect(self) -> Suspect:
        """As a diagnosis records it."""
        location = (self.location,) if self.location else ()
        return Suspect(
            service=self.service,
            root_cause=self.cause,
            commit=self.commit,
            location=location,
            affected=self.affected,
        )

    def fix(self, toolbox: Toolbox) -> bool:
        """Takes the actions. False if one is refused, or the episode ends first."""
        for action in self.fixes:
            tool = "escalate" if isinstance(action, Escalation) else "remediate"
            arguments = action.model_dump(exclude={"kind"}, exclude_none=True)
            if toolbox.done or toolbox.call(tool, **arguments).is_error:
                return False
        return True


@dataclass(frozen=True)
class DirectGuess:
    """Names its faults and fixes them, without looking at what that did."""

    faults: tuple[FaultGuess, ...]
    blast_radius: tuple[str, ...] = ()

    @property
    def tried(self) -> Sequence[FaultGuess]:
        """The faults that it acts on."""
        return self.faults

    def endings(self) -> Iterator[Sequence[FaultGuess]]:
        """Each diagnosis that it may end with."""
        yield self.faults

    def play(self, toolbox: Toolbox) -> None:
        """Diagnoses, then acts."""
        _diagnose(toolbox, self.faults, self.blast_radius)
        for fault in self.faults:
            fault.fix(toolbox)


@dataclass(frozen=True)
class TrialAndError:
    """Fixes one candidate after another, and blames each after which a symptom ends.

    It makes one try more than there are symptoms, since a second needless action fails the episode anyway.
    """

    faults: tuple[FaultGuess, ...]
    """The candidates, in order. The later ones stand in for those whose fix is refused."""
    symptoms: tuple[Symptom, ...]
    facts: VisibleFacts = field(compare=False, repr=False)

    @property
    def tried(self) -> Sequence[FaultGuess]:
        """The most candidates that it acts on if none is refused."""
        return self.faults[: len(self.symptoms) + 1]

    def endings(self) -> Iterator[Sequence[FaultGuess]]:
        """Each diagnosis that it may end with."""
        for chosen in permutations(self.faults, len(self.symptoms)):
            yield [
                replace(one, affected=sign.affected) for one, sign in zip(chosen, self.symptoms, strict=True)
            ]

    def play(self, toolbox: Toolbox) -> None:
        """Acts, then diagnoses."""
        left, blamed, may_miss = list(self.symptoms), list[FaultGuess](), True
        for fault in self.faults:
            if not (left and fault.fix(toolbox)):
                continue
            ended = self._ended(toolbox, left)
            unwatched = [one for one in left if not one.failures]
            if not ended and may_miss and not unwatched:
                may_miss = False
                continue
            symptom = (ended or unwatched or left)[0]
            left.remove(symptom)
            blamed.append(replace(fault, affected=symptom.affected))
        _diagnose(toolbox, blamed or self.faults[:1], ())

    def _ended(self, toolbox: Toolbox, symptoms: Sequence[Symptom]) -> list[Symptom]:
        if not (watched := [one for one in symptoms if one.failures]):
            return []
        toolbox.call("remediate", action="wait", value=str(_WAIT_MINUTES))
        showing = still_showing(toolbox, self.facts, _WATCHED_MINUTES)
        return [one for one in watched if one.failures[0] not in showing]


def _diagnose(toolbox: Toolbox, faults: Sequence[FaultGuess], blast_radius: Sequence[str]) -> None:
    causes, cohorts = [one.cause for one in faults], [one.affected for one in faults]
    toolbox.call(
        "diagnose",
        service=[one.service for one in faults],
        commit=[one.commit for one in faults],
        root_cause=causes if all(causes) else None,
        location=[one.location or NONE for one in faults] if any(one.location for one in faults) else None,
        affected=[one or NONE for one in cohorts] if any(cohorts) else None,
        blast_radius=list(blast_radius),
    )
