"""JSON replies that a browser reads without loss."""

from collections.abc import Iterable

from pydantic_core import to_json, to_jsonable_python
from starlette.responses import Response

_LARGEST_EXACT = 2**53 - 1
"""JavaScript rounds integers beyond this."""


def reply(value: object, hidden_ids: Iterable[str] = ()) -> Response:
    """`value` as JSON, with long integers as text and each of `hidden_ids` masked."""
    body = to_json(_exact(to_jsonable_python(value)), inf_nan_mode="null")
    for episode_id in hidden_ids:
        body = body.replace(episode_id.encode(), b"[episode id]")
    return Response(body, media_type="application/json")


def _exact(value: object) -> object:
    if isinstance(value, dict):
        return {name: _exact(part) for name, part in value.items()}
    if isinstance(value, list):
        return [_exact(part) for part in value]
    return str(value) if isinstance(value, int) and abs(value) > _LARGEST_EXACT else value
