"""Series as JSON and raw numbers, and back. There is no pickle in them, since people pass snapshots on."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rca_mcp.analysis.metrics.counts import Counts, Floats
from rca_mcp.analysis.metrics.labels import Labels
from rca_mcp.analysis.metrics.meaning import Meaning
from rca_mcp.analysis.series import Series

_NUMBER_TYPES = {name: np.dtype(name) for name in ("<f4", "<f8", "<i8")}
_SERIES_FIELDS = [one.name for one in fields(Series)]


class SourceCounts(NamedTuple):
    """The fields of `Counts` that are by source series. They are nearly all of its size, and few calls read them."""

    labels: list[Labels]
    table: Floats


_POOLED_FIELDS = [*(one.name for one in fields(Counts) if one.name not in SourceCounts._fields), "pooled"]


class Packed(NamedTuple):
    """JSON, in which an array is a place in `numbers`."""

    about: str
    numbers: bytes


def plain_meaning(meaning: Meaning) -> dict[str, Any]:
    """A meaning as JSON's types."""
    return vars(meaning) | {"subject": sorted(meaning.subject)}


def meaning_from(plain: Mapping[str, Any]) -> Meaning:
    """The reverse of `plain_meaning`."""
    return Meaning(**{**plain, "subject": frozenset(plain["subject"])})


def pack_series(series: Sequence[Series]) -> tuple[Packed, list[Packed]]:
    """The series without their `SourceCounts`, and each distinct one of those."""
    packer = _Packer()
    packed = [packer.values(one, _SERIES_FIELDS) for one in series]
    about = json.dumps({"series": packed, "parts": packer.parts})
    return Packed(about, bytes(packer.numbers)), [_pack_counts(one) for one in packer.sources]


def unpack_series(packed: Packed, read_sources: Callable[[int], SourceCounts]) -> list[Series]:
    """The reverse of `pack_series`. `read_sources` is given a position in its list, when that one is first needed."""
    about, parts = json.loads(packed.about), list[Any]()

    def values(listed: list[Any]) -> list[Any]:
        return [parts[one[0]] if type(one) is list else one for one in listed]

    for kind, part in about["parts"]:
        if kind == "array":
            parts.append(_array_at(part, packed.numbers))
        elif kind == "counts":
            position, pooled = part
            named = dict(zip(_POOLED_FIELDS, values(pooled), strict=True))
            parts.append(_LazyCounts(named, partial(read_sources, position)))
        else:
            parts.append(meaning_from(part))
    return [Series(*values(one)) for one in about["series"]]


def unpack_counts(packed: Packed) -> SourceCounts:
    """One of the list that `pack_series` gives."""
    labels, place = json.loads(packed.about)
    return SourceCounts(labels, _array_at(place, packed.numbers))


def _pack_counts(counts: Counts) -> Packed:
    numbers = bytearray()
    return Packed(json.dumps([counts.labels, _add_array(counts.table, numbers)]), bytes(numbers))


class _LazyCounts(Counts):
    def __init__(self, pooled: Mapping[str, Any], read: Callable[[], SourceCounts]) -> None:
        vars(self).update(pooled)
        self._read = read

    @cached_property
    def labels(self) -> list[Labels]:
        return self._read().labels

    @cached_property
    def table(self) -> Floats:
        return self._read().table


class _Packer:
    """An array, a meaning or counts become an index in `parts`, written `[index]`, so that shared ones stay shared."""

    def __init__(self) -> None:
        self.parts: list[tuple[str, Any]] = []
        self.numbers = bytearray()
        self.sources: list[Counts] = []
        self._indexes: dict[object, int] = {}
        self._positions: dict[tuple[int, int], int] = {}

    def values(self, owner: Series | Counts, names: list[str]) -> list[Any]:
        return [self._value(getattr(owner, name)) for name in names]

    def _value(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray | Meaning | Counts):
            return value
        key = value if isinstance(value, Meaning) else id(value)
        if key not in self._indexes:
            self.parts.append(self._part(value))
            self._indexes[key] = len(self.parts) - 1
        return [self._indexes[key]]

    def _part(self, value: NDArray[Any] | Meaning | Counts) -> tuple[str, Any]:
        if isinstance(value, Meaning):
            return "meaning", plain_meaning(value)
        if isinstance(value, np.ndarray):
            return "array", _add_array(value, self.numbers)
        key = id(value.labels), id(value.table)  # The quantiles of one histogram share them.
        if key not in self._positions:
            self._positions[key] = len(self.sources)
            self.sources.append(value)
        return "counts", [self._positions[key], self.values(value, _POOLED_FIELDS)]


def _add_array(array: NDArray[Any], numbers: bytearray) -> list[Any]:
    # Counts of requests are most of the numbers, and fit in half the room.
    with np.errstate(over="ignore"):
        short = array.astype("<f4")
    saved = short if array.dtype.kind == "f" and (short == array).all() else array
    place = [array.dtype.str, saved.dtype.str, array.shape, len(numbers)]
    numbers += saved.tobytes()
    return place


def _array_at(place: list[Any], numbers: bytes) -> NDArray[Any]:
    dtype, saved_dtype, shape, offset = place
    return np.ndarray(shape, _NUMBER_TYPES[saved_dtype], numbers, offset).astype(_NUMBER_TYPES[dtype])
