"""Reads a provider's error response: what kind of trouble it is, and how long the provider asks to wait."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

RefusalKind = Literal["context_full", "unreadable_call", "rate_limit", "quota", "outage", "rejected"]
"""Waiting mends a `rate_limit`, and perhaps an `outage`. It mends no used-up `quota` or `rejected` request."""

_QUOTED_CHARS = 300
_CONTEXT_FULL = re.compile(
    r"context[ _](length|window|size|limit)|maximum (model|prompt|allowed input) length|(prompt|input) (is )?too long"
    r"|too many (input )?tokens|input token count|max_new_tokens` must be|exceeded model token limit"
    r"|reduce the length of the messages|range of input length|prompt exceeds max length",
    re.IGNORECASE,
)
_UNREADABLE_CALL = re.compile(r"tool_use_failed|(parse|parsing) tool call", re.IGNORECASE)
_NO_CREDIT = re.compile(r"insufficient_quota|exceeded_current_quota_error|enforced_spend_limit_reached")
"""The error codes with which OpenAI, Kimi and Anthropic answer 429 when an account may spend no more."""
_DAILY_QUOTA = re.compile(r'"quotaId\\*":\s*\\*"[\w-]*PerDay')
_RETRY_DELAY = re.compile(r'"retryDelay\\*":\s*\\*"(\d{1,9}(?:\.\d+)?)s')
"""Google's `RetryInfo`. A gateway may pass it on as JSON within a string, with its quotes escaped."""


@dataclass(frozen=True)
class ProviderRefusal:
    """A response that holds no reply."""

    status: int
    kind: RefusalKind
    message: str
    """The provider's own words, on one short line."""
    wait_seconds: float | None
    """The pause that the provider asks for, if it names one."""


def read_refusal(status: int, headers: Mapping[str, str], body: str) -> ProviderRefusal:
    """Classifies an error response. `headers` must find lower-case names."""
    return ProviderRefusal(status, _kind(status, body), _message(body), _asked_wait(headers, body))


def _kind(status: int, body: str) -> RefusalKind:
    if status == 402 or (status == 429 and (_NO_CREDIT.search(body) or _DAILY_QUOTA.search(body))):
        return "quota"
    if status == 429:
        return "rate_limit"
    if status == 413 or _CONTEXT_FULL.search(body):
        return "context_full"
    if _UNREADABLE_CALL.search(body):
        return "unreadable_call"
    return "outage" if status >= 500 or status in (408, 409) else "rejected"


def _message(body: str) -> str:
    said: Any = body
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        parsed = json.loads(body)
        error = (parsed[0] if isinstance(parsed, list) else parsed)["error"]  # Gemini sends a list of one.
        said = error if isinstance(error, str) else error["message"]
    return " ".join(str(said).split())[:_QUOTED_CHARS] or "no reason given"


def _asked_wait(headers: Mapping[str, str], body: str) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 < (seconds := float(headers[name]) / per_second) < math.inf:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        if (seconds := parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()) > 0:
            return seconds
    delay = _RETRY_DELAY.search(body)
    # Gemini rounds the delay down to whole seconds, so a retry at that moment would be too early.
    return float(delay[1]) + (0 if "." in delay[1] else 1) if delay else None
