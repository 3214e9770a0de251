"""OpenAI's Responses API, used without state: the provider stores nothing, and each request holds every turn."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict

from rca_mcp.agents.llm.apis.openai_usage import OpenAiUsage
from rca_mcp.agents.llm.history import SentMessage
from rca_mcp.agents.llm.models import ModelConfig
from rca_mcp.agents.llm.replies import (
    Ending,
    ModelReply,
    NativePart,
    RawCall,
    RequestedCall,
    assistant_message,
    joined_text,
    read_calls,
)

_ENCRYPTED_REASONING = "reasoning.encrypted_content"
_NAMES_ENCRYPTED_REASONING = re.compile(r"encrypted.content", re.IGNORECASE)


class _Item(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str
    content: str | list[Any] | None = None
    summary: list[Any] | None = None
    encrypted_content: str | None = None
    call_id: str | int | None = None
    name: str | None = None
    arguments: Any = None
    status: str | None = None


class _Incomplete(BaseModel):
    reason: str | None = None


class _Response(BaseModel):
    output: list[_Item]
    status: str | None = None
    incomplete_details: _Incomplete | None = None
    usage: OpenAiUsage | None = None

    @property
    def ending(self) -> Ending:
        if self.status == "incomplete":
            is_filtered = self.incomplete_details and self.incomplete_details.reason == "content_filter"
            return "refused" if is_filtered else "output_limit"
        return "finished" if self.status in (None, "completed") else "failed"


class ResponsesApi:
    """The `ModelApi` for the Responses API. A turn's items, with its encrypted reasoning, go back as they came."""

    path = "/responses"

    def __init__(self, model: ModelConfig) -> None:
        self.base_url = model.base_url.removesuffix(self.path)
        self._model = model
        self._defaults: dict[str, Any] = {"store": False, "include": [_ENCRYPTED_REASONING]}

    def request(self, sent: Sequence[SentMessage], tools: Sequence[dict[str, Any]]) -> dict[str, Any]:
        system, *turns = sent
        return {
            **self._defaults,
            **self._model.parameters,
            "model": self._model.model,
            "instructions": system.message["content"],
            "input": [item for one in turns for item in _items(one)],
            "tools": [_function(tool) for tool in tools],
        }

    def reply(self, body: str, used_ids: set[str]) -> ModelReply:
        response = _Response.model_validate_json(body)
        output = response.output
        raw_calls = (
            RawCall(one.call_id, one.name, one.arguments, is_cut_off=one.status == "incomplete")
            for one in output
            if one.type == "function_call"
        )
        calls = read_calls(raw_calls, used_ids)
        text = "\n\n".join(joined_text(one.content) for one in output if one.type == "message")
        thoughts = (
            part for one in output if one.type == "reasoning" for part in one.summary or [_whole(one)]
        )
        reasoning = "\n\n".join(filter(None, (joined_text([part]) for part in thoughts)))
        tokens = (response.usage or OpenAiUsage()).counts()
        message = assistant_message(text, calls, reasoning)
        return ModelReply(message, calls, tokens, response.ending, _to_send_back(output, calls))

    def adapt_to(self, complaint: str) -> bool:
        # A model that doesn't reason may refuse the request for encrypted reasoning.
        return bool(_NAMES_ENCRYPTED_REASONING.search(complaint) and self._defaults.pop("include", None))


def _whole(item: _Item) -> dict[str, str]:
    """The full text of a reasoning item, which servers of open models give in place of a summary."""
    return {"text": joined_text(item.content)}


def _function(tool: dict[str, Any]) -> dict[str, Any]:
    # Unless told otherwise, this API makes a schema strict, and the model must then fill in every argument.
    return {
        "type": "function",
        "name": tool["name"],
        "description": tool["description"],
        "parameters": tool["input_schema"],
        "strict": False,
    }


def _to_send_back(output: list[_Item], calls: tuple[RequestedCall, ...]) -> tuple[NativePart, ...]:
    """The items of a reply that the API will accept again, with their calls repaired."""
    items = list(output)
    # The API refuses reasoning that no item follows, which is what a reply that ran out of tokens ends with.
    while items and items[-1].type == "reasoning":
        items.pop()
    # Reasoning that is only an id can't be looked up, since nothing is stored. Other items' ids refer to it.
    kept = [one for one in items if one.type != "reasoning" or one.encrypted_content or one.content]
    parts, repaired = [], iter(calls)
    for item in kept:
        part = item.model_dump(exclude_none=True)
        if len(kept) < len(items) and item.type != "reasoning":
            part.pop("id", None)
        if item.type == "function_call":
            call = next(repaired)
            part |= {"call_id": call.id, "name": call.tool, "arguments": json.dumps(call.arguments)}
        parts.append(part)
    return tuple(parts)


def _items(sent: SentMessage) -> Iterator[NativePart]:
    """The input items for one message. A shortened turn loses its reasoning, and with it its items' ids."""
    message = sent.message
    if sent.parts and not sent.is_shortened:
        yield from sent.parts
    elif message["role"] == "tool":
        yield {
            "type": "function_call_output",
            "call_id": message["tool_call_id"],
            "output": message["content"],
        }
    else:
        if message["content"]:
            phase = next(({"phase": part["phase"]} for part in sent.parts if "phase" in part), {})
            yield {"type": "message", "role": message["role"], "content": message["content"], **phase}
        for call in message.get("tool_calls", ()):
            yield {"type": "function_call", "call_id": call["id"], **call["function"]}
