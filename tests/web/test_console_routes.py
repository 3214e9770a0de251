"""What the console's routes give away, and what they cost."""

import numpy as np
import pytest

from rca_mcp.analysis.series import Series
from rca_mcp.serve.console.samples import MAX_SAMPLES, thinned
from rca_mcp.serve.settings import Access, Settings
from tests.serve.running import serving
from tests.web.plays import INCIDENT, ORIGIN


def post(server, route, **body):
    return server.http.post(f"/console/{route}", json=body)


def agent_calls(server, tool, **arguments):
    """Over OpenEnv's routes, which are the shortest way to be an agent."""
    action = {"type": "call_tool", "tool_name": tool, "arguments": arguments}
    assert server.http.post("/step", json={"action": action}).is_success


def with_an_agent(server):
    assert server.http.post("/reset", json={}).is_success
    return server.registry.episodes()[-1]


@pytest.fixture(scope="module")
def practice():
    with serving(Settings(incident=INCIDENT, seed=424242)) as server:
        yield server


@pytest.fixture
def exam():
    with serving(Settings(incident=INCIDENT, exam=True)) as server:
        yield server


def test_the_page_has_a_strict_policy_and_starts_nothing(exam):
    policy = exam.http.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert post(exam, "lobby").json()["episodes"] == []


def test_a_persons_call_costs_a_step_and_nothing_else_does(practice):
    started = post(practice, "start").json()
    post(practice, "call", episode_id=started["episode_id"], tool="check_metrics")
    feed = post(practice, "feed", **started).json()
    assert (feed["status"]["step"], [call["tool"] for call in feed["calls"]]) == (1, ["check_metrics"])
    assert post(practice, "feed", **started, after=1).json() is None
    assert len(practice.registry.episodes()[-1].episode.transcript.calls) == 1


def test_a_person_gets_no_free_queries_by_following_themselves(practice):
    number = post(practice, "start").json()["number"]
    assert post(practice, "peek", number=number, tool="check_logs").status_code == 403


def test_a_follower_in_practice_queries_for_free_and_cannot_act(practice):
    served = with_an_agent(practice)
    assert post(practice, "peek", number=served.number, tool="check_logs").json()["data"]["patterns"]
    for tool, arguments in (("grade", {}), ("remediate", {"action": "restart", "service": ORIGIN})):
        assert post(practice, "peek", number=served.number, tool=tool, arguments=arguments).json()["is_error"]
    assert post(practice, "call", episode_id=str(served.number), tool="grade").status_code == 404
    assert served.episode.transcript.calls == ()


def test_a_follower_learns_no_id_name_or_seed(practice):
    served = with_an_agent(practice)
    agent_calls(practice, "check_logs", episodeId=served.id)
    agent_calls(practice, "grade")
    told = post(practice, "lobby").text + post(practice, "feed", number=served.number).text
    assert "episodeId" in told and "debrief" in told
    for secret in (served.id, INCIDENT, "424242"):
        assert secret not in told


def test_an_exams_follower_sees_only_what_the_agent_saw(exam):
    served = with_an_agent(exam)
    agent_calls(exam, "check_metrics", service=ORIGIN)
    feed = post(exam, "feed", number=served.number).json()
    assert feed["status"]["step"] == 0
    assert feed["calls"][0]["data"] == served.episode.history[0][1]
    assert post(exam, "peek", number=served.number, tool="get_status").status_code == 403

    agent_calls(exam, "get_status")
    agent_calls(exam, "grade")
    feed = post(exam, "feed", number=served.number)
    assert (feed.json()["status"]["step"], feed.json()["review"]) == (1, None)
    assert feed.json()["grade"]["score"] == served.episode.transcript.grade.score
    for secret in ('"reward"', '"answer"', '"effect"', '"shown"', served.id):
        assert secret not in feed.text


def test_an_exams_player_gets_no_reward_and_no_answer(exam):
    started = post(exam, "start").json()
    told = [
        post(exam, "call", episode_id=started["episode_id"], tool=tool).text
        for tool in ("check_metrics", "grade")
    ]
    feed = post(exam, "feed", **started)
    assert feed.json()["grade"]["mode"] == "exam"
    for secret in ('"reward"', '"answer"', '"debrief"'):
        assert secret not in "".join([*told, feed.text])


@pytest.mark.parametrize("body", [b"", b"[]", b"{", b'{"number": "one"}', b'{"number": 1, "after": -1}'])
def test_a_malformed_request_is_refused(practice, body):
    assert practice.http.post("/console/feed", content=body).status_code == 400


def test_the_console_is_behind_the_token():
    with serving(Settings(), Access(port=0, token="secret")) as server:
        assert (server.http.get("/").status_code, post(server, "lobby").status_code) == (401, 401)
        assert server.http.get("/?token=secret", follow_redirects=True).is_success
        assert post(server, "lobby").is_success


def test_a_follower_gets_the_last_calls_of_an_agent_that_has_left():
    with serving(Settings(incident=INCIDENT)) as server:
        number = with_an_agent(server).number
        post(server, "feed", number=number)
        agent_calls(server, "grade")
        server.registry.close()
        assert post(server, "feed", number=number, after=0).json()["review"]["failures"]
        assert post(server, "feed", number=number, after=1).status_code == 404


def test_a_call_that_is_sent_again_runs_once(practice):
    episode_id = post(practice, "start").json()["episode_id"]
    replies = [
        post(practice, "call", episode_id=episode_id, tool="check_changes", request_id=request_id).json()[
            "text"
        ]
        for request_id in ("a", "a", "b")
    ]
    assert replies[0] == replies[1] != replies[2]
    assert practice.registry.episodes()[-1].episode.transcript.steps == 2


def test_an_exams_follower_gets_no_samples_tables_or_aliases(exam):
    served = with_an_agent(exam)
    agent_calls(exam, "check_metrics")
    feed = post(exam, "feed", number=served.number, refresh=True)
    assert feed.json()["outline"]["tables"] == []
    assert feed.json()["calls"][0]["data"]["series"]
    for secret in ('"samples"', '"aliases"'):
        assert secret not in feed.text


def test_a_long_series_is_thinned_and_keeps_its_extremes():
    values = np.random.default_rng(0).normal(size=5_000)
    values[[1234, 4321]] = 50, -50
    samples = thinned(Series("db", "load", {}, False, np.arange(5_000) * 1_000, values))
    assert len(samples) <= MAX_SAMPLES
    assert {(0, values[0]), (1234, 50), (4321, -50), (4999, values[-1])} <= set(samples)
    assert samples == sorted(samples)
