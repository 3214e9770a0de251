"""Draws the records that a cohort search compares, and leaves out the kinds of failure that are as common as before."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from rca_mcp.analysis.cohort_statistics import LEAST_BAD
from rca_mcp.snapshot import Snapshot

_RECORDS_PER_CELL = 600
"""The sample takes this many each of a group's bad and good records, before the onset and after.
Operations that have no bad records get as many again, so that they can't crowd out a rare one that has."""
_TIME_SLICES = 6
_LEAST_OLD_RECORDS = 2
_LEAST_NEW_GROWTH = 3.0
_MOST_OLD_GROWTH = 1.25
"""A kind of failure is old up to this multiple of its rate in the baseline, plus two standard deviations."""


@dataclass(frozen=True)
class Population:
    """The records of `table` to compare, those of the baseline included, as a SQL query with its parameters.

    The query gives `id` (the record's rowid), `ts`, `service`, `callee`, `operation`, `trace_id`, `bad`, and
    `kind`, which is equal for bad records that failed in the same way. `callee`, `operation` and `trace_id` may be
    NULL.
    """

    table: str
    sql: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    attributes: str = "attributes"
    """SQL for a record's fields as a flat JSON object, from the table's columns and the query's row, `chosen`."""
    operation_fields: tuple[str, ...] = ()
    """The attributes that `operation` is read from, if any. A bad operation is then reported by these."""


class SampledRecord(NamedTuple):
    """One record, which stands for `weight` of its period and outcome."""

    early: bool
    bad: bool
    weight: float
    operation: str | None
    time_slice: int
    trace_id: str | None
    attributes: str | None
    old_bad: int
    """How many bad records of its group since the onset were left out, being of an old kind."""


def sample_groups(
    snapshot: Snapshot, population: Population, baseline_until: datetime
) -> dict[tuple[str | None, str | None], list[SampledRecord]]:
    """The sample of each service and callee that has enough bad records since the onset."""
    rows = snapshot.rows(
        f"""
        WITH population AS MATERIALIZED (
            SELECT * REPLACE (coalesce(bad, false) AS bad, hash(kind) AS kind), hash(service, callee) AS part,
                   coalesce(ts < $baseline_until, false) AS early
            FROM ({population.sql})
        ), troubled AS (
            SELECT part, count(*) FILTER (NOT early) / greatest(count(*) FILTER (early), 1) AS traffic
            FROM population GROUP BY part HAVING count(*) FILTER (bad AND NOT early) >= {LEAST_BAD}
        ), kinds AS (
            SELECT part, kind, count(*) FILTER (NOT early) AS since, count(*) FILTER (early) AS earlier,
                   earlier >= {_LEAST_OLD_RECORDS} AND since <= {_MOST_OLD_GROWTH} * earlier * traffic
                       + 2 * sqrt(earlier * traffic * (1 + traffic)) AS is_steady
            FROM population JOIN troubled USING (part) WHERE bad GROUP BY part, kind, traffic
        ), old AS (
            -- A cohort may hide in a steady total, so a kind is left out only beside one that clearly rose.
            SELECT part, kind, since FROM kinds WHERE is_steady AND part IN (
                SELECT part FROM kinds JOIN troubled USING (part)
                WHERE since >= {_LEAST_NEW_GROWTH} * earlier * traffic + {LEAST_BAD} AND NOT is_steady
            )
        ), kept AS (
            SELECT one.*, bool_or(bad AND NOT early) OVER (PARTITION BY one.part, operation) AS is_hit
            FROM population one
            SEMI JOIN troubled USING (part)
            ANTI JOIN old ON one.bad AND one.part = old.part AND one.kind = old.kind
        ), chosen AS (
            SELECT *, greatest(count(*) OVER cell / {_RECORDS_PER_CELL}, 1) AS weight,
                   -- Slices hold equal numbers of records, so that a stray time can't stretch them.
                   ntile({_TIME_SLICES}) OVER (PARTITION BY part, early ORDER BY ts, id) AS slice
            FROM kept
            WINDOW cell AS (PARTITION BY part, early, bad, is_hit)
            -- Sampling by trace lets the groups share their traces, so that fewer need to be read.
            QUALIFY row_number() OVER (cell ORDER BY hash(coalesce(trace_id, id::VARCHAR)), id) <= {_RECORDS_PER_CELL}
        )
        SELECT chosen.service, callee, early, bad, weight, operation, slice, chosen.trace_id,
               {population.attributes}, coalesce(old_bad, 0)
        FROM chosen JOIN {population.table} ON {population.table}.rowid = id
        LEFT JOIN (SELECT part, sum(since) AS old_bad FROM old GROUP BY part) USING (part)
        ORDER BY id
        """,
        **{**population.parameters, "baseline_until": baseline_until},
    )
    groups: dict[tuple[str | None, str | None], list[SampledRecord]] = defaultdict(list)
    for service, callee, *fields in rows:
        groups[service, callee].append(SampledRecord(*fields))
    return groups
