"""What sets the bad records of a table apart from the rest: one instance, one version, one tenant.

Records are compared only with those of the same service and operation at about the same time. A cohort is
reported if chance can't explain it, whatever the number of fields tried, and if it was not so before the onset.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rca_mcp.analysis.cache import attributes_of
from rca_mcp.analysis.cohort_fields import may_define_cohort
from rca_mcp.analysis.cohort_sampling import Population, SampledRecord, sample_groups
from rca_mcp.analysis.cohort_search import FieldKey, Relation, Split, best_splits, replacements, splits_of
from rca_mcp.analysis.cohort_statistics import CohortSample, Mask, bad_rate, has_baseline, rise_evidence
from rca_mcp.snapshot import Snapshot

OPERATION_FIELD = "operation"

_MOST_GROUPS = 12
_MOST_NAMED_OPERATIONS = 5
"""If the bad records are all of this few operations, a cohort's figures are those of these operations."""
_PLAIN_TYPES = (str, int, float)
_LEAST_RISE_EVIDENCE = 2.0
"""A group is searched from here on. It is lenient, since a small cohort hardly moves its group's rate."""
_CLEAR_RISE_EVIDENCE = 7.0

TraceFields = Callable[[Sequence[str]], Mapping[str, Mapping[FieldKey, Any]]]
"""For some trace ids, the attributes that each of those traces has on its records."""


@dataclass(frozen=True)
class Cohort:
    """The records of `service`, or of its calls to `callee`, that meet one condition.

    Shares and rates run from 0 to 1, and are since the onset unless they say otherwise.
    """

    service: str | None
    callee: str | None
    field: str
    relation: Relation
    value: str
    found_on: str | None
    """The service whose spans or lines have the field, if that is not the record itself."""
    records: int
    bad: int
    share_of_bad: float
    share_of_rest: float
    """Of the records that are not bad."""
    rate: float
    rest_rate: float
    baseline_rate: float | None
    """The cohort's own; None if it has too few records before the onset."""
    concurrent: bool
    """False if the value took another's place at the onset. `rest_rate` is then from before."""
    evidence: float
    """Minus the natural logarithm of a bound on the probability that this is chance."""
    equivalents: tuple[str, ...]
    """Other conditions that pick nearly the same records."""
    operations: tuple[str, ...] = ()
    """The operations that its figures are about, if the group's others have no bad records."""


@dataclass(frozen=True)
class GroupCohorts:
    """The result for one service, or for its calls to one callee."""

    service: str | None
    callee: str | None
    records: int
    bad: int
    baseline_records: int
    baseline_bad: int
    fields: int
    """How many fields vary among its records."""
    cohorts: tuple[Cohort, ...]
    old_bad: int = 0
    """Bad records since the onset that are in none of the figures, since their kind is as common as before."""


def find_cohorts(
    snapshot: Snapshot,
    population: Population,
    baseline_until: datetime,
    trace_fields: TraceFields | None = None,
) -> list[GroupCohorts]:
    """The groups that have a cohort or clearly more bad records than before, the most added first."""
    groups = sample_groups(snapshot, population, baseline_until)
    added = {key: excess for key, records in groups.items() if (excess := _added_bad(records)) > 0}
    keys = sorted(added, key=lambda key: (-added[key], str(key)))[:_MOST_GROUPS]
    trace_ids = sorted({one.trace_id for key in keys for one in groups[key] if one.trace_id})
    shared = trace_fields(trace_ids) if trace_fields and trace_ids else {}
    searches = [_Search(*key, groups[key], shared, population.operation_fields) for key in keys]
    tests = sum(search.tests for search in searches)
    results = [(search.run(tests), _totals(search.records)) for search in searches]
    return [
        group
        for group, totals in results
        if group.cohorts or not group.baseline_records or rise_evidence(*totals) >= _CLEAR_RISE_EVIDENCE
    ]


def cohort_values(
    attributes: str | None, found_on: str | None, is_wanted: Callable[[str], bool]
) -> dict[FieldKey, Any]:
    """A record's plain values in the fields that `is_wanted` accepts, from its JSON."""
    values = attributes_of(attributes)
    keys = _field_keys(tuple(values), found_on, is_wanted)
    return {key: value for key in keys if isinstance(value := values[key.name], _PLAIN_TYPES)}


@lru_cache(maxsize=1024)
def _field_keys(
    names: tuple[str, ...], found_on: str | None, is_wanted: Callable[[str], bool]
) -> tuple[FieldKey, ...]:
    return tuple(FieldKey(found_on, name) for name in names if is_wanted(name))


def _totals(records: Sequence[SampledRecord]) -> tuple[int, int, int, int]:
    """Bad records and all records since the onset, then the same before it."""
    bad, good, bad_before, good_before = (
        round(sum(one.weight for one in records if (one.early, one.bad) == (early, is_bad)))
        for early in (False, True)
        for is_bad in (True, False)
    )
    return bad, bad + good, bad_before, bad_before + good_before


