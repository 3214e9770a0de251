"""What a rewrite is given, and what it gives back."""

import ast
import builtins
import keyword
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from rca_mcp.lab.customers import Dice
from rca_mcp.lab.history.blocks import Block, global_names, words_in
from rca_mcp.lab.slips.code import Code, Codebase
from rca_mcp.lab.slips.edits import substitute
from rca_mcp.lab.slips.layout import laid_out, on_one_line
from rca_mcp.lab.source import Located, Replacement, last_line, parse, replace

N = TypeVar("N", bound=ast.stmt | ast.expr)

_RESERVED = frozenset((*keyword.kwlist, *dir(builtins), "match", "case", "exit", "quit", "help", "license"))
_LONGEST_NAME = 32
_NOT_REWRITTEN = (ast.JoinedStr, ast.pattern, ast.arguments, ast.Lambda)


class Surroundings(Protocol):
    """What a rewrite must know of the repository beyond its own file."""

    def expected_words(self, path: str) -> Collection[str]:
        """The words of code that a feature, a slip or a revert may yet bring into a file."""

    def other_uses(self, path: str, name: str) -> Sequence[str]:
        """The texts that mention a name: other files than `path`, and code that may yet come into any file."""

    def is_free(self, path: str, block: Block) -> bool:
        """Whether no feature or slip to come, and no revert that must work, changes a definition."""


class Rewritten(NamedTuple):
    """A file after one rewrite."""

    text: str
    summary: str
    """For the commit message, in the imperative and lower case."""
    heir: str = ""
    """The definition that now holds some or all of the rewritten one's code, if that is another."""


