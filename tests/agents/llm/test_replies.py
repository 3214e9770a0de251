import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rca_mcp.agents.llm.apis import APIS
from rca_mcp.agents.llm.apis.openai_usage import OpenAiUsage
from rca_mcp.agents.llm.models import ModelConfig
from rca_mcp.agents.llm.refusals import read_refusal
from rca_mcp.agents.llm.tokens import TokenCounts

VALUES = st.recursive(
    st.none() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)
CALLS = st.tuples(
    st.sampled_from([None, "", "old", "call00001", 7]),
    st.none() | st.text(max_size=5),
    VALUES | VALUES.map(json.dumps),
)


def reply_to(api, body):
    model = ModelConfig(name="m", base_url="http://127.0.0.1:1/v1", api=api)
    return APIS[api](model).reply(json.dumps(body), {"old"})


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(CALLS, min_size=1, max_size=4))
def test_whatever_a_model_sends_becomes_a_history_that_providers_accept(calls):
    as_chat = [{"id": id_, "function": {"name": name, "arguments": given}} for id_, name, given in calls]
    written = reply_to("chat", {"choices": [{"message": {"tool_calls": as_chat}}]}).message["tool_calls"]
    repaired = [(one["id"], json.loads(one["function"]["arguments"])) for one in written]
    assert len({id_ for id_, _ in repaired} - {"", "old"}) == len(calls)
    assert all(isinstance(arguments, dict) for _, arguments in repaired)

    output = [
        {"type": "function_call", "call_id": id_, "name": name, "arguments": given}
        for id_, name, given in calls
    ]
    items = reply_to("responses", {"output": output}).parts
    assert [(one["call_id"], json.loads(one["arguments"])) for one in items] == repaired

    content = [{"type": "tool_use", "id": id_, "name": name, "input": given} for id_, name, given in calls]
    assert [
        (one["id"], one["input"]) for one in reply_to("anthropic", {"content": content}).parts
    ] == repaired


def test_reasoning_and_its_signatures_are_kept_to_be_sent_back():
    call = {"id": "a", "function": {"name": "grade", "arguments": ""}, "extra_content": {"signature": "s"}}
    message = {"content": [{"text": "Done."}], "reasoning_content": "Why", "tool_calls": [call]}
    reply = reply_to("chat", {"choices": [{"message": message}]})
    assert (reply.message["content"], reply.message["reasoning_content"]) == ("Done.", "Why")
    assert reply.message["tool_calls"][0]["extra_content"] == {"signature": "s"}
    assert (reply.calls[0].arguments, reply.calls[0].mistake) == ({}, None)


def test_a_call_that_was_cut_off_before_its_arguments_is_not_made():
    message = {"tool_calls": [{"id": "a", "function": {"name": "grade", "arguments": ""}}]}
    (call,) = reply_to("chat", {"choices": [{"message": message, "finish_reason": "length"}]}).calls
    assert "cut off" in call.mistake


def test_reasoning_that_is_only_an_id_is_not_sent_back_and_nothing_refers_to_it():
    call = {"type": "function_call", "call_id": "c", "name": "grade", "arguments": "{}"}
    output = [{"type": "reasoning", "id": "rs_1", "summary": []}, call | {"id": "fc_1"}]
    assert reply_to("responses", {"output": output}).parts == (call,)


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        ({"completion_tokens": 5, "total_tokens": 915}, {"output": 815, "reasoning": 810}),
        ({"total_tokens": 915}, {"output": 815}),
        ({"completion_tokens": 5, "total_tokens": 0}, {"output": 5}),
        ({"completion_tokens": 5, "prompt_cache_hit_tokens": 64}, {"output": 5, "cached": 64}),
        (
            {
                "completion_tokens": 815,
                "total_tokens": 915,
                "completion_tokens_details": {"reasoning_tokens": 800},
            },
            {"output": 815, "reasoning": 800},
        ),
    ],
)
def test_thinking_is_counted_once_wherever_a_provider_puts_it(usage, counts):
    assert OpenAiUsage.model_validate({"prompt_tokens": 100, **usage}).counts() == TokenCounts(100, **counts)


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after": "130"}, "", 130),
        ({"retry-after-ms": "nan", "retry-after": "2"}, "", 2),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, "", None),
        ({"retry-after": "inf"}, "[" * 100_000, None),
        ({}, '[{"error": {"details": [{"retryDelay": "41s"}]}}]', 42),
        ({}, json.dumps({"error": {"message": '{"retryDelay": "1.5s"}'}}), 1.5),
    ],
    ids=range(6),
)
def test_the_pause_that_a_provider_asks_for_is_found_in_a_header_or_the_body(headers, body, seconds):
    assert read_refusal(429, headers, body).wait_seconds == seconds
