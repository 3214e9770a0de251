"""Builds the parts of the findings: the suspects with their evidence, and who is affected."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from rca_mcp.agents.analyst.blame import Blame
from rca_mcp.agents.analyst.findings import (
    AffectedCohort,
    CommitSuspect,
    Evidence,
    LikelyOrigin,
    ServiceSuspect,
)
from rca_mcp.agents.analyst.observations import Observations
from rca_mcp.results.cohorts import CohortItem
from rca_mcp.text import names, one_line

_MOST_SUSPECTS = 10
_NOT_WHO = ("operation", "method", "http.method", "http.request.method")
"""They say what fails, which the evidence does too, and not for whom."""
_MOST_COHORTS = 3
_MOST_OF_THE_HARM = 0.7
_BAD_REQUESTS = {"errors": "failing requests", "latency": "slow requests"}
_MOST_CLUES = {"metrics": 4, "logs": 3, "traces": 2, "changes": 2, "alerts": 1, "resources": 3}


def describe_services(
    blame: Blame, details: Blame, origins: Mapping[str, LikelyOrigin]
) -> tuple[ServiceSuspect, ...]:
    """The services in the order of `blame`, with the clues of `details`."""
    total = sum(blame.scores.values())
    return tuple(
        ServiceSuspect(
            service=name,
            score=score / total,
            onset=blame.profiles[name].onset(),
            cause=origins[name].cause if name in origins else None,
            evidence=(*_own_evidence(details, name), *_graph_evidence(blame, name)),
        )
        for name, score in list(blame.scores.items())[:_MOST_SUSPECTS]
    )


def likeliest_commits(suspects: Iterable[CommitSuspect]) -> tuple[CommitSuspect, ...]:
    """The suspects of all origins in one ranking, each commit once."""
    best: dict[str, CommitSuspect] = {}
    for suspect in sorted(suspects, key=lambda one: -one.score):
        best.setdefault(suspect.sha, suspect)
    return tuple(best.values())[:_MOST_SUSPECTS]


def affected_cohorts(
    seen: Observations, cohorts: Sequence[CohortItem], service: str, callers: Collection[str]
) -> tuple[AffectedCohort, ...]:
    """The cohorts of `service` that hold most of its harm while the rest run well, from metrics and from traces.

    Those of its `callers` follow, since a tenant or a client's version is often known only at the edge.
    """
    found = [
        (one.label, "=", one.value, one.harm_share, f"its {_BAD_REQUESTS[one.signal]}")
        for one in seen.concentrations
        if one.service == service and one.label not in _NOT_WHO
    ]
    own = [one for one in cohorts if service in (one.service, one.callee)]
    above = [one for one in cohorts if one.service in callers and one.callee is None]
    found += [
        (
            one.field,
            one.relation,
            one.value,
            one.share_of_bad,
            f"its {one.outcome} requests" if one in own else f"the {one.outcome} requests of {one.service}",
        )
        for one in (*own, *above)
        if one.concurrent and one.field not in _NOT_WHO and one.share_of_bad >= _MOST_OF_THE_HARM
    ]
    by_value: dict[str, AffectedCohort] = {}
    for field, relation, value, share, bad in found:
        text = one_line(f"{share:.0%} of {bad} have {field}{relation}{value}")
        cohort = {
            "field": field,
            "relation": relation,
            "value": value,
            "harm_share": round(share, 3),
            "text": text,
        }
        by_value.setdefault(value, AffectedCohort.model_validate(cohort))
    return tuple(by_value.values())[:_MOST_COHORTS]


def _own_evidence(blame: Blame, service: str) -> Iterator[Evidence]:
    """The heaviest few clues of each signal."""
    room, clues = dict(_MOST_CLUES), blame.profiles[service].clues
    has_objects = any(clue.signal == "resources" for clue in clues)
    for clue in clues:
        room[clue.signal] -= 1
        # Where Kubernetes objects show a problem, it is they that tell of instances that are down, and no series.
        signal = "resources" if has_objects and clue.signal == "metrics" and not clue.series else clue.signal
        if room[clue.signal] >= 0:
            weight = round(clue.weight, 3)
            yield Evidence(signal=signal, text=clue.text, weight=weight, ts=clue.ts, detail=clue.detail)


def _graph_evidence(blame: Blame, service: str) -> Iterator[Evidence]:
    received = {
        other: shares[service]
        for other, shares in blame.shares.items()
        if other != service and service in shares and blame.profiles[other].clues
    }
    if explained := [other for other, share in received.items() if share > 0.5]:
        text = f"best explains the trouble of {names(explained)}"
    elif received and not blame.profiles[service].clues:
        text = f"shows nothing itself, but is a dependency of {names(received)}"
    else:
        return
    yield Evidence(signal="graph", text=text, weight=round(max(received.values()), 3))
