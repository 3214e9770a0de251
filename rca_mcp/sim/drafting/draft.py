"""A draft is one whole draw of an incident, yet to be proven."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from rca_mcp.sim.drafting.history import Flip, Repository
from rca_mcp.sim.drafting.risks import Risk
from rca_mcp.sim.library import Line
from rca_mcp.sim.model.chance import Chance
from rca_mcp.sim.model.knobs import Change, restart_of
from rca_mcp.sim.model.topology import Part, System
from rca_mcp.sim.spec import Script

_FIRST_MONDAY = datetime(2026, 1, 5)


class UnprovenError(Exception):
    """This draw is not a fair incident, for the reason given. Another is drawn."""


@dataclass
class Draft:
    """Times are minutes from `began`."""

    script: Script
    chance: Chance
    system: System
    pager: Part
    onset: int
    repository: Repository
    risks: list[Risk] = field(default_factory=list)
    """Everything that might be to blame, the guilty included."""
    guilty: list[Risk] = field(default_factory=list)
    noise: list[Risk] = field(default_factory=list)
    flips: list[Flip] = field(default_factory=list)
    terse: set[Part] = field(default_factory=set)
    """The services that don't log why a request failed."""
    dark: Part | None = None
    """The service that sends no telemetry."""
    skew: dict[Part, float] = field(default_factory=dict)
    """Minutes by which a service's clock is off."""
    brittle: Change | None = None
    """What leaves a caller wedged after its dependency has failed for a while."""

    @cached_property
    def began(self) -> datetime:
        """The start of the telemetry: office hours on a weekday."""
        draw = self.chance.stream("date")
        return _FIRST_MONDAY + timedelta(
            weeks=draw.randrange(48), days=draw.randrange(5), minutes=draw.randrange(9 * 60, 16 * 60)
        )

    @cached_property
    def background(self) -> list[Change]:
        """What holds in every history."""
        return [risk.background for risk in (*self.risks, *self.noise) if risk.fault.background]

    @cached_property
    def changes(self) -> list[Change]:
        """All that turns a knob, in the order in which it applies."""
        restarts = [restart_of(deploy.service.at, deploy.minute) for deploy in self.repository.deploys]
        own = [risk.change for risk in (*self.risks, *self.noise)]
        return [*self.background, *own, *restarts, *filter(None, [self.brittle])]

    @property
    def is_false_alarm(self) -> bool:
        """Whether the page comes with no harm."""
        return self.guilty[0].fault.origin is None

    def is_muted(self, line: Line, risk: Risk) -> bool:
        """Whether a terse service keeps one of a commit's telltale lines to itself."""
        is_telltale = line.at == "service" and not line.reason and line.level not in ("debug", "info")
        return is_telltale and risk.sha is not None and risk.site.service in self.terse

    def time_of(self, minute: float) -> datetime:
        """The UTC time of a minute, to the second."""
        return self.began + timedelta(seconds=round(60 * minute))
