"""An OpenAI-compatible server on loopback, whose model follows a script. It needs only the standard library.

    python tests/scripted_model.py SCRIPT.json [--port N]     prints its base URL, then serves

A script is a list of turns. A conversation that holds N replies gets turn N, so any number can run at once.
A turn is a call `{"tool": "diagnose", "arguments": {...}}`, a list of calls, or text. Arguments given as
text are sent as they are, broken or not. After the last turn the model says "Done.".
"""

import argparse
import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HANG = "hang"
"""A fault: no answer until the server stops."""
DROP = "drop"
"""A fault: the connection closes with no answer."""

CHARS_PER_TOKEN = 4


class ScriptedModel(ThreadingHTTPServer):
    """Serves from a thread inside a `with` block.

    `faults` are used up first, one a request: HANG, DROP, None for no fault, a status, or (status, body,
    headers). `requests` keeps the headers and the body of each.
    """

    route = "/v1/chat/completions"

    def __init__(self, script, *, faults=(), key=None, context_tokens=None, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.script, self.faults, self.key, self.context_tokens = script, deque(faults), key, context_tokens
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.stopping = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.shutdown()
        self.server_close()

    def answer(self, request, authorization):
        """The status and the body for a request that meets no fault."""
        messages = request["messages"]
        tokens = len(json.dumps(messages)) // CHARS_PER_TOKEN
        if self.key and authorization != f"Bearer {self.key}":
            return 401, _error(f"Incorrect API key provided: {authorization}")
        if self.context_tokens and tokens > self.context_tokens:
            return 400, _error(f"This model's maximum context length is {self.context_tokens} tokens.")
        if complaint := _complaint(messages):
            return 400, _error(complaint)
        number = sum(message["role"] == "assistant" for message in messages)
        offered = [tool["function"]["name"] for tool in request.get("tools") or ()]
        message = _message(self.script[number] if number < len(self.script) else "Done.", number, offered)
        finish = "tool_calls" if "tool_calls" in message else "stop"
        return 200, {
            "id": f"reply-{number}",
            "object": "chat.completion",
            "created": 0,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10},
        }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(200, {"object": "list", "data": [{"id": "scripted", "object": "model"}]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.headers, request))
        fault = self.server.faults.popleft() if self.server.faults else None
        if not self.path.endswith(self.server.route):
            self._send(404, _error(f"No route {self.path}"))
        elif fault is None:
            status, body = self.server.answer(request, self.headers["Authorization"])
            self._send(status, _as_stream(body) if request.get("stream") and status == 200 else body)
        elif fault == HANG:
            self.server.stopping.wait()
        elif isinstance(fault, int):
            self._send(fault, _error(f"Scripted fault {fault}"), {"Retry-After-Ms": "1"})
        elif fault != DROP:
            self._send(*fault)

    def _send(self, status, body, headers=None):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        kind = "text/event-stream" if data.startswith(b"data:") else "application/json"
        for name, value in {"Content-Type": kind, "Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _error(message):
    return {"error": {"message": message}}


def _complaint(messages):
    """What strict providers refuse: a call with no result, and arguments that aren't a JSON object."""
    calls = [call for message in messages for call in message.get("tool_calls") or ()]
    answered = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    if sorted(answered) != sorted({call["id"] for call in calls}):
        return "Each tool call needs an id of its own, and one tool message."
    try:
        [json.loads(call["function"]["arguments"]).keys() for call in calls]
    except (ValueError, TypeError, AttributeError):
        return "A tool call's arguments must be a JSON object."
    return None


def _message(turn, number, offered):
    if isinstance(turn, str):
        return {"role": "assistant", "content": turn}
    calls = []
    for index, call in enumerate(turn if isinstance(turn, list) else [turn]):
        # Some frameworks put the server's name before each tool's.
        name = next((name for name in offered if name.endswith(f"_{call['tool']}")), call["tool"])
        arguments = call.get("arguments", {})
        function = {
            "name": name,
            "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
        }
        calls.append(
            {"id": call.get("id", f"call_{number}_{index}"), "type": "function", "function": function}
        )
    return {"role": "assistant", "content": None, "tool_calls": calls}


def _as_stream(body):
    (choice,) = body["choices"]
    delta = choice.pop("message")
    for index, call in enumerate(delta.get("tool_calls", ())):
        call["index"] = index
    chunk = body | {"object": "chat.completion.chunk", "choices": [choice | {"delta": delta}]}
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("script", type=Path)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument(
        "--faults", nargs="*", default=[], help="statuses, hang or drop, for the first requests"
    )
    options = parser.parse_args()
    faults = [int(fault) if fault.isdigit() else fault for fault in options.faults]
    model = ScriptedModel(
        json.loads(options.script.read_text(encoding="utf-8")), faults=faults, port=options.port
    )
    print(model.url, flush=True)
    model.serve_forever()