class RewriteSite(Code):
    """One function, method or constant, parsed apart from the rest of its file. Positions are its block's."""

    def __init__(
        self, path: str, file: str, block: Block, name: str, dice: Dice, surroundings: Surroundings
    ) -> None:
        alone = Codebase({})
        module = alone.modules[path] = parse(block.text)
        super().__init__(alone, path, next(one for one in module.definitions if one.name == name))
        self.file, self.top, self.dice, self.surroundings = file, block, dice, surroundings
        self.is_free = True
        """False if another commit adds or takes away some of its lines, so that only local rewrites are safe."""
        self.wanted_lines: Collection[int] = ()
        """Nodes on these lines of the block, from 1, are tried first."""
        self._found: dict[type, list[Any]] = {}

    def each(self, kind: type[N]) -> list[N]:
        """The body's nodes of one type, in a random order. None is in an f-string, lambda or annotation."""
        if kind not in self._found:
            found = [node for node in self._body if isinstance(node, kind)]
            self._found[kind] = sorted(found, key=lambda node: node.lineno not in self.wanted_lines)
        return self._found[kind]

    @cached_property
    def _body(self) -> list[ast.AST]:
        """In a random order of lines, which is cheaper to draw than one of nodes."""
        inside: dict[ast.AST, None] = dict.fromkeys(
            self.function.body if self.function else [self.value or self.node]
        )
        for node in self.every:
            parent = self.parents.get(node)
            is_annotation = isinstance(parent, ast.AnnAssign) and node is not parent.value
            if parent in inside and not is_annotation and not isinstance(parent, _NOT_REWRITTEN):
                inside[node] = None
        order = [self.dice.random() for _ in self.module.lines]
        located = (node for node in inside if isinstance(node, (ast.stmt, ast.expr)))
        return [*sorted(located, key=lambda node: order[node.lineno])]

    @cached_property
    def mentions(self) -> Counter[str]:
        """How often the definition reads or sets each name."""
        return Counter(one.id for one in self.every if isinstance(one, ast.Name))

    @property
    def has_only_whole_numbers(self) -> bool:
        """Whether the function returns an int, and shows no sign of another sort of number."""
        text = self.top.text
        return "-> int:" in text and not re.search(r"float|Decimal|Fraction| / |\d\.\d", text)

    def following(self, node: ast.stmt) -> ast.stmt | None:
        """The next statement of the same block."""
        block = self.block(node)
        return next(iter(block[block.index(node) + 1 :]), None)

    def is_elif(self, node: ast.AST) -> bool:
        """Whether a node is an `if` that is written as `elif`."""
        return isinstance(node, ast.If) and self.module.lines[node.lineno - 1].lstrip().startswith("elif")

    def is_in_try(self, node: ast.AST) -> bool:
        """Whether an exception from a node could be caught in this definition."""
        return any(isinstance(one, ast.Try | ast.With) for one in self.ancestors(node))

    def can_restate(self, first: Located, last: Located | None = None) -> bool:
        """Whether the lines of these nodes can be written anew, with no comment, long string or 1-tuple lost."""
        text = self.module.text_of_lines(first.lineno, last_line(last or first))
        return not re.search(r'#|"""|\(\n.*,\n *\)', text)

    def flat(self, node: Located) -> str:
        """A node's text on one line."""
        text = self.text(node)
        return on_one_line(text) if "\n" in text else text

    def restating(self, first: ast.stmt, last: ast.stmt, lines: Iterable[str]) -> Replacement:
        """Puts `lines`, indented as `first` is, in place of the statements from `first` to `last`."""
        text = "".join(f"{' ' * first.col_offset}{line}\n" if line else "\n" for line in lines)
        return Replacement(*self.module.line_span(first.lineno, last_line(last)), text)

    def lines_of(self, statements: Sequence[ast.stmt], deeper: int = 0) -> list[str]:
        """The lines of consecutive statements without their indent, and then `deeper` levels in."""
        lines = self.module.lines[statements[0].lineno - 1 : last_line(statements[-1])]
        return [line and "    " * deeper + line[statements[0].col_offset :] for line in lines]

    def new_local(self, names: Iterable[str]) -> str | None:
        """The first of `names` that a new variable of this function can have."""
        taken = {*self.variables, *self.mentions}
        taken |= {one.name for one in self.every if isinstance(one, ast.ExceptHandler) and one.name}
        taken |= {one.arg for one in self.every if isinstance(one, ast.arg)}
        expected = () if self.is_free else self.surroundings.expected_words(self.path)
        return _first_usable(names, taken, global_names(self.file), expected)

    def new_global(self, names: Iterable[str]) -> str | None:
        """The first of `names` that a new function or constant of this file can have."""
        return _first_usable(names, words_in(self.file), self.surroundings.expected_words(self.path))

    @property
    def is_private(self) -> bool:
        """Whether only this file names the definition, now and in code to come."""
        return not self.is_entry and not self.surroundings.other_uses(self.path, self.name)

    def edited(self, summary: str, *replacements: Replacement) -> Iterator[Rewritten]:
        """Yields the file with the replacements made in this block, unless they can't be laid out."""
        if text := self.block_with(*replacements):
            yield Rewritten(self.file[: self.top.start] + text + self.file[self.top.end :], summary)

    def with_expression(self, node: ast.expr, text: str, summary: str) -> Iterator[Rewritten]:
        """The rewrite that puts `text` in place of `node`, if that may be restated."""
        if self.can_restate(node):
            yield from self.edited(f"{summary} in {self.name}", substitute(self, node, text))

    def block_with(self, *replacements: Replacement) -> str | None:
        """This block's text with the replacements made and laid out."""
        return laid_out(self.top.text, replace(self.top.text, replacements))


class RewriteKind(NamedTuple):
    """One way to rewrite a definition."""

    find: Callable[[RewriteSite], Iterator[Rewritten]]
    family: str
    """A history uses each family once in a definition, since its kinds can undo each other."""
    weight: float = 1
    """How soon it is tried. Below 1, also the chance that it is tried at all."""
    repeats: bool = False
    """It may follow itself in a definition."""
    is_local: bool = False
    """It holds whatever the definition's other lines are."""
    looks_risky: bool = False
    """It changes a condition or a value's spelling, or removes lines, as slips do."""
    redundancy: Literal["adds", "drops"] | None = None
    """What it does with a check or a table's entry that changes nothing."""
    spans_definitions: bool = False
    """It moves code between this definition and those that use it, or changes them to match."""


def _first_usable(names: Iterable[str], *taken: Collection[str]) -> str | None:
    for name in names:
        is_plain = re.fullmatch(r"[A-Za-z](?:_?[A-Za-z0-9])+", name) and len(name) <= _LONGEST_NAME
        if is_plain and name not in _RESERVED and not any(name in one for one in taken):
            return name
    return None
