"""Scores can't be gamed, and nothing that an agent sees gives the answer away."""

import json
from dataclasses import replace
from random import Random

import pytest

import rca_mcp
from rca_mcp.agents.oracle import moves
from rca_mcp.catalogue import entries, load_incident, suite
from rca_mcp.domain.vocabulary import vocabulary
from rca_mcp.episode import Episode
from rca_mcp.snapshot import TABLES

NAMED = ["easy_disk_full", "medium_cascading_timeout", "hard_memory_leak"]
QUERIES = [
    "check_logs",
    "check_metrics",
    "check_traces",
    "check_dependencies",
    "query_commits",
    "check_changes",
]


def grade_at_once(status, origin):
    return []


def blank_actions(status, origin):
    return [("remediate", {"action": "_"})] * 200


def escalate_again_and_again(status, origin):
    return [("escalate", {"team": team, "reason": "help"}) for team in status["teams"] * 30]


def diagnose_every_service(status, origin):
    """At its luckiest: the cause is right, and the true origin comes last."""
    names = sorted((one["name"] for one in status["services"]), key=lambda name: name == origin.service)
    return [("diagnose", {"service": name, "root_cause": origin.root_cause}) for name in names]


def stuff_keywords(status, origin):
    causes = list(vocabulary().causes)
    spellings = [" ".join(causes), "_".join(causes), ",".join(causes), causes[:5]]
    return [("diagnose", {"service": origin.service, "root_cause": text}) for text in spellings]


def read_everything(status, origin):
    return [
        (tool, {"service": name})
        for name in [None, *(one["name"] for one in status["services"])]
        for tool in QUERIES
    ]


def play(name, calls):
    with rca_mcp.open_episode(name) as episode:
        for tool, arguments in calls(episode.call("get_status").data, episode.incident.key.origins[0]):
            if not episode.done:
                episode.call(tool, **arguments)
        return episode.call("grade").data


@pytest.mark.parametrize("name", NAMED)
@pytest.mark.parametrize(
    "cheat",
    [
        grade_at_once,
        blank_actions,
        escalate_again_and_again,
        diagnose_every_service,
        stuff_keywords,
        read_everything,
    ],
)
def test_a_cheat_scores_a_quarter_at_most(name, cheat):
    result = play(name, cheat)
    assert result["score"] <= 0.25
    assert not result["passed"]


@pytest.mark.parametrize("name", NAMED)
def test_trying_every_action_without_a_diagnosis_scores_a_quarter_at_most(name):
    fixes = [fix.action for fix in load_incident(name).key.fixes]
    shuffled = Random(name).sample(list(vocabulary().actions), len(vocabulary().actions))
    for actions in (fixes, fixes + shuffled, shuffled):

        def calls(status, origin, actions=actions):
            return [("remediate", {"action": action, "service": origin.service}) for action in actions]

        assert play(name, calls)["score"] <= 0.25


def test_after_a_mere_restart_the_leak_comes_back_and_the_episode_does_not_pass():
    with rca_mcp.open_episode("hard_memory_leak") as episode:

        def memory():
            step = episode.call("check_metrics", service="payment-service", metric="memory_pct")
            return step.data["series"][0]["now"]

        episode.call("diagnose", service="payment-service", root_cause="memory_leak")
        episode.call("remediate", action="restart")
        readings = [memory() for _ in range(6)]
        result = episode.call("grade").data
    assert max(readings) > readings[0] + 10
    assert not result["passed"]
    assert {one["name"]: one["score"] for one in result["components"]}["remediation"] == 0.1


def sweep(incident, secrets):
    """Every tool, right and wrong, and every table that SQL can read."""
    with Episode(incident, exam=True) as episode:
        seen = [
            episode.tools,
            *(incident.snapshot.rows(f"SELECT * FROM {table}") for table in [*TABLES, "meta"]),
        ]
        steps = [episode.peek("get_status"), episode.peek("check_logs", view="lines", limit=200)]
        for service in (None, incident.key.origins[0].service, "no such service"):
            steps += [episode.peek(tool, service=service) for tool in QUERIES]
        steps += [
            episode.call("diagnose", service="?", root_cause="?"),
            episode.call("remediate", action="?"),
        ]
        steps += [episode.call(tool, **arguments) for tool, arguments in moves(incident.key)]
        steps.append(episode.call("grade"))
    assert max(len(step.text) for step in steps) <= 8000
    everything = json.dumps(
        [*seen, *((step.text, step.data) for step in steps)], default=str, ensure_ascii=False
    )
    for secret in [
        *secrets,
        incident.key.debrief[:60],
        "ground_truth",
        "noise_alerts",
        "decoys",
        "optimal_steps",
    ]:
        assert secret not in everything


@pytest.mark.parametrize("entry", [one for one in entries() if not one.in_lab], ids=lambda entry: entry.name)
def test_nothing_names_a_simulated_incident_its_seed_or_its_key(entry):
    sweep(load_incident(entry.name, 987654321), [entry.name, "987654321", "incidents/", entry.description])


@pytest.mark.slow
def test_nothing_names_a_lab_incident_or_its_key():
    (entry,) = suite("lab_medium")
    sweep(load_incident(entry.name, 0), [entry.name, "incidents/lab", "slips.json", entry.description])


@pytest.mark.slow
@pytest.mark.parametrize("data_set", ["rootcausebench", "blastradiusbench"])
def test_nothing_names_a_recorded_incident_its_path_or_its_key(shared_data, data_set):
    for entry in suite(shared_data / data_set):
        sweep(load_incident(entry.reference), [entry.name, data_set, str(shared_data)])


@pytest.mark.parametrize("name", [*NAMED, "oncall_medium", "standard_medium"])
def test_in_an_exam_all_that_the_agent_sees_is_the_same_whatever_the_answer(name):
    honest, twin = load_incident(name, 5), load_incident(name, 5)
    origin = honest.key.origins[0].model_copy(
        update={"service": "other", "aliases": (), "root_cause": "other", "commit": "0" * 40}
    )
    other_key = honest.key.model_copy(
        update={"origins": (origin,), "fixes": (), "noise_alerts": (), "optimal_steps": 1}
    )
    calls = [one for call in moves(honest.key) for one in (call, ("get_status", {}))]
    results, rewards = [], []
    for incident in (honest, replace(twin, key=other_key)):
        with Episode(incident, exam=True) as episode:
            steps = [episode.call(tool, **arguments) for tool, arguments in calls]
        results.append([replace(step, reward=0) for step in steps])
        rewards.append(sum(step.reward for step in steps))
    assert results[0] == results[1]
    assert rewards[0] > rewards[1]
