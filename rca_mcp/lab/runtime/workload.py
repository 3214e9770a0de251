"""Who visits, and when. It follows from a seed alone, so every run of one incident gets the same visits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from rca_mcp.lab.application import Application
from rca_mcp.lab.customers import Customer, Dice

TraitValue = tuple[str, str]

LONGEST_VISIT_MINUTES = 25
"""Time enough for a visit to end, unless its customer keeps insisting."""


class Visit(NamedTuple):
    """One customer's visit."""

    at: float
    customer: Customer
    journey: str
    """The name of one of the application's journeys."""


@dataclass(frozen=True)
class MixShift:
    """From one minute until another, some kinds of customer are more or less common, or all are more."""

    minute: int
    factors: Mapping[TraitValue, float]
    until: float = math.inf
    volume: float = 1.0


@dataclass(frozen=True)
class Workload:
    """The traffic of one incident."""

    seed: str
    start: datetime
    visits_per_minute: float
    shifts: tuple[MixShift, ...] = ()

    def visits(self, application: Application, minute: int) -> list[Visit]:
        """The visits that begin in that minute, in order."""
        factors: dict[TraitValue, float] = {}
        rate = self.visits_per_minute
        for shift in self.shifts:
            if shift.minute <= minute < shift.until:
                rate *= shift.volume
                factors |= {value: factors.get(value, 1) * by for value, by in shift.factors.items()}
        return list(_visits(application, self.seed, self.start, minute, rate, tuple(factors.items())))


@lru_cache(128)
def _visits(
    application: Application,
    seed: str,
    start: datetime,
    minute: int,
    rate: float,
    mix: tuple[tuple[TraitValue, float], ...],
) -> list[Visit]:
    """They are kept, since each of an incident's runs asks for the same ones."""
    factors, absent = dict(mix), [value for value, factor in mix if factor == 0]
    journeys = {journey.name: journey.weight for journey in application.traffic.JOURNEYS}
    dice, visits, at = Dice(f"{seed}/visits/{minute}"), [], minute * 60.0
    while (at := round(at - math.log(1 - dice.random()) * 60 / rate, 3)) < minute * 60 + 60:
        traits = application.draw_traits(dice, factors)
        customer = Customer(f"{dice.between(0, 2**32 - 1):08x}", traits, start + timedelta(0, at))
        journey = dice.weighted(journeys)
        # A trait that follows another can take a value whose own weight is 0.
        if not any(traits[name] == value for name, value in absent):
            visits.append(Visit(at, customer, journey))
    return visits
