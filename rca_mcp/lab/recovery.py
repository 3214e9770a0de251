"""Whether the harm in a run shows that a fault is still there, and which one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rca_mcp.lab.cohort import Cohort, selects
from rca_mcp.lab.harm import ComparedRequest

CHANCE_HARM = 1
"""So many customers may seem harmed by chance, as by one slow answer."""
_CHANCE_SLOW_SHARE = 0.08
"""So many may wait behind a query that refills a cache, which it does at other moments in each run."""
_CHANCE_SHARE_OF_SLOWED = 1 / 40
"""If the fault itself is slowness, chance may slow only this share of the customers that the fault did."""


@dataclass(frozen=True)
class FaultSigns:
    """What tells one fault's harm from another's."""

    routes: frozenset[str]
    cohort: Cohort
    slowed: int = 0
    """If its harm is slowness, how many customers it slowed before the page."""
    stands_out: bool = False
    """Many of its harmed requests don't have the other fault's signs, so only such requests need be looked at."""

    def fit(self, harmed: ComparedRequest) -> bool:
        """Whether this fault could have harmed that request."""
        visit = harmed.outcome.visit
        return harmed.outcome.route in self.routes and bool(
            visit and selects(self.cohort, visit.customer.traits)
        )


@dataclass(frozen=True)
class Forecast:
    """What happens after some moment, if nothing more is done."""

    harmed: list[ComparedRequest]
    lasting: list[ComparedRequest]
    """Those of `harmed` that show that a fault is still there."""
    leaks: bool

    @property
    def customers(self) -> set[str]:
        """Who is still harmed."""
        return {one.who for one in self.lasting}

    @property
    def is_recovered(self) -> bool:
        """Whether no fault is left."""
        return len(self.customers) <= CHANCE_HARM and not self.leaks


def lasting_harm(
    harmed: Sequence[ComparedRequest], settled: int, signs: Sequence[FaultSigns], visitors: float = math.inf
) -> list[ComparedRequest]:
    """The harm from the minute `settled` on that chance doesn't explain, among that many customers."""
    lasting = [one for one in harmed if _lasts(one, settled)]
    slowed = {one.who for one in lasting if one.harm == "slow"}
    by_fault = (_CHANCE_SHARE_OF_SLOWED * one.slowed for one in signs if one.slowed)
    if len(slowed) > min([_CHANCE_SLOW_SHARE * visitors, *by_fault]):
        return lasting
    return [one for one in lasting if one.harm != "slow"]


def share_recovered(forecast: Forecast, signs: Sequence[FaultSigns]) -> float:
    """The share of the faults that are gone. It stays below 1 while any harm lasts."""
    if forecast.is_recovered:
        return 1.0

    def shows(one: ComparedRequest, sign: FaultSigns) -> bool:
        return sign.fit(one) and not (sign.stands_out and sum(other.fit(one) for other in signs) > 1)

    gone = sum(
        len({one.who for one in forecast.lasting if shows(one, sign)}) <= CHANCE_HARM for sign in signs
    )
    return min(gone, len(signs) - 1) / len(signs) if signs else 0.0


def _lasts(harmed: ComparedRequest, settled: int) -> bool:
    # A customer who was once given a wrong price may be shown it for good, so only new visits can be wrong.
    visit = harmed.outcome.visit
    is_new = not visit or visit.at >= (settled - 5) * 60
    return harmed.outcome.at >= settled * 60 and (harmed.harm != "wrong" or is_new)
