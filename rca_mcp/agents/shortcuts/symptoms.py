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
_RECENT, HEALTHY_BEFORE = timedelta(minutes=20), timedelta(minutes=42)
_GROWN, _AS_GOOD_AS_NEW = 2, 8
_PLACES = ("instance", "zone", "version")
_LEAST_EXCESS, _MOST_KINDS, _MOST_FIELDS = 8, 5, 3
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
_TICKETS = """
    WITH tickets AS (
        SELECT regexp_extract(message, 'Customer ([^ ,]+)', 1) AS customer,
               regexp_replace(regexp_extract(message, ': (.*)', 1), ' \\(.*\\)', '') AS complaint
        FROM events WHERE reason = 'SupportTicket'
    )
    SELECT complaint, list(DISTINCT attributes ->> 'route'), max(attributes ->> 'status') >= '400',
           json_extract_string(any_value(attributes), [{fields}])
    FROM logs JOIN tickets ON (attributes ->> 'customer_id') = customer
    WHERE service = {gateway} AND (attributes ->> 'status') IS NOT NULL
    GROUP BY customer, complaint ORDER BY customer, complaint
"""
_SERVICES_OF_ROUTE = """
    SELECT service
    FROM (
        SELECT service, trace_id IN (SELECT trace_id FROM logs WHERE (attributes ->> 'route') = {route}) AS is_on_route
        FROM spans
    )
    GROUP BY service HAVING bool_or(is_on_route) ORDER BY avg(is_on_route::INT) DESC, service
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
    services: tuple[str, ...] = ()
    """Those that its route passes through, the ones that serve little else first."""


class _Ticket(NamedTuple):
    complaint: str
    routes: list[str]
    """All that its customer called."""
    saw_failure: bool
    traits: list[str]


def read_symptoms(toolbox: Toolbox, facts: VisibleFacts) -> tuple[Symptom, ...]:
    """The failures that are as good as new, then what several tickets complain of, then failures that have grown."""
    access_log = _AccessLog(toolbox, facts, facts.clock - _RECENT)
    new, grown = (
        [
            kind
            for kind, excess in access_log.excess(factor).most_common(_MOST_KINDS)
            if excess >= _LEAST_EXCESS
        ]
        for factor in (_AS_GOOD_AS_NEW, _GROWN)
    )
    symptoms = [
        *access_log.symptoms_of(new),
        *access_log.complaints(),
        *access_log.symptoms_of([kind for kind in grown if kind not in new]),
    ]
    if symptoms and symptoms[0].failures and (place := _place(toolbox, facts)):
        first = symptoms[0]
        symptoms[0] = replace(
            first, affected=place if first.affected == ALL else f"{first.affected}, {place}"
        )
    return tuple(symptoms)


def still_showing(toolbox: Toolbox, facts: VisibleFacts, minutes: int) -> set[FailureKind]:
    """The failures that were more common than usual in the last `minutes`."""
    now = parse_time(toolbox.call("get_status").data["clock"])
    excess = _AccessLog(toolbox, facts, now - timedelta(minutes=minutes)).excess(_GROWN)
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
            "healthy": _literal(str(facts.clock - HEALTHY_BEFORE)),
            "fields": ", ".join(map(_literal, self._traits)),
        }

    def excess(self, factor: int) -> Counter[FailureKind]:
        """For each kind of failure, how many exceed `factor` times what its earlier share of the route gives."""
        rows = self._rows(_REQUESTS + _OUTCOMES)
        recent, earlier = Counter[str](), Counter[str]()
        for route, _, now, before in rows:
            recent[route] += now
            earlier[route] += before
        return Counter(
            {
                FailureKind(route, outcome): round(
                    now - factor * before * recent[route] / (earlier[route] or 1)
                )
                for route, outcome, now, before in rows
                if route and outcome
            }
        )

    def symptoms_of(self, kinds: Sequence[FailureKind]) -> list[Symptom]:
        """One for each cohort among `kinds`, in their order."""
        by_cohort: dict[str, list[FailureKind]] = defaultdict(list)
        for kind in kinds:
            by_cohort[str(CohortFilter.of(self._cohort_of(kind)))].append(kind)
        return [
            Symptom(affected, tuple(own), self._services_of(own[0].route))
            for affected, own in by_cohort.items()
        ]

    def _cohort_of(self, kind: FailureKind) -> _Cohort:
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

    def _services_of(self, route: str) -> tuple[str, ...]:
        """As `Symptom.services`."""
        return tuple(name for (name,) in self._rows(_SERVICES_OF_ROUTE, route=_literal(route)))

    def complaints(self) -> list[Symptom]:
        """A symptom for each complaint that comes more than once, the commonest first.

        If none does, the customers who saw no failure count as one group. One whose customers all saw a failure is
        either an everyday refusal or shows in the access log already.
        """
        tickets = [_Ticket(*row) for row in self._rows(_TICKETS)]
        alike = Counter(one.complaint for one in tickets).most_common()
        groups = [[one for one in tickets if one.complaint == text] for text, times in alike if times > 1]
        groups = [group for group in groups if not all(one.saw_failure for one in group)]
        quiet = [one for one in tickets if not one.saw_failure]
        return [self._symptom_of(group) for group in groups or [quiet] if len(group) > 1]

    def _symptom_of(self, tickets: Sequence[_Ticket]) -> Symptom:
        """On the rarest route that they all called, the trait whose values among them are least likely by chance.

        Three customers who pay in JPY, as a tenth of all do, give 3 log(10), less 1 for the value that it names.
        """
        traffic: Counter[str] = Counter()
        for route, _, now, _ in self._rows(_REQUESTS + _OUTCOMES):
            traffic[route] += now
        called = Counter(route for one in tickets for route in one.routes)
        route = min(called, key=lambda name: (-called[name], traffic[name], name))
        best: tuple[float, _Cohort] = (0.0, {})
        for position, (field, counts) in enumerate(self._by_trait({"route": (route,)}, "").items()):
            if values := sorted(counts.keys() & {one.traits[position] for one in tickets}):
                share = sum(counts[one][0] for one in values) / sum(total for total, _ in counts.values())
                surprise = -len(tickets) * log(share) - len(values)
                best = max(best, (surprise, {field: tuple(values)}), key=lambda one: one[0])
        return Symptom(str(CohortFilter.of(best[1])), (), self._services_of(route))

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
