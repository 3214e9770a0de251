"""What an application's `traffic/` is written with: its customers, their visits and their requests.

That package defines what `Traffic` lists. Each customer makes one visit, and reads only reference data and
their own rows. So a visit can be replayed alone, and two runs differ only where their code does.
"""

import sqlite3
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import blake2b
from typing import Any, NamedTuple, Protocol, TypeVar

T = TypeVar("T")
Databases = Mapping[str, sqlite3.Connection]
_MASK = 2**64 - 1


class Dice:
    """Random numbers that follow from a text alone, and are the same on every version of Python (SplitMix64)."""

    def __init__(self, seed: str) -> None:
        self._state = int.from_bytes(blake2b(seed.encode(), digest_size=8).digest())

    def random(self) -> float:
        """From 0 up to, but not including, 1."""
        self._state = mixed = (self._state + 0x9E3779B97F4A7C15) & _MASK
        mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 & _MASK
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB & _MASK
        return ((mixed ^ mixed >> 31) >> 11) / 2**53

    def chance(self, probability: float) -> bool:
        """True with that probability."""
        return self.random() < probability

    def between(self, low: int, high: int) -> int:
        """A whole number, both ends included."""
        return low + int(self.random() * (high - low + 1))

    def choice(self, items: Sequence[T]) -> T:
        """One of `items`."""
        return items[int(self.random() * len(items))]

    def weighted(self, weights: Mapping[T, float]) -> T:
        """One of the keys, each as often as its weight says."""
        left = self.random() * sum(weights.values())
        for item, weight in weights.items():
            if (left := left - weight) < 0:
                return item
        return max(weights, key=weights.__getitem__)

    def shuffled(self, items: Sequence[T]) -> list[T]:
        """A copy of `items` in a random order."""
        return sorted(items, key=lambda _: self.random())


@dataclass(frozen=True)
class Customer:
    """The person or program behind one visit."""

    id: str
    """Eight hexadecimal digits. Build the ids of the customer's own rows from it."""
    traits: Mapping[str, str]
    """Such as the tenant and the currency. The access log shows them all, and cohorts are made of them."""
    arrived: datetime
    """In UTC, with its zone."""


@dataclass(frozen=True)
class ClientRequest:
    """One request of a visit. A visit ends at the first one that is answered with a 5xx or is shed."""

    name: str
    """Unique within the visit, such as `checkout` or `history page 2`."""
    method: str
    path: str
    body: dict[str, Any] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    after: float = 3.0
    """Seconds since the visit's request before."""
    doing: str = "using the site"
    """For a support ticket, in the customer's words: "paying for my order"."""
    insists: bool = False
    """After a failure the customer tries again every few minutes, until it works."""


class Reply(NamedTuple):
    """The gateway's answer to a `ClientRequest`."""

    status: int
    body: dict[str, Any]


Requests = Generator[ClientRequest, Reply, None]


class Journey(NamedTuple):
    """One kind of visit. `play` yields each request and is sent its reply, and uses no other source of chance."""

    name: str
    weight: float
    play: Callable[[Customer, Dice], Requests]


class Traffic(Protocol):
    """An application's `traffic/`."""

    JOURNEYS: Sequence[Journey]

    def seed(self, databases: Databases, dice: Dice, now: datetime) -> None:
        """Inserts reference data, and the bulk of past rows that gives the tables their size."""

    def arrive(self, databases: Databases, customer: Customer, dice: Dice) -> None:
        """Inserts the customer's own past, just before the visit. It inserts by position, as columns get renamed."""

    def headers(self, customer: Customer) -> dict[str, str]:
        """The headers of each of the customer's requests."""
