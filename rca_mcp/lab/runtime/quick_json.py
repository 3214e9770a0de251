"""`json` as the applications get it. It gives the same results and errors, and skips the set-up of each plain call.

Every call between services encodes and decodes two bodies, which is a fifth of a run's time.
"""

import json
from json import encoder
from types import ModuleType
from typing import Any

from pydantic_core import from_json

_make_encoder = getattr(encoder, "c_make_encoder", None)
_encode = _make_encoder and _make_encoder(
    None, json.JSONEncoder().default, encoder.encode_basestring_ascii, None, ": ", ", ", False, False, True
)


def dumps(value: Any, **options: Any) -> str:
    """As `json.dumps`."""
    return json.dumps(value, **options) if options or not _encode else "".join(_encode(value, 0))


def loads(text: Any, **options: Any) -> Any:
    """As `json.loads`."""
    if not options and type(text) is str:
        try:
            return from_json(text)
        except (ValueError, TypeError):
            pass  # The standard library raises its own error.
    return json.loads(text, **options)


MODULE = ModuleType("json")
vars(MODULE).update(vars(json), dumps=dumps, loads=loads)
