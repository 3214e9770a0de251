"""The ways in which servers of chat completions differ, through `eval` and the openai client."""

import json

import openai  # noqa: F401  Imported now, so that no episode's time limit is spent on it.
import pytest

from rca_mcp.agents.llm import endpoint
from rca_mcp.cli import main
from tests.evals.providers import THOUGHT, Gemini, Kimi, Ollama, OneWayThinker, Thinker
from tests.evals.running import DISK_SCRIPT, lines, run_model
from tests.scripted_model import ScriptedModel

WORDY = {"tool": "check_logs", "arguments": {"view": "lines", "limit": 100}}
LONG_SCRIPT = [WORDY] * 4 + DISK_SCRIPT[1:]


def turns_sent_last(model):
    return [one for one in model.requests[-1][1]["messages"] if one["role"] == "assistant"]


@pytest.fixture
def pauses(monkeypatch):
    """The pauses between retries, which are noted instead of waited for."""
    noted = []
    monkeypatch.setattr(endpoint, "time", type("Clock", (), {"sleep": noted.append}))
    return noted


def test_the_reasoning_of_vllm_and_ollama_is_sent_back_and_exported(tmp_path):
    with Thinker(DISK_SCRIPT, "reasoning") as model:
        assert run_model(tmp_path, model) == 0
    assert [(one["reasoning"], "reasoning_content" in one) for one in turns_sent_last(model)] == [
        (THOUGHT, False)
    ] * 4
    assert main(["report", str(tmp_path), "--format", "atif", "-o", str(tmp_path / "atif")]) == 0
    (file,) = (tmp_path / "atif").rglob("*.json")
    assert json.loads(file.read_text())["steps"][-1]["reasoning_content"] == THOUGHT


@pytest.mark.slow
def test_reasoning_is_left_out_for_a_server_that_refuses_its_own_field(tmp_path):
    with OneWayThinker(DISK_SCRIPT, "reasoning") as model:
        assert run_model(tmp_path, model) == 0
    (line,) = lines(tmp_path)
    assert (line["passed"], line["usage"]["retries"]) == (True, 1)


def test_every_turn_keeps_some_reasoning_for_deepseek_and_kimi_when_the_context_is_cut(tmp_path):
    with Kimi(LONG_SCRIPT, "reasoning_content", thoughtless={5}, context_tokens=4_000) as model:
        assert run_model(tmp_path, model) == 0
    (line,) = lines(tmp_path)
    first, *_, last = turns_sent_last(model)
    assert line["passed"] and line["usage"]["shortenings"] > 0 == line["usage"]["cut_prompts"]
    assert (len(first["reasoning_content"]) < len(THOUGHT), last["reasoning_content"]) == (True, THOUGHT)


@pytest.mark.parametrize(
    ("script", "num_ctx"),
    [
        (LONG_SCRIPT, 4_096),
        *(pytest.param(one, 2_048, marks=pytest.mark.slow) for one in (DISK_SCRIPT, ["Hello?"])),
    ],
)
def test_an_episode_whose_prompt_ollama_cut_has_no_score_and_is_not_played_again(
    tmp_path, capsys, script, num_ctx
):
    with Ollama(script, num_ctx) as model:
        assert run_model(tmp_path, model, "--seeds", "0:5") == 2
    (failure,) = lines(tmp_path, "failures.jsonl")
    assert (lines(tmp_path), failure["cause"], failure["usage"]["cut_prompts"]) == ([], "limit", 1)
    assert model.cuts in (1, 2)
    assert "OLLAMA_CONTEXT_LENGTH" in capsys.readouterr().err


@pytest.mark.slow
def test_a_prompt_that_another_server_seems_to_have_cut_is_scored_with_a_warning(tmp_path, capsys):
    with Ollama(LONG_SCRIPT, 4_096, fingerprint=None) as model:
        assert run_model(tmp_path, model) == 0
    assert 0 < lines(tmp_path)[0]["usage"]["cut_prompts"] <= model.cuts
    capsys.readouterr()
    assert main(["report", str(tmp_path), "--json"]) == 0
    assert "too few tokens" in json.loads(capsys.readouterr().out)["warnings"][-1]


