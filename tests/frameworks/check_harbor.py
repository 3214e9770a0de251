"""Harbor itself runs exported tasks, in `scratch_environment` for want of Docker."""

import json
import sys
from pathlib import Path

import pytest

from tests.scripted_model import ScriptedModel


@pytest.fixture
def harbor(frameworks, run, tmp_path):
    """Runs one of Harbor's agents on the folder `tasks`, and gives each trial's folder and rewards."""

    def harbor(agent):
        run(
            frameworks / "harbor/bin/harbor",
            *f"run --path tasks --agent {agent} --job-name {agent} --n-concurrent 2 --quiet --yes".split(),
            *("--env", "scratch_environment:ScratchEnvironment"),
            PYTHONPATH=Path(__file__).parent,
            RCA_SERVER_BIN=tmp_path / "server/bin",
        )
        trials = {
            path.parent: json.loads(path.read_text()) for path in tmp_path.glob(f"jobs/{agent}/*/result.json")
        }
        assert [trial["exception_info"] for trial in trials.values()] == [None] * len(trials)
        return {folder: trial["verifier_result"]["rewards"] for folder, trial in trials.items()}

    return harbor


def test_the_oracle_earns_the_full_reward_from_the_exported_wheel_and_doing_nothing_earns_none(
    run, harbor, tmp_path
):
    run("rca-mcp", "export", "oncall_expert", "--seeds", "0:2", "--format", "harbor", "-o", "tasks")
    wheel = next(tmp_path.glob("tasks/*/environment/server/package/*.whl"))
    run("uv", "venv", "--python", sys.executable, "server")
    run(
        "uv",
        "pip",
        "install",
        "--python",
        "server",
        "--constraint",
        wheel.with_name("constraints.txt"),
        wheel,
    )

    solved = harbor("oracle")
    assert list(solved.values()) == [{"reward": 1, "passed": 1}] * 2
    idle = harbor("nop")
    assert list(idle.values()) == [{"reward": 0, "passed": 0}] * 2
    for folder, rewards in (solved | idle).items():
        (transcript,) = folder.glob("artifacts/transcripts/*.json")
        assert json.loads(transcript.read_text())["grade"]["score"] == rewards["reward"]


def test_rootcausebench_tasks_run_and_are_scored(run, harbor):
    run("rca-mcp", "export", "oncall_hard", "--seeds", "0:2", "--format", "rootcausebench", "-o", "tasks")

    assert [rewards["reward"] for rewards in harbor("oracle").values()] == [1, 1]
    assert [rewards["reward"] for rewards in harbor("nop").values()] == [0, 0]


def test_harbors_validator_takes_our_trajectories(frameworks, run, tmp_path):
    looks = [{"tool": "get_status"}, {"tool": "check_logs", "arguments": "{broken"}, {"tool": "no_such_tool"}]
    with ScriptedModel([looks, "Let me think.", {"tool": "grade"}]) as model:
        agents = f"--agent oracle --agent llm --model scripted --base-url {model.url}"
        run("rca-mcp", "eval", "oncall_easy", *agents.split(), "-o", "run")
    run("rca-mcp", "report", "run", "--format", "atif", "-o", "atif")

    trajectories = list(tmp_path.glob("atif/**/*.json"))
    assert len(trajectories) == 2
    for file in trajectories:
        run(frameworks / "harbor/bin/python", "-m", "harbor.utils.trajectory_validator", file)
