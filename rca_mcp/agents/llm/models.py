"""A model's settings: its endpoint, prices and parameters, and the environment variable that holds its key.

The key itself is never stored.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, ValidationError, ValidationInfo, field_validator, model_validator

from rca_mcp.agents.llm.tokens import TokenCounts
from rca_mcp.errors import InputError
from rca_mcp.files.documents import Document, cause_of, load_yaml

OPENAI_KEY = "OPENAI_API_KEY"
ANTHROPIC_KEY = "ANTHROPIC_API_KEY"

ApiName = Literal["chat", "responses", "anthropic"]
"""OpenAI's chat completions, which most servers speak; OpenAI's Responses API; Anthropic's Messages API."""

_TOKENS_PER_PRICE = 1_000_000
_CACHE_WRITE_FACTOR = 1.25
"""What Anthropic and OpenAI charge for a token that is written to the cache, as a multiple of the input price."""
_HOUR_CACHE_WRITE_FACTOR = 2
_KEY_OF_DOMAIN = {
    "api.openai.com": OPENAI_KEY,
    "api.anthropic.com": ANTHROPIC_KEY,
    "huggingface.co": "HF_TOKEN",
    "huggingface.cloud": "HF_TOKEN",
}
_KEY_OF_URL_VARIABLE = {"API_BASE_URL": "HF_TOKEN", "OPENAI_BASE_URL": OPENAI_KEY}
_SET_BY_THE_LOOP = ("model", "messages", "tools", "stream")
_ALSO_SET_BY_THE_LOOP = {
    "responses": ("input", "instructions", "previous_response_id", "conversation", "background"),
    "anthropic": ("system",),
}


class Prices(Document):
    """A model's prices, in US dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)
    cache_write_1h: float | None = Field(default=None, ge=0)
    """For Anthropic's cache that lasts an hour."""

    def cost(self, tokens: TokenCounts) -> float | None:
        """The cost of `tokens` in US dollars, or None if the provider didn't count them."""
        if tokens.input is None or tokens.output is None:
            return None
        short_writes = max(0, tokens.cache_write - tokens.cache_write_1h)
        parts = (
            (max(0, tokens.input - tokens.cached - tokens.cache_write), self.input),
            (tokens.cached, self._or_input(self.cached_input, 1)),
            (short_writes, self._or_input(self.cache_write, _CACHE_WRITE_FACTOR)),
            (tokens.cache_write_1h, self._or_input(self.cache_write_1h, _HOUR_CACHE_WRITE_FACTOR)),
            (tokens.output, self.output),
        )
        return round(sum(count * price for count, price in parts) / _TOKENS_PER_PRICE, 9)

    def _or_input(self, price: float | None, factor: float) -> float:
        return self.input * factor if price is None else price


