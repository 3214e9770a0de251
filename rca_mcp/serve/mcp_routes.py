"""MCP over the network: Streamable HTTP at /mcp, and the older SSE transport at /sse."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp import types
from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.types import Message, Receive, Scope, Send

from rca_mcp.serve.connections import MAX_CONNECTIONS, Connection, Connections
from rca_mcp.serve.protocol import Context, mcp_server
from rca_mcp.serve.registry import Registry

_EMPTY_REQUEST_ANSWER = {
    "jsonrpc": "2.0",
    "id": None,
    "error": {"code": types.INVALID_REQUEST, "message": "The request is empty. Send an MCP request."},
}


def _without_traceback(record: logging.LogRecord) -> bool:
    """A log filter that removes the traceback from the SDK's report of a client's malformed message."""
    if record.exc_info and isinstance(record.exc_info[1], ValidationError):
        record.exc_info = None
    return True


class StreamableHttp:
    """The /mcp endpoint. Each MCP session is one `Connection`. Protocol 2026-07-28 has no sessions, and so none."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._connections = Connections()
        server = mcp_server(registry, self._identify)
        self._plain = StreamableHTTPSessionManager(server, json_response=True, max_sessions=MAX_CONNECTIONS)
        self._streaming = StreamableHTTPSessionManager(server, max_sessions=MAX_CONNECTIONS)

    def routes(self) -> list[BaseRoute]:
        """The routes /mcp and /mcp/. Both are served, since many clients don't follow a redirect."""
        return [Route("/mcp", self), Route("/mcp/", self)]

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """The context in which the sessions run. It must stay entered for as long as requests come."""
        async with self._plain.run(), self._streaming.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        # The guards have read the body already, so it comes whole in the first message.
        unread = [await receive()]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        if request.method == "POST" and unread[0].get("body") == b"{}":
            # OpenEnv's validator probes with an empty object, and wants 200 where the SDK says 400.
            await JSONResponse(_EMPTY_REQUEST_ANSWER)(scope, replay, send)
            return
        is_streamed = self._is_streamed(request, unread[0].get("body", b""))
        await (self._streaming if is_streamed else self._plain).handle_request(scope, replay, send)
        if request.method == "DELETE":
            connection = self._connections.pop(request.headers.get(MCP_SESSION_ID_HEADER, ""))
            if connection is not None:
                await self._registry.leave(connection)

    def _is_streamed(self, request: Request, body: bytes) -> bool:
        """Whether to answer with events, which can carry progress. Otherwise a JSON body serves better.

        A session keeps one form for life, and so streams only on a server whose every episode sends progress.
        """
        offered, protocol = self._registry.offered, request.headers.get(MCP_PROTOCOL_VERSION_HEADER)
        if offered.live or protocol is None or protocol in HANDSHAKE_PROTOCOL_VERSIONS:
            return bool(offered.live or offered.only_lab)
        return b'"progressToken"' in body and "text/event-stream" in request.headers.get("accept", "")

    def _identify(self, context: Context) -> Connection | None:
        """The connection of the request's MCP session. None on a protocol without sessions."""
        # Only on these protocols has the SDK checked that the header names a session that it issued.
        if context.protocol_version not in HANDSHAKE_PROTOCOL_VERSIONS or context.request is None:
            return None
        return self._connections.get(context.request.headers[MCP_SESSION_ID_HEADER])


class Sse:
    """The /sse endpoint. Each stream is one connection, on every protocol."""

    def __init__(self, registry: Registry) -> None:
        logging.getLogger(SseServerTransport.__module__).addFilter(_without_traceback)
        self._server = mcp_server(registry)
        self._transport = SseServerTransport("/messages/")

    def routes(self) -> list[BaseRoute]:
        """The stream, and the address to which its client posts."""
        return [
            Route("/sse", self, methods=["GET"]),
            Mount("/messages/", self._transport.handle_post_message),
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._transport.connect_sse(scope, receive, send) as (incoming, outgoing):
            await self._server.run(incoming, outgoing, self._server.create_initialization_options())
