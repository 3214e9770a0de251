"""Stand-ins for providers. Each follows a `ScriptedModel` script, and refuses what its provider is known to refuse."""

import hashlib
import json
import time

from tests.scripted_model import CHARS_PER_TOKEN, ScriptedModel

THOUGHT = "The disk is full, so look for what wrote to it. " * 10
OUT_OF_TOKENS = {"out_of_tokens": True}
"""A turn: the model thinks until it reaches the limit on output. Merged into a call, it is cut off in that call."""


def tokens_in(value):
    return len(json.dumps(value)) // CHARS_PER_TOKEN


def refusal(message, status=400):
    return status, {"type": "error", "error": {"type": "invalid_request_error", "message": message}}


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class Thinker(ScriptedModel):
    """A chat server that returns reasoning in `field`, in all turns but those in `thoughtless`."""

    def __init__(self, script, field, *, thoughtless=(), **options):
        super().__init__(script, **options)
        self.field, self.thoughtless = field, thoughtless

    def answer(self, request, authorization):
        turns = [message for message in request["messages"] if message["role"] == "assistant"]
        if complaint := self.complaint(turns):
            return refusal(complaint)
        status, body = super().answer(request, authorization)
        if status == 200 and len(turns) not in self.thoughtless:
            body["choices"][0]["message"][self.field] = THOUGHT
        return status, body

    def complaint(self, turns):
        return None


class Kimi(Thinker):
    """Like DeepSeek, it needs reasoning in each of the model's turns. Unlike it, it refuses an empty one too."""

    def complaint(self, turns):
        if not all(turn.get(self.field) for turn in turns):
            return "thinking is enabled but reasoning_content is missing in assistant tool call message"
        return None


class OneWayThinker(Thinker):
    """Returns reasoning in a field that it doesn't accept."""

    def complaint(self, turns):
        return (
            f"property '{self.field}' is unsupported" if any(self.field in turn for turn in turns) else None
        )


class Ollama(ScriptedModel):
    """Drops the oldest messages, but not the system prompt or the last one, and then tokens, until they fit."""

    def __init__(self, script, num_ctx, fingerprint="fp_ollama"):
        super().__init__(script)
        self.num_ctx, self.fingerprint, self.cuts = num_ctx, fingerprint, 0

    def answer(self, request, authorization):
        status, body = super().answer(request, authorization)
        system, *rest = request["messages"]
        self.cuts += tokens_in([request["tools"], system, *rest]) > self.num_ctx
        while (read := tokens_in([request["tools"], system, *rest])) > self.num_ctx and len(rest) > 1:
            rest.pop(0)
        read = min(read, self.num_ctx)
        usage = {"prompt_tokens": read, "completion_tokens": 10, "total_tokens": read + 10}
        return status, body | {"system_fingerprint": self.fingerprint, "usage": usage}


class Gemini(ScriptedModel):
    """Counts thinking only in the total. After `quota` replies it answers 429 for `closed_seconds`."""

    THINKING_TOKENS = 1_600

    def __init__(self, script, *, quota=None, closed_seconds=0, delay="0.05s", per="Minute"):
        super().__init__(script)
        self.quota, self.closed_seconds, self.delay, self.per = quota, closed_seconds, delay, per
        self.replies, self.opens_at = 0, None

    def answer(self, request, authorization):
        if self.replies == self.quota:
            self.opens_at = self.opens_at or time.monotonic() + self.closed_seconds
            if time.monotonic() < self.opens_at:
                return 429, [{"error": self.exhausted()}]
        self.replies += 1
        status, body = super().answer(request, authorization)
        body["usage"]["total_tokens"] += self.THINKING_TOKENS
        return status, body

    def exhausted(self):
        violation = {"quotaId": f"GenerateRequestsPer{self.per}PerProjectPerModel-FreeTier"}
        details = [
            {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]},
            {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": self.delay},
        ]
        message = "You exceeded your current quota."
        return {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}


