"""Reads Python source with `ast`, and edits its text by position, so that comments and layout are kept.

Results are the same on every supported version of Python. Positions inside f-strings are not, so `walk`
doesn't enter them. Lines end in "\\n". Trees are cached and shared: never change one.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Literal, NamedTuple

LINE_LENGTH = 110

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
Located = ast.stmt | ast.expr | ast.arg | ast.keyword | ast.alias | ast.excepthandler
"""A node that has a position."""


class Replacement(NamedTuple):
    """Puts `text` in place of the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Definition:
    """A module-level function or constant, or a method. Lines count from 1, and include decorators."""

    name: str
    """A method's is `Class.method`."""
    kind: Literal["function", "method", "constant"]
    first_line: int
    last_line: int
    node: ast.stmt


class ParsedModule:
    """A text with its tree. Get one from `parse`. Offsets count characters, not bytes."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tree = ast.parse(text)
        self.lines = text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self.lines)]

    def offset(self, line: int, byte_column: int = 0) -> int:
        """Where in the text a position of `ast` is."""
        if byte_column and not self.lines[line - 1].isascii():
            byte_column = len(self.lines[line - 1].encode()[:byte_column].decode())
        return min(self._starts[line - 1] + byte_column, len(self.text))

    def span(self, node: Located) -> tuple[int, int]:
        """The offsets of a node's start and end. Brackets around an expression are not part of it."""
        start = self.offset(node.lineno, node.col_offset)
        return start, self.offset(last_line(node), node.end_col_offset or 0)

    def line_span(self, first: int, last: int) -> tuple[int, int]:
        """The offsets of the start and end of these whole lines, with the last line break."""
        return self.offset(first), self.offset(last + 1)

    def text_of(self, node: Located) -> str:
        """A node as it is written."""
        start, end = self.span(node)
        return self.text[start:end]

    def text_of_lines(self, first: int, last: int) -> str:
        """These whole lines, with the last line break."""
        start, end = self.line_span(first, last)
        return self.text[start:end]

    def replacing(self, node: Located, text: str) -> Replacement:
        """The replacement that puts `text` in place of a node."""
        return Replacement(*self.span(node), text)

    @cached_property
    def definitions(self) -> tuple[Definition, ...]:
        """In the order of the text."""
        return tuple(found for node in self.tree.body for found in _definitions_in(node))

    @cached_property
    def names_read(self) -> frozenset[str]:
        """Every plain name that is read anywhere, in f-strings too."""
        names = (node for node in ast.walk(self.tree) if isinstance(node, ast.Name))
        return frozenset(name.id for name in names if isinstance(name.ctx, ast.Load))


@lru_cache(256)
def parse(text: str) -> ParsedModule:
    """Raises a SyntaxError if `text` is not Python."""
    return ParsedModule(text)


def definitions(text: str) -> tuple[Definition, ...]:
    """A module's functions, methods and constants, in order. Any assignment to one name is a constant."""
    return parse(text).definitions


def definition_at(text: str, line: int) -> Definition | None:
    """The definition that holds a line."""
    return next((one for one in definitions(text) if one.first_line <= line <= one.last_line), None)


def last_line(node: Located) -> int:
    """The line on which a node ends."""
    return node.end_lineno or node.lineno


def walk(node: ast.AST) -> Iterator[ast.AST]:
    """A node and all below it, parents first. An f-string is given, but not what is in it."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, ast.JoinedStr):
            waiting.extend(reversed(list(ast.iter_child_nodes(node))))


def replace(text: str, replacements: Iterable[Replacement]) -> str:
    """`text` with all replacements made at once. Raises a ValueError if two overlap."""
    pieces, done = [], 0
    for start, end, new in sorted(replacements, key=lambda one: (one.start, one.end)):
        if start < done:
            raise ValueError(f"two replacements overlap at offset {start}")
        pieces += [text[done:start], new]
        done = end
    return "".join(pieces) + text[done:]


def without_unused_imports(before: str, after: str) -> str:
    """`after` without the imports that `before` used and it doesn't. Imports that were unused before stay."""
    source = parse(after)
    unused = parse(before).names_read - source.names_read
    replacements = []
    for node in source.tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            kept = [one for one in node.names if (one.asname or one.name.partition(".")[0]) not in unused]
            if len(kept) < len(node.names):
                replacements.append(_rewritten_import(source, node, [ast.unparse(one) for one in kept]))
    return _close_gaps(after, replacements) if replacements else after


def with_import(text: str, module: str, name: str) -> str:
    """`text` with `name` added to its `from module import ...`. Raises a ValueError if it has no such line."""
    source = parse(text)
    for node in source.tree.body:
        if isinstance(node, ast.ImportFrom) and node.module == module:
            names = [ast.unparse(one) for one in node.names]
            if name in names:
                return text
            # As isort has them: constants, classes, then the rest.
            names = sorted([*names, name], key=lambda one: (not one.isupper(), one[0].islower(), one.lower()))
            return replace(text, [_rewritten_import(source, node, names)])
    raise ValueError(f"nothing is imported from {module}")


def _definitions_in(node: ast.stmt) -> Iterator[Definition]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            yield Definition(node.name, "function", _first_line(node), last_line(node), node)
        case ast.ClassDef():
            for one in node.body:
                if isinstance(one, FunctionNode):
                    name = f"{node.name}.{one.name}"
                    yield Definition(name, "method", _first_line(one), last_line(one), one)
        case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name), value=ast.expr()):
            yield Definition(name, "constant", node.lineno, last_line(node), node)


def _first_line(node: FunctionNode) -> int:
    return node.decorator_list[0].lineno if node.decorator_list else node.lineno


def _rewritten_import(
    source: ParsedModule, node: ast.Import | ast.ImportFrom, names: list[str]
) -> Replacement:
    start, end = source.line_span(node.lineno, last_line(node))
    if not names:
        return Replacement(start, end, "")
    head = "import" if isinstance(node, ast.Import) else f"from {'.' * node.level}{node.module or ''} import"
    line = f"{head} {', '.join(names)}"
    if isinstance(node, ast.ImportFrom) and (len(line) > LINE_LENGTH or last_line(node) > node.lineno):
        line = f"{head} (\n" + "".join(f"    {name},\n" for name in names) + ")"
    return Replacement(start, end, line + "\n")


def _close_gaps(text: str, replacements: list[Replacement]) -> str:
    """Makes the replacements, and drops the blank line that set off a group of imports that is now empty."""
    for start, end, new in reversed(replacements):
        head, tail = text[:start], text[end:]
        if not new and tail.startswith("\n") and (not head or re.search(r"\n\n\Z", head)):
            head, tail = (head[:-1], tail) if head else (head, tail.lstrip("\n"))
        text = head + new + tail
    return text
