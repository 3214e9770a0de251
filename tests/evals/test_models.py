"""The `llm` agent, through `eval`, against scripted servers on loopback."""

import json

import pytest

from tests.evals.running import DISK_SCRIPT, lines, run_eval
from tests.scripted_model import DROP, HANG, ScriptedModel

KEY = "made-up/key-0123456789"
AT_ONCE = {"Retry-After-Ms": "1"}
LOOK, DIAGNOSE, *FIXES, GRADE = DISK_SCRIPT


def play(folder, model, *options):
    return run_eval(folder, "--model", "scripted", "--base-url", model.url, *options)


def messages(folder):
    return json.loads((folder / lines(folder)[0]["conversation"]).read_text())["messages"]


def everything_written(folder, capsys):
    return "".join([*capsys.readouterr(), *(file.read_text() for file in folder.rglob("*.json*"))])


def test_an_episode_finishes_through_rate_limits_errors_time_outs_and_hollow_answers(tmp_path):
    hollow = [(200, body, AT_ONCE) for body in ("<html>busy</html>", {"choices": []}, {"error": "upstream"})]
    with ScriptedModel(DISK_SCRIPT, faults=[429, 500, None, HANG, None, DROP, None, *hollow]) as model:
        assert play(tmp_path, model, "--timeout", 1) == 0
    (line,) = lines(tmp_path)
    assert (line["passed"], line["steps"], line["error"]) == (True, 4, None)
    assert line["usage"]["retries"] >= 7
    assert line["usage"]["output_tokens"] == 50


def test_broken_parallel_and_missing_calls_are_answered_and_cost_no_step(tmp_path):
    broken = [{"tool": "diagnose", "arguments": text} for text in ('{"service": "api', "[1]", '{"a": NaN}')]
    same_ids = [fix | {"id": "same"} for fix in FIXES]
    twice_encoded = DIAGNOSE | {"arguments": json.dumps(json.dumps(DIAGNOSE["arguments"])), "id": ""}
    script = ["Let me think \ud800.", broken, {"tool": "reboot"}, twice_encoded, [*same_ids, GRADE, LOOK]]
    with ScriptedModel(script) as model:
        assert play(tmp_path, model) == 0
    (line,) = lines(tmp_path)
    assert (line["passed"], line["steps"], line["usage"]["requests"]) == (True, 3, 5)
    results = [message["content"] for message in messages(tmp_path) if message["role"] == "tool"]
    assert 'You sent: {"service": "api' in results[0]
    assert "episode is over" in results[-1]


def test_a_model_that_stops_calling_tools_is_graded_as_it_stands(tmp_path):
    with ScriptedModel([DIAGNOSE], faults=[(400, {"error": {"code": "tool_use_failed"}})] * 4) as model:
        assert play(tmp_path / "refused", model) == 0
        assert play(tmp_path / "silent", model) == 0
    ([refused], [silent]) = lines(tmp_path / "refused"), lines(tmp_path / "silent")
    assert refused["error"] == silent["error"] == "the model made no well-formed tool call in 4 turns"
    assert refused["score"] == 0 < silent["score"] < 1


def test_a_full_context_loses_old_results_but_not_the_briefing_or_the_episode(tmp_path):
    wordy = {"tool": "check_logs", "arguments": {"view": "lines", "limit": 100}}
    with ScriptedModel([wordy] * 4 + DISK_SCRIPT[1:], context_tokens=4_000) as model:
        assert play(tmp_path, model) == 0
    last = model.requests[-1][1]["messages"]
    assert lines(tmp_path)[0]["passed"]
    assert last[:2] == messages(tmp_path)[:2]
    assert "cut to fit" in last[3]["content"] and "cut to fit" not in messages(tmp_path)[3]["content"]


def test_a_context_too_small_for_the_briefing_is_no_score(tmp_path, capsys):
    with ScriptedModel(DISK_SCRIPT, context_tokens=10) as model:
        assert play(tmp_path, model) == 2
    assert "the briefing alone fills the context" in capsys.readouterr().err
    assert lines(tmp_path) == []


def test_an_outage_in_the_middle_restarts_the_episode_and_is_no_miss(tmp_path):
    with ScriptedModel(DISK_SCRIPT, faults=[None, None, *[503] * 6]) as model:
        assert play(tmp_path, model) == 0
    ([line], [failure]) = lines(tmp_path), lines(tmp_path, "failures.jsonl")
    assert (line["passed"], line["steps"]) == (True, 4)
    assert (failure["cause"], failure["usage"]["output_tokens"]) == ("provider", 20)


