"""OpenAI's chat completions, allowing for the ways in which other servers bend the format."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field

from rca_mcp.agents.llm import prompt
from rca_mcp.agents.llm.apis.openai_usage import OpenAiUsage
from rca_mcp.agents.llm.conversation import Message
from rca_mcp.agents.llm.history import REASONING_TEXT, SentMessage
from rca_mcp.agents.llm.models import ModelConfig
from rca_mcp.agents.llm.replies import Ending, ModelReply, RawCall, assistant_message, joined_text, read_calls

_REASONING = (*REASONING_TEXT, "reasoning_details")
_ENDINGS: dict[str | None, Ending] = {
    "length": "output_limit",
    "content_filter": "refused",
    "error": "failed",
}
_OLLAMA_FINGERPRINT = "fp_ollama"
_UNWANTED_FIELD = re.compile(
    r"unsupported|unknown|unrecognized|not (supported|permitted|allowed)", re.IGNORECASE
)


class _Function(BaseModel):
    name: str | None = None
    arguments: Any = None


class _ToolCall(BaseModel):
    id: str | int | None = None
    function: _Function | None = None
    extra_content: Any = None
    """Where Gemini puts the signature of its thinking."""


class _Message(BaseModel):
    content: str | list[Any] | None = None
    tool_calls: list[_ToolCall] | None = None
    reasoning: Any = None
    reasoning_content: Any = None
    reasoning_details: Any = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: OpenAiUsage | None = None
    system_fingerprint: Any = None


class ChatApi:
    """The `ModelApi` for chat completions. Reasoning is sent back in the field in which it came."""

    path = "/chat/completions"

    def __init__(self, model: ModelConfig) -> None:
        self.base_url = model.base_url
        self._model = model
        self._sent_fields: set[str] = set()
        self._refused_fields: set[str] = set()

    def request(self, sent: Sequence[SentMessage], tools: Sequence[dict[str, Any]]) -> dict[str, Any]:
        messages = [
            {name: value for name, value in message.items() if name not in self._refused_fields}
            for message in _with_reasoning_in_every_turn([one.message for one in sent])
        ]
        self._sent_fields = {name for message in messages for name in _REASONING if name in message}
        own = {"model": self._model.model, "messages": messages, "tools": prompt.as_functions(tools)}
        return self._model.parameters | own

    def reply(self, body: str, used_ids: set[str]) -> ModelReply:
        completion = _Completion.model_validate_json(body)
        said, ending = (
            completion.choices[0].message,
            _ENDINGS.get(completion.choices[0].finish_reason, "finished"),
        )
        raw_calls = said.tool_calls or []
        calls = read_calls((_raw_call(one, ending) for one in raw_calls), used_ids)
        message = assistant_message(joined_text(said.content), calls)
        message |= said.model_dump(include=set(_REASONING), exclude_none=True)
        for written, raw in zip(message.get("tool_calls", ()), raw_calls, strict=True):
            written |= raw.model_dump(include={"extra_content"}, exclude_none=True)
        tokens = (completion.usage or OpenAiUsage()).counts()
        return ModelReply(
            message, calls, tokens, ending, from_ollama=completion.system_fingerprint == _OLLAMA_FINGERPRINT
        )

    def adapt_to(self, complaint: str) -> bool:
        # Some servers return reasoning in a field that they don't accept in a request.
        named = self._sent_fields & set(re.findall(r"\w+", complaint))
        if not named or not _UNWANTED_FIELD.search(complaint):
            return False
        self._refused_fields |= named
        return True


def _raw_call(call: _ToolCall, ending: Ending) -> RawCall:
    function = call.function or _Function()
    # Arguments that were cut off halfway are no JSON, but those cut off before they began would pass for none.
    is_cut_off = ending == "output_limit" and function.arguments in (None, "")
    return RawCall(call.id, function.name, function.arguments, is_cut_off)


def _with_reasoning_in_every_turn(messages: list[Message]) -> list[Message]:
    """Gives each of the model's turns a `reasoning_content`, if any of them has one.

    DeepSeek and Kimi then refuse a turn without it, even one in which the model didn't think. Kimi also refuses
    an empty one, so the filler is a space.
    """
    if not any("reasoning_content" in message for message in messages):
        return messages
    return [
        message | {"reasoning_content": message.get("reasoning_content") or " "}
        if message["role"] == "assistant"
        else message
        for message in messages
    ]
