"""`eval --max-cost`, against what a scripted server has really been asked to write."""

import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from rca_mcp.agents.llm.spending import EpisodeAccount, SpendingFile
from rca_mcp.agents.provider import LimitError
from tests.evals.running import DISK, DISK_SCRIPT, lines, run_eval, run_model
from tests.scripted_model import HANG, ScriptedModel

A_CENT_A_REPLY = {"input": 0, "output": 1_000}
GRADE = DISK_SCRIPT[-1]


def play(folder, model, limit, *options, jobs=0):
    return run_model(folder, model, "--max-cost", limit, *options, jobs=jobs, prices=A_CENT_A_REPLY)


def spent(folder):
    return SpendingFile(folder / "spending.json").read().total_usd


def test_a_run_stops_between_episodes_and_resumes_only_under_a_higher_limit(tmp_path, capsys):
    with ScriptedModel(["Hm.", GRADE]) as model:
        for _ in range(2):
            assert play(tmp_path, model, 0.05, "--seeds", "0:3") == 1
            assert (len(lines(tmp_path)), len(model.requests), spent(tmp_path)) == (2, 4, 0.04)
            assert "has spent $0.0400, and --max-cost leaves too little" in capsys.readouterr().err
        assert play(tmp_path, model, 0.06, "--seeds", "0:3", "--json") == 0
    assert json.loads(capsys.readouterr().out)["spent_usd"] == 0.06
    assert lines(tmp_path, "failures.jsonl") == []


def test_an_episode_that_reaches_the_limit_is_stopped_and_has_no_score(tmp_path):
    with ScriptedModel(DISK_SCRIPT) as model:
        assert play(tmp_path, model, 0.03) == 1
    (failure,) = lines(tmp_path, "failures.jsonl")
    assert (len(model.requests), lines(tmp_path), failure["cause"]) == (3, [], "limit")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (("--max-cost", "nan", "--agent", "oracle"), "above 0"),
        (("--max-cost", 1, "--agent", "oracle"), "this run has none"),
        (("--max-cost", 1, "--model", "m", "--base-url", "http://127.0.0.1:1/v1"), "needs the prices of m"),
    ],
)
def test_a_limit_that_cannot_be_kept_is_refused_before_anything_is_played(tmp_path, capsys, options, said):
    assert run_eval(tmp_path / "run", *options) == 2
    assert said in capsys.readouterr().err and not (tmp_path / "run").exists()


def test_a_node_that_cannot_see_the_file_counts_from_when_its_episode_began(tmp_path):
    account = EpisodeAccount(SpendingFile(tmp_path / "elsewhere" / "spending.json"), "one", 1, 0.75)
    account.record(0.2)
    account.check(0.2)
    with pytest.raises(LimitError):
        account.check(0.25)
    assert list(tmp_path.iterdir()) == []


def test_the_first_version_of_the_file_opens():
    assert spent(Path(__file__).parents[1] / "released" / "spending-1") == 1.75


@pytest.mark.slow
def test_a_provider_that_counts_no_tokens_is_not_run_under_a_limit(tmp_path, capsys):
    uncounted = 200, {"choices": [{"message": {"content": "Hm."}}]}
    with ScriptedModel(DISK_SCRIPT, faults=[uncounted]) as model:
        assert play(tmp_path, model, 1, "--seeds", "0:9") == 2
    assert len(model.requests) == 1 and "reports no token counts" in capsys.readouterr().err


@pytest.mark.slow
def test_failed_tries_and_runs_with_no_spending_file_count(tmp_path, capsys):
    with ScriptedModel(["Hm.", GRADE], faults=[None, *[503] * 6]) as model:
        assert run_model(tmp_path, model, prices=A_CENT_A_REPLY) == 0
        assert spent(tmp_path) == 0.03
        (tmp_path / "spending.json").write_text("{")
        assert play(tmp_path, model, 0.04, "--seeds", "0:2") == 2
        assert "delete it to count from the results again" in capsys.readouterr().err
        (tmp_path / "spending.json").unlink()
        assert play(tmp_path, model, 0.04, "--seeds", "0:2") == 1
    assert (len(lines(tmp_path)), spent(tmp_path)) == (1, 0.03)


class _CheapAtFirst(ScriptedModel):
    """Ends its first episode at once. The next three begin together, and would each take 30 turns."""

    def __init__(self):
        super().__init__([GRADE])
        self.together = threading.Barrier(3, timeout=60)

    def answer(self, request, authorization):
        if len(self.requests) > 1:
            self.script = [{"tool": "get_status"}] * 30
            if len(request["messages"]) == 2:
                self.together.wait()
        return super().answer(request, authorization)


@pytest.mark.slow
def test_workers_share_one_limit_and_pass_it_by_less_than_a_request_each(tmp_path):
    with _CheapAtFirst() as model:
        assert play(tmp_path, model, 0.2, "--seeds", "0:9", jobs=3) == 1
    assert 20 <= len(model.requests) <= 22
    assert spent(tmp_path) == pytest.approx(len(model.requests) / 100)
    assert [one["cause"] for one in lines(tmp_path, "failures.jsonl")] == ["limit"] * 3


@pytest.mark.slow
def test_what_a_killed_run_spent_counts_when_it_resumes(tmp_path):
    with ScriptedModel(DISK_SCRIPT, faults=[None, None, None, HANG]) as model:
        settings = {"name": "scripted", "base_url": model.url, "prices": A_CENT_A_REPLY}
        (tmp_path / "models.yaml").write_text(json.dumps({"version": 1, "models": [settings]}))
        command = (
            sys.executable,
            "-m",
            "rca_mcp",
            "eval",
            DISK,
            "--models",
            "models.yaml",
            "-o",
            ".",
            "--jobs",
            "0",
        )
        with subprocess.Popen(command, cwd=tmp_path) as runner:
            deadline = time.monotonic() + 60
            while len(model.requests) < 4 and time.monotonic() < deadline:
                time.sleep(0.02)
            runner.kill()
        assert play(tmp_path, model, 0.05) == 1
    assert (len(model.requests), spent(tmp_path), lines(tmp_path)) == (6, 0.05, [])


@pytest.mark.slow
def test_a_refused_key_is_not_mistaken_for_the_limit(tmp_path, capsys):
    with ScriptedModel([GRADE], key="another") as model:
        assert play(tmp_path, model, 1, "--seeds", "0:9", jobs=2) == 2
    assert "--max-cost" not in capsys.readouterr().err
