"""The settings of a source that is reached over HTTP, and the headers that they stand for."""

import base64
import os
import re
from dataclasses import dataclass, field
from typing import Annotated, Self
from urllib.parse import unquote, urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from rca_mcp.sources.errors import SourceError
from rca_mcp.sources.settings import SettingsPath, SourceSettings

_HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")]
_SECRET_HEADERS = ("authorization", "proxy-authorization", "cookie")
_VARIABLE = re.compile(r"[A-Z0-9]{1,16}(?:_+[A-Z0-9]{1,16})*")


@dataclass(frozen=True)
class RequestHeaders:
    """The headers of every request, and the values that must never be shown."""

    headers: dict[str, str] = field(repr=False)
    secrets: list[str] = field(repr=False)


class HttpSettings(SourceSettings):
    """A key that ends in `_env` holds the name of an environment variable, and never the secret itself."""

    url: SecretStr
    """The base address. It is a secret because it may hold a password."""
    token_env: str | None = None
    user: str | None = None
    password_env: str | None = None
    tenant: str | None = None
    """Sent as X-Scope-OrgID."""
    headers: dict[_HeaderName, str] = Field(default_factory=dict)
    headers_env: dict[_HeaderName, str] = Field(default_factory=dict)
    ca_file: SettingsPath | None = None
    timeout_seconds: float = Field(30, gt=0, le=3600)
    """For one whole request, from connecting to the last byte."""
    retries: int = Field(4, ge=0, le=20)
    requests_per_second: float = Field(20, gt=0)
    concurrency: int = Field(4, ge=1, le=32)

    @field_validator("url")
    @classmethod
    def _is_a_base_address(cls, url: SecretStr) -> SecretStr:
        text = url.get_secret_value().strip()
        try:
            parts = urlsplit(text)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or re.search(r"[\x00-\x20\x7f]", text) or "@" in parts.path:
            raise ValueError("write it like https://host:9090, or https://host/prefix")
        if parts.query or parts.fragment:
            raise ValueError("give the base address, with no ? or # part")
        return SecretStr(text)

    @field_validator("headers")
    @classmethod
    def _holds_no_secret(cls, headers: dict[str, str]) -> dict[str, str]:
        if any(name.lower() in _SECRET_HEADERS for name in headers):
            raise ValueError("a secret belongs in the environment; name its variable under headers_env")
        return headers

    @model_validator(mode="before")
    @classmethod
    def _has_no_secret_key(cls, given: object) -> object:
        for key in ("token", "password"):
            if isinstance(given, dict) and key in given:
                raise ValueError(f"a {key} belongs in the environment; name its variable with {key}_env")
        return given

    @model_validator(mode="after")
    def _has_one_login(self) -> Self:
        if self.token_env and (self.user or self.password_env):
            raise ValueError("give a token, or a user and a password, but not both")
        if self.password_env and not (self.user or urlsplit(self.url.get_secret_value()).username):
            raise ValueError("a password needs a user")
        return self

    @property
    def address(self) -> str:
        """The URL without a user and a password, which may be shown."""
        parts = urlsplit(self.url.get_secret_value())
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"

    def request_headers(self) -> RequestHeaders:
        """Reads the environment. A `SourceError` if a variable is not set."""
        parts = urlsplit(self.url.get_secret_value())
        secret = {name: _read("headers_env", variable) for name, variable in self.headers_env.items()}
        password = (
            _read("password_env", self.password_env) if self.password_env else unquote(parts.password or "")
        )
        user = self.user or unquote(parts.username or "")
        if self.token_env:
            secret["Authorization"] = f"Bearer {_read('token_env', self.token_env).removeprefix('Bearer ')}"
        elif user or password:
            secret["Authorization"] = f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"
        headers = self.headers | ({"X-Scope-OrgID": self.tenant} if self.tenant else {}) | secret
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable()):
                raise SourceError(
                    f"the value for its {name} header has a line break or a character beyond ASCII"
                )
        # A user with no password is a token.
        secrets = [*(value.split()[-1] for value in secret.values()), password or user]
        return RequestHeaders(headers, sorted(filter(None, secrets), key=len, reverse=True))


def _read(key: str, variable: str) -> str:
    if value := os.environ.get(variable, "").strip():
        return value
    # What doesn't look like a variable's name may be the secret itself, written there by mistake.
    shown = variable if _VARIABLE.fullmatch(variable) else f"that {key} names"
    raise SourceError(f"the environment variable {shown} is not set; export it")
