"""A small MCP client for `rca-mcp call`, on the stateless 2026-07-28 protocol.

It doesn't use the SDK, whose import takes a second: an agent in a shell would wait that long on every call.
"""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import quote, urlsplit

from rca_mcp.errors import InputError, RcaError

PROTOCOL = "2026-07-28"
TIMEOUT_SECONDS = 600
"""How long to wait for a server. Starting an episode on a large import can take minutes."""

_ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": PROTOCOL,
    "io.modelcontextprotocol/clientCapabilities": {},
}


class RemoteServer:
    """An rca-mcp server at `url`, which may end in /mcp or /sse, or be a bare host and port."""

    def __init__(self, url: str, token: str | None = None) -> None:
        try:
            parts = urlsplit(url.strip() if "://" in url else f"http://{url.strip()}")
            host, port = parts.hostname, parts.port
        except ValueError:
            host = None
        if not host or parts.scheme not in ("http", "https"):
            raise InputError(f"{url!r} is not a server's URL; give one such as http://127.0.0.1:8000")
        self._connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        self._address = (host, port or self._connect.default_port)
        self._path = parts.path.rstrip("/").removesuffix("/sse").removesuffix("/mcp") + "/mcp"
        self._name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self._authorization = {"Authorization": f"Bearer {token}"} if token else {}

    def request(self, method: str, /, **params: Any) -> dict[str, Any]:
        """Sends one MCP request and returns its result. A refusal raises `InputError`."""
        headers = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": PROTOCOL,
            "Mcp-Method": method,
            **self._authorization,
        }
        if name := params.get("name") or params.get("uri"):
            headers["Mcp-Name"] = quote(name, safe=":/")
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": _ENVELOPE}}
        return self._result(*self._post(json.dumps(message).encode(), headers))

    def _post(self, body: bytes, headers: dict[str, str]) -> tuple[int, bytes]:
        try:
            with closing(self._connect(*self._address, timeout=TIMEOUT_SECONDS)) as connection:
                connection.request("POST", self._path, body, headers)
                response = connection.getresponse()
                is_stream = response.headers.get_content_type() == "text/event-stream"
                return response.status, _last_event(response.read()) if is_stream else response.read()
        except (OSError, HTTPException) as error:
            raise RcaError(
                f"no answer from {self._name}: {getattr(error, 'strerror', None) or error}. "
                "Check the URL, or start a server with `rca-mcp serve --transport http`"
            ) from error
        except ValueError as error:
            raise InputError("the URL or the token holds a character that HTTP doesn't allow") from error

    def _result(self, status: int, body: bytes) -> dict[str, Any]:
        if status == 401:
            raise InputError(f"{self._name} needs its token; give the right one with --token or RCA_TOKEN")
        if status == 413:
            raise InputError(f"the arguments are larger than {self._name} accepts")
        try:
            answer = json.loads(body)
        except ValueError:
            answer = None
        match answer:
            case {"result": dict() as result}:
                return result
            case {"error": {"message": message}} | {"detail": message}:
                raise InputError(f"{self._name} refused: {message}")
        if status == 200 and not body:
            raise RcaError(f"{self._name} ended the call without a result; it may have been stopped")
        raise RcaError(f"{self._name}{self._path} answered HTTP {status}, not as rca-mcp does; check the URL")


def _last_event(stream: bytes) -> bytes:
    """The data of the last whole event. A live server answers a slow call with pings, and then its result."""
    last, data = b"", list[bytes]()
    for line in stream.splitlines():
        if line.startswith(b"data:"):
            data.append(line.removeprefix(b"data:"))
        elif data and not line:
            last, data = b"\n".join(data), []
    return last
