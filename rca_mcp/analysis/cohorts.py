"""What sets the bad records of a table apart from the rest: one instance, one version, one tenant.

Records are compared only with those of the same service and operation at about the same time. A cohort is
reported if chance can't explain it, whatever the number of fields tried, and if it was not so before the onset.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rca_mcp.analysis.cache import attributes_of
from rca_mcp.analysis.cohort_fields import may_define_cohort
from rca_mcp.analysis.cohort_search import FieldKey, Relation, Split, best_splits, replacements, splits_of
from rca_mcp.analysis.cohort_statistics import LEAST_BAD, CohortSample, bad_rate, has_baseline, rise_evidence
from rca_mcp.snapshot import Snapshot

OPERATION_FIELD = "operation"

_MOST_GROUPS = 12
_RECORDS_PER_CELL = 600
"""The sample takes this many each of a group's bad and good records, before the onset and after."""
_TIME_SLICES = 6
_PLAIN_TYPES = (str, int, float)
_LEAST_RISE_EVIDENCE = 2.0
"""A group is searched from here on. It is lenient, since a small cohort hardly moves its group's rate."""
_CLEAR_RISE_EVIDENCE = 7.0

TraceFields = Callable[[Sequence[str]], Mapping[str, Mapping[FieldKey, Any]]]
"""For some trace ids, the attributes that each of those traces has on its records."""


@dataclass(frozen=True)
class Population:
    """The records of `table` to compare, those of the baseline included, as a SQL query with its parameters.

    The query gives `id` (the record's rowid), `ts`, `service`, `callee`, `operation`, `trace_id` and `bad`.
    `callee`, `operation` and `trace_id` may be NULL.
    """

    table: str
    sql: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    attributes: str = "attributes"
    """SQL for a record's fields as a flat JSON object, from the table's columns."""
    repeats_in_traces: bool = False
    """Whether a group may have many records of one trace. They would count as independent evidence for the
    trace's fields, so only one of them gets those: a bad one, if there is one."""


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


class _Record(NamedTuple):
    early: bool
    bad: bool
    cell_size: int
    operation: str | None
    time_slice: int
    trace_id: str | None
    attributes: str | None


def find_cohorts(
    snapshot: Snapshot,
    population: Population,
    baseline_until: datetime,
    trace_fields: TraceFields | None = None,
) -> list[GroupCohorts]:
    """The groups that have a cohort or clearly more bad records than before, the most added first."""
    groups = _sampled(snapshot, population, baseline_until)
    added = {key: excess for key, records in groups.items() if (excess := _added_bad(records)) > 0}
    keys = sorted(added, key=lambda key: (-added[key], str(key)))[:_MOST_GROUPS]
    trace_ids = sorted({one.trace_id for key in keys for one in groups[key] if one.trace_id})
    shared = trace_fields(trace_ids) if trace_fields and trace_ids else {}
    if population.repeats_in_traces:
        groups |= {key: _one_for_each_trace(key[0], groups[key], shared) for key in keys}
    searches = [_Search(*key, groups[key], shared) for key in keys]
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


def _sampled(
    snapshot: Snapshot, population: Population, baseline_until: datetime
) -> dict[tuple[str | None, str | None], list[_Record]]:
    rows = snapshot.rows(
        f"""
        WITH population AS (
            SELECT * REPLACE (coalesce(bad, false) AS bad), coalesce(ts < $baseline_until, false) AS early
            FROM ({population.sql})
        ), troubled AS (
            SELECT service, callee FROM population WHERE bad AND NOT early GROUP BY ALL HAVING count(*) >= {LEAST_BAD}
        ), chosen AS (
            SELECT one.*, count(*) OVER cell AS cell_size,
                   -- Slices hold equal numbers of records, so that a stray time can't stretch them.
                   ntile({_TIME_SLICES}) OVER (PARTITION BY one.service, one.callee, early ORDER BY ts, id) AS slice
            FROM population one
            SEMI JOIN troubled
                ON one.service IS NOT DISTINCT FROM troubled.service AND one.callee IS NOT DISTINCT FROM troubled.callee
            WINDOW cell AS (PARTITION BY one.service, one.callee, early, bad)
            -- Sampling by trace lets the groups share their traces, so that fewer need to be read.
            QUALIFY row_number() OVER (cell ORDER BY hash(coalesce(trace_id, id::VARCHAR)), id) <= {_RECORDS_PER_CELL}
        )
        SELECT chosen.service, callee, early, bad, cell_size, operation, slice, chosen.trace_id,
               {population.attributes}
        FROM chosen JOIN {population.table} ON {population.table}.rowid = id ORDER BY id
        """,
        **{**population.parameters, "baseline_until": baseline_until},
    )
    groups: dict[tuple[str | None, str | None], list[_Record]] = defaultdict(list)
    for service, callee, *fields in rows:
        groups[service, callee].append(_Record(*fields))
    return groups


