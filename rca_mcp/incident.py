"""An incident, ready to be worked: what the simulator and the importers both produce."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol, runtime_checkable

from rca_mcp.domain.actions import Escalation, Judgement, Remediation
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.domain.capabilities import RECORDED, Capabilities
from rca_mcp.domain.freshness import Freshness
from rca_mcp.domain.vocabulary import Vocabulary, vocabulary
from rca_mcp.snapshot import Snapshot

RECORDED_MAX_STEPS = 40
FRESH_SEEDS = 2**31
"""An incident that is opened with no seed gets one below this."""


class LiveSystem(Protocol):
    """A system that goes on while the agent works, and feeds the incident's snapshot."""

    @property
    def clock(self) -> datetime:
        """The time now, in UTC with no zone attached. The snapshot holds nothing later."""

    def wait(self, minutes: int) -> None:
        """Lets time pass."""

    def act(self, action: Remediation | Escalation) -> str:
        """Carries out an action, without moving the clock, and says what was done.

        Those words, and whether the action is refused (`ToolError`), never depend on the answer. An action that
        only lets time pass is not brought here: the episode calls `wait`.
        """

    def judge(self, index: int, *, final: bool) -> Judgement | None:
        """What the action of that index, counted from 0, did to the system; None if it is too early to tell.

        The episode asks again after every step. When it ends it asks with `final`, which needs an answer.
        """

    def recovery(self) -> float:
        """The share of the faults that would stay away if the system now ran on, untouched, for hours.

        It is 1 for a false alarm that the agent has not made into an outage. The clock does not move.
        """

    def close(self) -> None:
        """Frees whatever the system holds. Nothing is called after it."""


@runtime_checkable
class HarmCounter(Protocol):
    """What a `LiveSystem` may also offer."""

    def harmed_requests(self) -> int:
        """How many requests were harmed from the episode's start until now.

        The episode asks once, when it ends, before the final `judge` and `recovery`.
        """


class MonitoredSystem(Protocol):
    """A real system whose telemetry is fetched into the snapshot in the background. Nothing acts on it."""

    def top_up(self, since: str | None) -> None:
        """Starts to fetch what is new, and the time back to `since`, as a tool takes it. It doesn't wait."""

    def waiting_for(self) -> str | None:
        """What is being fetched, for as long as a call should wait for it."""

    def freshness(self) -> Freshness:
        """How up to date the snapshot is."""

    def stop(self) -> None:
        """Cancels the fetches that are running. The next `top_up` resumes them."""

    def close(self) -> None:
        """Stops for good, while the snapshot is still open."""


@dataclass(frozen=True)
class Incident:
    """One instance of an incident. An episode takes it over, and closes it."""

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
    capabilities: Capabilities = RECORDED
    vocabulary: Vocabulary = field(default_factory=vocabulary)
    """The causes and actions that `diagnose` and `remediate` accept."""
    onset: datetime | None = None
    """Given by the user, in place of the snapshot's own or an estimate."""
    content_hash: str | None = None
    """Differs between two instances whose data or answer differ. It is never shown to the agent."""
    monitored: MonitoredSystem | None = None
    """For an incident on live sources."""

    def has(self, table: str) -> bool:
        """Whether `table` of the snapshot has rows, or is declared to get some."""
        return table in self.capabilities.tables or bool(self.snapshot.rows(f"SELECT 1 FROM {table} LIMIT 1"))

    def close(self) -> None:
        """Frees the system and the snapshot."""
        try:
            if self.system:
                self.system.close()
            if self.monitored:
                self.monitored.close()
        finally:
            self.snapshot.close()
