"""Finds the simplest description of the customers whom a fault harms."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

Cohort = dict[str, tuple[str, ...]]
"""The values that each field may have. Empty for everybody."""

LEAST_GAIN = 1.5
"""A field is named only if that makes the harmed this much more common among those selected."""
_STRAY_SHARE = 0.02
_MOST_FIELDS = 3
_LEAST_LOG_ODDS = 9.0
"""A few harmed requests leave out some values of any field by chance."""


def selects(cohort: Mapping[str, Sequence[str]], values: Mapping[str, str]) -> bool:
    """Whether a request with these values is in the cohort."""
    return all(values.get(field) in allowed for field, allowed in cohort.items())


def find_cohort(requests: Sequence[tuple[Mapping[str, str], bool]], fields: Sequence[str]) -> Cohort:
    """Adds the field that narrows the selection most, for as long as one does. Earlier fields win ties.

    Each request is given as its values and whether it was harmed. If the harmed all pay in JPY or KRW, and a
    tenth of all requests do, the result is `{"currency": ("JPY", "KRW")}`.
    """
    cohort: Cohort = {}
    while len(cohort) < _MOST_FIELDS:
        best: tuple[float, str, tuple[str, ...]] | None = None
        for field in fields:
            harmed = Counter(values.get(field, "") for values, is_harmed in requests if is_harmed)
            kept = tuple(
                sorted(one for one, count in harmed.items() if count > _STRAY_SHARE * harmed.total())
            )
            if not kept or "" in kept:
                continue
            recall = sum(harmed[one] for one in kept) / harmed.total()
            # Requests that never reach a service have no instance of it, which doesn't make its instances a cohort.
            known = sum(field in values for values, _ in requests)
            gain = recall * known / sum(values.get(field) in kept for values, _ in requests)
            is_sure = gain >= LEAST_GAIN and harmed.total() * math.log(gain) >= _LEAST_LOG_ODDS
            if recall >= 1 - _STRAY_SHARE and is_sure and (best is None or gain > best[0]):
                best = gain, field, kept
        if best is None:
            break
        cohort[best[1]] = best[2]
        requests = [one for one in requests if selects(cohort, one[0])]
    return cohort
