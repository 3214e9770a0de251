"""Decides whether a failed request is sent again, and after what pause."""

import random

from rca_mcp.agents.llm.models import ModelConfig
from rca_mcp.agents.llm.refusals import ProviderRefusal

MAX_RATE_LIMIT_PAUSES = 30
"""For one request, however short the pauses are that the provider asks for."""

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 8
_LONGEST_RATE_LIMIT_PAUSE_SECONDS = 60
_JITTER = 0.25
"""Pauses are stretched at random by up to this share, so that workers don't all return at the same moment."""


class RequestRetries:
    """The retries of one request.

    Once an episode is under way, giving up would waste what it has cost. A rate limit then uses up none of the
    model's `retries`, and is waited out for as long as `rate_limit_wait_seconds` allows.
    """

    def __init__(self, model: ModelConfig, *, under_way: bool) -> None:
        self._model = model
        self._under_way = under_way
        self._retries = 0
        self._rate_limit_pauses = 0
        self._seconds_left = model.rate_limit_wait_seconds

    def next_pause(self, refusal: ProviderRefusal | None) -> float | None:
        """The seconds to wait before the next retry, or None to give up. `refusal` is None if nothing answered."""
        asked = refusal.wait_seconds if refusal else None
        is_rate_limit = refusal is not None and refusal.kind == "rate_limit"
        if is_rate_limit and self._under_way:
            earlier, most, longest = (
                self._rate_limit_pauses,
                MAX_RATE_LIMIT_PAUSES,
                _LONGEST_RATE_LIMIT_PAUSE_SECONDS,
            )
            self._rate_limit_pauses += 1
        else:
            earlier, most, longest = self._retries, self._model.retries, _LONGEST_PAUSE_SECONDS
            self._retries += 1
        seconds = asked or min(_FIRST_PAUSE_SECONDS * 2**earlier, longest)
        if asked or is_rate_limit:
            self._seconds_left -= seconds
        if earlier >= most or self._seconds_left < 0:
            return None
        return seconds + random.uniform(0, _JITTER) * min(seconds, _LONGEST_PAUSE_SECONDS)
