"""Checking one signal against another. Logs can be loud about nothing, and percentiles jump by chance."""

import networkx as nx

from rca_mcp.agents.analyst.case import Case
from rca_mcp.agents.analyst.clues import Clue, Role, find_clues
from rca_mcp.agents.analyst.weights import Weights

_HEALTHY_ERROR_PERCENT = 1.0
_LEAST_BASELINE_SPANS = 100
"""With fewer, traces are too sparse to speak against a metric."""


def weigh_clues(case: Case, weights: Weights) -> list[Clue]:
    """The clues of a case, the heaviest first, with those marked down that another signal speaks against."""
    clues = find_clues(case, weights)
    failing = {clue.service for clue in clues if clue.signal == "metrics" and clue.role is Role.SYMPTOM}
    unharmed = {
        name
        for name, service in case.services.items()
        if service.error_rate is not None and service.error_rate < _HEALTHY_ERROR_PERCENT
    } - failing
    quick = _quick_in_traces(case)
    weighed = [
        clue.weighing(weights.unlikely)
        if (clue.signal == "logs" and clue.service in unharmed) or (clue.is_latency and clue.service in quick)
        else clue
        for clue in clues
    ]
    return sorted(weighed, key=lambda clue: -clue.weight)


def _quick_in_traces(case: Case) -> set[str]:
    """The services that lose no time in traces, themselves or through anything that they depend on."""
    if sum(one.baseline.spans for one in case.operations if one.baseline) < _LEAST_BASELINE_SPANS:
        return set()
    graph = nx.DiGraph((edge.caller, edge.callee) for edge in case.edges if edge.kind == "calls")
    slow = {one.slow_side for one in case.operations if one.slowed}
    waiting = {caller for name in slow if name in graph for caller in nx.ancestors(graph, name)}
    # A service that alerts is given the benefit of the doubt: its slow requests may not have been sampled.
    return set(case.services) - slow - waiting - {alert.service for alert in case.alerts}