class _NativeApi(ScriptedModel):
    """Serves one conversation. `replies` keeps the body of each reply, and `complaints` each refusal's reason."""

    def __init__(self, script, **options):
        super().__init__(script, **options)
        self.replies, self.complaints = [], []

    def answer(self, request, authorization):
        if self.key and authorization != f"Bearer {self.key}":
            return refusal(f"Incorrect API key provided: {authorization}", 401)
        if complaint := next(self.faults_in(request), None):
            self.complaints.append(complaint)
            return refusal(complaint)
        number = len(self.replies)
        turn = self.script[number] if number < len(self.script) else "Done."
        steps = turn if isinstance(turn, list) else [turn]
        self.replies.append(self.reply(request, number, steps))
        return 200, self.replies[-1]


class OpenAiResponses(_NativeApi):
    """A reasoning model on the Responses API, with nothing stored."""

    route = "/v1/responses"
    TOO_LONG = "Your input exceeds the context window of this model."

    def faults_in(self, request):
        items = request["input"]
        if self.context_tokens and tokens_in(items) > self.context_tokens:
            yield self.TOO_LONG
        if not all("name" in tool for tool in request["tools"]):
            yield "Missing required parameter: 'tools[0].name'."
        ids = [item.get("id") for item in items]
        for item, following in zip(items, [*items[1:], {}], strict=True):
            kind, _, number = item.get("id", "__").split("_")
            if kind == "rs" and item.get("encrypted_content") != digest(item["id"]):
                yield f"Item with id '{item['id']}' not found. Items are not persisted when `store` is false."
            if kind == "rs" and not following.get("id", "").endswith(f"_{number}"):
                yield f"Item '{item['id']}' of type 'reasoning' was provided without its required following item."
            if kind in ("fc", "msg") and f"rs_0_{number}" not in ids:
                yield f"Item '{item['id']}' was provided without its required 'reasoning' item."
        calls, outputs = (
            [item["call_id"] for item in items if item["type"] == kind]
            for kind in ("function_call", "function_call_output")
        )
        if calls != outputs:
            yield "No tool output found for function call."

    def reply(self, request, number, steps):
        summary = [{"type": "summary_text", "text": THOUGHT}]
        output = [{"type": "reasoning", "id": f"rs_0_{number}", "summary": summary}]
        if "reasoning.encrypted_content" in request.get("include", ()):
            output[0]["encrypted_content"] = digest(output[0]["id"])
        for index, step in enumerate(steps):
            if isinstance(step, str):
                content = [{"type": "output_text", "text": step, "annotations": []}]
                said = {"type": "message", "role": "assistant", "phase": "commentary", "content": content}
                output.append(said | {"id": f"msg_{index}_{number}", "status": "completed"})
            elif "tool" in step:
                call = {"type": "function_call", "call_id": f"call_{number}_{index}", "name": step["tool"]}
                arguments = json.dumps(step.get("arguments", {}))
                output.append(
                    call | {"id": f"fc_{index}_{number}", "arguments": arguments, "status": "completed"}
                )
        read = tokens_in([request["tools"], request["instructions"], request["input"]])
        cached = min(read, self.replies[-1]["usage"]["input_tokens"]) if self.replies else 0
        is_cut = steps == [OUT_OF_TOKENS]
        return {
            "id": f"resp_{number}",
            "object": "response",
            "created_at": 0,
            "model": request["model"],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": request["tools"],
            "status": "incomplete" if is_cut else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
            "output": output,
            "usage": {
                "input_tokens": read,
                "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": read - cached},
                "output_tokens": 110,
                "output_tokens_details": {"reasoning_tokens": 100},
                "total_tokens": read + 110,
            },
        }


