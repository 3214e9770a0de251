import json
from contextlib import contextmanager

import jsonschema
import pytest
from websockets.sync.client import connect

from rca_mcp import catalogue
from rca_mcp.agents import analyst
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.serve.settings import Settings
from rca_mcp.tools import TOOLS
from tests.serve.running import INCIDENT, WAIT_SECONDS, serving

STORM = "standard_medium"
DISK_FULL = [
    {"command": "check_logs", "target": "api-server", "parameters": {}},
    {
        "command": "diagnose",
        "target": "",
        "parameters": {"root_cause": "disk_full_var_log", "service": "api-server"},
    },
    {"command": "remediate", "target": "api-server", "parameters": {"action": "clear_old_logs"}},
    {"command": "remediate", "target": "", "parameters": {"action": "configure_log_rotation"}},
]


class RefusedError(Exception):
    pass


@contextmanager
def over_rest(server):
    def ask(kind, data=None):
        body = {"action": data} if kind == "step" else data
        answer = server.http.get("/state") if kind == "state" else server.http.post(f"/{kind}", json=body)
        if answer.status_code != 200:
            raise RefusedError(f"{answer.status_code} {answer.json()['detail']}")
        return answer.json()

    yield ask


@contextmanager
def over_websocket(server):
    def ask(kind, data=None):
        socket.send(json.dumps({"type": kind, "data": data}))
        answer = json.loads(socket.recv(WAIT_SECONDS))
        if answer["type"] == "error":
            raise RefusedError(f"{answer['data']['code']} {answer['data']['message']}")
        assert answer["type"] == ("state" if kind == "state" else "observation")
        return answer["data"]

    with connect(f"{server.url.replace('http', 'ws')}/ws", proxy=None) as socket:
        yield ask


@pytest.fixture(params=[over_rest, over_websocket])
def route(request):
    return request.param


@pytest.fixture
def ask(route, whole_catalogue):
    with route(whole_catalogue) as ask:
        yield ask


def answer_key(incident, seed):
    loaded = catalogue.load_incident(incident, seed)
    loaded.snapshot.close()
    return loaded.key


def test_a_triage_episode_ends_by_itself_once_both_fixes_are_in(ask, whole_catalogue):
    opening = ask("reset", {"task_id": INCIDENT})
    assert opening["observation"]["alerts"][0].keys() == {"severity", "service", "message", "timestamp"}
    assert max(opening["observation"]["services"], key=lambda one: one["disk"] or 0)["name"] == "api-server"
    steps = [ask("step", action) for action in DISK_FULL]
    assert [step["done"] for step in steps] == [False, False, False, True]
    assert [step["observation"]["timestamp"] for step in steps] == ["T+3min", "T+6min", "T+9min", "T+12min"]
    end = steps[-1]["observation"]["metadata"]
    assert (end["task_id"], end["passed"]) == (INCIDENT, True)
    assert sum(step["reward"] for step in steps) == pytest.approx(end["final_score"])
    assert end["final_score"] >= 0.95
    assert ask("state") == {"episode_id": end["episode_id"], "step_count": 4, "max_steps": 10, "done": True}
    with pytest.raises(RefusedError, match="is over"):
        ask("step", DISK_FULL[0])
    schemas = whole_catalogue.http.get("/schema").json()
    jsonschema.validate(DISK_FULL[1], schemas["action"])
    jsonschema.validate(steps[0]["observation"], schemas["observation"])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("task", "service", "cause", "fixes"),
    [
        (
            "medium_cascading_timeout",
            "postgres-primary",
            "slow_query_missing_index",
            ["add_index_orders_status_created", "increase_connection_pool"],
        ),
        (
            "hard_memory_leak",
            "payment-service",
            "memory_leak_webhook_handler",
            ["fix_webhook_handler_memory_leak", "increase_memory_limit"],
        ),
    ],
)
def test_the_older_words_for_the_two_fixes_end_the_episode_in_either_order(
    whole_catalogue, task, service, cause, fixes, order
):
    actions = [{"command": "diagnose", "parameters": {"root_cause": cause, "service": service}}]
    actions += [{"command": "remediate", "parameters": {"action": fix}} for fix in fixes[::order]]
    with over_rest(whole_catalogue) as ask:
        ask("reset", {"task_id": task})
        steps = [ask("step", action) for action in actions]
    assert [step["done"] for step in steps] == [False, False, True]
    assert sum(step["reward"] for step in steps) == pytest.approx(0.8)


