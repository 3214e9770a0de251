"""Tells a failure of a model's provider from an agent's own, and removes API keys from error messages."""

import os
import re

from rca_mcp.errors import RcaError

SHORTEST_SECRET = 8
"""The fewest characters of a value that is hidden. A shorter one is a placeholder such as EMPTY, or a plain word."""

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_PROVIDER_STATUSES = (401, 402, 403, 408, 429)
_MOST_CAUSES = 10
_MOST_CHARS = 500


class ProviderError(RcaError):
    """The service behind an agent failed. The episode gets no score, and is tried again."""

    def __init__(self, message: str, *, lasting: bool = False) -> None:
        super().__init__(message)
        self.lasting = lasting
        """Whether it looks like a wrong setting, which no retry mends."""


class LimitError(ProviderError):
    """A quota, a context's size or the run's spending limit ended the episode, which gets no score.

    The episode is not started again by the same command, since that would be paid for and end the same way.
    """


def as_provider_error(error: BaseException) -> ProviderError | None:
    """`error` as a `ProviderError` if it, or an error that caused it, is a provider's failure. Otherwise None.

    It recognises the errors of the openai and anthropic clients.
    """
    cause: BaseException | None = error
    for _ in range(_MOST_CAUSES):
        if cause is None or isinstance(cause, ProviderError):
            return cause
        kinds = {kind.__name__ for kind in type(cause).__mro__}
        status = getattr(cause, "status_code", 0) if "APIStatusError" in kinds else 0
        if "APIConnectionError" in kinds or status in _PROVIDER_STATUSES or status >= 500:
            # Only the kind: providers quote parts of the key in their messages.
            return ProviderError(f"{type(cause).__name__} from the agent's provider", lasting=status == 401)
        cause = cause.exceptions[0] if isinstance(cause, BaseExceptionGroup) else cause.__cause__
    return None


def fit_to_save(message: str) -> str:
    """`message` as one short line, without secrets."""
    return " ".join(without_secrets(message).split())[:_MOST_CHARS].encode(errors="replace").decode()


def without_secrets(message: str) -> str:
    """`message` without the value of any environment variable that is named like a secret."""
    secrets = {value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)}
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            message = message.replace(secret, "<key>")
    return message
