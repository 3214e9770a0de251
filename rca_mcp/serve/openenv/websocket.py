"""OpenEnv over a WebSocket, which is what its own client speaks. Each socket has its own episode."""

from contextlib import suppress

from pydantic_core import from_json, to_json
from starlette.routing import WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from rca_mcp.errors import ToolError
from rca_mcp.serve.connections import Connection
from rca_mcp.serve.openenv.environment import Environment, failure_of
from rca_mcp.serve.openenv.requests import Reset, parse, parse_action

Answer = tuple[str, object]
"""A message's type and data."""


class _Conversation:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._label: str | None = None
        self.connection = Connection()

    async def answer(self, frame: str | bytes) -> Answer | None:
        """The answer to one message, or None if it asks to close."""
        try:
            message = from_json(frame, allow_inf_nan=False)
        except ValueError as error:
            return _error(f"The message is not JSON: {error}", "INVALID_JSON")
        try:
            return await self._dispatch(message)
        except ToolError as error:
            return _error(str(error), failure_of(error).code)

    async def _dispatch(self, message: object) -> Answer | None:
        environment = self._environment
        match message:
            case {"type": "reset", **rest}:
                request = parse(Reset, rest.get("data") or {})
                opening = await environment.reset(self.connection, request)
                self._label = request.episode_id
                return "observation", opening
            case {"type": "step", **rest}:
                action = parse_action(rest.get("data"))
                return "observation", await environment.step(
                    action, lambda: environment.find(self.connection), self._label
                )
            case {"type": "state"}:
                return "state", await environment.state(self.connection, self._label)
            case {"type": "close"}:
                return None
        return _error(
            "A message is {type, data}, and its type is reset, step, state or close.", "UNKNOWN_TYPE"
        )


def websocket_route(environment: Environment) -> WebSocketRoute:
    """The /ws route."""

    async def endpoint(socket: WebSocket) -> None:
        conversation = _Conversation(environment)
        try:
            with suppress(WebSocketDisconnect):
                await _converse(socket, conversation)
        finally:
            await environment.registry.leave(conversation.connection)

    return WebSocketRoute("/ws", endpoint)


async def _converse(socket: WebSocket, conversation: _Conversation) -> None:
    await socket.accept()
    while (frame := await socket.receive())["type"] == "websocket.receive":
        answer = await conversation.answer(frame.get("text") or frame.get("bytes") or "")
        if answer is None:
            await socket.close()
            return
        await socket.send_text(to_json({"type": answer[0], "data": answer[1]}, inf_nan_mode="null").decode())


def _error(message: str, code: str) -> Answer:
    return "error", {"message": message, "code": code}