def test_an_alert_storm_is_played_in_its_own_shape(ask):
    key = answer_key(STORM, 3)
    origins = [origin.service for origin in key.origins]
    seen = ask("reset", {"task": STORM, "seed": 3})["observation"]
    assert {tuple(alert) for alert in seen["active_alerts"]} == {("id", "service", "type", "timestamp")}
    assert seen["dependency_graph"]["API_Gateway"] == ["Auth_Service", "Order_Service"]
    assert seen["dependency_graph"]["User_DB"] == []
    steps = [
        ask("step", {"action_type": "investigate", "targets": origins}),
        ask("step", {"action_type": "suppress_alert", "targets": [key.noise_alerts[0]]}),
        ask("step", {"action_type": "propose_root_cause", "targets": origins, "confidence": 0.9}),
    ]
    assert origins[0] in steps[0]["observation"]["recent_logs"]
    assert key.noise_alerts[0] not in [alert["id"] for alert in steps[1]["observation"]["active_alerts"]]
    end = steps[-1]["observation"]["metadata"]
    assert (steps[-1]["done"], end["passed"]) == (True, True)
    assert sum(step["reward"] for step in steps) == pytest.approx(end["final_score"])


def test_any_tool_can_be_called_and_running_out_of_steps_settles_the_rewards(ask):
    listed = ask("step", {"type": "list_tools"})["observation"]["tools"]
    assert [tool["name"] for tool in listed] == list(TOOLS)
    ask("reset", {"task_id": INCIDENT})
    refused = ask("step", {"type": "call_tool", "tool_name": "check_logs", "arguments": {"servise": "x"}})
    assert refused["observation"]["error"]["error_type"] == "invalid_args"
    call = {"type": "call_tool", "tool_name": "check_logs", "arguments": {"service": "api-server"}}
    steps = [ask("step", call) for _ in range(10)]
    assert steps[0]["observation"]["result"]["data"]["total"] > 0
    assert [step["done"] for step in steps] == [False] * 9 + [True]
    again = ask("step", {"type": "call_tool", "tool_name": "grade"})
    assert again["reward"] == 0
    assert sum(step["reward"] for step in steps) == pytest.approx(
        again["observation"]["result"]["data"]["score"]
    )


def test_an_exam_pays_only_at_the_end_and_never_shows_the_answer(route):
    with serving(Settings(incident=INCIDENT, exam=True)) as server, route(server) as ask:
        steps = [ask("step", action) for action in DISK_FULL]
        assert server.http.get("/baseline").status_code == 409
        debrief = server.registry.episodes()[0].episode.transcript.key.debrief
    assert [(step["reward"], step["observation"]["metadata"]["cumulative_reward"]) for step in steps[:3]] == [
        (0, 0)
    ] * 3
    assert steps[-1]["reward"] == steps[-1]["observation"]["metadata"]["final_score"] >= 0.95
    assert debrief[:40] not in steps[-1]["observation"]["command_output"]


@pytest.mark.parametrize(
    ("action", "said"),
    [
        ({}, "An action is"),
        ({"command": "check_log"}, "check_logs"),
        ({"command": "check_logs", "reward": 1}, "reward: unknown"),
        ({"action_type": "solve", "targets": ["a"]}, "propose_root_cause"),
        ({"action_type": "investigate", "targets": []}, "targets"),
        ({"type": "call_tool"}, "tool_name: is required"),
    ],
)
def test_a_bad_action_is_explained(ask, action, said):
    with pytest.raises(RefusedError, match=f"(422|VALIDATION_ERROR) .*{said}"):
        ask("step", action)


def test_a_reset_takes_no_path_and_a_failed_one_keeps_the_episode(ask):
    before = ask("reset", {})["observation"]["metadata"]["episode_id"]
    with pytest.raises(RefusedError, match="GET /tasks"):
        ask("reset", {"task_id": f"incidents/{INCIDENT}.yaml"})
    assert ask("state")["episode_id"] == before


