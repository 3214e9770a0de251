"""A search, as the analyses take it."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Condition:
    """A piece of SQL on a table's rows, and the values that it binds."""

    sql: str
    parameters: dict[str, Any]
    is_by_source: bool = field(default=False, kw_only=True)
    """True if it names no column but `service` and `level`."""
