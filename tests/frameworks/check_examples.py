"""Each example, run as its docstring says, earns what the same calls earn on the Python API."""

import json
import sys
from pathlib import Path

import pytest

import rca_mcp
from rca_mcp.agents.oracle import moves
from tests.scripted_model import ScriptedModel

EXAMPLES = Path(__file__).parents[2] / "clients" / "examples"
INCIDENT, SOLVED, OTHER = "oncall_easy", 3, 4


@pytest.fixture(scope="module")
def calls():
    """Two mistakes and then the solution of one seed. There is no `grade`: ending is left to the example."""
    with rca_mcp.open_episode(INCIDENT, SOLVED) as episode:
        mistakes = [("check_logs", {"service": "no-such-service"})] * 2
        return [("get_status", {}), *mistakes, *moves(episode.incident.key)]


@pytest.fixture(scope="module")
def scores(calls):
    found = {}
    for seed in (SOLVED, OTHER):
        with rca_mcp.open_episode(INCIDENT, seed, exam=True) as episode:
            for tool, arguments in calls:
                episode.call(tool, **arguments)
            found[seed] = episode.call("grade").data["score"]
    assert found[SOLVED] == 1 > found[OTHER]
    return found


@pytest.fixture
def model(calls):
    with ScriptedModel([{"tool": tool, "arguments": arguments} for tool, arguments in calls]) as model:
        yield model
    read = json.dumps([request["messages"] for _, request in model.requests])
    assert "no-such-service" in read
    assert INCIDENT not in read and "reward so far" not in read and '\\"reward\\"' not in read


def test_inspect_ai(frameworks, run, model, scores, tmp_path):
    inspect = frameworks / "inspect/bin/inspect"
    options = f"--model openai-api/local/scripted -T incident={INCIDENT} -T seeds=2 -T first_seed={SOLVED}"
    (tmp_path / "inspect_task.py").write_bytes((EXAMPLES / "inspect_task.py").read_bytes())
    run(
        inspect, "eval", "inspect_task.py", *options.split(), LOCAL_BASE_URL=model.url, LOCAL_API_KEY="unused"
    )

    log = json.loads(run(inspect, "log", "dump", *tmp_path.glob("logs/*.eval")))
    assert log["status"] == "success", log.get("error")
    earned = {one["metadata"]["seed"]: one["scores"]["graded"]["value"]["score"] for one in log["samples"]}
    assert earned == scores


def test_pydantic_ai(frameworks, run, model, scores):
    printed = run(
        frameworks / "pydantic/bin/python",
        EXAMPLES / "pydantic_ai_agent.py",
        *f"openai-chat:scripted --incident {INCIDENT} --seed {SOLVED}".split(),
        OPENAI_BASE_URL=model.url,
        OPENAI_API_KEY="unused",
    )
    assert f"score={scores[SOLVED]:.3f} passed=True" in printed


def test_verifiers(frameworks, run, model, scores, tmp_path):
    options = f"""
        verifiers_env --model scripted --client.base-url {model.url} --client.api-key-var OPENAI_API_KEY
        --env.taskset.incident {INCIDENT} --env.taskset.seeds 2 --env.taskset.first-seed {SOLVED}
        --no-push --no-rich
    """
    run(frameworks / "verifiers/bin/vf-eval", *options.split(), PYTHONPATH=EXAMPLES, OPENAI_API_KEY="unused")

    (results,) = tmp_path.glob("outputs/*/traces.jsonl")
    traces = [trace for line in results.read_text().splitlines() for trace in json.loads(line)["traces"]]
    assert {one["task"]["data"]["seed"]: one["rewards"]["rubric"]["score"] for one in traces} == scores


def test_rollouts(run, model, scores):
    model.script.insert(1, {"tool": "check_logs", "arguments": "{broken"})
    options = f"--base-url {model.url} --incident {INCIDENT} --seeds 2 --first-seed {SOLVED} --group-size 2"
    printed = run(sys.executable, EXAMPLES / "rollouts.py", "scripted", *options.split())

    rollouts = [json.loads(line) for line in printed.splitlines()]
    assert [(one["seed"], one["score"]) for one in rollouts] == sorted([*scores.items()] * 2)
    for one in rollouts:
        assert sum(one["rewards"]) == pytest.approx(one["score"])
        assert len(one["rewards"]) == sum(message["role"] == "assistant" for message in one["messages"])
