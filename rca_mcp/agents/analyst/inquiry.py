"""The investigation, from the first look to the findings."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from rca_mcp.agents.analyst import readings
from rca_mcp.agents.analyst.blame import Blame
from rca_mcp.agents.analyst.case import Case, Desk, changed, open_case
from rca_mcp.agents.analyst.causes import likeliest_cause, nearby_clues, neighbours, recent_flip
from rca_mcp.agents.analyst.clues import Role, find_clues
from rca_mcp.agents.analyst.culprits import Lineup, Scene, line_up
from rca_mcp.agents.analyst.findings import CommitSuspect, Evidence, Findings, Moment, Origin, ServiceSuspect
from rca_mcp.agents.analyst.signatures import FEATURE_FLAG, Signature
from rca_mcp.agents.analyst.spread import find_origins, noise_alerts, trace_spread
from rca_mcp.agents.analyst.weights import Weights

_MOST_SUSPECTS = 10
_MOST_EVIDENCE = 6
_HISTORY_PAGES = 3


def inquire(desk: Desk, weights: Weights) -> Findings:
    """Looks at the whole system, then more closely at the origins and at the commits that reached them."""
    case = open_case(desk)
    blame = Blame(case, find_clues(case, weights), weights)
    services = find_origins(case, blame)
    closer = [
        one
        for name in services
        for one in desk.read(readings.Series, "series", "check_metrics", service=name)
    ]
    # The closer look names the cause. It must not rank: a service would gain from having been looked at.
    detailed = replace(case, series=changed([*case.series, *closer]))
    details = Blame(detailed, find_clues(detailed, weights), weights)
    explained = _explain(desk, case, details, services)
    origins = {origin.service: origin for origin, _ in reversed(explained)}
    path = trace_spread(blame, list(origins))
    victims = list(dict.fromkeys(link.target for link in path))
    return Findings(
        summary=case.summary,
        clock=case.clock,
        baseline_until=case.baseline_until,
        origins=tuple(reversed(origins.values())),
        blast_radius=tuple(victims),
        propagation_path=tuple(path),
        services=tuple(_suspects(case, blame, details)),
        commits=_merged(suspect for _, lineup in explained for suspect in lineup.suspects),
        timeline=tuple(
            sorted(_moments(case, blame, {*services, *origins, *victims}), key=lambda one: one.ts)
        ),
        noise_alerts=tuple(noise_alerts(case, blame, {*origins, *victims})),
    )


def _explain(desk: Desk, case: Case, blame: Blame, services: list[str]) -> list[tuple[Origin, Lineup]]:
    signatures = {name: likeliest_cause(case, blame, name) for name in services}
    # On a live system, steps are not spent on the history when no commit can be to blame.
    wanted = not desk.live or any(one is None or one.change for one in signatures.values())
    history = desk.read(readings.Commit, "commits", "query_commits", _HISTORY_PAGES) if wanted else []
    if desk.live:
        history = [commit for commit in history if commit.deploys]
    explained = []
    for name, signature in signatures.items():
        lineup = line_up(desk, history, _scene(blame, name, signature))
        explained.append((_origin(case, blame, name, signature, lineup.culprit), lineup))
    return explained


def _scene(blame: Blame, service: str, signature: Signature | None) -> Scene:
    harmed_at = blame.harmed_at(service)
    clues = [clue for clue, _ in nearby_clues(blame, service) if clue.role is not Role.ALARM]
    return Scene(
        service=service,
        neighbours=frozenset(neighbours(blame, service)),
        first_sign=min(blame.profiles[service].onset(Role.STRAIN, Role.AMPLIFIER) or harmed_at, harmed_at),
        harmed_at=harmed_at,
        signature=signature,
        symptoms="\n".join(clue.quote for clue in clues),
    )


def _origin(
    case: Case, blame: Blame, service: str, signature: Signature | None, culprit: CommitSuspect | None
) -> Origin:
    flip = recent_flip(case, blame, service) if signature is FEATURE_FLAG else None
    if signature and signature.by_client and culprit and culprit.service:
        service = culprit.service
    remedy = signature.remedy if signature and (culprit or not signature.change) else None
    return Origin(
        service=service,
        cause=signature.cause if signature else None,
        commit=culprit.sha if culprit else None,
        flag=flip.flag if flip else None,
        remedy=remedy or ("rollback" if culprit else None),
    )


def _suspects(case: Case, blame: Blame, details: Blame) -> Iterator[ServiceSuspect]:
    total = sum(blame.scores.values())
    for name, score in list(blame.scores.items())[:_MOST_SUSPECTS]:
        evidence = [
            Evidence(signal=clue.signal, text=clue.text, weight=round(clue.weight, 3), ts=clue.ts)
            for clue in details.profiles[name].clues[:_MOST_EVIDENCE]
        ]
        if users := [
            one for one, shares in blame.shares.items() if one != name and shares.get(name, 0) > 0.5
        ]:
            share = max(blame.shares[one][name] for one in users)
            text = f"best explains the trouble of {', '.join(users)}"
            evidence.append(Evidence(signal="graph", text=text, weight=round(share, 3)))
        signature = likeliest_cause(case, details, name) if blame.shares[name][name] > 0.5 else None
        yield ServiceSuspect(
            service=name,
            score=score / total,
            onset=blame.profiles[name].onset(),
            cause=signature.cause if signature else None,
            evidence=tuple(evidence),
        )


def _merged(suspects: Iterable[CommitSuspect]) -> tuple[CommitSuspect, ...]:
    best: dict[str, CommitSuspect] = {}
    for suspect in sorted(suspects, key=lambda one: -one.score):
        best.setdefault(suspect.sha, suspect)
    return tuple(best.values())[:_MOST_SUSPECTS]


def _moments(case: Case, blame: Blame, involved: set[str]) -> Iterator[Moment]:
    for change in case.changes:
        if change.ts and change.service in {*involved, None}:
            yield Moment(ts=change.ts, kind=change.kind, service=change.service, text=change.summary)
    for name in sorted(involved):
        onset = blame.profiles[name].onset()
        if first := next((one for one in blame.profiles[name].clues if onset and one.ts == onset), None):
            yield Moment(ts=onset or case.clock, kind="symptom", service=name, text=first.text)
    for alert in case.alerts:
        if alert.since and alert.state == "firing":
            yield Moment(ts=alert.since, kind="alert", service=alert.service, text=alert.message)