class ModelConfig(Document):
    """The settings of one model, from a models file or from the command line."""

    name: str = Field(min_length=1, max_length=200)
    """The model's name in the results."""
    model: str = Field(min_length=1)
    """The model's name at the provider; by default the same as `name`."""
    base_url: str
    api: ApiName = "chat"
    api_key_env: str | None = None
    prices: Prices | None = None
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    """Added to each request, such as `temperature`."""
    timeout_seconds: float = Field(default=300, gt=0, le=86_400)
    retries: int = Field(default=5, ge=0, le=100)
    """How often a failed request is sent again, with growing pauses or those that the provider asks for."""
    rate_limit_wait_seconds: float = Field(default=600, ge=0, le=86_400)
    """How long one request may wait in all, in pauses that a rate limit forces or the provider asks for."""
    context_tokens: int | None = Field(default=None, ge=1)
    """The size of the context, for a server that cuts a longer prompt instead of refusing it."""

    @model_validator(mode="before")
    @classmethod
    def _one_name_may_serve_as_both(cls, data: Any) -> Any:
        if isinstance(data, dict) and (name := data.get("name", data.get("model"))) is not None:
            return {"name": name, "model": name} | data
        return data

    @field_validator("base_url")
    @classmethod
    def _is_a_plain_url(cls, url: str) -> str:
        parts = urlsplit(url := url.strip())
        if (
            parts.scheme not in ("http", "https")
            or not parts.hostname
            or parts.port == 0
            or re.search(r"\s", url)
        ):
            raise ValueError("should be a URL such as http://127.0.0.1:8080/v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("can't hold a password or a query, since it is saved; put the key in a variable")
        return _base(url)

    @field_validator("api_key_env")
    @classmethod
    def _is_not_the_key_itself(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("should be the name of an environment variable, in capitals, and not the key")
        return name

    @field_validator("parameters")
    @classmethod
    def _leave_the_conversation_alone(
        cls, parameters: dict[str, JsonValue], info: ValidationInfo
    ) -> dict[str, JsonValue]:
        reserved = *_SET_BY_THE_LOOP, *_ALSO_SET_BY_THE_LOOP.get(info.data.get("api", ""), ())
        if taken := [name for name in reserved if name in parameters]:
            raise ValueError(f"{taken[0]} is set by the agent; remove it")
        return parameters

    @property
    def client_library(self) -> str:
        """The package that sends this model's requests."""
        return "anthropic" if self.api == "anthropic" else "openai"

    def scored_settings(self) -> dict[str, JsonValue]:
        """The settings that affect scores or costs, which must stay the same when a run is resumed.

        Settings that the first release lacked are left out unless they are used, so that its runs resume.
        """
        prices = self.prices and {"cached_input": None} | self.prices.model_dump(exclude_none=True)
        return {
            **self.model_dump(mode="json", include={"model", "base_url", "parameters"}),
            "prices": prices,
            **self.model_dump(mode="json", include={"api", "context_tokens"}, exclude_defaults=True),
        }

    def key(self) -> str | None:
        """The API key from the environment, or None if none is needed. Raises `InputError` if it is unset."""
        if self.api_key_env is None:
            return None
        key = os.environ.get(self.api_key_env, "").strip()
        if not key:
            raise InputError(f"{self.name} needs its key in the environment variable {self.api_key_env}")
        if not re.fullmatch(r"[!-~]+", key):
            raise InputError(
                f"{self.api_key_env} holds spaces or other characters that no key has; set it again"
            )
        return key


class ModelsFile(Document):
    """Several models, each with its own endpoint, key and prices."""

    version: Literal[1]
    models: tuple[ModelConfig, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [model.name for model in self.models]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two models are called {twice[0]}; give each a name of its own")
        return self


def models_in(file: Path, names: Sequence[str] = ()) -> list[ModelConfig]:
    """The models of a file: those named, or all."""
    models = {model.name: _with_key(model) for model in load_yaml(file, ModelsFile).models}
    if unknown := [name for name in names if name not in models]:
        raise InputError(f"{file} has no model called {unknown[0]}; it has {', '.join(models)}")
    return [models[name] for name in names or models]


def models_named(names: Sequence[str], base_url: str | None = None, **settings: Any) -> list[ModelConfig]:
    """The settings of the named models, all at one endpoint. The environment fills in a missing name or URL."""
    names = names or [name for name in [os.environ.get("MODEL_NAME", "").strip()] if name]
    if not names:
        raise InputError("the llm agent needs a model; give --model or --models, or set MODEL_NAME")
    url = base_url or next(filter(None, map(os.environ.get, _KEY_OF_URL_VARIABLE)), None)
    if not url:
        raise InputError("the llm agent needs an endpoint; give --base-url or set API_BASE_URL")
    given = {name: value for name, value in settings.items() if value is not None}
    try:
        return [
            _with_key(ModelConfig.model_validate({"name": name, "base_url": url, **given})) for name in names
        ]
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"the model's {first['loc'][0]} {cause_of(first)}") from None


def _with_key(model: ModelConfig) -> ModelConfig:
    return model.model_copy(update={"api_key_env": model.api_key_env or _implied_key(model.base_url)})


def _implied_key(url: str) -> str | None:
    """The variable that holds the key for `url` when the user named none, or None to send no key.

    A provider's key is sent only to that provider's hosts, or to the URL that the environment sets beside it.
    """
    parts = urlsplit(url)
    for domain, key in _KEY_OF_DOMAIN.items():
        if f".{parts.hostname}".endswith(f".{domain}"):
            return key if parts.scheme == "https" else None
    for variable, key in _KEY_OF_URL_VARIABLE.items():
        if _base(os.environ.get(variable, "")) == url and os.environ.get(key, "").strip():
            return key
    return None


def _base(url: str) -> str:
    return url.strip().rstrip("/").removesuffix("/chat/completions")
