"""The names that the formulas of log lines and gauges may use, over a stretch of the recording."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rca_mcp.sim.drafting.risks import Risk, Site
from rca_mcp.sim.live import Live
from rca_mcp.sim.model.chance import Floats
from rca_mcp.sim.model.recording import Recording

MICROSECONDS_PER_MINUTE = 60_000_000

Positions = Mapping[str, list[int]]
"""For each place, such as `service` or `call`, its position at each of several sites."""


def positions_of(sites: Sequence[Site]) -> Positions:
    """Where the parts and calls of `sites` are in the model's arrays."""
    parts = {place: [site.part(place).at for site in sites] for place in ("service", "peer", "consumer")}
    return parts | {"call": [site.call.at for site in sites if site.call]}


def timestamps(began: datetime, minutes: Floats | Sequence[float]) -> NDArray[np.datetime64]:
    """Minutes as UTC times."""
    microseconds = np.rint(np.asarray(minutes, dtype=float) * MICROSECONDS_PER_MINUTE).astype(
        "timedelta64[us]"
    )
    times: NDArray[np.datetime64] = np.datetime64(began, "us") + microseconds
    return times


class Signals:
    """Arrays by minute and by part or call."""

    def __init__(self, live: Live, recording: Recording) -> None:
        self._live = live
        self.minutes = recording.minutes
        parts = recording.parts
        loaded = parts.load / live.draft.system.rps
        self.parts: dict[str, Floats] = parts._asdict() | {"bad": parts.bad, "loaded": loaded}
        self.calls: dict[str, Floats] = recording.calls._asdict()
        self._of_risks: dict[Risk, dict[str, Any]] = {}

    def scope(self, positions: Positions, risk: Risk | None = None) -> "SiteScope":
        """What formulas see at some sites, by minute and site."""
        return SiteScope(self, positions, self.of_risk(risk) if risk else {})

    def of_risk(self, risk: Risk) -> dict[str, Any]:
        """A risk's own names, with `live`, `active`, `began` and `rose` as they really were."""
        if risk not in self._of_risks:
            names, start = risk.scope(self.minutes), risk.change.start
            live = 1.0 * (
                (start <= self.minutes) & (self.minutes < self._live.ended.get(risk.change, math.inf))
            )
            began, rose = 1.0 * (self.minutes == start), 1.0 * (self.minutes == risk.rise)
            self._of_risks[risk] = names | {
                "live": live,
                "active": live * names["surge"],
                "began": began,
                "rose": rose,
            }
        return self._of_risks[risk]


class SiteScope:
    """A `formula.Scope` that knows `service.error`, `call.late` and their like."""

    def __init__(self, signals: Signals, positions: Positions, own: Mapping[str, Any]) -> None:
        self._signals, self._positions, self._own = signals, positions, own

    def __getitem__(self, name: str) -> Any:
        place, _, signal = name.partition(".")
        if not signal:
            return self._own[name]
        source = self._signals.calls if place == "call" else self._signals.parts
        return source[signal].take(self._positions[place], 1)