class Anthropic(_NativeApi):
    """A thinking model with a prompt cache.

    With adaptive thinking, a signature holds only while all that came before it is unchanged. With a fixed budget
    it holds anyway, and the latest turn must begin with its thinking.
    """

    route = "/v1/messages"
    TOO_LONG = "prompt is too long"
    LOOKBACK_BLOCKS = 20

    def __init__(self, script, **options):
        super().__init__(script, **options)
        self.cache = set()

    def faults_in(self, request):
        messages, budget = request["messages"], request.get("thinking", {}).get("budget_tokens", 0)
        if self.context_tokens and tokens_in(messages) > self.context_tokens:
            yield self.TOO_LONG
        if request.get("max_tokens", 0) <= budget:
            yield "`max_tokens` is required, and must be greater than `thinking.budget_tokens`"
        if json.dumps(request).count('"cache_control"') > 4:
            yield "A maximum of 4 blocks with cache_control may be provided."
        if [one["role"] for one in messages] != ["user", "assistant"] * (len(messages) // 2) + ["user"]:
            yield "roles must alternate between user and assistant"
        for asked, answered in zip(messages[1::2], messages[2::2], strict=True):
            calls = [block["id"] for block in asked["content"] if block["type"] == "tool_use"]
            if calls != [block["tool_use_id"] for block in answered["content"] if "tool_use_id" in block]:
                yield "`tool_use` ids were found without `tool_result` blocks immediately after"
            if asked["content"][-1]["type"] == "thinking":
                yield "The final block in an assistant message cannot be `thinking`."
        if budget and len(messages) > 1 and messages[-2]["content"][0]["type"] != "thinking":
            yield "a final `assistant` message must start with a thinking block"
        blocks = self.blocks(request)
        for index, block in enumerate(blocks):
            if block.get("type") == "text" and not block["text"].strip():
                yield "text content blocks must contain non-whitespace text"
            if "signature" in block and block["signature"] != self.sign(
                request, block["thinking"], blocks[:index]
            ):
                yield "Invalid `signature` in `thinking` block. The block is bound to a different conversation."

    def reply(self, request, number, steps):
        signature = self.sign(request, THOUGHT, self.blocks(request))
        is_cut = isinstance(steps[-1], dict) and "out_of_tokens" in steps[-1]
        content = [
            {
                "type": "thinking",
                "thinking": THOUGHT,
                "signature": "" if steps == [OUT_OF_TOKENS] else signature,
            }
        ]
        for index, step in enumerate(steps):
            if isinstance(step, str):
                content.append({"type": "text", "text": step})
            elif "tool" in step:
                call = {"type": "tool_use", "id": f"toolu_{number}_{index}", "name": step["tool"]}
                content.append(call | {"input": step.get("arguments", {})})
        ending = "tool_use" if content[-1]["type"] == "tool_use" else "end_turn"
        return {
            "id": f"msg_{number}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": content,
            "stop_reason": "max_tokens" if is_cut else ending,
            "usage": self.input_usage(request)
            | {"output_tokens": 110, "output_tokens_details": {"thinking_tokens": 100}},
        }

    def input_usage(self, request):
        """Reads the longest cached prefix that ends at a mark or shortly before, and writes up to the last mark."""
        blocks = self.blocks(request)
        marks = {
            end: block["cache_control"]
            for end, block in enumerate(self.blocks(request, with_marks=True), 1)
            if "cache_control" in block
        }
        near = {end for mark in marks for end in range(max(1, mark - self.LOOKBACK_BLOCKS), mark + 1)}
        hit = max((end for end in near if digest(blocks[:end]) in self.cache), default=0)
        self.cache |= {digest(blocks[:end]) for end in marks}
        read, marked, whole = (tokens_in(blocks[:end]) for end in (hit, max(marks, default=0), len(blocks)))
        for_an_hour = marked - read if any(mark.get("ttl") == "1h" for mark in marks.values()) else 0
        return {
            "input_tokens": whole - marked,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": marked - read,
            "cache_creation": {
                "ephemeral_1h_input_tokens": for_an_hour,
                "ephemeral_5m_input_tokens": marked - read - for_an_hour,
            },
        }

    @staticmethod
    def blocks(request, with_marks=False):
        blocks = [
            *request["tools"],
            *request["system"],
            *(b for one in request["messages"] for b in one["content"]),
        ]
        return [{k: v for k, v in block.items() if with_marks or k != "cache_control"} for block in blocks]

    @staticmethod
    def sign(request, thought, earlier):
        is_fixed = "budget_tokens" in request.get("thinking", {})
        return digest([thought, [] if is_fixed else [one for one in earlier if "signature" not in one]])
