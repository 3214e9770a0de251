"""Exports episodes as chat messages for fine-tuning, or in ATIF, Harbor's format for agent trajectories.

A chat leaves out the messages after the model's last turn, and an episode with no such turn. ATIF keeps them all.
"""

import json
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rca_mcp.agents.llm import prompt
from rca_mcp.agents.llm.conversation import Message
from rca_mcp.agents.llm.replies import call_message
from rca_mcp.domain.transcript import Transcript
from rca_mcp.errors import InputError
from rca_mcp.evals.folder import file_of, slug
from rca_mcp.evals.loading import LoadedResults
from rca_mcp.evals.result import EpisodeResult
from rca_mcp.files.text_files import replacing, write_text
from rca_mcp.tools import TOOLS

ATIF_VERSION = "ATIF-v1.6"

_NO_BRIEFING = "You have been paged. get_status gives the briefing."
_EPISODE_ID_FIELDS = {"suite", "incident", "seed", "attempt"}
"""The fields of a result that say which episode it is."""
_GRADE_FIELDS = {"score", "passed", "rubric", "rubric_revision", "mode", "error"}


def write_chats(results: LoadedResults, chosen: Sequence[EpisodeResult], path: Path) -> None:
    """Writes a JSON line for each episode, with only `messages` and `tools`, as fine-tuning services require.

    Messages after the model's last turn are dropped, and so is an episode in which the model took no turn.
    """
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        for result in chosen:
            messages = _messages_of(results, result)
            # An example ends with the model's turn. What follows is the grade, and in practice the answer.
            while messages and messages[-1]["role"] != "assistant":
                messages.pop()
            if messages:
                file.write(json.dumps({"messages": messages, "tools": _tool_definitions()}) + "\n")


def write_atif(results: LoadedResults, chosen: Sequence[EpisodeResult], folder: Path) -> None:
    """Writes an ATIF file for each episode into `folder`."""
    for result in chosen:
        file = folder / slug(result.suite) / file_of(result.id)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: can't hold trajectories: {error.strerror}; give a folder") from error
        write_text(file, json.dumps(_trajectory(results, result), indent=1) + "\n")


def _messages_of(results: LoadedResults, result: EpisodeResult) -> list[Message]:
    """A model's own conversation, or any other agent's calls as if a model had made them."""
    conversation = results.conversation(result)
    return list(conversation.messages) if conversation else _as_messages(results.transcript(result))


def _as_messages(transcript: Transcript) -> list[Message]:
    """A transcript's calls as chat messages. An opening `get_status` becomes the briefing in the prompt."""
    calls = list(transcript.calls)
    is_briefed = calls and calls[0].tool == "get_status" and not calls[0].arguments
    messages = prompt.opening(calls.pop(0).text if is_briefed else _NO_BRIEFING)
    for number, call in enumerate(calls):
        call_id = f"call{number:05}"
        asked = call_message(call_id, call.tool, call.arguments)
        messages.append({"role": "assistant", "content": None, "tool_calls": [asked]})
        messages.append({"role": "tool", "tool_call_id": call_id, "content": call.text})
    return messages


def _trajectory(results: LoadedResults, result: EpisodeResult) -> dict[str, Any]:
    """One episode as an ATIF document, with its grade and its use of tokens."""
    conversation, usage = results.conversation(result), result.usage
    steps = _steps(_messages_of(results, result))
    agent = {"name": result.agent, "version": version("rca-mcp"), "tool_definitions": _tool_definitions()}
    totals: dict[str, Any] = {"total_steps": len(steps), "extra": result.model_dump(include=_GRADE_FIELDS)}
    if usage:
        totals |= {
            "total_prompt_tokens": usage.input_tokens,
            "total_completion_tokens": usage.output_tokens,
            "total_cached_tokens": usage.cached_tokens,
            "total_cost_usd": usage.cost_usd,
        }
    return {
        "schema_version": ATIF_VERSION,
        "session_id": f"{slug(result.suite)}/{file_of(result.id).with_suffix('')}",
        "agent": agent | ({"model_name": conversation.model} if conversation else {}),
        "steps": steps,
        "final_metrics": totals,
        "extra": result.model_dump(include=_EPISODE_ID_FIELDS),
    }


def _steps(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Converts chat messages to ATIF steps, in which a call's result is part of the step that made the call."""
    steps: list[dict[str, Any]] = []
    for message in messages:
        if message["role"] == "tool":
            found = {"source_call_id": message["tool_call_id"], "content": message["content"]}
            steps[-1].setdefault("observation", {"results": []})["results"].append(found)
            continue
        source = "agent" if message["role"] == "assistant" else message["role"]
        step = {"step_id": len(steps) + 1, "source": source, "message": message["content"] or ""}
        if isinstance(reasoning := message.get("reasoning_content", message.get("reasoning")), str):
            step["reasoning_content"] = reasoning
        if "tool_calls" in message:
            step["tool_calls"] = [_tool_call(call) for call in message["tool_calls"]]
        steps.append(step)
    return steps


def _tool_call(call: dict[str, Any]) -> dict[str, Any]:
    """Converts a tool call from the form of a chat message to that of ATIF."""
    name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
    return {"tool_call_id": call["id"], "function_name": name, "arguments": arguments}


@cache
def _tool_definitions() -> list[dict[str, Any]]:
    """The tools' definitions, in the form of a chat request."""
    return prompt.as_functions(
        {"name": tool.name, "description": tool.description, "input_schema": tool.input_schema}
        for tool in TOOLS.values()
    )
