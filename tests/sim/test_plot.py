"""Culprits and decoys must look alike to anyone who sees no telemetry."""

from collections import Counter
from statistics import mean

import pytest

from rca_mcp import open_episode
from rca_mcp.sim.drafting.plot import draft_incident
from rca_mcp.sim.drafting.storm import draft_storm
from rca_mcp.sim.model.chance import Chance
from rca_mcp.sim.spec import read_script
from tests.sim.drawing import STORMS, drawn, path_of, proven


@pytest.fixture(scope="module")
def drafts():
    script = read_script(path_of("oncall_hard"))
    return [draft_incident(script, Chance(str(n))) for n in range(160)]


def suspects_of(draft):
    live = [r for r in draft.risks if r.sha and r.start < draft.onset and not r.twin and r.flag_on]
    return list({risk.sha: risk for risk in reversed(live)}.values())


def test_a_quarter_have_no_guilty_commit_and_the_paging_service_is_seldom_the_origin(drafts):
    assert 0.15 < mean(draft.guilty[0].sha is None for draft in drafts) < 0.35
    assert mean(draft.guilty[0].origin is draft.pager for draft in drafts) < 0.2
    assert min(len(suspects_of(draft)) for draft in drafts) >= 8


@pytest.mark.parametrize("trait", ["deployed", "written", "length", "sha"])
def test_the_culprit_ranks_evenly_among_the_suspects(drafts, trait):
    ranks = []
    for draft in drafts:
        commits = {commit.sha: commit for commit in draft.repository.commits}
        measured = {
            risk.sha: {
                "deployed": risk.start,
                "written": commits[risk.sha].minute,
                "length": len(commits[risk.sha].diff),
                "sha": risk.sha,
            }[trait]
            for risk in suspects_of(draft)
        }
        if (own := measured.pop(draft.guilty[0].sha, None)) is not None:
            ranks.append(mean((other < own) + (other == own) / 2 for other in measured.values()))
    assert mean(ranks) == pytest.approx(0.5, abs=0.08)


def test_a_culprit_has_a_decoy_of_its_own_fault_type(drafts):
    counts = [Counter(r.name for r in suspects_of(d))[d.guilty[0].name] for d in drafts if d.guilty[0].sha]
    assert mean(count >= 2 for count in counts) > 0.95


def test_on_the_culprits_service_no_decoy_is_both_faulty_and_under_pressure_but_some_look_it(drafts):
    for draft in drafts:
        culprit = draft.guilty[0]
        others = [
            r for r in draft.risks if r.sha and r is not culprit and r.site.service is culprit.site.service
        ]
        pressed = [risk for risk in others if risk.is_pressed and risk.start < draft.onset]
        assert all(risk.twin or not risk.flag_on for risk in pressed)
        assert len(pressed) >= 2 or not culprit.sha


def test_a_commit_ships_with_each_users_next_deploy(drafts):
    shared = 0
    for draft in drafts:
        shipped, previous = Counter(), {}
        for deploy in draft.repository.deploys:
            assert deploy.commits
            for commit in deploy.commits:
                assert previous.get(deploy.service, -999) - 1 <= commit.minute < deploy.minute - deploy.ahead
                shipped[commit.sha] += 1
            previous[deploy.service] = deploy.minute
        shared += any(shipped[risk.sha] > 1 for risk in suspects_of(draft))
    assert shared > len(drafts) / 4


@pytest.mark.parametrize("name", STORMS)
def test_a_storm_has_its_origins_and_noise_and_all_its_alerts_read_alike(name):
    with drawn(name, 0) as incident:
        key, tier = incident.key, incident.system.draft.script.tier
        alerts = incident.snapshot.rows("SELECT id, service, name, severity, message, attributes FROM alerts")
        real = {alert[1] for alert in alerts if alert[0] not in key.noise_alerts}
        assert real == {*key.blast_radius, *(origin.service for origin in key.origins)}
        assert len(key.origins) == tier.origins
        assert tier.noise_alerts[0] <= len(key.noise_alerts) <= tier.noise_alerts[1]
        assert len({alert[2:] for alert in alerts}) == 1
    assert len(proven(name, 0).draft.system.parts) == (8 if name.startswith("standard") else 29)


def test_the_free_briefing_of_a_storm_does_not_tell_real_alerts_from_noise():
    with open_episode("enterprise_hard", 0) as episode:
        status = episode.call("get_status").data
    alerting = {alert["service"] for alert in status["alerts"]}
    for service in status["services"]:
        assert service["status"] == ("critical" if service["name"] in alerting else "healthy")
        assert service["error_rate"] is None


@pytest.mark.parametrize("name", ["standard_medium", "standard_hard"])
def test_even_a_rule_that_learns_each_set_of_alerts_by_heart_fails_most_storms(name):
    script, answers = read_script(path_of(name)), {}
    for n in range(300):
        draft = draft_storm(script, Chance(str(n)))
        origins = {risk.origin for risk in draft.guilty}
        hit = {p for p in draft.system.parts for origin in origins if draft.system.reliance[p.at, origin.at]}
        alerting = frozenset(part.name for part in hit | {risk.site.service for risk in draft.noise})
        answers.setdefault(alerting, Counter())[frozenset(part.name for part in origins)] += 1
    assert sum(max(counts.values()) for counts in answers.values()) / 300 < 0.45
