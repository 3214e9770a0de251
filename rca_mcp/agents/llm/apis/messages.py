"""Anthropic's Messages API, with prompt caching and thinking."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from rca_mcp.agents.llm.history import SentMessage
from rca_mcp.agents.llm.models import ModelConfig
from rca_mcp.agents.llm.replies import (
    NO_REPLY,
    Ending,
    ModelReply,
    NativePart,
    RawCall,
    RequestedCall,
    assistant_message,
    read_calls,
)
from rca_mcp.agents.llm.tokens import TokenCounts

DEFAULT_MAX_TOKENS = 16_000
"""The API requires a limit on a reply's length. A fixed budget for thinking is added to this one."""

_THINKING = ("thinking", "redacted_thinking")
_ENDINGS: dict[str | None, Ending] = {
    "max_tokens": "output_limit",
    "model_context_window_exceeded": "context_full",
    "refusal": "refused",
}


class _Block(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str
    text: str | None = None
    thinking: str | None = None
    id: str | int | None = None
    name: str | None = None
    input: Any = None


class _CacheWrites(BaseModel):
    ephemeral_1h_input_tokens: NonNegativeInt | None = None


class _OutputDetails(BaseModel):
    thinking_tokens: NonNegativeInt | None = None


class _Usage(BaseModel):
    input_tokens: NonNegativeInt | None = None
    """Only the part of the prompt that was neither read from the cache nor written to it."""
    cache_read_input_tokens: NonNegativeInt | None = None
    cache_creation_input_tokens: NonNegativeInt | None = None
    cache_creation: _CacheWrites | None = None
    output_tokens: NonNegativeInt | None = None
    output_tokens_details: _OutputDetails | None = None

    def counts(self) -> TokenCounts:
        read, written = self.cache_read_input_tokens or 0, self.cache_creation_input_tokens or 0
        return TokenCounts(
            input=None if self.input_tokens is None else self.input_tokens + read + written,
            output=self.output_tokens,
            cached=read,
            cache_write=written,
            cache_write_1h=(self.cache_creation or _CacheWrites()).ephemeral_1h_input_tokens or 0,
            reasoning=(self.output_tokens_details or _OutputDetails()).thinking_tokens or 0,
        )


class _Reply(BaseModel):
    content: list[_Block]
    stop_reason: str | None = None
    usage: _Usage | None = None


class MessagesApi:
    """The `ModelApi` for Anthropic's API. A turn's blocks, with their signed thinking, go back as they came."""

    path = "/v1/messages"

    def __init__(self, model: ModelConfig) -> None:
        self.base_url = model.base_url.removesuffix(self.path).removesuffix("/v1")
        self._model = model.model
        self._parameters = dict(model.parameters)
        self._cache_control = self._parameters.pop("cache_control", {"type": "ephemeral"})
        thinking = self._parameters.get("thinking")
        budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
        self._thinking_budget = budget if isinstance(budget, int) else 0

    def request(self, sent: Sequence[SentMessage], tools: Sequence[dict[str, Any]]) -> dict[str, Any]:
        system = [_text_block(sent[0].message["content"])]
        messages: list[dict[str, Any]] = []
        for one in sent[1:]:
            role = "assistant" if one.message["role"] == "assistant" else "user"
            # The results of parallel calls must share one message.
            if not messages or messages[-1]["role"] != role:
                messages.append({"role": role, "content": []})
            messages[-1]["content"] += self._blocks(one)
        if self._cache_control:
            # The first mark caches the tools and the system prompt for other episodes, and the last this prompt
            # for the next turn. The one between finds the previous prompt, however many blocks have followed it.
            from_user = [message["content"] for message in messages if message["role"] == "user"]
            for blocks in (system, *from_user[-2:]):
                blocks[-1] = blocks[-1] | {"cache_control": self._cache_control}
        return {
            "max_tokens": DEFAULT_MAX_TOKENS + self._thinking_budget,
            **self._parameters,
            "model": self._model,
            "system": system,
            "messages": messages,
            "tools": [
                {name: tool[name] for name in ("name", "description", "input_schema")} for tool in tools
            ],
        }

    def reply(self, body: str, used_ids: set[str]) -> ModelReply:
        reply = _Reply.model_validate_json(body)
        blocks, ending = reply.content, _ENDINGS.get(reply.stop_reason, "finished")
        raw_calls = (
            RawCall(one.id, one.name, one.input, is_cut_off=ending != "finished" and one is blocks[-1])
            for one in blocks
            if one.type == "tool_use"
        )
        calls = read_calls(raw_calls, used_ids)
        text = "".join(one.text or "" for one in blocks).strip()
        reasoning = "\n\n".join(one.thinking for one in blocks if one.thinking)
        message, tokens = assistant_message(text, calls, reasoning), (reply.usage or _Usage()).counts()
        return ModelReply(message, calls, tokens, ending, _to_send_back(blocks, calls, ending))

    def adapt_to(self, complaint: str) -> bool:
        return False

    def _blocks(self, sent: SentMessage) -> list[NativePart]:
        """The content blocks for one message.

        Newer models refuse thinking whose earlier messages have changed, so a shortening removes all thinking
        until then. With a fixed thinking budget it stays: the older models that take one make no such check,
        and stop thinking if a turn has lost its thinking.
        """
        message = sent.message
        if sent.parts and (self._thinking_budget or not sent.predates_shortening):
            return list(sent.parts)
        if message["role"] == "tool":
            return [
                {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": message["content"]}
            ]
        blocks = [_text_block(message["content"])] if message["content"] else []
        for call in message.get("tool_calls", ()):
            name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            blocks.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
        return blocks


def _text_block(text: str) -> NativePart:
    return {"type": "text", "text": text}


def _to_send_back(
    blocks: list[_Block], calls: tuple[RequestedCall, ...], ending: Ending
) -> tuple[NativePart, ...]:
    """The blocks of a reply that the API will accept again, with their calls repaired.

    It refuses blank text, thinking that was cut off before its signature, and a turn that ends with thinking.
    """
    kept = [one for one in blocks if one.type != "text" or (one.text or "").strip()]
    if kept and kept[-1].type in _THINKING and ending != "finished":
        kept.pop()
    parts, repaired = [], iter(calls)
    for block in kept:
        part = block.model_dump(exclude_none=True)
        if block.type == "tool_use":
            call = next(repaired)
            part |= {"id": call.id, "name": call.tool, "input": call.arguments}
        parts.append(part)
    if not kept or kept[-1].type in _THINKING:
        parts.append(_text_block(NO_REPLY))
    return tuple(parts)