def test_the_model_is_told_neither_the_incidents_name_nor_a_reward(tmp_path):
    with ScriptedModel([{"tool": "get_status"}, *DISK_SCRIPT]) as model:
        play(tmp_path, model)
    told = json.dumps(model.requests[-1][1]["messages"])
    assert "easy_disk_full" not in told and "reward" not in told


def test_each_model_of_a_file_gets_its_own_endpoint_key_parameters_and_prices(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("GOOD_KEY", KEY + "\n")
    with ScriptedModel([f"I saw {KEY}", *DISK_SCRIPT], key=KEY) as good, ScriptedModel([GRADE]) as lazy:
        (tmp_path / "models.yaml").write_text(f"""
            version: 1
            models:
              - name: good
                model: org/good-1
                base_url: {good.url}
                api_key_env: GOOD_KEY
                prices: {{input: 2, output: 10}}
                parameters: {{temperature: 0}}
              - {{name: lazy, base_url: "{lazy.url}/"}}
        """)
        assert run_eval(tmp_path, "--models", tmp_path / "models.yaml") == 0
    first, second = lines(tmp_path)
    assert [(one["agent"], one["passed"]) for one in (first, second)] == [("good", True), ("lazy", False)]
    assert first["usage"]["cost_usd"] == pytest.approx((first["usage"]["input_tokens"] * 2 + 600) / 1e6)
    assert second["usage"]["cost_usd"] is None
    assert (good.requests[0][1]["model"], good.requests[0][1]["temperature"]) == ("org/good-1", 0)
    assert lazy.requests[0][0]["Authorization"] is None
    assert KEY not in everything_written(tmp_path, capsys)


def test_nothing_meant_for_another_provider_goes_to_a_base_url(tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "HF_TOKEN"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway-Key: {KEY}")
    with ScriptedModel([GRADE]) as model, ScriptedModel([]) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert play(tmp_path / "unsaid", model) == 0
        assert play(tmp_path / "said", model, "--api-key-env", "OPENAI_API_KEY") == 0
    (unsaid, _), (said, _) = model.requests
    assert KEY not in str(unsaid)
    assert said["Authorization"] == f"Bearer {KEY}"
    assert proxy.requests == []


def test_a_redirect_is_not_followed(tmp_path, capsys):
    with ScriptedModel([GRADE]) as other:
        moved = 307, "", {"Location": f"{other.url}/chat/completions"}
        with ScriptedModel([GRADE], faults=[moved]) as model:
            assert play(tmp_path, model) == 2
    assert other.requests == []
    assert "redirects aren't followed" in capsys.readouterr().err


@pytest.mark.parametrize("faults", [[], [(403, {"error": {"message": f"{'x' * 290} {KEY} is barred"}})]])
def test_a_refused_key_stops_the_run_at_once_and_is_shown_nowhere(tmp_path, monkeypatch, capsys, faults):
    monkeypatch.setenv("MINE", KEY)
    with ScriptedModel([GRADE], key="another", faults=faults) as model:
        assert play(tmp_path, model, "--api-key-env", "MINE", "--seeds", "0:50") == 2
    assert (len(model.requests), lines(tmp_path)) == (1, [])
    assert KEY[:7] not in everything_written(tmp_path, capsys)


def test_a_wrong_endpoint_can_be_corrected_until_something_is_scored(tmp_path, capsys):
    with ScriptedModel([GRADE]) as model, ScriptedModel([GRADE]) as other:
        assert run_eval(tmp_path, "--model", "scripted", "--base-url", model.url.removesuffix("/v1")) == 2
        assert play(tmp_path, model) == 0
        assert play(tmp_path, other) == 2
    assert "scripted with different base_url" in capsys.readouterr().err
    assert lines(tmp_path, "failures.jsonl") == []


def test_a_model_with_no_score_can_be_corrected_beside_an_agent_that_has_some(tmp_path):
    with ScriptedModel([GRADE]) as model:
        wrong = "--model", "scripted", "--base-url", model.url.removesuffix("/v1")
        assert run_eval(tmp_path, "--agent", "oracle", *wrong) == 1
        assert play(tmp_path, model, "--agent", "oracle") == 0
    assert [one["agent"] for one in lines(tmp_path)] == ["oracle", "scripted"]
