"""An incident, ready to be worked: what the simulator and the importers both produce."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from rca_mcp.grading.key import AnswerKey
from rca_mcp.moves import Action, Effect, Escalation
from rca_mcp.snapshot import Snapshot

MINUTES_PER_STEP = 3
RECORDED_MAX_STEPS = 40


class LiveSystem(Protocol):
    """A system that goes on while the agent works, and feeds the incident's snapshot."""

    @property
    def clock(self) -> datetime:
        """The time now, in UTC with no zone attached. The snapshot holds nothing later."""

    def wait(self, minutes: int) -> None:
        """Lets time pass."""

    def apply(self, move: Action | Escalation) -> Effect:
        """Carries out a move, without moving the clock.

        Whether it is refused (`ToolError`) depends on public facts alone, never on the answer.
        """

    def recovery(self) -> float:
        """The share of the faults that would stay away if the system now ran on, untouched, for hours.

        It is 1 for a false alarm that the agent has not made into an outage. The clock does not move.
        """


@dataclass(frozen=True)
class Incident:
    """One instance of an incident. An episode takes it over, and closes its snapshot."""

    name: str
    """It may give the answer away, as may the seed: neither is ever shown to the agent."""
    snapshot: Snapshot
    summary: str = ""
    """The page as the agent gets it. When empty, the first alert stands in."""
    key: AnswerKey | None = None
    max_steps: int | None = None
    system: LiveSystem | None = None
    """None for a recorded or imported incident."""
    teams: tuple[str, ...] = ()
    """Who `escalate` can reach."""
    seed: int | None = None
    generator: int | None = None
    """The simulator's version."""
    redrawn: int = 0
    """How many draws failed their proof before this one."""
