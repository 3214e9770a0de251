"""Guesses who is affected, from the access log, the support tickets and the tools' cohort views."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import log
from typing import Any, NamedTuple

from rca_mcp.agents.shortcuts.visible_facts import VisibleFacts, parse_time
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.domain.cohorts import ALL, CohortFilter

_Cohort = dict[str, tuple[str, ...]]

# Practice shows that a fault begins between these two times before the page.
_RECENT, _HEALTHY = timedelta(minutes=20), timedelta(minutes=42)
_PLACES = ("instance", "zone", "version")
_LEAST_EXCESS, _MOST_KINDS, _MOST_FIELDS = 6, 5, 3
_LEAST_GAIN, _LEAST_LOG_ODDS, _STRAY_SHARE = 1.5, 5.0, 0.04
_LEAST_SHARE_IN_PLACE = 0.85

_REQUESTS = """
    WITH lines AS (
        SELECT ts >= {since} AS is_recent, trace_id, attributes, attributes ->> 'route' AS route,
               attributes ->> 'status' AS status, TRY_CAST(attributes ->> 'duration_ms' AS DOUBLE) AS ms
        FROM logs
        WHERE service = {gateway} AND (attributes ->> 'status') IS NOT NULL AND (ts >= {since} OR ts < {healthy})
    ),
    usual AS (SELECT route, median(ms) AS usual_ms FROM lines WHERE NOT is_recent GROUP BY route),
    requests AS (
        SELECT is_recent, route, attributes,
               CASE WHEN status >= '400' THEN concat_ws(' ', status, attributes ->> 'reason')
                    WHEN trace_id IN (SELECT trace_id FROM logs WHERE level = 'error') THEN 'logged an error'
                    WHEN ms > 3 * usual_ms + 100 THEN 'slow' END AS outcome
        FROM lines LEFT JOIN usual USING (route)
    )
"""
_OUTCOMES = """
    SELECT route, outcome, count(*) FILTER (is_recent), count(*) FILTER (NOT is_recent)
    FROM requests GROUP BY ALL ORDER BY ALL
"""
_BY_TRAIT = """
    SELECT field, attributes ->> field, count(*), count(*) FILTER (outcome = {outcome})
    FROM requests, (SELECT unnest([{fields}]) AS field)
    WHERE is_recent AND {conditions} GROUP BY ALL ORDER BY ALL
"""
_QUIET_TICKETS = """
    SELECT any_value(logs.attributes ->> field), field
    FROM logs, (SELECT unnest([{fields}]) AS field)
    WHERE service = {gateway} AND (logs.attributes ->> 'customer_id') IN (
        SELECT regexp_extract(message, 'Customer ([^ ,]+)', 1) FROM events WHERE reason = 'SupportTicket'
    )
    GROUP BY logs.attributes ->> 'customer_id', field
    HAVING max(logs.attributes ->> 'status') < '400'
    ORDER BY ALL
"""


class FailureKind(NamedTuple):
    """The requests of one route that went wrong in one way."""

    route: str
    outcome: str


@dataclass(frozen=True)
class Symptom:
    """What may be one fault's harm."""

    affected: str
    """As `diagnose` takes it."""
    failures: tuple[FailureKind, ...] = ()
    """Empty if only the tickets tell of it."""


def read_symptoms(toolbox: Toolbox, facts: VisibleFacts) -> tuple[Symptom, ...]:
    """The failures that have grown, by cohort and the commonest first; then the tickets of customers who had none."""
    access_log = _AccessLog(toolbox, facts, facts.clock - _RECENT)
    by_cohort: dict[str, list[FailureKind]] = defaultdict(list)
    for kind, excess in access_log.excess().most_common(_MOST_KINDS):
        if excess >= _LEAST_EXCESS:
            by_cohort[str(CohortFilter.of(access_log.cohort_of(kind)))].append(kind)
    symptoms = [Symptom(affected, tuple(kinds)) for affected, kinds in by_cohort.items()]
    if symptoms and (place := _place(toolbox, facts)):
        first = symptoms[0]
        symptoms[0] = replace(
            first, affected=place if first.affected == ALL else f"{first.affected}, {place}"
        )
    if cohort := access_log.cohort_of_tickets():
        symptoms.append(Symptom(str(CohortFilter.of(cohort))))
    return tuple(symptoms)


def still_showing(toolbox: Toolbox, facts: VisibleFacts, minutes: int) -> set[FailureKind]:
    """The failures that were more common than usual in the last `minutes`."""
    now = parse_time(toolbox.call("get_status").data["clock"])
    excess = _AccessLog(toolbox, facts, now - timedelta(minutes=minutes)).excess()
    return {kind for kind, count in excess.items() if count > 1}


