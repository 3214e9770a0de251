"""All that a tool may see: the snapshot, the clock, the briefing and the episode's public state."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from rca_mcp.analysis.cache import AnalysisCache
from rca_mcp.analysis.onset import Onset
from rca_mcp.analysis.window import EPOCH, Window
from rca_mcp.domain.actions import Diagnosis
from rca_mcp.domain.capabilities import Capabilities, Expectation
from rca_mcp.domain.vocabulary import Vocabulary, squash
from rca_mcp.errors import ToolError, nearest
from rca_mcp.results.base import Output
from rca_mcp.snapshot import Snapshot
from rca_mcp.text import iso, names, one_line
from rca_mcp.tools.arguments import Compared, Scoped
from rca_mcp.tools.times import parse_time


@dataclass(frozen=True)
class Briefing:
    """What the agent is told at the start."""

    summary: str
    ask: str
    teams: tuple[str, ...]
    expects: tuple[Expectation, ...]
    vocabulary: Vocabulary
    graded: bool = True
    """False on a user's own incident, where no result may speak of steps, rewards or scores."""


@dataclass(frozen=True)
class Progress:
    """How far the episode is. Reward and efficiency are None in exam mode."""

    step: int = 0
    max_steps: int | None = None
    done: bool = False
    exam: bool = False
    reward: float | None = None
    efficiency: float | None = None
    diagnosis: Diagnosis | None = None
    suppressed: frozenset[str] = frozenset()
    acted: tuple[datetime, ...] = ()
    """The clock at each earlier result of an action."""
    outcome: Output | None = None
    """The grade as the agent may see it, once the episode is over."""


@dataclass(frozen=True)
class View:
    """The incident at one moment."""

    analysis: AnalysisCache
    clock: datetime
    capabilities: Capabilities
    briefing: Briefing
    progress: Progress

    @property
    def snapshot(self) -> Snapshot:
        """The telemetry and history."""
        return self.analysis.snapshot

    @property
    def data_until(self) -> datetime | None:
        """Where data grows, the latest time that it covers at this clock.

        A pull stops just short of its clock. Lines stamped with that very second come with the next top-up.
        """
        if not self.capabilities.data_grows:
            return None
        return self.clock - timedelta.resolution if self.analysis.freshness else self.clock

    def find_service(self, name: str) -> str | None:
        """The service that `name` spells, whatever its case and punctuation."""
        if name in self.analysis.services:
            return name
        for spelling in (str.casefold, squash):
            found = [known for known in self.analysis.services if spelling(known) == spelling(name)]
            if len(found) == 1:
                return found[0]
        return None

    def service(self, name: str) -> str:
        """As `find_service`, but an unknown name is a `ToolError` with the nearest ones."""
        if found := self.find_service(name):
            return found
        raise ToolError(self.unknown_service(name))

    def unknown_service(self, name: str) -> str:
        """What to tell an agent who named no service that exists."""
        close = nearest(name, self.analysis.services)
        hint = (
            f"Nearest: {names(close)}"
            if close
            else f"Services: {names(self.analysis.services, 40) or 'none'}"
        )
        return f"No service is called {one_line(name, 80)!r}. {hint}."

    def scope(self, arguments: Scoped) -> tuple[str | None, Window]:
        """The service and the window that a query is about."""
        service = arguments.service
        if service and service.lower() in ("*", "all") and not self.find_service(service):
            service = None
        since, until = (
            parse_time(name, text, self.clock) if text else None
            for name, text in (("since", arguments.since), ("until", arguments.until))
        )
        if since and until and since > until:
            raise ToolError(f"since ({iso(since)}) is after until ({iso(until)}).")
        if arguments.cursor and (end := self.data_until):
            # The clock is that of the first page; what came since would shift the rows between pages.
            until = min(until or end, end)
        return self.service(service) if service else None, Window(since, until)

    def onset(self, arguments: Compared) -> Onset:
        """The end of the baseline for one query."""
        if arguments.baseline_until:
            return Onset(parse_time("baseline_until", arguments.baseline_until, self.clock), "as you asked")
        return self.analysis.onset

    def time(self, time: datetime | None) -> str:
        """A time in UTC, with its date only if that differs from the clock's."""
        if time is None or time == self.clock == EPOCH:
            return "(no time)"
        text = time.isoformat(timespec="seconds")
        return text.partition("T")[2] if time.date() == self.clock.date() else text

    def baseline(self, onset: Onset) -> str:
        """The sentence that says which baseline a result used."""
        return f"Baseline: before {self.time(onset.time)} ({onset.basis})."

    def covered(self, table: str, noun: str) -> str:
        """The sentence that tells the reader of an empty result where the data is."""
        extent = self.analysis.extent(table)
        if extent.since is None:
            any_row = self.snapshot.rows(f"SELECT 1 FROM {table} LIMIT 1")
            return f"The {noun} have no times." if any_row else f"This incident has no {noun}."
        return f"The {noun} cover {iso(extent.since)} to {iso(extent.until)}."