def _added_bad(records: Sequence[SampledRecord]) -> float:
    """Bad records beyond the baseline's rate; 0 where that may well be chance."""
    bad, total, bad_before, total_before = totals = _totals(records)
    if not total_before:
        return bad
    return bad - total * bad_before / total_before if rise_evidence(*totals) >= _LEAST_RISE_EVIDENCE else 0.0


class _Search:
    """The search of one group."""

    def __init__(
        self,
        service: str | None,
        callee: str | None,
        records: Sequence[SampledRecord],
        shared: Mapping[str, Mapping[FieldKey, Any]],
        operation_fields: Sequence[str],
    ) -> None:
        self._service, self._callee, self.records = service, callee, records
        early, bad = (np.array([getattr(one, name) for one in records]) for name in ("early", "bad"))
        self._sample = CohortSample(bad, early, np.array([one.weight for one in records], dtype=np.float64))
        fields = [self._fields(one, shared.get(one.trace_id or "", {})) for one in records]
        self._splits, self._varying = splits_of(fields, self._sample)
        if operation_fields:
            self._operations = [one for one in self._splits if one.field.name in operation_fields]
            self._splits = [one for one in self._splits if one.field.name not in operation_fields]
        else:
            key = FieldKey(None, OPERATION_FIELD)
            names = [{key: one.operation} if one.operation else {} for one in records]
            self._operations = splits_of(names, self._sample)[0]
        self.tests = len(self._splits) + len(self._operations)

    def run(self, tests: int) -> GroupCohorts:
        """`tests` counts those of all groups, since each is a chance of a false alarm."""
        by_operation = _codes([(one.operation, one.time_slice) for one in self.records])
        by_time = _codes([one.time_slice for one in self.records])
        operations, alike = self._hit_operations()
        narrowed = [replace(one, inside=one.inside & alike, rest=one.rest & alike) for one in self._splits]
        cohorts = [
            replace(self._cohort(split, alike), operations=operations)
            for split in best_splits(narrowed, self._sample, by_operation, tests)
        ]
        splits = [] if cohorts else replacements(self._splits, self._sample, tests)
        splits += best_splits(self._operations, self._sample, by_time, tests)
        cohorts += [self._cohort(split, np.ones_like(alike)) for split in splits]
        bad, total, bad_before, total_before = _totals(self.records)
        return GroupCohorts(
            service=self._service,
            callee=self._callee,
            records=total,
            bad=bad,
            baseline_records=total_before,
            baseline_bad=bad_before,
            fields=self._varying,
            cohorts=tuple(cohorts),
            old_bad=self.records[0].old_bad,
        )

    def _hit_operations(self) -> tuple[tuple[str, ...], Mask]:
        """The few operations that have all bad records since the onset, and their records. Or none, and all records."""
        hit = {one.operation for one in self.records if one.bad and not one.early}
        alike = np.array([one.operation in hit for one in self.records])
        if None in hit or len(hit) > _MOST_NAMED_OPERATIONS or alike.all():
            return (), np.ones_like(alike)
        return tuple(sorted(filter(None, hit))), alike

    def _fields(self, record: SampledRecord, of_trace: Mapping[FieldKey, Any]) -> dict[FieldKey, Any]:
        own = cohort_values(record.attributes, None, may_define_cohort)
        others = {
            key: value
            for key, value in of_trace.items()
            if key.found_on != self._service or FieldKey(None, key.name) not in own
        }
        return own | others

    def _cohort(self, split: Split, among: Mask) -> Cohort:
        sample = self._sample
        whole = bad_rate(sample, among & ~sample.early)
        now = bad_rate(sample, split.inside & ~sample.early)
        rest = bad_rate(sample, split.rest & ~sample.early if split.concurrent else split.rest)
        before = bad_rate(sample, split.inside & sample.early)
        return Cohort(
            service=self._service,
            callee=self._callee,
            field=split.field.name,
            relation=split.relation,
            value=split.value,
            found_on=split.field.found_on,
            records=round(now.records),
            bad=round(now.bad),
            share_of_bad=now.bad / whole.bad,
            share_of_rest=(now.records - now.bad) / max(whole.records - whole.bad, 1),
            rate=now.value,
            rest_rate=rest.value,
            baseline_rate=before.value if has_baseline(sample, split.inside) else None,
            concurrent=split.concurrent,
            evidence=split.evidence,
            equivalents=tuple(
                f"{one.field.name}{one.relation}{one.value}"
                + (f" on {one.field.found_on}" if one.field.found_on else "")
                for one in split.equivalents
                if (one.field.name, one.value) != (split.field.name, split.value)
            ),
        )


def _codes(values: Sequence[object]) -> NDArray[np.int64]:
    """Each different value as a number from 0 on."""
    codes: dict[object, int] = {}
    return np.array([codes.setdefault(value, len(codes)) for value in values], dtype=np.int64)