class _AccessLog:
    """The gateway's lines since some time, against those from before the incident."""

    def __init__(self, toolbox: Toolbox, facts: VisibleFacts, since: datetime) -> None:
        self._toolbox = toolbox
        self._traits = {
            name: values for name, values in facts.cohort_fields.items() if name not in (*_PLACES, "route")
        }
        gateway = next((name for name, kind in facts.kinds.items() if kind == "gateway"), "")
        self._parts = {
            "gateway": _literal(gateway),
            "since": _literal(str(since)),
            "healthy": _literal(str(facts.clock - _HEALTHY)),
            "fields": ", ".join(map(_literal, self._traits)),
        }

    def excess(self) -> Counter[FailureKind]:
        """For each kind of failure, how many there are beyond twice what its route's earlier share would give."""
        rows = self._rows(_REQUESTS + _OUTCOMES)
        recent, earlier = Counter[str](), Counter[str]()
        for route, _, now, before in rows:
            recent[route] += now
            earlier[route] += before
        return Counter(
            {
                FailureKind(route, outcome): round(now - 2 * before * recent[route] / (earlier[route] or 1))
                for route, outcome, now, before in rows
                if route and outcome
            }
        )

    def cohort_of(self, kind: FailureKind) -> _Cohort:
        """Adds the trait that narrows the failures down most, for as long as one does."""
        cohort: _Cohort = {}
        while len(cohort) < _MOST_FIELDS:
            counts = self._by_trait({"route": (kind.route,), **cohort}, kind.outcome)
            found = [(*_narrowed(values), field) for field, values in counts.items()]
            gain, kept, field = max(found, key=lambda one: one[0], default=(0, (), ""))
            if gain < _LEAST_GAIN:
                break
            cohort[field] = kept
        return cohort

    def cohort_of_tickets(self) -> _Cohort:
        """The trait whose values among the tickets' customers are least likely by chance.

        Three customers who pay in JPY, as a tenth of all do, give 3 log(10), less 1 for the value that it names.
        """
        seen: dict[str, list[str]] = defaultdict(list)
        for value, field in self._rows(_QUIET_TICKETS):
            seen[field].append(value)
        best: tuple[float, _Cohort] = (0.0, {})
        for field, counts in self._by_trait({}, "").items() if seen else ():
            if values := sorted(counts.keys() & set(seen[field])):
                share = sum(counts[one][0] for one in values) / sum(total for total, _ in counts.values())
                surprise = -len(seen[field]) * log(share) - len(values)
                best = max(best, (surprise, {field: tuple(values)}), key=lambda one: one[0])
        return best[1]

    def _by_trait(self, within: _Cohort, outcome: str) -> dict[str, dict[str, tuple[int, int]]]:
        """For each value of each trait, the recent requests and those of them with that outcome."""
        conditions = [
            f"(attributes ->> {_literal(field)}) IN ({', '.join(map(_literal, values))})"
            for field, values in within.items()
        ]
        counts: dict[str, dict[str, tuple[int, int]]] = {field: {} for field in self._traits}
        for field, value, total, bad in self._rows(
            _REQUESTS + _BY_TRAIT, outcome=_literal(outcome), conditions=" AND ".join(conditions) or "true"
        ):
            if value in self._traits[field]:
                counts[field][value] = total, bad
        return counts

    def _rows(self, query: str, **parts: str) -> list[list[Any]]:
        pages = self._toolbox.pages("run_sql", most=4, query=query.format(**self._parts, **parts))
        return [row for page in pages for row in page["rows"]]


def _narrowed(counts: Mapping[str, tuple[int, int]]) -> tuple[float, tuple[str, ...]]:
    """The values that hold the failures, and how much more common those are there. It is 0 if that may be chance."""
    requests, bad = (sum(one[side] for one in counts.values()) for side in (0, 1))
    kept = tuple(
        value
        for value, (total, own) in counts.items()
        if own > _STRAY_SHARE * bad and own / total > bad / requests / 2
    )
    if not kept:
        return 0.0, ()
    inside, bad_inside = (sum(counts[value][side] for value in kept) for side in (0, 1))
    gain = bad_inside / inside / (bad / requests)
    is_sure = bad_inside >= 0.85 * bad and bad * log(gain) >= _LEAST_LOG_ODDS
    return gain * is_sure, kept


def _place(toolbox: Toolbox, facts: VisibleFacts) -> str | None:
    """The instance, zone or version that a cohort view finds nearly all failures on, as `field=value`."""
    fields = {value: field for field in _PLACES for value in facts.cohort_fields.get(field, ())}
    for tool in ("check_logs", "check_traces"):
        rows: Sequence[dict[str, Any]] = toolbox.call(tool, view="cohorts").data.get("cohorts", ())
        for one in rows:
            if one["value"] in fields and one["concurrent"] and one["share_of_bad"] >= _LEAST_SHARE_IN_PLACE:
                return f"{fields[one['value']]}={one['value']}"
    return None


def _literal(text: str) -> str:
    """`text` as an SQL string, since `run_sql` binds no parameters."""
    return "'{}'".format(text.replace("'", "''"))
