"""The messages of one episode, and the shortened copy of them that is sent once the context has been full."""

import json
from dataclasses import dataclass

from rca_mcp.agents.llm.conversation import Message
from rca_mcp.agents.llm.replies import NativePart

REASONING_TEXT = ("reasoning_content", "reasoning")
"""The fields in which chat servers return a model's reasoning as plain text."""

_KEPT_CHARS = 200


@dataclass(frozen=True)
class SentMessage:
    """A message as it is to be sent, for an API to put into its own form."""

    message: Message
    parts: tuple[NativePart, ...] = ()
    """For a model's turn, `ModelReply.parts`. They are never shortened."""
    is_shortened: bool = False
    predates_shortening: bool = False
    """Whether it was written before the last shortening, and so followed other text than it does now."""


class History:
    """Every message in full. The opening messages, the system prompt and the briefing, are never shortened."""

    def __init__(self, opening: list[Message]) -> None:
        self.messages = list(opening)
        self.shortenings = 0
        self._opening = self._shorten_before = len(opening)
        self._length_when_shortened = 0
        self._parts: dict[int, tuple[NativePart, ...]] = {}

    @property
    def is_only_the_opening(self) -> bool:
        """Whether the model has not had a turn yet."""
        return len(self.messages) == self._opening

    @property
    def call_ids(self) -> set[str]:
        """The ids of the calls that have been answered."""
        return {message["tool_call_id"] for message in self.messages if message["role"] == "tool"}

    def add(self, message: Message, parts: tuple[NativePart, ...] = ()) -> None:
        """Appends a message. `parts` is a model's turn in its API's own form."""
        self._parts[len(self.messages)] = parts
        self.messages.append(message)

    def shorten_older_half(self) -> bool:
        """Has more of the oldest messages sent shortened. Returns False if all of them already are.

        It passes over messages until they make up half the characters of those that were still sent whole.
        """
        sizes = [len(json.dumps(message)) for message in self.messages[self._shorten_before :]]
        if not sizes:
            return False
        to_free = sum(sizes) / 2
        while to_free > 0:
            to_free -= sizes.pop(0)
            self._shorten_before += 1
        self._length_when_shortened = len(self.messages)
        self.shortenings += 1
        return True

    def to_send(self) -> list[SentMessage]:
        """The messages to send. Old ones are shortened, not dropped: providers refuse a call with no result."""
        sent = []
        for index, message in enumerate(self.messages):
            is_shortened = self._opening <= index < self._shorten_before
            sent.append(
                SentMessage(
                    _shortened(message) if is_shortened else message,
                    self._parts.get(index, ()),
                    is_shortened,
                    predates_shortening=index < self._length_when_shortened,
                )
            )
        return sent


def _shortened(message: Message) -> Message:
    """A copy of `message` with its content and reasoning cut to `_KEPT_CHARS` characters.

    The reasoning is cut rather than removed, because DeepSeek and Kimi refuse a turn that has none.
    """
    return message | {
        name: f"{text[:_KEPT_CHARS]}\n[cut to fit your context]"
        for name in ("content", *REASONING_TEXT)
        if isinstance(text := message.get(name), str) and len(text) > _KEPT_CHARS
    }
