"""A drawn lab incident, through each way in. They share one draw, by way of the cache."""

import json

import pytest

import rca_mcp
from rca_mcp.cli import main
from rca_mcp.serve.settings import Settings
from tests.evals.running import run_eval
from tests.exporters.exported import one_task, run, verified
from tests.exporters.test_harbor import server_options
from tests.serve.running import serving

pytestmark = pytest.mark.slow

NAME, SEED = "lab_medium", 0


def test_a_harbor_task_is_solved_on_a_server_that_keeps_saying_call_again(tmp_path):
    with serving(Settings(NAME, SEED, exam=True, max_wait_seconds=1)) as server:
        while (reset := server.http.post("/reset")).status_code == 503:
            pass
        assert reset.json()["observation"]["available_commands"] == server.registry.offered.tool_names
        task = one_task(NAME, "harbor", tmp_path / "tasks", SEED)
        assert server_options(task) == (NAME, SEED)
        (tmp_path / "bin").mkdir()
        (task / "environment/rca.py").rename(tmp_path / "bin/rca")
        solved = run(task / "solution/solve.sh", root=tmp_path, url=server.url, timeout=600)
        assert solved.returncode == 0, solved.stderr
        assert verified(task, tmp_path, server.url)["passed"]


def test_a_frozen_lab_instance_is_played_comparably_and_reported(tmp_path, capsys):
    manifest = tmp_path / "ours_v1.yaml"
    assert main(["freeze", NAME, "--seeds", str(SEED), "-o", str(manifest)]) == 0
    capsys.readouterr()
    assert run_eval(tmp_path / "run", "--agent", "oracle", "--json", suite=manifest) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["frozen_sets"][0]["comparable"] and summary["agents"][0]["pass_rate"]["mean"] == 1
    assert main(["report", str(tmp_path / "run"), "-o", str(tmp_path / "report.html")]) == 0


def test_the_gymnasium_environment_opens_it():
    with rca_mcp.make_env("lab", seeds=[SEED]) as env:
        _, info = env.reset(options={"incident": NAME})
        text, *_, stepped = env.step({"tool": "read_code"})
    assert "read_code" in [tool["name"] for tool in info["tools"]]
    assert not stepped["step"].is_error and "services/" in text
