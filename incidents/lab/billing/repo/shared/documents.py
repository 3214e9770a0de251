"""Stored JSON documents are read strictly: a wrong figure on a bill is worse than an error."""

import json
from collections.abc import Mapping
from datetime import date
from typing import Any

from kit import Json


class DocumentError(ValueError):
    pass


def dump(document: Mapping[str, Any]) -> str:
    return json.dumps(document, separators=(",", ":"))


def load(text: str) -> Json:
    document = json.loads(text)
    if not isinstance(document, dict):
        raise DocumentError("expected an object")
    return document


def whole(document: Json, field: str) -> int:
    value = document[field]
    if not isinstance(value, int):
        raise DocumentError(f"{field} is not a whole number: {value!r}")
    return value


def filled(document: Json, field: str) -> str:
    value = document[field]
    if not isinstance(value, str) or not value:
        raise DocumentError(f"{field} is empty or not text: {value!r}")
    return value


def day_in(document: Json, field: str) -> date:
    return date.fromisoformat(filled(document, field))


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise DocumentError(problem)
