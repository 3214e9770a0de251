"""Turning Python values into the NumPy arrays from which DuckDB reads a batch of rows."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ARRAY_TYPES = {"TIMESTAMP": "datetime64[us]", "DOUBLE": "float64"}

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False, default=str).encode


def as_array(values: NDArray[Any] | Sequence[Any], sql_type: str) -> NDArray[Any]:
    """The values of a column of `sql_type`, as one array."""
    if sql_type in _ARRAY_TYPES:
        return np.ascontiguousarray(values, dtype=_ARRAY_TYPES[sql_type])
    if isinstance(values, np.ndarray):
        # DuckDB would sort fixed-width text into an ENUM, which is slower than reading objects.
        return np.ascontiguousarray(values.astype(object) if values.dtype.kind in "UT" else values)
    return np.fromiter(values, dtype=object, count=len(values))


def as_stored(values: Sequence[Any], sql_type: str) -> Sequence[Any]:
    """One field of some rows, with mappings and lists as JSON text, and all text valid Unicode."""
    if sql_type == "JSON":
        values = [_json_of(value) if value else "{}" for value in values]
    elif sql_type in ("VARCHAR", "VARCHAR[]"):
        values = [value if value is None or isinstance(value, str) else _json_of(value) for value in values]
    else:
        return values
    # JSON can spell half of a surrogate pair, which no database stores.
    return [text if not text or text.isascii() else text.encode(errors="replace").decode() for text in values]


def labels_as_stored(labels: Sequence[Mapping[str, Any]]) -> Sequence[str]:
    """The labels of some samples as JSON text. A series is told by that text, so the names are sorted."""
    # The samples of one series usually share one mapping.
    distinct = {id(one): one for one in labels}
    texts = as_stored([dict(sorted(one.items())) for one in distinct.values()], "JSON")
    text_of = dict(zip(distinct, texts, strict=True))
    return [text_of[id(one)] for one in labels]


def _json_of(value: Any) -> str:
    try:
        return _encode(value)
    except ValueError:
        return _encode(_finite(value))


def _finite(value: Any) -> Any:
    """`value` with NaN and the infinities, which JSON lacks, as text."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
