"""A tool's arguments: their models, their schema, and errors that say what is accepted."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WithJsonSchema

from rca_mcp.errors import ToolError, nearest
from rca_mcp.files.documents import DEFER_BUILD, cause_of
from rca_mcp.text import one_line

MAX_ARGUMENT_CHARS = 20_000
"""The most characters that all the arguments of one call may have together, as JSON."""


class Arguments(BaseModel):
    """A tool's arguments. A misspelt one is an error, never ignored."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
        defer_build=DEFER_BUILD,
    )


class Paged(Arguments):
    """Arguments of a tool whose result may be cut."""

    cursor: str | None = Field(None, description="From a cut result, to get the rest.")


class Scoped(Paged):
    """Arguments of a tool that looks at one service or all, over a stretch of time."""

    service: str | None = Field(None, description="Omit for the whole system.")
    since: str | None = Field(None, description="ISO 8601, HH:MM, or relative like -15m.")
    until: str | None = Field(None, description="As since. Both default to all the data.")


class Compared(Scoped):
    """Arguments of a tool that compares with the baseline."""

    baseline_until: str | None = Field(None, description="Overrides the detected onset.")


def as_list(value: Any) -> Any:
    """A list from a list, from its JSON, or from text with commas: clients send all three."""
    if isinstance(value, str):
        if value.lstrip().startswith("["):
            try:
                return json.loads(value)
            except (ValueError, RecursionError):
                raise ValueError("starts like a JSON list but is not one") from None
        return [part for part in map(str.strip, value.split(",")) if part]
    return [value] if isinstance(value, int | dict) and not isinstance(value, bool) else value


TEXT_OR_LIST = {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}
OneOrMany = Annotated[list[str], BeforeValidator(as_list), WithJsonSchema(TEXT_OR_LIST)]


A = TypeVar("A", bound=Arguments)


def parse_arguments(model: type[A], raw: Mapping[str, Any]) -> A:
    """`raw` as `model`, or a `ToolError` that says what is accepted. Null and blank values count as absent."""
    given = {
        name: value
        for name, value in raw.items()
        if name not in model.model_fields
        or not (value is None or (isinstance(value, str) and not value.strip()))
    }
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problems = []
        for found in error.errors()[:5]:
            name = one_line(".".join(map(str, found["loc"])), 80)
            if found["type"] == "extra_forbidden":
                meant = nearest(name, model.model_fields, 1)
                problems.append(
                    f"{name} is not an argument" + (f" (did you mean {meant[0]}?)" if meant else "")
                )
            else:
                problems.append(f"{name} {cause_of(found)}".strip())
        raise ToolError(f"{'; '.join(problems)}. Accepted: {_signature(model)}.") from error


def input_schema(model: type[Arguments]) -> dict[str, Any]:
    """The JSON Schema of `model`, without references, titles or nullable types, which some clients can't take."""
    schema: dict[str, Any] = json.loads(_schema_json(model))
    return schema


@cache
def _schema_json(model: type[Arguments]) -> str:
    schema = model.model_json_schema()
    properties = {name: _plain(part) for name, part in schema["properties"].items()}
    # Inherited arguments come first in the model; the ones that matter least go last here.
    last = ("since", "until", "baseline_until", "limit", "cursor")
    order = sorted(properties, key=lambda name: last.index(name) if name in last else -1)
    plain = {"type": "object", "properties": {name: properties[name] for name in order}}
    return json.dumps(plain | ({"required": schema["required"]} if "required" in schema else {}))


def _plain(schema: dict[str, Any]) -> dict[str, Any]:
    """One argument's schema without its title, its empty values and its null alternative."""
    plain = {name: value for name, value in schema.items() if name != "title" and value not in (None, [])}
    choices = [choice for choice in plain.pop("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        return dict(choices[0]) | plain
    return {"anyOf": choices} | plain if choices else plain


def _signature(model: type[Arguments]) -> str:
    """The arguments of `model` with their types, as one line for an error message."""
    schema = input_schema(model)
    described = []
    for name, part in schema["properties"].items():
        kind = "|".join(part["enum"]) if "enum" in part else part.get("type", "string or array")
        described.append(f"{name} ({kind}{', required' if name in schema.get('required', ()) else ''})")
    return ", ".join(described) or "no arguments"
