"""Asks one model for its next turn, with retries, and counts the tokens and money that this takes."""

import logging
import time
from collections.abc import Sequence
from typing import Any

from rca_mcp.agents.llm.apis import APIS
from rca_mcp.agents.llm.connection import HttpAnswer, ModelConnection
from rca_mcp.agents.llm.conversation import Usage
from rca_mcp.agents.llm.history import SentMessage
from rca_mcp.agents.llm.models import ModelConfig
from rca_mcp.agents.llm.refusals import ProviderRefusal, read_refusal
from rca_mcp.agents.llm.replies import ModelReply
from rca_mcp.agents.llm.retries import RequestRetries
from rca_mcp.agents.llm.spending import EpisodeAccount
from rca_mcp.agents.llm.tokens import TokenCounts, total_tokens
from rca_mcp.agents.provider import LimitError, ProviderError
from rca_mcp.errors import RcaError

_BAD_GATEWAY = 502
_ANNOUNCED_PAUSE_SECONDS = 10

logger = logging.getLogger(__name__)


class ContextFullError(RcaError):
    """The conversation is longer than the model can read."""


class UnreadableCallError(RcaError):
    """The provider couldn't parse the model's tool call, and sent an error in place of the reply."""


class Endpoint:
    """The connection to a model for one episode. The caller must close it."""

    def __init__(self, model: ModelConfig, account: EpisodeAccount | None = None) -> None:
        self._model = model
        self._account = account
        self._api = APIS[model.api](model)
        self._connection = ModelConnection(model, self._api.base_url)
        self._sent = 0
        self._asked = 0
        self._paused_seconds = 0.0
        self._tokens: list[TokenCounts] = []

    @property
    def usage(self) -> Usage:
        """The requests, tokens and cost so far."""
        tokens, prices = total_tokens(self._tokens), self._model.prices
        return Usage(
            requests=self._sent,
            retries=max(0, self._sent - self._asked),
            paused_seconds=round(self._paused_seconds, 3),
            input_tokens=tokens.input,
            cached_tokens=tokens.cached,
            cache_write_tokens=tokens.cache_write,
            output_tokens=tokens.output,
            reasoning_tokens=tokens.reasoning,
            cost_usd=prices.cost(tokens) if prices else None,
        )

    def complete(
        self, sent: Sequence[SentMessage], tools: Sequence[dict[str, Any]], used_ids: set[str]
    ) -> ModelReply:
        """Asks for the model's next turn. Raises `ContextFullError`, `UnreadableCallError` or `ProviderError`."""
        retries = RequestRetries(self._model, under_way=bool(self._tokens))
        self._check_spending()
        self._asked += 1
        while True:
            self._sent += 1
            try:
                answer = self._connection.post(self._api.path, self._api.request(sent, tools))
            except ProviderError:
                if not self._pause(retries, None):
                    raise
            else:
                outcome = self._read(answer, used_ids)
                if isinstance(outcome, ModelReply):
                    return outcome
                if not self._is_worth_sending_again(outcome, retries):
                    raise self._error(outcome)
            self._check_spending()

    def close(self) -> None:
        """Closes its connections."""
        self._connection.close()

    def _check_spending(self) -> None:
        if self._account:
            self._account.check(self.usage.cost_usd)

    def _read(self, answer: HttpAnswer, used_ids: set[str]) -> ModelReply | ProviderRefusal:
        """The reply in `answer`, or the reason why it has none. Its tokens are counted either way."""
        if not 200 <= answer.status < 300:
            return read_refusal(answer.status, answer.headers, answer.body)
        # Gateways send errors and cut-off bodies with status 200.
        try:
            reply = self._api.reply(answer.body, used_ids)
        except (ValueError, RecursionError):
            return read_refusal(_BAD_GATEWAY, answer.headers, answer.body)
        if reply.ending != "failed" or reply.tokens.input is not None:
            self._tokens.append(reply.tokens)
            if self._account:
                self._account.record(self.usage.cost_usd)
        if reply.ending == "failed":
            return read_refusal(_BAD_GATEWAY, answer.headers, answer.body)
        if reply.ending == "context_full":
            return ProviderRefusal(
                answer.status, "context_full", "the reply reached the end of the context", None
            )
        return reply

    def _is_worth_sending_again(self, refusal: ProviderRefusal, retries: RequestRetries) -> bool:
        if refusal.kind == "rejected":
            return refusal.status in (400, 422) and self._api.adapt_to(refusal.message)
        return refusal.kind in ("rate_limit", "outage") and self._pause(retries, refusal)

    def _pause(self, retries: RequestRetries, refusal: ProviderRefusal | None) -> bool:
        """Waits and returns True if the request is to be sent again."""
        if (seconds := retries.next_pause(refusal)) is None:
            return False
        if refusal and seconds >= _ANNOUNCED_PAUSE_SECONDS:
            logger.warning("%s answered %d; waiting %.0f s", self._model.base_url, refusal.status, seconds)
        self._paused_seconds += seconds
        time.sleep(seconds)
        return True

    def _error(self, refusal: ProviderRefusal) -> RcaError:
        """The exception to raise for a refusal that is not retried any further."""
        if refusal.kind == "context_full":
            return ContextFullError(refusal.message)
        if refusal.kind == "unreadable_call":
            return UnreadableCallError()
        said = f"{self._model.base_url} answered {refusal.status}: {self._explanation(refusal)}"
        if refusal.kind == "quota":
            return LimitError(said, lasting=True)
        if refusal.kind == "rate_limit" and self._tokens:
            return LimitError(said)
        return ProviderError(said, lasting=refusal.kind == "rejected")

    def _explanation(self, refusal: ProviderRefusal) -> str:
        if refusal.status == 401:
            # Providers quote parts of the key in this answer.
            variable = self._model.api_key_env
            return (
                f"it refused {variable}"
                if variable
                else "it wants a key; name its variable with --api-key-env"
            )
        if 300 <= refusal.status < 400:
            return "redirects aren't followed; give the final URL"
        if self._model.api == "chat" and "/v1/responses" in refusal.message:
            return f"{refusal.message} Give --api responses, or api: responses in a models file"
        if refusal.kind == "quota":
            return f"its quota or credit is used up: {refusal.message}"
        if (refusal.wait_seconds or 0) > self._model.rate_limit_wait_seconds:
            return f"it asks to wait {refusal.wait_seconds:.0f} s, past rate_limit_wait_seconds: {refusal.message}"
        return refusal.message
