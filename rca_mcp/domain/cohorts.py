"""The `affected` argument of `diagnose`: conditions on the fields of a request, all of which must hold."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self

from rca_mcp.domain.vocabulary import squash
from rca_mcp.errors import ToolError, nearest
from rca_mcp.text import names, one_line

ALL = "all"
"""The cohort that has no conditions."""

CohortFields = Mapping[str, Sequence[str]]
"""The values of each field."""

_MOST_CHARS = 2_000
_MOST_VALUES_LISTED = 40
_EVERYONE = re.compile(
    r"\*|any|every(one|body|thing)|all( (requests|customers|users|traffic))?", re.IGNORECASE
)
_FIELD_AND_OPERATOR = re.compile(
    r"""
    (?<![^\s,;&|({"'`]) (?!(?i:and|or)\b) (?P<field>[A-Za-z_][\w.-]*) ["'`]?
    (?: \s* (?P<sign> != | <> | ==? | : )
      | \s+ (?P<word> (?i:(?:not\s+)?in)(?=\s*[(\[]) | is(?:\s+not)?(?=\s) ) )
    """,
    re.VERBOSE,
)
_JOINER = re.compile(r"(?:(?P<either>\|\|?|\sor)|[,;]?\sand|[,;]|&&?)?[\s\"'`(]*$", re.IGNORECASE)
_BETWEEN_VALUES = re.compile(r"[|,]|\sor\s|\sand\s", re.IGNORECASE)
_AROUND_VALUE = " \"'`()[]"
_FORM = 'Write field=value pairs that must all hold, as in "a=x|y, b!=z", or "all".'


@dataclass(frozen=True)
class FieldCondition:
    """A field has one of `values`, or with `negated` none of them."""

    field: str
    values: tuple[str, ...]
    negated: bool = False


@dataclass(frozen=True)
class CohortFilter:
    """The requests that meet every condition. Its text is what `parse` reads back."""

    conditions: tuple[FieldCondition, ...] = ()

    @classmethod
    def of(cls, values: CohortFields) -> Self:
        """The requests in which each field has one of its `values`."""
        return cls(tuple(FieldCondition(name, tuple(allowed)) for name, allowed in values.items()))

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads an agent's words, without checking the names in them. Raises a `ToolError` if they are unclear."""
        if len(text) > _MOST_CHARS:
            raise ToolError(f"affected is longer than the limit of {_MOST_CHARS:,} characters.")
        text = " ".join(text.replace("\n", ", ").split()).strip(", ")
        if _EVERYONE.fullmatch(text.strip(_AROUND_VALUE)):
            return cls()
        starts = list(_FIELD_AND_OPERATOR.finditer(text))
        if not starts or text[: starts[0].start()].strip(_AROUND_VALUE):
            raise ToolError(f"affected can't be read: {one_line(text, 120)!r}. {_FORM}")
        conditions = []
        for start, following in zip(starts, [*starts[1:], None], strict=True):
            rest = text[start.end() : following.start() if following else None]
            joiner = _JOINER.search(rest)
            assert joiner  # It also matches nothing, at the end.
            negated = start["sign"] in ("!=", "<>") or "not" in (start["word"] or "").lower()
            if joiner["either"] and following and (negated or following["field"] != start["field"]):
                raise ToolError(f'affected takes "or" only between values of one field. {_FORM}')
            values = (one.strip(_AROUND_VALUE) for one in _BETWEEN_VALUES.split(rest[: joiner.start()]))
            conditions.append(FieldCondition(start["field"], tuple(filter(None, values)), negated))
            if not conditions[-1].values:
                raise ToolError(f"affected gives no value for {one_line(start['field'], 60)}. {_FORM}")
        return cls(_merged(conditions))

    @classmethod
    def resolve(cls, text: str, fields: CohortFields) -> Self:
        """As `parse`, with each field and value spelt as in `fields`. An unknown one is a `ToolError`."""
        if text.strip() == "?":
            raise ToolError(f"{_FORM} Fields:\n" + "\n".join(describe_fields(fields, _MOST_VALUES_LISTED)))
        owners = [
            name for name, values in fields.items() if text.strip().casefold() in map(str.casefold, values)
        ]
        if len(owners) == 1 and not _EVERYONE.fullmatch(text.strip()):
            text = f"{owners[0]}={text}"
        for name in fields:
            spaced = re.escape(name).replace("_", " ")
            text = re.sub(rf"(?i)\b{spaced}(?=\s*[!=:])", name, text)
        conditions = []
        for one in cls.parse(text).conditions:
            name = _field(one.field, fields)
            values = [found for typed in one.values for found in _values(name, typed, fields[name])]
            conditions.append(FieldCondition(name, tuple(values), one.negated))
        return cls(_merged(conditions))

    def selects(self, request: Mapping[str, str]) -> bool:
        """Whether a request with these values is in the cohort. A field that it lacks equals no value."""
        return all((request.get(one.field) in one.values) != one.negated for one in self.conditions)

    def __str__(self) -> str:
        pairs = (
            f"{one.field}{'!=' if one.negated else '='}{'|'.join(one.values)}" for one in self.conditions
        )
        return ", ".join(pairs) or ALL


def describe_fields(fields: CohortFields, most_values: int) -> list[str]:
    """A line for each field, with its first values."""
    return [one_line(f"  {name}: {names(values, most_values)}", 1_200) for name, values in fields.items()]


def _merged(conditions: Iterable[FieldCondition]) -> tuple[FieldCondition, ...]:
    """One condition for each field and sign. No request has two values, so `a=x, a=y` can only mean either."""
    values: dict[tuple[str, bool], dict[str, None]] = {}
    for one in conditions:
        values.setdefault((one.field, one.negated), {}).update(dict.fromkeys(one.values))
    return tuple(FieldCondition(name, tuple(found), negated) for (name, negated), found in values.items())


def _field(typed: str, fields: CohortFields) -> str:
    """The field that `typed` spells, which may have a prefix, as `http.route` has."""
    by_spelling = {squash(name): name for name in fields}
    if found := by_spelling.get(squash(typed)) or by_spelling.get(squash(typed.rpartition(".")[2])):
        return found
    raise ToolError(f"affected has no field {one_line(typed, 60)!r}. Fields: {names(fields, 40)}.")


def _values(field: str, typed: str, known: Sequence[str]) -> list[str]:
    """The values that `typed` stands for: one in any letter case, a route without its method, or a `*` pattern."""
    folded = typed.casefold()
    pattern = "*" if _EVERYONE.fullmatch(typed) else folded
    found = (
        [value for value in known if value == typed]
        or [value for value in known if value.casefold() == folded]
        or [value for value in known if value.casefold().partition(" ")[2] == folded]
        or [value for value in known if "*" in pattern and fnmatchcase(value.casefold(), pattern)]
    )
    if found:
        return found
    choices = names(dict.fromkeys([*nearest(typed, known), *known]), _MOST_VALUES_LISTED)
    raise ToolError(f"No request has {field}={one_line(typed, 80)}. Values of {field}: {choices}.")
