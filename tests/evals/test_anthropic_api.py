"""Anthropic's Messages API, through `eval` and the anthropic client, whose import alone takes seconds."""

import json

import pytest

from tests.evals.providers import OUT_OF_TOKENS, THOUGHT, Anthropic, refusal
from tests.evals.running import DISK_SCRIPT, lines, run_eval, run_model

pytestmark = pytest.mark.slow

KEY = "made-up/key-0123456789"
LOOK, DIAGNOSE, *FIXES, GRADE = DISK_SCRIPT
WORDY = {"tool": "check_logs", "arguments": {"view": "lines", "limit": 100}}
PRICES = {"input": 3, "cached_input": 0.3, "output": 15}
ADAPTIVE = {"thinking": {"type": "adaptive"}}


def play(folder, model, **settings):
    return run_model(folder, model, api="anthropic", **settings)


def prompt_tokens(reply):
    return sum(count for name, count in reply["usage"].items() if name.endswith("input_tokens"))


@pytest.mark.parametrize(
    ("cache", "write_price"), [({}, 3.75), ({"cache_control": {"type": "ephemeral", "ttl": "1h"}}, 6)]
)
def test_an_episode_passes_with_its_thinking_sent_back_and_each_prompt_cached(tmp_path, cache, write_price):
    many_blocks = [{"tool": "get_status"}] * 12
    with Anthropic([["Looking.", LOOK], many_blocks, "Hm.", DIAGNOSE, FIXES, GRADE]) as model:
        assert play(tmp_path, model, prices=PRICES, parameters=ADAPTIVE | cache) == 0
    (line,), (headers, last) = lines(tmp_path), model.requests[-1]
    assert (line["passed"], line["steps"], model.complaints) == (True, 4, [])
    assert headers["anthropic-version"] and headers["User-Agent"].startswith("Anthropic/Python")
    assert [one["content"] for one in last["messages"][1::2]] == [
        one["content"] for one in model.replies[:-1]
    ]

    *earlier, whole = map(prompt_tokens, model.replies)
    usage = line["usage"]
    assert (usage["input_tokens"], usage["cached_tokens"]) == (sum(earlier) + whole, sum(earlier))
    assert (usage["cache_write_tokens"], usage["reasoning_tokens"], usage["cut_prompts"]) == (whole, 600, 0)
    assert usage["cost_usd"] == pytest.approx((sum(earlier) * 0.3 + whole * write_price + 660 * 15) / 1e6)
    assert (
        json.loads((tmp_path / line["conversation"]).read_text())["messages"][2]["reasoning_content"]
        == THOUGHT
    )


def test_the_next_episode_reads_the_tools_from_the_cache_unless_caching_is_off(tmp_path):
    with Anthropic([GRADE] * 3) as model:
        options = "--model", "m", "--base-url", model.url.removesuffix("/v1"), "--api", "anthropic"
        assert run_eval(tmp_path / "on", *options, "--seeds", "0:2") == 0
        assert play(tmp_path / "off", model, parameters={"cache_control": None}) == 0
    first, second = (one["usage"] for one in lines(tmp_path / "on"))
    assert first["cached_tokens"] == 0 and second["cached_tokens"] > 0.8 * second["input_tokens"]
    assert "cache_control" not in json.dumps(model.requests[-1][1])


@pytest.mark.parametrize("thinking", [ADAPTIVE, {"thinking": {"type": "enabled", "budget_tokens": 20_000}}])
def test_a_full_context_is_shortened_without_sending_thinking_that_no_longer_holds(tmp_path, thinking):
    from anthropic.types import ContentBlockParam, Message
    from pydantic import TypeAdapter

    with Anthropic([WORDY] * 4 + DISK_SCRIPT[1:], context_tokens=4_500) as model:
        assert play(tmp_path, model, parameters=thinking) == 0
    assert lines(tmp_path)[0]["passed"] and set(model.complaints) == {model.TOO_LONG}
    messages = model.requests[-1][1]["messages"]
    assert messages[-2]["content"] == model.replies[-2]["content"]
    TypeAdapter(list[ContentBlockParam]).validate_python([b for one in messages for b in one["content"]])
    Message.model_validate(model.replies[0])


def test_cut_off_blank_and_overloaded_replies_cost_no_step(tmp_path):
    half_a_call = {"tool": "remediate", "arguments": {"action": "restart_service"}} | OUT_OF_TOKENS
    overloaded = *refusal("Overloaded", 529), {"Retry-After-Ms": "1"}
    with Anthropic([OUT_OF_TOKENS, half_a_call, "\n", *DISK_SCRIPT], faults=[None, overloaded]) as model:
        assert play(tmp_path, model) == 0
    (line,) = lines(tmp_path)
    assert (line["passed"], line["steps"], line["usage"]["retries"], model.complaints) == (True, 4, 1, [])


def test_a_reply_that_runs_into_the_end_of_the_context_is_paid_for_and_asked_for_again(tmp_path):
    usage = {"input_tokens": 0, "output_tokens": 7}
    full = 200, {"content": [], "stop_reason": "model_context_window_exceeded", "usage": usage}
    with Anthropic(DISK_SCRIPT, faults=[None, full]) as model:
        assert play(tmp_path, model) == 0
    (line,) = lines(tmp_path)
    assert (line["passed"], line["usage"]["shortenings"], line["usage"]["output_tokens"]) == (True, 1, 557)


def test_anthropics_key_goes_only_where_it_is_named_and_is_shown_nowhere(tmp_path, monkeypatch, capsys):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", f"X-Gateway-Key: {KEY}")
    with Anthropic([[f"I saw {KEY}", GRADE]], key=KEY) as model:
        assert play(tmp_path / "unsaid", model) == 2
        assert play(tmp_path / "said", model, api_key_env="ANTHROPIC_API_KEY") == 0
    assert KEY not in str(model.requests[0][0])
    assert KEY not in "".join(
        [*capsys.readouterr(), *(file.read_text() for file in tmp_path.rglob("*.json*"))]
    )