def test_many_episodes_run_at_once(whole_catalogue):
    http = whole_catalogue.http
    by_id = http.post("/reset").json()["observation"]["metadata"]["episode_id"]
    http.post("/reset", json={"episode_id": "my label"})
    http.post("/reset")
    with over_websocket(whole_catalogue) as ask:
        assert ask("state") == {"episode_id": None, "step_count": 0, "max_steps": None, "done": False}
        with pytest.raises(RefusedError, match="SESSION_ERROR"):
            ask("step", DISK_FULL[0])
        ask("reset", {"episode_id": "my label"})
        for episode_id in (by_id, by_id, "my label"):
            http.post("/step", json={"episode_id": episode_id, "action": DISK_FULL[0]})
        assert ask("state")["step_count"] == 0
    states = [http.get("/state", params={"episode_id": one}).json() for one in (by_id, "my label", "")]
    assert [state["step_count"] for state in states] == [2, 1, 0]
    assert http.get("/state", params={"episode_id": "unknown"}).status_code == 404


def test_a_socket_survives_bad_messages(whole_catalogue):
    with connect(f"{whole_catalogue.url.replace('http', 'ws')}/ws", proxy=None) as socket:
        codes = []
        for message in ("{", b"\xff", "[]", '{"type": "dance"}', '{"type": "reset", "data": 7}'):
            socket.send(message)
            codes.append(json.loads(socket.recv(WAIT_SECONDS))["data"]["code"])
        socket.send('{"type": "close"}')
        assert list(socket) == []
    assert codes == ["INVALID_JSON", "INVALID_JSON", "UNKNOWN_TYPE", "UNKNOWN_TYPE", "VALIDATION_ERROR"]


def test_the_grader_reads_its_own_transcript_whatever_the_body_claims():
    claims = {"score": 1, "trajectory": DISK_FULL, "targets": ["api-server"], "state": {"solved": True}}
    with serving(Settings()) as server:
        http = server.http
        assert [http.post("/grader", json=claims).json()[name] for name in ("score", "valid")] == [0, False]
        assert http.post("/reset_with_task", json={"task": "nope"}).status_code == 422
        assert http.post("/reset_with_task", json={"task": STORM}).json() == {
            "status": "task_set",
            "task": STORM,
        }
        assert (
            "API_Gateway" in http.post("/reset", json={"seed": 3}).json()["observation"]["dependency_graph"]
        )
        assert http.post("/grader", json=claims).json()["score"] == 0
        assert http.post("/step", json={"action": DISK_FULL[0]}).status_code == 409

        http.post("/reset", json={"seed": 3})
        origins = [origin.service for origin in answer_key(STORM, 3).origins]
        for kind in ("investigate", "propose_root_cause"):
            end = http.post("/step", json={"action": {"action_type": kind, "targets": origins}}).json()
        report = http.post("/grader", json={"score": 0}).json()
    assert report["score"] == end["observation"]["metadata"]["final_score"]
    assert report["components"]["correctness"] == pytest.approx(0.75)
    assert sum(report["components"].values()) == pytest.approx(report["score"])


def test_the_baseline_is_the_analysts_real_score_and_takes_no_episode_of_the_server(one_incident):
    with catalogue.open_episode(INCIDENT, 1, exam=True) as episode:
        analyst.play(Toolbox(episode))
        score = episode.call("grade").data["score"]
    assert score > 0
    assert one_incident.http.get("/baseline").json() == {"incident": score}
    assert one_incident.registry.episodes() == []


def test_the_server_describes_itself_as_openenv_asks(whole_catalogue):
    http = whole_catalogue.http
    assert http.get("/health").json() == {"status": "healthy"}
    assert http.get("/tasks").json()["tasks"] == [entry.name for entry in catalogue.entries()]
    document = http.get("/openapi.json").json()
    assert {"/reset", "/step", "/state"} <= document["paths"].keys()
    step = document["paths"]["/step"]["post"]["responses"]["200"]["content"]["application/json"]["schema"]
    jsonschema.validate(http.post("/reset").json(), step | {"components": document["components"]})
    probe = http.post("/mcp", json={})
    assert (probe.status_code, probe.json()["jsonrpc"]) == (200, "2.0")
