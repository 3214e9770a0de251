"""Formats cohorts, the records that share a value and are bad unusually often, as rows of a listing.

The result needs the fields `cohorts` and `no_cohort`.
"""

from collections.abc import Iterator, Mapping, Sequence

from rca_mcp.analysis.cohorts import Cohort, GroupCohorts
from rca_mcp.results.cohorts import CohortItem, CohortOutcome, SpreadItem
from rca_mcp.text import clip, count, names, number, one_line
from rca_mcp.tools.page import Row

_TOO_FEW_BAD = 20
"""With fewer bad records than this, even a real cohort may not pass the test."""


def cohort_rows(found: Mapping[CohortOutcome, Sequence[GroupCohorts]], noun: str, holders: str) -> list[Row]:
    """One row per cohort, then one per group that has none.

    `noun` names a record, such as `request` or `line`, and `holders` what has the fields: `spans` or `lines`.
    """
    rows = [
        _cohort_row(outcome, cohort, noun, holders)
        for outcome, groups in found.items()
        for cohort in sorted(_distinct(groups), key=lambda one: (not one.concurrent, -one.evidence))
    ]
    return rows + [
        _no_cohort_row(outcome, group, noun)
        for outcome, groups in found.items()
        for group in groups
        if not group.cohorts
    ]


def old_failures_note(groups: Sequence[GroupCohorts], outcome: CohortOutcome, noun: str) -> str:
    """Says how many failures the figures leave out; empty if none."""
    left = [f"{one.old_bad:,} of {_subject(one.service, one.callee)}" for one in groups if one.old_bad]
    return (
        f"Left out, as {outcome} {noun}s of a kind that is as common as before: {names(left, 6)}."
        if left
        else ""
    )


def _distinct(groups: Sequence[GroupCohorts]) -> Iterator[Cohort]:
    """Leaves out a cohort that repeats a service's own, as seen from its calls or from another service."""
    cohorts = [cohort for group in groups for cohort in group.cohorts]
    cohorts.sort(key=lambda one: (one.found_on is not None, one.callee is not None, -one.evidence))
    seen = set()
    for one in cohorts:
        key = (one.found_on or one.service, one.field, one.relation, one.value if one.relation == "=" else "")
        if key not in seen:
            seen.add(key)
            yield one


def percent(share: float) -> str:
    """A share from 0 to 1 as `12.5%`."""
    return f"{number(round(100 * share, 1))}%"


def _subject(service: str | None, callee: str | None) -> str:
    return one_line(service or "-", 100) + (f" -> {one_line(callee, 100)}" if callee else "")


def _cohort_row(outcome: CohortOutcome, cohort: Cohort, noun: str, holders: str) -> Row:
    condition = f"{one_line(cohort.field, 80)}{cohort.relation}{one_line(cohort.value, 160)}"
    condition += f" (on {one_line(cohort.found_on, 100)}'s {holders})" if cohort.found_on else ""
    condition += (
        f", within {names(one_line(one, 80) for one in cohort.operations)}" if cohort.operations else ""
    )
    was = "" if cohort.baseline_rate is None else f", was {percent(cohort.baseline_rate)}"
    text = (
        f"  {_subject(cohort.service, cohort.callee)} {condition}: {percent(cohort.share_of_bad)} of the {outcome}, "
        f"{percent(cohort.share_of_rest)} of the rest. {cohort.bad:,} of its "
        f"{count(cohort.records, 'call' if cohort.callee else noun)} are {outcome} ({percent(cohort.rate)}{was}), "
        f"against {percent(cohort.rest_rate)} of the others."
    )
    if not cohort.concurrent:
        text += " It is new since about the onset and the others came before it, so this shows timing only."
    if cohort.equivalents:
        text += f" The same ones have {names(cohort.equivalents, 3)}."
    item = CohortItem(
        outcome=outcome,
        service=cohort.service,
        callee=cohort.callee,
        field=clip(cohort.field, 80),
        relation=cohort.relation,
        value=clip(cohort.value, 160),
        found_on=cohort.found_on,
        records=cohort.records,
        bad=cohort.bad,
        share_of_bad=round(cohort.share_of_bad, 3),
        share_of_rest=round(cohort.share_of_rest, 3),
        rate=round(cohort.rate, 4),
        rest_rate=round(cohort.rest_rate, 4),
        baseline_rate=None if cohort.baseline_rate is None else round(cohort.baseline_rate, 4),
        concurrent=cohort.concurrent,
        equivalents=[clip(one, 100) for one in cohort.equivalents[:3]],
        operations=[clip(one, 80) for one in cohort.operations],
    )
    return Row(
        "cohorts", text, [item], [cohort.service, cohort.found_on], f"What sets the {outcome} {noun}s apart:"
    )


def _no_cohort_row(outcome: CohortOutcome, group: GroupCohorts, noun: str) -> Row:
    before = group.baseline_bad / group.baseline_records if group.baseline_records else None
    text = (
        f"  {_subject(group.service, group.callee)}: {group.bad:,} of "
        f"{count(group.records, 'call' if group.callee else noun)} are {outcome} "
        f"({percent(group.bad / group.records)}, {'no baseline' if before is None else f'was {percent(before)}'}); "
        + (f"{count(group.fields, 'field')} compared" if group.fields else "no attribute varies among them")
        + (", but so few may hide a cohort" if group.fields and group.bad < _TOO_FEW_BAD else "")
    )
    item = SpreadItem(
        outcome=outcome,
        service=group.service,
        callee=group.callee,
        records=group.records,
        bad=group.bad,
        baseline_rate=None if before is None else round(before, 4),
        fields=group.fields,
    )
    return Row("no_cohort", text, [item], [group.service], "Nothing sets these apart from the rest:")
