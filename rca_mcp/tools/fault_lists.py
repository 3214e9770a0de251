"""Lines up the arguments of `diagnose` where it takes faults with their locations and cohorts.

The lists are parallel, with one entry for each origin. An entry may hold several parts, as the two commits of a
pair do. A list of another length is taken where it has only one meaning.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, WithJsonSchema

from rca_mcp.domain.actions import MAX_ORIGINS, NONE
from rca_mcp.domain.locations import TypedLocation, parse_locations
from rca_mcp.errors import ToolError
from rca_mcp.text import value_text
from rca_mcp.tools.arguments import TEXT_OR_LIST, as_list

T = TypeVar("T")

MAX_PARTS = 8
"""The most commits, and the most locations, that one diagnosis may name."""

_BETWEEN_NAMES = re.compile(r"\s*[+,&]\s*|\s+(?:and\s+)?")
_NOTHING = ("", NONE, "n/a", "null", "unknown")


@dataclass(frozen=True)
class TypedFault:
    """One origin, in the agent's words."""

    services: Sequence[str]
    commits: Sequence[str]
    locations: Sequence[TypedLocation]
    affected: str | None
    root_cause: str


def as_joined(value: Any) -> Any:
    """As `as_list`, with an inner list as one entry: `[["a", "b"], "c"]` gives `a+b` and `c`."""
    entries = as_list(value)
    if not isinstance(entries, list):
        return entries
    return ["+".join(map(value_text, one)) if isinstance(one, list) else one for one in entries]


def _entries(value: Any) -> list[Any]:
    """The entries of a list, or of its JSON. Text has commas of its own, so it is one entry."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return [value.strip().removeprefix("[").removesuffix("]")]
    return value if isinstance(value, list) else [value]


def _location_text(entry: Any) -> str:
    if isinstance(entry, dict):
        return ":".join(value_text(part) for part in entry.values() if part)
    parts = entry if isinstance(entry, list) else [entry]
    return ", ".join(
        _location_text(one) if isinstance(one, dict) else value_text(one) for one in parts if one
    )


def _cohort_text(entry: Any) -> str:
    if isinstance(entry, dict):
        lists = {name: value if isinstance(value, list) else [value] for name, value in entry.items()}
        return ", ".join(f"{name}={'|'.join(map(value_text, values))}" for name, values in lists.items())
    parts = entry if isinstance(entry, list) else [entry]
    return ", ".join(_cohort_text(one) if isinstance(one, dict) else value_text(one) for one in parts if one)


LocationTexts = Annotated[
    list[str],
    BeforeValidator(lambda value: [*map(_location_text, _entries(value))]),
    WithJsonSchema(TEXT_OR_LIST),
]
CohortTexts = Annotated[
    list[str],
    BeforeValidator(lambda value: [*map(_cohort_text, _entries(value))]),
    WithJsonSchema(TEXT_OR_LIST),
]


def line_up(
    services: Sequence[str],
    commits: Sequence[str],
    locations: Sequence[str],
    affected: Sequence[str],
    causes: Sequence[str],
) -> list[TypedFault]:
    """One entry for each origin, or a `ToolError` if it is unclear what belongs together."""
    origins = len(services) if len(services) > 1 else max(1, len(commits))
    if origins > MAX_ORIGINS:
        raise ToolError(f"A diagnosis names at most {MAX_ORIGINS} origins.")
    cohorts = _cohorts(affected, origins)
    # With one cohort for all, it changes nothing which origin a commit or a location is listed under.
    is_shared = len(set(cohorts)) == 1
    places = [[] if one.lower() in _NOTHING else parse_locations(one) for one in locations]
    faults = map(
        TypedFault,
        _spread("service", [_names(one) for one in services], origins, is_shared),
        _spread("commit", [_names(one) for one in commits], origins, is_shared),
        _spread("location", places, origins, is_shared),
        cohorts,
        causes if len(causes) == origins else ["; ".join(causes)] * origins,
    )
    return list(faults)


def _names(entry: str) -> list[str]:
    return [name for name in _BETWEEN_NAMES.split(entry) if name]


def _cohorts(entries: Sequence[str], origins: int) -> list[str | None]:
    if len(entries) == 1 and entries[0].count(";") == origins - 1:
        entries = entries[0].split(";")
    if origins == 1 or len(entries) <= 1:
        entries = [", ".join(filter(None, entries))] * origins
    if len(entries) != origins:
        raise _unequal("affected", len(entries), origins)
    return [None if one.strip().lower() in _NOTHING else one.strip() for one in entries]


def _spread(name: str, entries: list[list[T]], origins: int, is_shared: bool) -> list[list[T]]:
    """The parts that belong to each origin."""
    parts = [part for entry in entries for part in entry]
    if len(set(parts)) > MAX_PARTS:
        raise ToolError(f"{name} names {len(set(parts))}, and a diagnosis takes at most {MAX_PARTS}.")
    if len(entries) == origins:
        return entries
    if len(parts) == origins:
        return [[part] for part in parts]
    if is_shared or len(parts) <= 1:
        return [parts] * origins
    raise _unequal(name, len(entries), origins)


def _unequal(name: str, given: int, origins: int) -> ToolError:
    return ToolError(
        f"There are {origins} origins, and {name} has {given} entries. Give parallel lists with one entry for "
        'each fault: "a+b" for the two commits or locations of one fault, and "none" where it has none.'
    )
