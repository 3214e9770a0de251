"""Posts requests through the provider's own client library, and keeps the API key from leaking."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

import httpx2

from rca_mcp.agents.llm.models import ANTHROPIC_KEY, OPENAI_KEY, ModelConfig
from rca_mcp.agents.provider import SHORTEST_SECRET, ProviderError
from rca_mcp.errors import InputError

_CONNECT_SECONDS = 15
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
_OWN_KEY = {"openai": OPENAI_KEY, "anthropic": ANTHROPIC_KEY}
_PLAIN_HEADERS = {
    *("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"),
    "anthropic-version",
}


@dataclass(frozen=True)
class HttpAnswer:
    """A response of any status, with the key removed from its body."""

    status: int
    headers: Mapping[str, str]
    body: str


class ModelConnection:
    """The client for one model. It sends each request once. The caller must close it."""

    def __init__(self, model: ModelConfig, base_url: str) -> None:
        try:
            self._key = model.key()
        except InputError as error:
            raise ProviderError(str(error), lasting=True) from None
        self._model = model
        # Only the library in use is imported, since each takes a second or more.
        self._library = import_module(model.client_library)
        # A redirect or a proxy meant for outside traffic would take the key and the incident elsewhere.
        transport = httpx2.Client(
            follow_redirects=False,
            trust_env=not _LOOPBACK.fullmatch(urlsplit(base_url).hostname or ""),
            event_hooks={"request": [self._authorise]},
        )
        client = self._library.Anthropic if model.api == "anthropic" else self._library.OpenAI
        self._client = client(
            base_url=base_url,
            api_key="set-for-each-request",
            max_retries=0,
            timeout=httpx2.Timeout(
                model.timeout_seconds, connect=min(model.timeout_seconds, _CONNECT_SECONDS)
            ),
            http_client=transport,
        )

    def post(self, path: str, body: dict[str, Any]) -> HttpAnswer:
        """Sends `body` as JSON. Raises `ProviderError` if no response comes."""
        # Errors are raised `from None`, because their cause holds the request's headers, with the key.
        try:
            response = self._client.post(path, body=body, cast_to=httpx2.Response)
        except self._library.APIStatusError as error:
            response = error.response
        except self._library.APITimeoutError:
            raise ProviderError(f"{self._model.base_url} gave no answer in time") from None
        except self._library.APIError as error:
            cause = self._without_key(str(error.__cause__ or error))
            unreachable = isinstance(error.__cause__, httpx2.ConnectError)
            raise ProviderError(
                f"{self._model.base_url} can't be reached: {cause}", lasting=unreachable
            ) from None
        return HttpAnswer(
            response.status_code, response.headers, self._without_key(_plain_json(response.text))
        )

    def close(self) -> None:
        """Closes its connections."""
        self._client.close()

    def _authorise(self, request: httpx2.Request) -> None:
        """Adds the key to a request.

        Each client adds headers from its maker's environment variables. They are removed for other providers.
        """
        if self._model.api_key_env != _OWN_KEY[self._model.client_library]:
            for name in set(request.headers) - _PLAIN_HEADERS:
                del request.headers[name]
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def _without_key(self, text: str) -> str:
        if not self._key or len(self._key) < SHORTEST_SECRET:
            return text
        return text.replace(self._key, "<key>").replace(self._key.replace("/", r"\/"), "<key>")


def _plain_json(text: str) -> str:
    """The same JSON without needless escapes, or lone surrogates, which could be neither sent nor saved.

    Text that is no JSON is returned as it is.
    """
    try:
        return json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace").decode()
    except (ValueError, RecursionError):
        return text
