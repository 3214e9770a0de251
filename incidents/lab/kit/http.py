"""Requests, responses and their errors. Bodies are JSON objects."""

from typing import Any, NamedTuple

Json = dict[str, Any]


class Request(NamedTuple):
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: Json


class Response(NamedTuple):
    status: int
    body: Json


class HttpError(Exception):
    """Raise it to answer with a status other than 200."""

    def __init__(self, status: int, code: str) -> None:
        super().__init__(f"{status} {code}")
        self.status = status
        self.code = code


class UpstreamError(Exception):
    """A service or provider that we called failed, or did not answer in time."""

    def __init__(self, target: str, status: int, code: str) -> None:
        super().__init__(f"{target} answered {status} {code}")
        self.target = target
        self.status = status
        self.code = code
