"""The spaces of observations and actions. Gymnasium's `Text` needs a list of characters, and logs may hold any."""

import json
import string
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gymnasium import Space

from rca_mcp.tools import TOOLS

ToolAction = str | Mapping[str, Any]
"""A tool call, as a mapping or as its JSON."""

_SAMPLE_CHARS = 20


@dataclass(frozen=True)
class ActionCall:
    """The tool and the arguments that an action names."""

    tool: str
    arguments: Mapping[str, Any]

    @classmethod
    def of(cls, action: object) -> "ActionCall | None":
        """Reads `{"tool": …, "arguments": {…}}`, or returns None if `action` is no such thing.

        As models write it, the tool may be under `name`, and the arguments may be JSON text or left out.
        """
        fields = _as_mapping(action)
        if fields is None or fields.keys() - {"arguments"} not in ({"tool"}, {"name"}):
            return None
        tool, given = fields.get("tool", fields.get("name")), fields.get("arguments")
        arguments = {} if given is None or (isinstance(given, str) and not given) else _as_mapping(given)
        return cls(tool, arguments) if isinstance(tool, str) and arguments is not None else None


class _StatelessSpace(Space[Any]):
    """A space with no parameters. Vector environments need the spaces of their members to be equal."""

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class AnyTextSpace(_StatelessSpace):
    """Every string."""

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        """A few random letters."""
        return "".join(self.np_random.choice(list(string.ascii_letters), _SAMPLE_CHARS))


class ToolCallSpace(_StatelessSpace):
    """Every action that `ActionCall` can read, whether or not the tool exists and takes those arguments."""

    def contains(self, x: Any) -> bool:
        return ActionCall.of(x) is not None

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        """A call of a random built-in tool, with no arguments."""
        return json.dumps({"tool": str(self.np_random.choice(list(TOOLS))), "arguments": {}})


def _as_mapping(value: object) -> Mapping[str, Any] | None:
    """`value`, or what its JSON holds, if that is a mapping with text for keys."""
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, Mapping) and all(isinstance(key, str) for key in value) else None
