"""Checks on what callers send, and on documents that we stored."""

from kit import HttpError, Json


def require(condition: object, code: str, status: int = 422) -> None:
    if not condition:
        raise HttpError(status, code)


def found(row: Json | None, code: str) -> Json:
    if row is None:
        raise HttpError(404, code)
    return row


def whole_number(text: str, code: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise HttpError(400, code) from None


def check_fields(document: Json, fields: dict[str, type]) -> Json:
    """Raises if a field is missing or of another type."""
    for name, kind in fields.items():
        value = document[name]
        if not isinstance(value, kind):
            raise TypeError(f"{name} must be {kind.__name__}, not {type(value).__name__}")
    return document
