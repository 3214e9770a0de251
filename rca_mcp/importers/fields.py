"""A record's fields, flattened to dotted keys and found under any spelling of their names."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, TypeVar

T = TypeVar("T")
Names = tuple[str, ...]
"""The names that a field goes by, likeliest first, as `fold` spells them."""

IGNORED_IN_NAMES = "-_.@ "
_IGNORED = str.maketrans("", "", IGNORED_IN_NAMES)
_POD_SUFFIX = re.compile(
    r"-(?:(?:[bcdfghjklmnpqrstvwxz2-9]{6,10}|[0-9a-f]{8,10})-[a-z0-9]{5}|[bcdfghjklmnpqrstvwxz2-9]{5}|\d+)$"
)
_ANY_CONTAINER = re.compile(
    r"app|application|main|server|service|web|(?:user-)?container|(?:istio|linkerd)-proxy|envoy"
)


def fold(name: str) -> str:
    """One spelling for `traceId`, `trace_id`, `trace.id` and `Trace ID`."""
    return name.lower().translate(_IGNORED)


def names(spaced: str) -> Names:
    """The names in `spaced`, folded."""
    return tuple(dict.fromkeys(map(fold, spaced.split())))


def flatten(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """`{"http": {"status": 500}}` as `{"http.status": 500}`. Lists stay as they are."""
    if not prefix and dict not in map(type, data.values()):
        return dict(data)
    flat = {}
    for key, value in data.items():
        if type(value) is dict:
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = value
    return flat


def text_of(value: object) -> str | None:
    """A value as text: itself, or its JSON. None for a null or empty one."""
    if value is None or isinstance(value, str):
        return value or None
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def number_of(value: Any) -> float | None:
    """A finite number, from a number or its text."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def objects_in(value: object) -> Iterator[dict[str, Any]]:
    """The objects of a JSON list; nothing if `value` is not one."""
    return (item for item in (value if isinstance(value, list) else ()) if isinstance(item, dict))


def workload_of(pod: str) -> str:
    """A pod's name without what Kubernetes added to it: `cart-5dc8d4f9fd-46997` is `cart`."""
    return _POD_SUFFIX.sub("", pod)


def service_of_container(container: str, pod: object) -> str:
    """A container's name; or its pod's workload, if the name is one that any pod's container may have."""
    return (
        workload_of(pod)
        if pod and isinstance(pod, str) and _ANY_CONTAINER.fullmatch(container)
        else container
    )


class Fields:
    """One record. Readers take the fields that have a column, and `rest` becomes the attributes."""

    __slots__ = ("_keys", "_names", "rest")

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.rest = flatten(data)
        self._keys, self._names = _by_folded_name(tuple(self.rest))

    def key(self, wanted: Names) -> str | None:
        """The record's own spelling of the first of `wanted` that it has."""
        return next((self._keys[name] for name in wanted if name in self._keys), None)

    def has(self, *wanted: Names) -> bool:
        """Whether the record came with each of these fields."""
        return not any(map(self._names.isdisjoint, wanted))

    def peek(self, wanted: Names) -> Any:
        """The first of `wanted` that has a value. It stays in `rest`."""
        for name in filter(self._names.__contains__, wanted):
            if (value := self.rest.get(self._keys[name])) not in (None, ""):
                return value
        return None

    def take(self, wanted: Names, read: Callable[[Any], T | None]) -> T | None:
        """The first of `wanted` that `read` understands. It is removed from `rest`, as are empty ones before it.

        A value counts as empty if `read` gives "" for it.
        """
        for name in filter(self._names.__contains__, wanted):
            key = self._keys[name]
            value = self.rest.get(key)
            if value is None or value == "" or (understood := read(value)) == "":
                self.rest.pop(key, None)
            elif understood is not None:
                del self.rest[key]
                return understood
        return None

    def text(self, wanted: Names) -> str | None:
        """As `take`, with any value read as text."""
        return self.take(wanted, text_of)


@lru_cache(maxsize=1024)
def _by_folded_name(keys: tuple[str, ...]) -> tuple[dict[str, str], frozenset[str]]:
    by_name = {fold(key): key for key in reversed(keys)}
    return by_name, frozenset(by_name)
