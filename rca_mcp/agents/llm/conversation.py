"""The stored record of a model's episode: its messages, and the tokens and money that they cost."""

from typing import Any, Literal

from pydantic import Field

from rca_mcp.files.documents import Document

Message = dict[str, Any]
"""One chat message. It is stored in the form of OpenAI's chat completions, whichever API carried it."""


class Usage(Document):
    """Totals over the requests to a model. A figure is None if the provider or the prices don't give it."""

    requests: int = Field(default=0, ge=0)
    retries: int = Field(default=0, ge=0)
    """Requests that failed and were sent again."""
    paused_seconds: float = Field(default=0, ge=0)
    """The pauses before those retries."""
    input_tokens: int | None = Field(default=0, ge=0)
    cached_tokens: int = Field(default=0, ge=0)
    """The part of the input that the provider had cached."""
    cache_write_tokens: int = Field(default=0, ge=0)
    """The part of the input that the provider wrote to its cache."""
    output_tokens: int | None = Field(default=0, ge=0)
    reasoning_tokens: int = Field(default=0, ge=0)
    """The part of the output that was thinking, as far as the provider tells."""
    cost_usd: float | None = Field(default=None, ge=0)
    shortenings: int = Field(default=0, ge=0)
    """How often the agent shortened old messages to fit the model's context."""
    cut_prompts: int = Field(default=0, ge=0)
    """Requests in which the server counted too few tokens to have read the whole prompt."""


class Conversation(Document):
    """Every message of an episode in full, even those that were shortened to fit the model's context."""

    version: Literal[1] = 1
    model: str
    messages: tuple[Message, ...]
    usage: Usage
    stopped: str | None = None
    """Why the agent gave up, if it did so before the episode was over."""
