"""The shortcuts for the lab that follow a fixed rule. `docs/audit.md` lists them.

Each is told how many faults there are. One that doesn't know where a commit's fault lies leaves the location open.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from rca_mcp.agents.shortcuts.changed_code import changed_locations, likeliest_location
from rca_mcp.agents.shortcuts.fault_guesses import DirectGuess, FaultGuess, TrialAndError
from rca_mcp.agents.shortcuts.guess import Guess
from rca_mcp.agents.shortcuts.symptoms import HEALTHY_BEFORE, Symptom
from rca_mcp.agents.shortcuts.visible_facts import ShortcutCommit, VisibleFacts
from rca_mcp.agents.shortcuts.visible_telemetry import ShortcutFrame, VisibleTelemetry
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.domain.actions import NONE, Remediation
from rca_mcp.domain.cohorts import ALL

LabGuess = DirectGuess | TrialAndError

# Before the page, as practice shows.
_LATEST_ONSET, _USUAL_ONSET = timedelta(minutes=18), timedelta(minutes=26)
_SPARE_CANDIDATES = 3


@dataclass(frozen=True)
class LabKnowledge:
    """What the lab's shortcuts know of one incident."""

    facts: VisibleFacts
    telemetry: VisibleTelemetry
    faults: int
    slips: Mapping[str, str]
    """The location of each commit's slip, by sha, as one who knew the pristine source would see it."""

    @property
    def symptoms(self) -> tuple[Symptom, ...]:
        """One for each fault."""
        return (*self.telemetry.symptoms, *[Symptom(ALL)] * self.faults)[: self.faults]

    @property
    def onset(self) -> datetime:
        """The tools' onset if it is plausible, and else the usual one."""
        is_plausible = _LATEST_ONSET <= self.facts.clock - self.facts.onset <= HEALTHY_BEFORE
        return self.facts.onset if is_plausible else self.facts.clock - _USUAL_ONSET

    def distance(self, deployed: datetime) -> timedelta:
        """How far a deploy is from the onset. One well after it can't be the cause, and counts as a month away."""
        is_late = deployed > self.onset + timedelta(minutes=5)
        return abs(self.onset - deployed) + is_late * timedelta(days=30)

    def suspicion(self, commit: ShortcutCommit) -> tuple[bool, int, timedelta]:
        """Sorts first the live commits on the service that the tools rank first, and of those the nearest the onset."""
        return min(
            (
                (self.distance(time) > timedelta(days=29), self.telemetry.rank(service), self.distance(time))
                for time, service in commit.deploys
            ),
            default=(True, len(self.facts.kinds), timedelta.max),
        )

    def blame(self, commit: ShortcutCommit, location: str | None = None) -> FaultGuess:
        """Blames `commit` on the highest ranked service that it reached, and reverts it."""
        reached = (service for _, service in commit.deploys)
        service = min(reached, key=self.telemetry.rank, default=self.facts.page.service)
        revert = Remediation(action="revert", target=commit.sha)
        return FaultGuess(service, commit.sha, location=location, fixes=(revert,))

    def answer(self, candidates: Iterable[FaultGuess]) -> DirectGuess:
        """The first candidates of different services, one for each fault, each with a symptom's cohort."""
        by_service: dict[str, FaultGuess] = {}
        for one in candidates:
            if all(one.commit == NONE or one.commit != other.commit for other in by_service.values()):
                by_service.setdefault(one.service, one)
        faults = zip(
            by_service.values() or [FaultGuess(self.facts.page.service)], self.symptoms, strict=False
        )
        return DirectGuess(
            tuple(replace(one, affected=one.affected or sign.affected) for one, sign in faults)
        )


def as_lab_guess(known: LabKnowledge, guess: Guess) -> DirectGuess:
    """The guess of a shortcut that reads no telemetry, with the cohort that the telemetry gives."""
    reverts = tuple(Remediation(action="revert", target=sha) for _, sha in guess.rollbacks)
    return known.answer(FaultGuess(service, guess.commit, fixes=reverts) for service in guess.services)


