"""`Clue`, one weighted observation about a service, and the functions that compute and combine weights."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto

from rca_mcp.agents.analyst.findings import Signal
from rca_mcp.results.logs import FrameItem
from rca_mcp.results.metrics import SeriesItem
from rca_mcp.text import one_line

QUOTE_CHARS = 240


class Role(Enum):
    """What a clue says about its service."""

    SYMPTOM = auto()
    """It is harmed, perhaps by another."""
    FAULT = auto()
    """Harm arises in it."""
    STRAIN = auto()
    """Something in it changed, which may be harmless."""
    LOAD = auto()
    """It is asked for more."""
    AMPLIFIER = auto()
    """It asks more of others for the same work."""
    ALARM = auto()
    """A monitor says that it is harmed."""


@dataclass(frozen=True)
class Clue:
    """One observation about one service, with a weight from 0 to 1."""

    service: str
    signal: Signal
    role: Role
    weight: float
    text: str
    ts: datetime | None = None
    names: frozenset[str] = frozenset()
    """The other services that it points to."""
    quote: str = ""
    """What the system itself wrote: a message, a statement, or a metric's name."""
    series: SeriesItem | None = None
    frames: tuple[FrameItem, ...] = ()
    """For an exception, the application's own stack frames."""
    detail: str | None = None
    """A log record of several lines, with its line breaks."""

    def scaled(self, share: float) -> "Clue":
        """The clue with that share of its weight."""
        return replace(self, weight=self.weight * share)


def quoted(text: str) -> str:
    """Text from telemetry for a clue's sentence: short, and with spaces in place of its line breaks."""
    return one_line(" ".join(text.split()), QUOTE_CHARS)


def combined(weights: Iterable[float]) -> float:
    """The chance that at least one of several independent signs is true."""
    return 1 - math.prod(1 - weight for weight in weights)


def saturating(amount: float, half: float) -> float:
    """Grows from 0 towards 1 with `amount`, and is 0.5 at `half`."""
    return max(0.0, amount) / (max(0.0, amount) + half)


def beyond_chance(count: float, expected: float) -> float:
    """How far a count of random events exceeds what was expected, less two standard deviations."""
    return count - expected - 2 * math.sqrt(max(expected, 0.0))
