"""One file for each API that a model can be reached by. Each writes requests and reads replies, and sends nothing."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from rca_mcp.agents.llm.apis.chat import ChatApi
from rca_mcp.agents.llm.apis.messages import MessagesApi
from rca_mcp.agents.llm.apis.responses import ResponsesApi
from rca_mcp.agents.llm.history import SentMessage
from rca_mcp.agents.llm.models import ApiName, ModelConfig
from rca_mcp.agents.llm.replies import ModelReply


class ModelApi(Protocol):
    """The format of one API, for one episode."""

    base_url: str
    path: str
    """Where requests are posted, below `base_url`."""

    def request(self, sent: Sequence[SentMessage], tools: Sequence[dict[str, Any]]) -> dict[str, Any]:
        """The body of a request for the model's next turn. `tools` are a toolbox's."""

    def reply(self, body: str, used_ids: set[str]) -> ModelReply:
        """Parses a response's body. Raises `ValueError` if it holds no reply."""

    def adapt_to(self, complaint: str) -> bool:
        """Stops sending an optional field if a refusal's message names it. Returns whether it did so."""


APIS: dict[ApiName, Callable[[ModelConfig], ModelApi]] = {
    "chat": ChatApi,
    "responses": ResponsesApi,
    "anthropic": MessagesApi,
}
