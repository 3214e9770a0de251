"""What a stored file defines: Python's functions, classes and constants, and TOML's tables and settings."""

import ast
import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from rca_mcp.domain.locations import PYTHON, TOML

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_TOML_LINE = re.compile(r"\s*(?:\[+(?P<table>[\w.\"' -]+)\]+\s*(?:#.*)?$|(?P<key>[\w.\"' -]+)=)")


class NamedLines(NamedTuple):
    """One definition. The lines of a setting that has none of its own, as in an inline table, are empty."""

    name: str
    """`function`, `Class.method`, `CONSTANT` or `dotted.setting`."""
    lines: range
    inner: tuple[str, ...] = ()
    """The functions that are defined inside a function. Each counts as a part of it."""


@lru_cache(1024)
def definitions_in(path: str, text: str) -> tuple[NamedLines, ...]:
    """The definitions of a file, outer ones first. There are none in a file of another kind, or a broken one."""
    try:
        if path.endswith(PYTHON):
            return tuple(_python(ast.parse(text).body, ""))
        return tuple(_toml(text)) if path.endswith(TOML) else ()
    except (SyntaxError, ValueError, RecursionError):
        return ()


def _python(body: list[ast.stmt], prefix: str) -> Iterator[NamedLines]:
    for node in body:
        first = min(one.lineno for one in (node, *getattr(node, "decorator_list", ())))
        lines = range(first, (node.end_lineno or first) + 1)
        if isinstance(node, _FUNCTIONS):
            inner = (one.name for one in ast.walk(node) if isinstance(one, _FUNCTIONS) and one is not node)
            yield NamedLines(prefix + node.name, lines, tuple(inner))
        elif isinstance(node, ast.ClassDef):
            yield NamedLines(prefix + node.name, lines)
            yield from _python(node.body, f"{prefix}{node.name}.")
        elif isinstance(node, ast.Assign | ast.AnnAssign) and not prefix:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                yield from (
                    NamedLines(one.id, lines) for one in ast.walk(target) if isinstance(one, ast.Name)
                )


def _toml(text: str) -> Iterator[NamedLines]:
    names = list(_dotted_names(tomllib.loads(text), ""))
    # tomllib gives no line numbers, so each definition runs from the line that spells it to the next such line.
    starts: dict[str, int] = {}
    table, lines = "", text.splitlines()
    for number, line in enumerate(lines, 1):
        if found := _TOML_LINE.match(line):
            name = re.sub(r"[\"' ]", "", found["table"] or found["key"])
            table = f"{name}." if found["table"] else table
            starts.setdefault(name if found["table"] else table + name, number)
    ends = dict(zip(starts, [*list(starts.values())[1:], len(lines) + 1], strict=False))
    for name in names:
        yield NamedLines(name, range(starts.get(name, 0), ends.get(name, 0)))


def _dotted_names(table: Mapping[str, Any], prefix: str) -> Iterator[str]:
    for name, value in table.items():
        yield prefix + name
        if isinstance(value, dict):
            yield from _dotted_names(value, f"{prefix}{name}.")