def _one_for_each_trace(
    service: str | None, records: Sequence[_Record], shared: Mapping[str, Mapping[FieldKey, Any]]
) -> list[_Record]:
    """`records`, with a trace's id left on one of them. If the trace's fields are the service's own, on none."""
    kept = {one.trace_id: one for one in sorted(records, key=lambda one: one.bad)}

    def is_linked(record: _Record) -> bool:
        first = next(iter(shared.get(record.trace_id or "", ())), None)
        return first is not None and first.found_on != service and kept[record.trace_id] is record

    return [one if is_linked(one) else one._replace(trace_id=None) for one in records]


def _totals(records: Sequence[_Record]) -> tuple[int, int, int, int]:
    """Bad records and all records since the onset, then the same before it."""
    size = defaultdict(int, {(one.early, one.bad): one.cell_size for one in records})
    return (
        size[False, True],
        size[False, True] + size[False, False],
        size[True, True],
        size[True, True] + size[True, False],
    )


def _added_bad(records: Sequence[_Record]) -> float:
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
        records: Sequence[_Record],
        shared: Mapping[str, Mapping[FieldKey, Any]],
    ) -> None:
        self._service, self._callee, self.records = service, callee, records
        early, bad = (np.array([getattr(one, name) for one in records]) for name in ("early", "bad"))
        cells = 2 * early + bad
        weight = np.array([one.cell_size for one in records]) / np.bincount(cells)[cells]
        self._sample = CohortSample(bad, early, weight)
        fields = [self._fields(one, shared.get(one.trace_id or "", {})) for one in records]
        self._splits, self._varying = splits_of(fields, self._sample)
        names = [{FieldKey(None, OPERATION_FIELD): one.operation} if one.operation else {} for one in records]
        self._operations = splits_of(names, self._sample)[0]
        self.tests = len(self._splits) + len(self._operations)

    def run(self, tests: int) -> GroupCohorts:
        """`tests` counts those of all groups, since each is a chance of a false alarm."""
        by_operation = _codes([(one.operation, one.time_slice) for one in self.records])
        by_time = _codes([one.time_slice for one in self.records])
        splits = best_splits(self._splits, self._sample, by_operation, tests)
        splits = splits or replacements(self._splits, self._sample, tests)
        splits += best_splits(self._operations, self._sample, by_time, tests)
        bad, total, bad_before, total_before = _totals(self.records)
        cohorts = tuple(self._cohort(split, bad, total) for split in splits)
        return GroupCohorts(
            self._service, self._callee, total, bad, total_before, bad_before, self._varying, cohorts
        )

    def _fields(self, record: _Record, of_trace: Mapping[FieldKey, Any]) -> dict[FieldKey, Any]:
        own = cohort_values(record.attributes, None, may_define_cohort)
        others = {
            key: value
            for key, value in of_trace.items()
            if key.found_on != self._service or FieldKey(None, key.name) not in own
        }
        return own | others

    def _cohort(self, split: Split, bad: int, total: int) -> Cohort:
        sample = self._sample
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
            share_of_bad=now.bad / bad,
            share_of_rest=(now.records - now.bad) / max(total - bad, 1),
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
