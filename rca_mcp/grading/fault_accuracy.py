"""Compares a diagnosis with the proven faults of an answer key: by sets and the best pairing, never by order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice, product
from typing import NamedTuple

from rca_mcp.domain.actions import NONE, Diagnosis, Suspect
from rca_mcp.domain.cohorts import CohortFilter
from rca_mcp.domain.locations import same_location
from rca_mcp.domain.proven_fault import ProvenFault, RequestGroup
from rca_mcp.errors import ToolError
from rca_mcp.grading.facts import folded, names_commit

_ROUNDING = 1e-9
_MOST_PAIRINGS = 5_000
"""Only a diagnosis with many wrong locations has more, and it fails under every one of them."""


class CohortBar(NamedTuple):
    """What a cohort must reach to be right."""

    recall: float
    """The share of the harmed requests that it selects."""
    precision: float
    """The share of harmed among those it selects, as a share of that of the key's own cohort."""


@dataclass(frozen=True)
class FaultAccuracy:
    """Each part of a diagnosis from 0 to 1. It is 1 only with everything that is needed, and nothing else."""

    service: float = 0.0
    commit: float = 0.0
    location: float = 0.0
    cohort: float = 0.0


class _Claim(NamedTuple):
    """One location of a suspect, or the suspect itself if it has none. Each is paired with one fault."""

    service: str
    location: str | None
    affected: str | None


def fault_accuracy(
    diagnosis: Diagnosis | None, faults: Sequence[ProvenFault], bar: CohortBar
) -> FaultAccuracy:
    """The accuracy of `diagnosis`. A false alarm is wholly right or wholly wrong, as is calling a fault one."""
    suspects = diagnosis.suspects if diagnosis else ()
    dismissals = [one.service.lower() == NONE for one in suspects]
    if faults[0].is_false_alarm or any(dismissals) or not suspects:
        is_right = faults[0].is_false_alarm and bool(suspects) and all(dismissals)
        return FaultAccuracy(1, 1, 1, 1) if is_right else FaultAccuracy()
    commit = _commit_share(suspects, faults)
    location, cohort = _best_pairing(suspects, faults, bar, unasked=float(commit == 1))
    return FaultAccuracy(_service_share(suspects, faults), commit, location, cohort)


def is_right_cohort(affected: str, fault: ProvenFault, bar: CohortBar) -> bool:
    """Whether `affected` selects nearly all of the harmed requests, and few others. The key's own always does."""
    try:
        named = CohortFilter.parse(affected)
    except ToolError:
        return False
    groups = list(fault.requests.groups())
    recall, precision = _measure(named, groups)
    own_recall, own_precision = _measure(CohortFilter.of(fault.cohort), groups)
    # Where the harm falls on "this or that", which pairs can't say, a narrower answer may be the better one.
    is_as_good = recall > 0.5 and _overlap(recall, precision) + _ROUNDING >= _overlap(
        own_recall, own_precision
    )
    return is_as_good or (
        recall + _ROUNDING >= min(bar.recall, own_recall)
        and precision + _ROUNDING >= bar.precision * own_precision
    )


def _overlap(recall: float, precision: float) -> float:
    """The Jaccard overlap of the selected requests and the harmed ones."""
    return 1 / (1 / recall + 1 / precision - 1) if recall else 0.0


def _measure(cohort: CohortFilter, groups: Sequence[RequestGroup]) -> tuple[float, float]:
    """The share of the harmed requests that `cohort` selects, and the share of harmed among those it selects."""
    selected = [one for one in groups if cohort.selects(one.values)]
    harmed = sum(one.harmed for one in selected)
    if not harmed:
        return 0.0, 0.0
    return harmed / sum(one.harmed for one in groups), harmed / sum(one.requests for one in selected)


def _service_share(suspects: Sequence[Suspect], faults: Sequence[ProvenFault]) -> float:
    named = folded(one.service for one in suspects)
    extra = named.difference(*(folded(fault.services) for fault in faults))
    return sum(bool(named & folded(fault.services)) for fault in faults) / (len(faults) + len(extra))


def _commit_share(suspects: Sequence[Suspect], faults: Sequence[ProvenFault]) -> float:
    """The Jaccard overlap of the commits, without those that may be named or not. Naming none is a set too."""
    named = folded(one.commit for one in suspects if one.commit) - {NONE}
    needed = {sha for fault in faults for sha in fault.commits}
    allowed = needed.union(*(fault.also_right_commits for fault in faults))
    found = sum(any(names_commit(one, sha) for one in named) for sha in needed)
    extra = sum(not any(names_commit(one, sha) for sha in allowed) for one in named)
    return found / (len(needed) + extra) if needed or extra else 1.0


def _best_pairing(
    suspects: Sequence[Suspect], faults: Sequence[ProvenFault], bar: CohortBar, unasked: float
) -> tuple[float, float]:
    """The shares for location and cohort. `unasked` is the share for a part that a named fault doesn't have."""
    said = (_Claim(one.service, place, one.affected) for one in suspects for place in one.location or (None,))
    claims = sorted(set(said), key=repr)
    asks_cohort = [any(group.harmed for group in fault.requests.groups()) for fault in faults]

    @cache
    def has_location(position: int, location: str) -> bool:
        return any(same_location(location, one) for group in faults[position].locations for one in group)

    @cache
    def has_cohort(position: int, affected: str) -> bool:
        return is_right_cohort(affected, faults[position], bar)

    def choices(claim: _Claim) -> list[int]:
        """A right location ties its claim to that fault, or to one of its service that has no location."""
        every = list(range(len(faults)))
        holding = [at for at in every if claim.location and has_location(at, claim.location)]
        unplaced = [at for at in every if not faults[at].locations and claim.service in faults[at].services]
        return holding + unplaced if holding else every

    def shares(pairing: Sequence[int]) -> tuple[float, float]:
        location = cohort = 0.0
        for at in sorted(set(pairing)):
            own = [claim for claim, paired in zip(claims, pairing, strict=True) if paired == at]
            places, cohorts = {one.location for one in own}, {one.affected for one in own}
            location += _share_right(places, at, has_location) if faults[at].locations else unasked
            cohort += _share_right(cohorts, at, has_cohort) if asks_cohort[at] else unasked
        return location / len(faults), cohort / len(faults)

    pairings = islice(product(*map(choices, claims)), _MOST_PAIRINGS)
    return max(map(shares, pairings), key=lambda pair: (round(sum(pair), 9), pair))


def _share_right(said: set[str | None], position: int, is_right: Callable[[int, str], bool]) -> float:
    given = [one for one in said if one]
    return sum(is_right(position, one) for one in given) / len(given) if given else 0.0
