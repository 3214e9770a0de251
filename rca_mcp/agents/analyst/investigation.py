"""Runs the analyst's investigation: reads the telemetry, ranks services, and finds each origin's cause and commit."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import networkx as nx

from rca_mcp.agents.analyst.blame import Blame
from rca_mcp.agents.analyst.causes import (
    STRONG_FIT,
    first_sign,
    fitting_causes,
    nearby_clues,
    neighbours,
    recent_flip,
)
from rca_mcp.agents.analyst.client import BudgetedClient
from rca_mcp.agents.analyst.clues import find_clues
from rca_mcp.agents.analyst.clues.model import Role
from rca_mcp.agents.analyst.clues.without_baseline import alerts_from_the_start, level_clues
from rca_mcp.agents.analyst.commit_odds import FaultContext
from rca_mcp.agents.analyst.culprits import CommitRanker, CommitRanking
from rca_mcp.agents.analyst.findings import SUSPECT_SHARE, Findings, LikelyOrigin
from rca_mcp.agents.analyst.kubernetes import (
    ClusterVerdict,
    consult_cluster,
    read_problems,
    without_passing_events,
)
from rca_mcp.agents.analyst.observations import Observations, look_closer, observe, read_cohorts
from rca_mcp.agents.analyst.report import affected_cohorts, describe_services, likeliest_commits
from rca_mcp.agents.analyst.signatures import FEATURE_FLAG, Signature
from rca_mcp.agents.analyst.spread import find_origins, find_victims, noise_alerts, trace_spread
from rca_mcp.agents.analyst.timeline import with_timeline
from rca_mcp.agents.analyst.verdict import conclude, origin_confidence
from rca_mcp.agents.analyst.weights import Weights
from rca_mcp.results.history import CommitItem, CommitsResult
from rca_mcp.results.logs import LogsResult

_HISTORY_PAGES = 3
_LEAST_QUOTED_WEIGHT = 0.12
_STORES = ("database", "cache", "queue", "storage")


def run_investigation(client: BudgetedClient, weights: Weights) -> Findings:
    """Looks at the whole system, then more closely at the origins and at the commits that reached them."""
    problems = read_problems(client)
    seen = without_passing_events(observe(client), problems)
    blame = details = Blame(seen, find_clues(seen, weights), weights)
    services, has_baseline = find_origins(seen, blame), True
    if services:
        # The closer look names the cause. It must not rank: a service would gain from having been looked at.
        closer = look_closer(client, seen, services)
        details = Blame(closer, find_clues(closer, weights), weights)
        seen = replace(seen, concentrations=closer.concentrations)
    elif not client.in_a_hurry and (failing := _blame_by_levels(client, seen, weights)):
        blame = details = failing
        services, has_baseline = find_origins(seen, blame), False
    has_baseline &= bool(services) or not seen.onset.is_before_data
    cluster = consult_cluster(client, problems, ClusterVerdict(seen, blame, details, services), weights)
    seen, blame, details, services = cluster.seen, cluster.blame, cluster.details, cluster.services
    has_baseline &= bool(services) or not alerts_from_the_start(seen)
    history = _read_history(client, seen, details, services)
    ranker, cohorts = CommitRanker(client, history), read_cohorts(client, seen, services)
    explained = [_explain(seen, details, ranker, name, has_baseline) for name in services]
    origins: dict[str, LikelyOrigin] = {}
    for name, (origin, _) in zip(services, explained, strict=True):
        confidence = origin_confidence(seen, blame, name, services) if has_baseline else "low"
        update = {
            "confidence": confidence,
            "affected": affected_cohorts(
                seen, cohorts, origin.service, nx.ancestors(blame.graph, origin.service)
            ),
            "remedy": None if confidence == "low" else origin.remedy,
        }
        origins.setdefault(origin.service, cluster.amend(origin.model_copy(update=update)))
    for name, (origin, _) in zip(services, explained, strict=True):
        blame.reassign(name, origin.service)
    path = trace_spread(blame, list(origins))
    victims = find_victims(blame, list(origins), path)
    findings = Findings(
        summary=seen.summary,
        clock=seen.clock,
        baseline_until=seen.onset.time,
        has_baseline=has_baseline,
        origins=tuple(origins.values()),
        blast_radius=tuple(victims),
        propagation_path=tuple(path),
        services=describe_services(blame, details, origins),
        commits=likeliest_commits(suspect for _, ranking in explained for suspect in ranking.suspects),
        # With no healthy time, a service that is no worse than before may have been failing all along.
        noise_alerts=tuple(noise_alerts(seen, blame, {*origins, *victims})) if has_baseline else (),
        alerts=tuple(seen.alerts),
        warnings=(*seen.warnings, *(f"No steps were left for {tool}." for tool in client.unread)),
    )
    findings = with_timeline(findings, seen, blame)
    return conclude(findings, seen, has_commits=bool(history) or client.capabilities.complete_history)


def _blame_by_levels(client: BudgetedClient, seen: Observations, weights: Weights) -> Blame | None:
    """Ranks the services that fail all through the data, for use when nothing changed. None if none does."""
    pages = client.pages(LogsResult, "check_logs", int(bool(seen.patterns)), limit=200)
    clues = level_clues(seen, [one for page in pages for one in page.patterns], weights)
    alarms = [clue for clue in find_clues(seen, weights) if clue.role is Role.ALARM]
    blame = Blame(seen, [*clues, *alarms], weights)
    return blame if clues and find_origins(seen, blame) else None


def _read_history(
    client: BudgetedClient, seen: Observations, blame: Blame, services: Sequence[str]
) -> list[CommitItem]:
    """The commits that may have gone live. None are read if steps are short and outside causes explain every fault."""
    if not services:
        return []
    until = None
    if client.in_a_hurry:
        causes = [fitting_causes(seen, blame, name)[:1] for name in services]
        if all(best and not best[0].signature.change and best[0].fit >= STRONG_FIT for best in causes):
            return []
        until = max(map(blame.harmed_at, services)).isoformat()
    pages = client.pages(CommitsResult, "query_commits", _HISTORY_PAGES, until=until)
    history = [commit for page in pages for commit in page.commits]
    return [one for one in history if one.deploys or not client.capabilities.complete_history]


def _explain(
    seen: Observations, blame: Blame, ranker: CommitRanker, service: str, has_baseline: bool
) -> tuple[LikelyOrigin, CommitRanking]:
    """The best-fitting cause that the commits agree with, and the commits under that cause.

    A cause that needs a commit must have one that fits, and an outside cause must have none that is likelier.
    """
    signature: Signature | None
    for signature, fit in (*fitting_causes(seen, blame, service), (None, 0.0)):
        ranking = ranker.rank(_context(seen, blame, service, signature, has_baseline), fit)
        if signature and signature.needs_change and not (ranking.likeliest and ranking.fits_cause):
            continue
        if not (signature and not signature.change and ranking.culprit):
            break
    culprit, likeliest = (ranking.culprit, ranking.likeliest) if has_baseline else (None, None)
    flip = recent_flip(seen, blame, service) if signature is FEATURE_FLAG else None
    by_client = (
        signature.by_client if signature else blame.kind(service) in _STORES and ranking.is_corroborated
    )
    action = signature.remedy if signature and (likeliest or not signature.change) else None
    action = action or ("rollback" if likeliest else None)
    is_sure = ranking.is_deploy_sure if likeliest else fit >= STRONG_FIT
    has_suspect = has_baseline and any(one.score >= SUSPECT_SHARE for one in ranking.suspects)
    origin = LikelyOrigin(
        service=culprit.service if by_client and culprit and culprit.service else service,
        cause=signature.cause if signature else None,
        commit=culprit.sha if culprit else None,
        commit_confidence=ranking.confidence if likeliest else "low" if has_suspect else None,
        flag=flip.flag if flip else None,
        # A wrong rollback costs time that an outage doesn't have.
        remedy=action if is_sure else None,
        worth_trying=action,
        onset=blame.harmed_at(service) if has_baseline else None,
    )
    return origin, ranking


def _context(
    seen: Observations, blame: Blame, service: str, signature: Signature | None, has_baseline: bool
) -> FaultContext:
    clues = [clue for clue in nearby_clues(blame, service) if clue.role is not Role.ALARM]
    return FaultContext(
        service=service,
        neighbours=frozenset(neighbours(blame, service)),
        services=frozenset(seen.services),
        first_sign=first_sign(blame, service, signature),
        harmed_at=blame.harmed_at(service),
        worst_from=blame.profiles[service].worst_from() or blame.harmed_at(service),
        recovered_at=_recovered_at(blame, service),
        healthy_since=seen.onset.data_since if has_baseline else None,
        signature=signature,
        symptoms="\n".join(clue.quote for clue in clues if clue.weight >= _LEAST_QUOTED_WEIGHT),
        throwing_frames=frozenset(clue.frames[0] for clue in clues if clue.frames),
        frames=tuple(frame for clue in clues for frame in clue.frames),
    )


def _recovered_at(blame: Blame, service: str) -> datetime | None:
    """The last sample at which the service's strongest symptom in metrics still showed, if that is over."""
    clues = (clue for clue in blame.profiles[service].clues if clue.role is Role.SYMPTOM)
    series = next((clue.series for clue in clues if clue.series), None)
    if series is None or series.ongoing:
        return None
    half = abs(series.peak - series.baseline) / 2
    return max((time for time, value in series.points if abs(value - series.baseline) >= half), default=None)
