"""Whom a fault harms, how, and from when."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rca_mcp.domain.proven_fault import RequestCounts
from rca_mcp.lab.cohort import Cohort, find_cohort, selects
from rca_mcp.lab.harm import ComparedRequest, HarmKind, first_per_customer
from rca_mcp.lab.proof.runs import ScenarioRuns
from rca_mcp.lab.recovery import CHANCE_HARM
from rca_mcp.lab.scenario.builder import LabScenario
from rca_mcp.lab.scenario.plan import PlannedFault, RejectedDrawError
from rca_mcp.lab.telemetry import version_of

PLACE_FIELDS = ("instance", "zone", "version")
_LEAST_CUSTOMERS, _LEAST_LATELY, _LATELY_SECONDS = 16, 7, 600
_LEAST_SHOWN = 8
_LEAST_ROUTE_SHARE = 0.1
_LEAST_PRECISION = 0.2


@dataclass(frozen=True)
class Impact:
    """One fault's harm, up to the page."""

    kind: HarmKind
    harmed: list[ComparedRequest]
    """Each customer's first harmed request."""
    shown: list[ComparedRequest]
    """Those of them that the telemetry has at the page: they have ended, and no other fault struck them first."""
    routes: frozenset[str]
    cohort: Cohort
    requests: RequestCounts


def measure_impact(
    scenario: LabScenario, fault: PlannedFault, compared: Sequence[ComparedRequest], runs: ScenarioRuns
) -> Impact:
    """Raises `RejectedDrawError` unless the harm begins at the onset, is large enough to study, and goes on."""
    harmed = first_per_customer(one for one in compared if one.harm and one.outcome.visit)
    if sum(one.outcome.at < fault.onset - 10 for one in harmed) > CHANCE_HARM:
        raise RejectedDrawError("the harm begins before its trigger")
    harmed = [one for one in harmed if one.outcome.at >= fault.onset - 10]
    lately = sum(one.outcome.at >= scenario.timeline.page_minute * 60 - _LATELY_SECONDS for one in harmed)
    if len(harmed) < _LEAST_CUSTOMERS or lately < _LEAST_LATELY:
        raise RejectedDrawError("too few customers are harmed")
    shown = _shown(harmed, runs.compared, scenario.timeline.page_minute * 60)
    if len(shown) < _LEAST_SHOWN:
        raise RejectedDrawError("one fault hides the other")
    ((kind, _),) = Counter(one.harm for one in harmed).most_common(1)
    assert kind
    by_route = Counter(one.outcome.route for one in harmed)
    routes = frozenset(
        route for route, count in by_route.items() if count >= _LEAST_ROUTE_SHARE * len(harmed)
    )
    zones = {one.name: one.zone for one in runs.actual.fleet.instances(fault.services[0])}
    traits = list(scenario.application.spec.traits)
    # A customer who insists would count many times over, so only each request's first try does.
    firsts = {(one.who, one.outcome.request.name): one for one in reversed(compared)}
    requests = [
        (_values(one, zones), bool(one.harm))
        for one in firsts.values()
        if one.outcome.route in routes and one.outcome.at >= harmed[0].outcome.at
    ]
    fields = [*traits, *PLACE_FIELDS]
    cohort = find_cohort(requests, fields)
    selected = [is_harmed for values, is_harmed in requests if selects(cohort, values)]
    if fault.found and fault.found.harm != "leak" and sum(selected) < _LEAST_PRECISION * len(selected):
        raise RejectedDrawError("no cohort describes the harm")
    return Impact(kind, harmed, shown, routes, cohort, RequestCounts.of([*fields, "route"], requests))


def _shown(
    harmed: Sequence[ComparedRequest], actual: Sequence[ComparedRequest], page: float
) -> list[ComparedRequest]:
    ended = {one.outcome.trace_id: one for one in actual if one.outcome.at + one.outcome.seconds < page}
    return [
        one
        for one in harmed
        if (seen := ended.get(one.outcome.trace_id))
        and (seen.harm, seen.outcome.status, seen.outcome.body)
        == (one.harm, one.outcome.status, one.outcome.body)
    ]


def _values(request: ComparedRequest, zones: dict[str, str]) -> dict[str, str]:
    """A request's traits and route, and where the faulty service ran it."""
    outcome = request.outcome
    values = {**(outcome.visit.customer.traits if outcome.visit else {}), "route": outcome.route}
    # A request that failed on bad rows or after a retry may have met several instances; the first one counts.
    for instance, sha in outcome.served_by:
        if instance in zones:
            return values | {"instance": instance, "zone": zones[instance], "version": version_of(sha)}
    return values
