"""Bounds the size of a prompt in tokens, from the text sent and the server's counts for the earlier prompts.

No tokenizer is needed. The lower bound shows a server that cuts prompts in silence, as Ollama does: the
conversation grows, and the count doesn't. Say that a prompt was counted as 3,900 tokens, and a result of 2,000
characters is added. The next count should then be at least 4,300, so one of 4,050 means that text was dropped.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from rca_mcp.agents.llm.history import SentMessage
from rca_mcp.agents.llm.tokens import TokenCounts

_MOST_CHARS_PER_TOKEN = 5
_FEWEST_CHARS_PER_TOKEN = 2
_WORD = re.compile(r"[^\W\d_]+|\d+")


class PromptSize:
    """Follows the prompts of one episode. Call `shortfall` once for each request that was answered."""

    def __init__(self) -> None:
        self._opening_tokens = 0
        """The count for the first prompt, less the fewest tokens of its messages: mostly the tools."""
        self._previous: Sequence[SentMessage] = ()
        self._previous_count = 0
        self._reply_tokens: list[int] = []

    def at_most(self, sent: Sequence[SentMessage]) -> int:
        """A generous estimate of the tokens in `sent` with its tools, or 0 before the server has counted any."""
        if not self._previous_count:
            return 0
        growth = _chars(sent) - _chars(self._previous)
        return self._previous_count + growth // (
            _FEWEST_CHARS_PER_TOKEN if growth > 0 else _MOST_CHARS_PER_TOKEN
        )

    def shortfall(self, sent: Sequence[SentMessage], tokens: TokenCounts) -> int:
        """How many tokens, at least, the server's count for `sent` lacks. It is 0 if the count is plausible."""
        if not tokens.input:
            return 0
        least = max(self._opening_tokens + _fewest_tokens(sent), self._least_after_previous(sent))
        if not self._previous:
            self._opening_tokens = max(0, tokens.input - least)
        self._previous, self._previous_count = sent, tokens.input
        self._reply_tokens.append(tokens.output or 0)
        return max(0, least - tokens.input)

    def lacks_tools(self, tools: Sequence[dict[str, Any]]) -> bool:
        """Whether the first prompt's count was too small to include even the descriptions of `tools`."""
        least = sum(_fewest_in(tool["description"]) for tool in tools)
        return bool(self._previous) and self._opening_tokens < least

    def _least_after_previous(self, sent: Sequence[SentMessage]) -> int:
        """The previous count plus what was added since, or 0 if `sent` doesn't begin with the previous prompt."""
        known = len(self._previous)
        if sent[:known] != self._previous:
            return 0
        # A chat template may leave out the reasoning of all but the latest turn, or of all turns once the user
        # has spoken again. The last reply was in no earlier prompt.
        added, replies = sent[known:], self._reply_tokens[:-1]
        user_spoke = any(one.message["role"] == "user" for one in added)
        return self._previous_count - sum(replies if user_spoke else replies[-1:]) + _fewest_tokens(added)


def _fewest_tokens(sent: Sequence[SentMessage]) -> int:
    """A lower bound on the tokens of all but the model's own turns, of which a template may drop much."""
    return sum(_fewest_in(one.message["content"]) for one in sent if one.message["role"] != "assistant")


def _fewest_in(text: str) -> int:
    # Padding and long runs of one character take few tokens, so the number of words limits the bound too.
    return min(len(text) // _MOST_CHARS_PER_TOKEN, len(_WORD.findall(text)))


def _chars(sent: Sequence[SentMessage]) -> int:
    return sum(len(json.dumps(one.message)) for one in sent)