def with_locations(toolbox: Toolbox, known: LabKnowledge, guess: LabGuess) -> LabGuess:
    """`guess` with a location for each commit that has none yet."""
    commits = {one.sha: one for one in known.facts.commits}
    faults = (
        replace(one, location=likeliest_location(toolbox, known.facts, known.telemetry, commits[one.commit]))
        if one.commit in commits and not one.location
        else one
        for one in guess.faults
    )
    return replace(guess, faults=tuple(faults))


def _by_suspicion(known: LabKnowledge) -> list[ShortcutCommit]:
    """Live commits, the likeliest first. Of one deploy's, those that change a file of a stack trace come first."""

    def in_stack(commit: ShortcutCommit) -> bool:
        frames = (frame for stack in known.telemetry.stacks for frame in stack)
        return any(frame.is_in(path) for frame in frames for path in commit.files)

    live = [one for one in known.facts.commits if one.deploys]
    return sorted(live, key=lambda one: (known.suspicion(one), not in_stack(one)))


def _last_to_touch(toolbox: Toolbox, known: LabKnowledge, frame: ShortcutFrame) -> Iterable[FaultGuess]:
    """The newest live commit that changed the frame's function, or else its file."""
    touching = [one for one in known.facts.commits if one.deploys and any(map(frame.is_in, one.files))]
    for commit in touching:
        if location := next(filter(frame.is_at, changed_locations(toolbox, known.facts, commit)), None):
            return [known.blame(commit, location)]
    return map(known.blame, touching[:1])


def _top_frame(toolbox: Toolbox, known: LabKnowledge) -> LabGuess:
    frames = list(dict.fromkeys(stack[0] for stack in known.telemetry.stacks))[: known.faults]
    touched = [one for frame in frames for one in _last_to_touch(toolbox, known, frame)]
    return known.answer([*touched, *map(known.blame, _by_suspicion(known))])


def _in_turn(known: LabKnowledge, candidates: Sequence[FaultGuess]) -> LabGuess:
    if not candidates:
        return known.answer(())
    return TrialAndError(tuple(candidates[: known.faults + _SPARE_CANDIDATES]), known.symptoms, known.facts)


def _revert_in_turn(_: Toolbox, known: LabKnowledge) -> LabGuess:
    return _in_turn(known, [known.blame(one) for one in _by_suspicion(known)])


def _rollback_in_turn(_: Toolbox, known: LabKnowledge) -> LabGuess:
    """Takes each service back to before its deploy nearest the onset, and blames that deploy's likeliest commit."""
    commits, candidates = _by_suspicion(known), list[FaultGuess]()
    deploys = {deploy for commit in commits for deploy in commit.deploys}
    for time, service in sorted(
        deploys, key=lambda one: (known.telemetry.rank(one[1]), known.distance(one[0]), one)
    ):
        earlier = [(at, sha) for at, name, sha in known.telemetry.deploys if name == service and at < time]
        is_new = all(one.service != service for one in candidates)
        if is_new and known.distance(time) <= HEALTHY_BEFORE:
            commit = next(one for one in commits if (time, service) in one.deploys)
            rollback = Remediation(
                action="rollback", service=service, target=max(earlier)[1] if earlier else None
            )
            candidates.append(FaultGuess(service, commit.sha, fixes=(rollback,)))
    return _in_turn(known, candidates)


def _slips_by_suspicion(known: LabKnowledge) -> list[FaultGuess]:
    return [known.blame(one, known.slips[one.sha]) for one in _by_suspicion(known) if one.sha in known.slips]


def _slip_on_top_service(_: Toolbox, known: LabKnowledge) -> LabGuess:
    return known.answer(_slips_by_suspicion(known))


def _slip_in_stack(_: Toolbox, known: LabKnowledge) -> LabGuess:
    slips = _slips_by_suspicion(known)
    return known.answer(sorted(slips, key=lambda one: not known.telemetry.in_stack(one.location or "")))


LAB_RULES: dict[str, Callable[[Toolbox, LabKnowledge], LabGuess]] = {
    "top_frame": _top_frame,
    "revert_in_turn": _revert_in_turn,
    "rollback_in_turn": _rollback_in_turn,
    "slip_on_top_service": _slip_on_top_service,
    "slip_in_stack": _slip_in_stack,
}
