import json
import sys
import time

import pytest

from rca_mcp.evals import play
from tests.evals.running import DISK_SCRIPT, OWN, lines, mark, run_eval, survivors
from tests.scripted_model import HANG, ScriptedModel

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="it needs signals")]

LIMIT = "--episode-timeout", 1.5


@pytest.fixture(scope="module")
def diagnosed(tmp_path_factory):
    """The score and the steps of an episode that ends after a right diagnosis."""
    folder = tmp_path_factory.mktemp("diagnosed")
    run_eval(folder, "--agent", OWN + "crashes_after_diagnosing")
    (result,) = lines(folder)
    assert 0 < result["score"] < 1
    return result["score"], result["steps"]


@pytest.mark.parametrize(
    ("agent", "jobs"), [("spins_in_a_task", 0), ("acts_when_interrupted", 0), ("holds_the_interpreter", 1)]
)
def test_a_hung_function_is_graded_as_it_stood_at_the_limit(tmp_path, capsys, diagnosed, agent, jobs):
    assert run_eval(tmp_path, "--agent", OWN + agent, *LIMIT, "--json", jobs=jobs) == 0
    (result,) = lines(tmp_path)
    assert (result["score"], result["steps"]) == diagnosed
    assert (result["timed_out"], result["error"]) == (True, "it reached the time limit of 1.5 s")
    (summary,) = json.loads(capsys.readouterr().out)["agents"]
    assert (summary["timeouts"], summary["agent_errors"], lines(tmp_path, "failures.jsonl")) == (1, 0, [])


def test_a_hung_functions_worker_and_children_end_and_the_run_goes_on(tmp_path):
    assert (
        run_eval(tmp_path, "--agent", OWN + "sleeps", "--agent", "oracle", "--episode-timeout", 3, jobs=1)
        == 0
    )
    assert [(one["timed_out"], one["passed"]) for one in lines(tmp_path)] == [(True, False), (False, True)]
    assert survivors() == []


def test_a_hung_model_keeps_its_messages_and_its_tokens(tmp_path, diagnosed):
    import openai  # noqa: F401 - It is slow to import, and the limit is short.

    with ScriptedModel(DISK_SCRIPT[1:], faults=[None, HANG]) as model:
        assert run_eval(tmp_path, "--model", "m", "--base-url", model.url, "--episode-timeout", 4) == 0
    (result,) = lines(tmp_path)
    assert (result["timed_out"], result["score"], result["usage"]["output_tokens"]) == (
        True,
        diagnosed[0],
        10,
    )
    assert json.loads((tmp_path / result["conversation"]).read_text())["messages"][-1]["role"] == "tool"


def test_opening_the_incident_takes_none_of_the_agents_time(tmp_path, monkeypatch):
    load = play.load_incident
    monkeypatch.setattr(play, "load_incident", lambda *given: time.sleep(1.6) or load(*given))
    assert run_eval(tmp_path, "--agent", OWN + "crashes_after_diagnosing", *LIMIT) == 0
    assert [(one["timed_out"], one["steps"]) for one in lines(tmp_path)] == [(False, 1)]


def test_a_run_resumes_with_another_limit_only_if_no_score_would_differ(tmp_path, capsys):
    agents = "--agent", OWN + "fixes_the_disk"
    assert run_eval(tmp_path, *agents) == 0
    assert run_eval(tmp_path, *agents, "--episode-timeout", 0.0001) == 2
    assert "over this --episode-timeout" in capsys.readouterr().err
    agents += "--agent", OWN + "acts_when_interrupted"
    assert run_eval(tmp_path, *agents, "--episode-timeout", lines(tmp_path)[0]["seconds"]) == 0
    assert run_eval(tmp_path, *agents) == 2
    assert "has stopped" in capsys.readouterr().err


@pytest.mark.parametrize("seconds", ["0", "-1", "nan", "inf"])
def test_a_bad_limit_is_refused(tmp_path, capsys, seconds):
    assert run_eval(tmp_path, "--agent", "oracle", "--episode-timeout", seconds) == 2
    assert "takes seconds" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("agent", "workers"), [("leaks_memory", 2), ("leaks_threads", 2), ("loads_a_model_once", 1)]
)
def test_a_worker_is_replaced_when_its_agent_leaks(tmp_path, agent, workers):
    assert run_eval(tmp_path, "--agent", OWN + agent, "--attempts", 4, jobs=1) == 0
    assert len(set(mark("workers").read_text().split())) == workers
    assert lines(tmp_path, "failures.jsonl") == []
