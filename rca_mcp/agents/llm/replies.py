"""A model's turn in a form that is the same for every API, allowing for the ways in which models break calls."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from rca_mcp.agents.llm.conversation import Message
from rca_mcp.agents.llm.tokens import TokenCounts

NO_REPLY = "(no reply)"
"""Stands for an empty turn, which providers refuse to be sent."""

Ending = Literal["finished", "output_limit", "context_full", "refused", "failed"]
"""Why a reply ended. `failed` is the provider's fault, and the request is sent again."""

NativePart = dict[str, Any]
"""An item or block of a reply as its API wrote it. It may be signed, and so is sent back unchanged."""

_QUOTED_CHARS = 200


@dataclass(frozen=True)
class RawCall:
    """A tool call as the provider sent it."""

    id: str | int | None
    tool: str | None
    arguments: Any
    is_cut_off: bool = False
    """Whether the reply ended within it, so that arguments may be missing even though the rest can be parsed."""


@dataclass(frozen=True)
class RequestedCall:
    """A tool call that the model asked for."""

    id: str
    tool: str
    arguments: dict[str, Any]
    mistake: str | None = None
    """If the arguments couldn't be parsed, the text that the model gets in place of a result."""


@dataclass(frozen=True)
class ModelReply:
    """One turn of the model: its tool calls, and the message to add to the conversation.

    Broken calls are repaired in `message` and `parts`, since providers refuse a history that contains one.
    """

    message: Message
    calls: tuple[RequestedCall, ...] = ()
    tokens: TokenCounts = field(default_factory=TokenCounts)
    ending: Ending = "finished"
    parts: tuple[NativePart, ...] = ()
    """The turn in its API's own form. It is empty for chat completions, where `message` is that form."""
    from_ollama: bool = False
    """Whether the server says that it is Ollama, whose token counts are known to show a cut prompt."""


def read_calls(raw_calls: Iterable[RawCall], used_ids: set[str]) -> tuple[RequestedCall, ...]:
    """Parses each call's arguments. A call with no id, or with one that is taken, gets a new one."""
    calls, taken = [], set(used_ids)
    for raw in raw_calls:
        calls.append(_read_call(raw, taken))
        taken.add(calls[-1].id)
    return tuple(calls)


def assistant_message(text: str, calls: tuple[RequestedCall, ...], reasoning: str = "") -> Message:
    """The chat message for a turn with this text, these calls and this readable reasoning."""
    message: Message = {"role": "assistant", "content": text or (None if calls else NO_REPLY)}
    if reasoning:
        message["reasoning_content"] = reasoning
    if calls:
        message["tool_calls"] = [call_message(call.id, call.tool, call.arguments) for call in calls]
    return message


def call_message(call_id: str, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """An entry of a message's `tool_calls`."""
    return {"id": call_id, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}


def joined_text(parts: str | list[Any] | None) -> str:
    """The text of a content field, which is a string or a list of parts that have a `text` or a `refusal`."""
    if isinstance(parts, list):
        return "".join(
            str(part.get("text") or part.get("refusal") or "") for part in parts if isinstance(part, dict)
        )
    return parts or ""


def _read_call(raw: RawCall, taken: set[str]) -> RequestedCall:
    call_id, number = str(raw.id or ""), len(taken)
    while not call_id or call_id in taken:
        call_id, number = f"call{number:05}", number + 1
    tool = raw.tool or "unnamed"
    if raw.is_cut_off:
        return RequestedCall(
            call_id, tool, {}, "Your reply was cut off within this call, so it was not made."
        )
    try:
        return RequestedCall(call_id, tool, _as_object(raw.arguments))
    except (ValueError, RecursionError) as error:
        sent = str(raw.arguments)[:_QUOTED_CHARS]
        return RequestedCall(
            call_id, tool, {}, f"The arguments must be one JSON object ({error}). You sent: {sent}"
        )


def _as_object(arguments: Any) -> dict[str, Any]:
    """A call's arguments, which servers send as an object, as JSON, as JSON encoded twice, or not at all."""
    for _ in range(2):
        if isinstance(arguments, str):
            arguments = json.loads(arguments.strip() or "{}", strict=False)
    if arguments is None:
        return {}
    if not isinstance(arguments, dict):
        raise ValueError(f"this is a {type(arguments).__name__}")
    json.dumps(arguments, allow_nan=False)
    return arguments