@pytest.mark.slow
@pytest.mark.parametrize(("num_ctx", "settings"), [(32_768, {}), (6_000, {"context_tokens": 6_000})])
def test_ollama_cuts_nothing_if_its_context_is_large_enough_or_its_size_is_given(tmp_path, num_ctx, settings):
    with Ollama(LONG_SCRIPT, num_ctx) as model:
        assert run_model(tmp_path, model, **settings) == 0
    (line,) = lines(tmp_path)
    assert (line["passed"], model.cuts, line["usage"]["shortenings"] > 0) == (True, 0, bool(settings))


def test_geminis_thinking_is_paid_for_and_its_rate_limit_restarts_no_episode(tmp_path):
    with Gemini(DISK_SCRIPT, quota=3, closed_seconds=0.2) as model:
        assert run_model(tmp_path, model, prices={"input": 0, "output": 10}, retries=0) == 0
    usage = lines(tmp_path)[0]["usage"]
    assert (usage["output_tokens"], usage["reasoning_tokens"], usage["cost_usd"]) == (8_050, 8_000, 0.0805)
    assert (model.replies, usage["retries"] > 0, lines(tmp_path, "failures.jsonl")) == (5, True, [])


def test_geminis_delay_is_waited_for_and_an_episode_that_outwaits_its_limit_is_paid_for_once(
    tmp_path, pauses
):
    with Gemini(DISK_SCRIPT, quota=3, closed_seconds=9_999, delay="149s") as model:
        assert run_model(tmp_path, model) == 1
    (failure,) = lines(tmp_path, "failures.jsonl")
    assert len(pauses) == 4 and all(150 <= one <= 152 for one in pauses)
    assert (failure["cause"], model.replies) == ("limit", 3)
    assert failure["message"].endswith("429: You exceeded your current quota.")


@pytest.mark.slow
def test_a_daily_quota_or_an_empty_account_is_not_waited_for(tmp_path, pauses, capsys):
    no_credit = 429, {"error": {"code": "insufficient_quota", "message": "Check your plan."}}
    with Gemini(DISK_SCRIPT, quota=3, closed_seconds=9_999, per="Day") as gemini:
        assert run_model(tmp_path / "gemini", gemini, "--seeds", "0:9") == 2
    with ScriptedModel(DISK_SCRIPT, faults=[no_credit]) as unpaid:
        assert run_model(tmp_path / "unpaid", unpaid, "--seeds", "0:9") == 2
    assert (pauses, len(gemini.requests), len(unpaid.requests)) == ([], 4, 1)
    assert "quota or credit is used up" in capsys.readouterr().err


@pytest.mark.slow
def test_a_rate_limit_that_names_no_delay_is_given_more_than_a_minute(tmp_path, pauses):
    with ScriptedModel(DISK_SCRIPT, faults=[None, *[(429, "Slow down.")] * 8]) as model:
        assert run_model(tmp_path, model) == 0
    assert sum(pauses) > 60 and lines(tmp_path, "failures.jsonl") == []


@pytest.mark.slow
def test_a_server_that_leaves_the_tools_out_of_the_prompt_is_named_as_the_likely_cause(tmp_path):
    with ScriptedModel([]) as without_tools, Ollama([], 32_768) as with_tools:
        assert run_model(tmp_path / "without", without_tools) == run_model(tmp_path / "with", with_tools) == 0
    assert "check its chat template" in lines(tmp_path / "without")[0]["error"]
    assert lines(tmp_path / "with")[0]["error"] == "the model made no well-formed tool call in 4 turns"


@pytest.mark.slow
def test_a_model_is_not_scored_on_time_that_ran_out_in_a_pause_for_its_provider(tmp_path):
    with Gemini(DISK_SCRIPT, quota=1, closed_seconds=9_999, delay="59s") as model:
        assert run_model(tmp_path, model, "--episode-timeout", 5) == 1
    (failure,) = lines(tmp_path, "failures.jsonl")
    assert "pauses for the provider" in failure["message"]
