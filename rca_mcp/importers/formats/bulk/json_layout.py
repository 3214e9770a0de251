"""Where the lines of a JSON log keep their fields, learned from a sample of them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from rca_mcp.importers import records
from rca_mcp.importers.fields import Fields, Names
from rca_mcp.importers.levels import LEVEL_OF_WORD, level_of
from rca_mcp.importers.reading import Reading

MAX_NESTED_KEYS = 200
MAX_KEY_ORDERS = 20
LOG_ROLES = ("time", "service", "level", "message", "trace_id")

KeyPath = tuple[str, ...]

# Any printable ASCII that means nothing in a JSON path or a JSON string.
_PLAIN_KEY = re.compile(r"[ !#-)+-\[\]-~]+")


@dataclass(frozen=True)
class Layout:
    """Where most lines of a block keep their fields."""

    roles: dict[str, KeyPath]
    objects: dict[KeyPath, list[str]]
    """The keys of each nested object."""
    levels: dict[str, str]
    """The level of each spelling in the sample, and of the usual ones."""
    is_bunyan: bool
    key_orders: list[tuple[str, ...]]
    """The keys of the commonest kinds of line. Such a line is known to have no key twice."""

    @property
    def is_serilog(self) -> bool:
        return self.roles.get("time") == (records.SERILOG_TIME,)

    @classmethod
    def of(cls, lines: Iterable[str], reading: Reading) -> "Layout | None":
        """The layout that a sample of lines shows. None if SQL can't read them, as when they have no message."""
        sample = list(filter(None, map(reading.json_object, lines)))
        paths = [path for path in _usual_paths(sample) if all(map(_PLAIN_KEY.fullmatch, path))]
        flat = [Fields(record) for record in sample]
        is_bunyan = 2 * sum(fields.has(*records.BUNYAN) for fields in flat) > len(flat)
        by_key = {".".join(path): path for path in reversed(paths)}
        roles: dict[str, KeyPath] = {}
        for role in LOG_ROLES:
            found = (fields.key(names_of(role, reading, is_bunyan)) for fields in flat)
            if keys := Counter(key for key in found if key in by_key):
                roles[role] = by_key[keys.most_common(1)[0][0]]
        if "message" not in roles or sum(len(path) > 1 for path in paths) > MAX_NESTED_KEYS:
            return None
        level_key = ".".join(roles.get("level", ()))
        levels = _levels(fields.rest.get(level_key) for fields in flat)
        orders = Counter(tuple(record) for record in sample if all(map(_PLAIN_KEY.fullmatch, record)))
        return cls(
            roles,
            _objects(paths),
            levels,
            is_bunyan,
            [keys for keys, _ in orders.most_common(MAX_KEY_ORDERS)],
        )


def _usual_paths(sample: list[dict[str, Any]]) -> list[KeyPath]:
    """The paths to values, commonest first. Where a key holds now a value and now an object, the commoner wins."""
    leaves: set[KeyPath] = set()
    inner: set[KeyPath] = set()
    usual = []
    for path, _ in Counter(path for record in sample for path in _leaves(record)).most_common():
        above = {path[:depth] for depth in range(1, len(path))}
        if path not in inner and leaves.isdisjoint(above):
            usual.append(path)
            leaves.add(path)
            inner |= above
    return usual


def _objects(paths: list[KeyPath]) -> dict[KeyPath, list[str]]:
    objects: dict[KeyPath, dict[str, None]] = {}
    for path in paths:
        for depth in range(1, len(path)):
            objects.setdefault(path[:depth], {})[path[depth]] = None
    return {path: list(keys) for path, keys in objects.items()}


def _levels(seen: Iterable[object]) -> dict[str, str]:
    spellings = {*LEVEL_OF_WORD, *map(str, range(10, 70, 10)), *(str(value).lower() for value in seen)}
    return {word: level for word in sorted(spellings) if word.isascii() and (level := level_of(word))}


def names_of(role: str, reading: Reading, is_bunyan: bool) -> Names:
    """The names that the general reader tries for `role`, in its order."""
    return reading.records.roles[role] + (("name",) if role == "service" and is_bunyan else ())


def _leaves(record: dict[str, Any], above: KeyPath = ()) -> Iterator[KeyPath]:
    for key, value in record.items():
        yield from _leaves(value, (*above, key)) if type(value) is dict else [(*above, key)]
