"""Harm: how a request ended, compared with the same request in the healthy run."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from rca_mcp.lab.runtime.records import Outcome

HarmKind = Literal["failed", "slow", "wrong"]

SLOWER_BY_FACTOR, SLOWER_BY_SECONDS = 3.0, 0.08
CACHE_MISS_SECONDS = 2.5
"""Which request misses the cache is chance, so a miss that the healthy run didn't have excuses this much."""
SIDE_EFFECTS = ("sent_out", "stored", "logged")
"""No customer sees them, but an engineer who finds one wrong will rightly call that a fault."""


class ComparedRequest(NamedTuple):
    """One request, with its counterpart in the healthy run, if it has one."""

    outcome: Outcome
    healthy: Outcome | None
    harm: HarmKind | None

    @property
    def who(self) -> str:
        """The customer's id, or the run of a job."""
        return who(self.outcome)

    def differs_in(self, effects: Iterable[str]) -> bool:
        """Whether one of those fields of `Effects` is not as in the healthy run. Both runs must watch them."""
        ours, theirs = self.outcome.effects, self.healthy.effects if self.healthy else None
        return bool(ours and theirs) and any(getattr(ours, name) != getattr(theirs, name) for name in effects)


def who(outcome: Outcome) -> str:
    """The customer's id, or the run of a job."""
    return outcome.visit.customer.id if outcome.visit else outcome.request.name


class HealthyOutcomes:
    """The outcomes of a healthy run, to compare others with."""

    def __init__(self, outcomes: Iterable[Outcome] = ()) -> None:
        self._by_request: dict[tuple[str, str], Outcome] = {}
        self._failing: set[str] = set()
        self.add(outcomes)

    def add(self, outcomes: Iterable[Outcome]) -> None:
        """Adds later outcomes of the same run."""
        for outcome in outcomes:
            self._by_request.setdefault((who(outcome), outcome.request.name), outcome)
            if outcome.failed:
                self._failing.add(who(outcome))

    def compare(self, outcomes: Iterable[Outcome]) -> list[ComparedRequest]:
        """Each outcome with the harm that it shows. What fails in the healthy run too is no harm."""
        compared = []
        for outcome in outcomes:
            healthy = self._by_request.get((who(outcome), outcome.request.name))
            if healthy:
                harm = _harm(outcome, healthy)
            else:
                harm = "failed" if outcome.failed and who(outcome) not in self._failing else None
            compared.append(ComparedRequest(outcome, healthy, harm))
        return compared

    def harmed(self, outcomes: Iterable[Outcome]) -> list[ComparedRequest]:
        """Those of `compare` that show harm."""
        return [one for one in self.compare(outcomes) if one.harm]


def _harm(outcome: Outcome, healthy: Outcome) -> HarmKind | None:
    if healthy.failed:
        return None
    if outcome.failed or outcome.status >= 400 > healthy.status:
        return "failed"
    if (outcome.status, outcome.body) != (healthy.status, healthy.body):
        return "wrong"
    excused = CACHE_MISS_SECONDS if outcome.cache_misses > healthy.cache_misses else 0
    is_slow = outcome.seconds - excused > SLOWER_BY_FACTOR * healthy.seconds + SLOWER_BY_SECONDS
    return "slow" if is_slow else None


def first_per_customer(harmed: Iterable[ComparedRequest]) -> list[ComparedRequest]:
    """Each customer's first harmed request. The later ones often just follow from it."""
    first: dict[str, ComparedRequest] = {}
    for one in harmed:
        first.setdefault(one.who, one)
    return list(first.values())


def differences(got: Any, expected: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Where two JSON values differ: the path, and what each has there."""
    if isinstance(got, dict) and isinstance(expected, dict):
        for name in {**got, **expected}:
            yield from differences(got.get(name), expected.get(name), f"{path}.{name}".lstrip("."))
    elif isinstance(got, list) and isinstance(expected, list) and len(got) == len(expected):
        for position, pair in enumerate(zip(got, expected, strict=True)):
            yield from differences(*pair, f"{path}[{position}]")
    elif got != expected:
        yield path, got, expected
