"""A fault as it is planned, before it has been run. Times are in seconds since the run's start."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from rca_mcp.domain.actions import Remediation
from rca_mcp.errors import RcaError
from rca_mcp.lab.application import Application
from rca_mcp.lab.customers import Dice
from rca_mcp.lab.history import working_time
from rca_mcp.lab.runtime.changes import SystemChange
from rca_mcp.lab.runtime.workload import MixShift
from rca_mcp.lab.slips import Slip
from rca_mcp.lab.survey.findings import SurveyedSlip

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
LONGEST_WAIT_FOR_DEPLOY = 20 * HOUR


class RejectedDrawError(RcaError):
    """The draw can't be built or proven. The text says why."""


@dataclass(frozen=True)
class Release:
    """When a commit is first deployed. Until then, the services that it touches get no deploy that has it."""

    at: float
    canary: bool = False
    at_once: bool = False


@dataclass(frozen=True)
class WishedCommit:
    """A commit that the scenario needs. Without a `release`, it goes out with its service's next deploy."""

    label: str
    at: float
    slip: Slip | None = None
    feature: str | None = None
    release: Release | None = None
    service: str | None = None
    near: str | None = None


Plan = tuple[Remediation, ...]
"""Actions in order. A `revert` names its commit by label until the history is built."""


@dataclass(frozen=True)
class PlannedFault:
    """One thing that is to go wrong."""

    mechanism: str
    onset: float
    services: tuple[str, ...]
    story: str
    """For the debrief: how the fault came to strike."""
    found: SurveyedSlip | None = None
    culprits: tuple[WishedCommit, ...] = ()
    bystanders: tuple[WishedCommit, ...] = ()
    """Innocent commits that the mechanism needs."""
    changes: tuple[SystemChange, ...] = ()
    """They happen in the healthy run too. One with a negative time happened before the run."""
    causes: tuple[SystemChange, ...] = ()
    """They don't happen in the healthy run."""
    cures: tuple[SystemChange, ...] = ()
    """They happen only in the healthy run, to undo a change from before the run."""
    flags_off: tuple[str, ...] = ()
    """They have been off since they were added."""
    shifts: tuple[MixShift, ...] = ()
    slowness: Mapping[str, float] = field(default_factory=dict)
    locations: tuple[str, ...] = ()
    """Where a fault with no commit lies."""
    fix: Plan = ()
    futile: tuple[Plan, ...] = ()
    """Each must fail to bring recovery."""
    unsafe: Remediation | None = None
    """It must do harm."""

    @property
    def needs_load(self) -> bool:
        """Whether its harm comes from all the traffic together, and not from the harmed visit alone."""
        return bool(self.slowness) or bool(self.found and self.found.harm == "leak")


@dataclass(frozen=True)
class Setup:
    """What a mechanism plans its fault with."""

    application: Application
    slips: Sequence[SurveyedSlip]
    dice: Dice
    start: datetime
    onset: float
    label: str
    """Sets this fault's commits apart from another's."""
    harmless: Sequence[Slip] = ()
    retried_routes: Sequence[str] = ()
    quiet: float = 1.0
    """How many times likelier a slip is picked if it gives wrong answers, and so no error."""

    def pick(self, fits: Callable[[SurveyedSlip], object]) -> SurveyedSlip:
        """One of the slips that fit. A function with many slips is no likelier than one with few."""
        by_location: dict[str, list[SurveyedSlip]] = {}
        for one in self.slips:
            if fits(one):
                by_location.setdefault(one.slip.location, []).append(one)
        if not by_location:
            raise RejectedDrawError("the application has no slip for this mechanism")
        weights = {name: max(map(self._weight, slips)) for name, slips in by_location.items()}
        slips = by_location[self.dice.weighted(weights)]
        return slips[self.dice.weighted({number: self._weight(one) for number, one in enumerate(slips)})]

    def before_onset(self, least: float, most: float) -> float:
        """A time between `most` and `least` seconds before the onset, more often near the onset."""
        return self.onset - round(least + (most - least) * self.dice.random() ** 2)

    def old_commit_time(self, least: float, most: float) -> float:
        """A time between `most` and `least` seconds before the onset, at an hour when engineers commit."""
        first, last = (self.start + timedelta(0, self.onset - back) for back in (most, least))
        return (working_time(self.dice, first, last) - self.start).total_seconds()

    def commit_time(self, fault: PlannedFault) -> float:
        """When a commit is made that is deployed at about the fault's onset."""
        return fault.onset - self.onset + self.before_onset(25 * MINUTE, LONGEST_WAIT_FOR_DEPLOY)

    def time_near(self, fault: PlannedFault) -> float:
        """Within a few minutes of the fault's onset."""
        return fault.onset + self.dice.between(-240, 100)

    def _weight(self, found: SurveyedSlip) -> float:
        return _subtlety(found) * (self.quiet if found.harm == "wrong" else 1)


def _subtlety(found: SurveyedSlip) -> float:
    """Favours slips that fail in another service or need two traits, over those that change a table's entry."""
    is_distant = found.raises_service not in (None, *found.services)
    is_in_table = found.slip.line == 0 and found.slip.path.endswith(".py")
    return (2.5 if is_distant else 1) * (2 if len(found.cohort) > 1 else 1) * (0.3 if is_in_table else 1)
