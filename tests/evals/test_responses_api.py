"""OpenAI's Responses API, through `eval` and the openai client."""

import json

import pytest

from tests.evals.providers import OUT_OF_TOKENS, THOUGHT, OpenAiResponses
from tests.evals.running import DISK_SCRIPT, lines, run_eval, run_model
from tests.scripted_model import ScriptedModel

LOOK, DIAGNOSE, *FIXES, GRADE = DISK_SCRIPT
WORDY = {"tool": "check_logs", "arguments": {"view": "lines", "limit": 100}}
SCRIPT = [["Looking.", LOOK], OUT_OF_TOKENS, "Hm.", DIAGNOSE, FIXES, GRADE]


def test_an_episode_passes_with_its_reasoning_sent_back_and_its_cache_priced(tmp_path):
    prices, effort = {"input": 2, "cached_input": 0.2, "output": 10}, {"reasoning": {"effort": "high"}}
    with OpenAiResponses(SCRIPT) as model:
        assert run_model(tmp_path, model, api="responses", prices=prices, parameters=effort) == 0
    (line,), last = lines(tmp_path), model.requests[-1][1]
    assert (line["passed"], line["steps"], model.complaints) == (True, 4, [])
    assert (last["store"], last["reasoning"]) == (False, {"effort": "high"})
    assert {tool["strict"] for tool in last["tools"]} == {False}
    complete = [one for one in model.replies[:-1] if one["status"] == "completed"]
    assert [item for item in last["input"] if "id" in item] == [
        item for one in complete for item in one["output"]
    ]

    *earlier, whole = (one["usage"]["input_tokens"] for one in model.replies)
    usage = line["usage"]
    assert (usage["cached_tokens"], usage["cache_write_tokens"], usage["reasoning_tokens"]) == (
        sum(earlier),
        whole,
        600,
    )
    assert usage["cost_usd"] == pytest.approx((sum(earlier) * 0.2 + whole * 2.5 + 660 * 10) / 1e6)

    turn = json.loads((tmp_path / line["conversation"]).read_text())["messages"][2]
    assert (turn["content"], turn["reasoning_content"]) == ("Looking.", THOUGHT)
    assert set(turn) == {"role", "content", "reasoning_content", "tool_calls"}


def test_a_model_that_refuses_tools_on_chat_completions_names_the_way_out(tmp_path, capsys):
    said = "Function tools are not supported for m in /v1/chat/completions. Please use /v1/responses instead."
    with ScriptedModel([], faults=[(400, {"error": {"message": said}})]) as chat:
        assert run_eval(tmp_path, "--model", "m", "--base-url", chat.url) == 2
    assert "--api responses" in " ".join(capsys.readouterr().err.split())
    with OpenAiResponses([GRADE]) as model:
        assert run_eval(tmp_path, "--model", "m", "--base-url", model.url, "--api", "responses") == 0


@pytest.mark.slow
def test_a_full_context_is_shortened_into_items_that_the_clients_own_types_allow(tmp_path):
    from openai.types.responses import Response, ResponseInputItemParam
    from pydantic import TypeAdapter

    with OpenAiResponses([["More.", WORDY]] * 4 + DISK_SCRIPT[1:], context_tokens=4_500) as model:
        assert run_model(tmp_path, model, api="responses") == 0
    assert lines(tmp_path)[0]["passed"] and set(model.complaints) == {model.TOO_LONG}
    items = model.requests[-1][1]["input"]
    assert items[1] == {"type": "message", "role": "assistant", "content": "More.", "phase": "commentary"}
    assert items[-3] == model.replies[-2]["output"][0]
    TypeAdapter(list[ResponseInputItemParam]).validate_python(items)
    Response.model_validate(model.replies[0])


@pytest.mark.slow
def test_a_failed_response_is_retried_and_paid_for_and_a_plain_model_is_not_asked_for_reasoning(tmp_path):
    usage = {"input_tokens": 0, "output_tokens": 7}
    failed = 200, {"status": "failed", "output": [], "usage": usage}, {"Retry-After-Ms": "1"}
    plain = 400, {"error": {"message": "Encrypted content is not supported with this model."}}
    with OpenAiResponses(DISK_SCRIPT, faults=[plain, failed]) as model:
        assert run_model(tmp_path, model, api="responses") == 0
    (line,) = lines(tmp_path)
    assert (line["passed"], line["usage"]["retries"], line["usage"]["output_tokens"]) == (True, 2, 557)


@pytest.mark.slow
def test_a_model_that_only_thinks_until_its_limit_is_graded_with_that_reason(tmp_path):
    with OpenAiResponses([OUT_OF_TOKENS] * 4) as model:
        assert run_model(tmp_path, model, api="responses") == 0
    assert "cut off at the limit on output tokens" in lines(tmp_path)[0]["error"]
