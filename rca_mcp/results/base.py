"""What all results share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from rca_mcp.domain.actions import Action
from rca_mcp.files.documents import DEFER_BUILD
from rca_mcp.results.compact_schema import compact

MAX_TEXT_CHARS = 8_000

Time = Annotated[datetime, AfterValidator(lambda time: time if time.tzinfo else time.replace(tzinfo=UTC))]
"""A time with its zone. One without a zone, as a snapshot stores it, is UTC."""


class Item(BaseModel):
    """A part of a result. Unknown fields are ignored, so that a client can read a newer server's results."""

    model_config = ConfigDict(
        frozen=True, defer_build=DEFER_BUILD, validate_by_name=True, serialize_by_alias=True
    )


class Result(Item):
    """The structured form of a tool's answer."""

    notes: list[str] = Field(default_factory=list)
    """What the text says beside its rows: totals, hints, what was cut or is missing, and the steps used."""

    def as_data(self) -> dict[str, Any]:
        """The result as plain JSON values, which is what `Step.data` holds."""
        return {"notes": []} | self.model_dump(mode="json", exclude_unset=True)


class Listing(Result):
    """A result that may be cut into pages."""

    truncated: bool = False
    next_cursor: str | None = None
    """Repeat the call with this as `cursor` to get the next page."""
    warnings: list[str] = Field(default_factory=list)
    """What is known to be missing, cut, sampled or suspect in the data that the tool read."""


@dataclass(frozen=True)
class Output:
    """All that running a tool gives: its answer in two forms, and what the episode must record or carry out."""

    text: str
    result: Result
    focus: str | None = None
    """The one service that the call asked about."""
    shown: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The services that the result showed, by the tool whose kind of evidence it is."""
    action: Action | None = None
    wait_minutes: int | None = None
    """Set for an action that only lets this much time pass. The system doesn't carry it out or judge it."""


@cache
def output_schema(result: type[Result]) -> dict[str, Any]:
    """The JSON Schema of `result.as_data()`, without titles, descriptions and defaults. Don't change it."""
    schema: dict[str, Any] = compact(_bare(result.model_json_schema(mode="serialization")))
    return schema


def _bare(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_bare(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        keyword: {name: _bare(part) for name, part in value.items()}
        if keyword in ("properties", "$defs")
        else _bare(value)
        for keyword, value in schema.items()
        if keyword not in ("title", "description", "default")
    }
