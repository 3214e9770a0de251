"""The `location` argument of `diagnose`: reading an agent's words for a place in the code, and comparing two places.

A location is written `path:name` for a Python function, method or constant and for a TOML setting. A setting may
also be its bare dotted name. Any other file, such as a migration, is its path alone.
"""

import re
from dataclasses import dataclass, replace

from rca_mcp.errors import ToolError
from rca_mcp.text import one_line

PYTHON, TOML = ".py", ".toml"

_MOST_CHARS = 2_000
_FLAG_STATE = ".on"
"""A flag is a table, and its state is this key of it. Either names the flag."""

_FILE = r"[\w./-]*\.(?:py|toml|sql|md)(?![\w-]|\.\w)|[\w.-]*/[\w./-]+"
_TOKEN = re.compile(rf"(?P<path>{_FILE})|L?(?P<line>\d{{1,7}})(?:-L?\d+)?(?![\w.])|(?P<name>\w[\w.-]*)")
# A call's arguments, a setting's value, and the frames that Python names in angle brackets.
_IGNORED = re.compile(r"(?<=\w)\([^()]*\)|\s*=\s*[^\s,;]+|<\w+>")
_BETWEEN_LOCATIONS = re.compile(r"[,;+|&\n]|\s(?:and|or)\s")
_CONTINUES_A_FRAME = re.compile(r",(?=\s*(?:line\s+\d|in\s))")
_LABEL = re.compile(
    r"(?i)(?<![\w.:/-])(?:the|file|lines?|function|method|constant|setting|flag|async|def)\s+(?=\S)"
)
_INSIDE = re.compile(r"\s(?:in|of|at)\s")


@dataclass(frozen=True)
class TypedLocation:
    """The parts of one location as an agent gave them. At least one of `path` and `name` is set."""

    path: str | None = None
    name: str | None = None
    """Dotted. It may start with a module's name."""
    line: int | None = None


def parse_locations(text: str) -> list[TypedLocation]:
    """The locations in `text`, such as `a/b.py:f`, `f in b.py`, `a.b.f`, `a/b.py:12` or a traceback's frame."""
    if len(text) > _MOST_CHARS:
        raise ToolError(f"location is longer than the limit of {_MOST_CHARS:,} characters.")
    plain = _CONTINUES_A_FRAME.sub(" ", _IGNORED.sub("", text.replace("\\", "/")))
    found: list[TypedLocation] = []
    for piece in filter(str.strip, _BETWEEN_LOCATIONS.split(plain)):
        one, last = _parse_one(piece), found[-1] if found else None
        if last and last.path and not (one.path or last.name or last.line):  # As in "a.py, f".
            found[-1] = replace(one, path=last.path)
        elif last and last.path and not (one.path or one.name) and one.line:  # As in "a.py:12, 30".
            found.append(replace(one, path=last.path))
        elif one.path or one.name:
            found.append(one)
        else:
            raise ToolError(
                f"location needs a file or a name, and {one_line(piece.strip(), 80)!r} has neither."
            )
    return found


def same_location(one: str, other: str) -> bool:
    """Whether two written locations name one place. A setting is known by its name, whichever file sets it."""
    return _identity(one) == _identity(other)


def _parse_one(piece: str) -> TypedLocation:
    # "f in a.b" has the inner name first.
    parts = reversed(_INSIDE.split(_LABEL.sub("", f" {piece} ")))
    tokens = [token for part in parts for token in _TOKEN.finditer(part)]
    paths, lines, words = ([one[kind] for one in tokens if one[kind]] for kind in ("path", "line", "name"))
    if len(paths) > 1:
        raise ToolError(
            f"location has several files in {one_line(piece.strip(), 120)!r}. Put commas between them."
        )
    return TypedLocation(
        paths[0].removeprefix("./") if paths else None,
        ".".join(word.strip(".") for word in words) or None,
        int(lines[0]) if lines else None,
    )


def _identity(location: str) -> str:
    path, _, name = location.partition(":")
    if path.endswith(PYTHON):
        return location
    return (name if path.endswith(TOML) and name else path).removesuffix(_FLAG_STATE)
