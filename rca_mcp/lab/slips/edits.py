"""What a rule gives back, and the edits that rules are built from."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rca_mcp.lab.slips.code import Code
from rca_mcp.lab.slips.layout import on_one_line
from rca_mcp.lab.source import Located, ParsedModule, Replacement, last_line

_QUOTED_CHARACTERS = 70
_RANKS: tuple[tuple[type[ast.AST], ...], ...] = (
    (ast.NamedExpr, ast.Lambda),
    (ast.IfExp,),
    (ast.Or,),
    (ast.And,),
    (ast.Not,),
    (ast.Compare,),
    (ast.BitOr, ast.BitXor, ast.BitAnd, ast.LShift, ast.RShift),
    (ast.Add, ast.Sub),
    (ast.Mult, ast.Div, ast.FloorDiv, ast.Mod),
    (ast.USub, ast.UAdd, ast.Invert),
    (ast.Pow,),
    (ast.Await,),
)
"""Operators, from those that bind least."""


class Proposal(NamedTuple):
    """A change to one definition. It is tidied and checked before it becomes a slip."""

    at: ast.AST
    """A node whose statement must run for the change to matter."""
    explanation: str
    replacements: Sequence[Replacement]
    imports: str = ""


Rule = Callable[[Code], Iterator[Proposal]]
"""Its name is the kind's name, and the first line of its docstring is the line about the kind."""


def quoted(code: Code, what: Located | str) -> str:
    """A node or some code, for an explanation: on one line, in backticks, and cut if it is long."""
    text = " ".join(on_one_line(what if isinstance(what, str) else code.text(what)).split())
    return f"`{text if len(text) <= _QUOTED_CHARACTERS else text[: _QUOTED_CHARACTERS - 3] + '...'}`"


def became(code: Code, node: ast.expr, new: ast.expr | str, imports: str = "") -> Proposal:
    """Proposes to put another expression in place of `node`."""
    text = new if isinstance(new, str) else code.text(new)
    explanation = f"{quoted(code, node)} became {quoted(code, text)}."
    return Proposal(node, explanation, [substitute(code, node, text)], imports)


def changed_within(code: Code, node: ast.expr, *replacements: Replacement, imports: str = "") -> Proposal:
    """Proposes replacements inside `node`, and explains them by quoting it before and after."""
    start, end = code.module.span(node)
    text = code.module.text
    for one in sorted(replacements, reverse=True):
        text, end = text[: one.start] + one.text + text[one.end :], end + len(one.text) - one.end + one.start
    old, new = quoted(code, node), quoted(code, text[start:end])
    if old == new:
        first = replacements[0]
        old, new = quoted(code, code.module.text[first.start : first.end]), quoted(code, first.text)
    return Proposal(node, f"{old} became {new}.", replacements, imports)


def substitute(code: Code, node: ast.expr, text: str) -> Replacement:
    """Puts the expression `text` in place of `node`, in brackets only if it needs them."""
    start, end = bracketed_span(code, node)
    parent, new = code.parents[node], ast.parse(f"({text}\n)", mode="eval").body
    if "\n" in code.module.text[start:end] and (start, end) != code.module.span(node):
        return code.module.replacing(node, text)
    match parent:
        case ast.BinOp():
            needs_brackets = _rank(new) < _rank(parent) + (node is parent.right)
        case ast.BoolOp() | ast.UnaryOp() | ast.Compare() | ast.IfExp() | ast.Await():
            needs_brackets = _rank(new) <= _rank(parent) or type(new) is type(parent)
        case ast.Attribute(first) | ast.Subscript(first) | ast.Call(first) | ast.Starred(first):
            needs_brackets = first is node and _rank(new) < len(_RANKS)
        case _:
            needs_brackets = isinstance(parent, ast.comprehension) and isinstance(new, ast.IfExp)
    return Replacement(start, end, f"({text})" if needs_brackets else text)


def bracketed_span(code: Code, node: Located) -> tuple[int, int]:
    """A node's span, with the round brackets that hold nothing else and are not those of a call."""
    start, end = code.module.span(node)
    text, parent = code.module.text, code.parents.get(node)
    opening, closing = len(text[:start].rstrip()) - 1, len(text) - len(text[end:].lstrip())
    if text[opening] != "(" or text[closing : closing + 1] != ")":
        return start, end
    is_call = isinstance(parent, ast.Call) and code.module.span(parent)[1] == closing + 1
    return (start, end) if is_call else (opening, closing + 1)


def operand(code: Code, node: ast.expr) -> str:
    """An expression's text, in brackets unless an operator can stand next to it as it is."""
    return code.text(node) if _rank(node) >= _rank(ast.USub()) else f"({code.text(node)})"


def operator_between(code: Code, left: ast.expr, right: ast.expr, new: str) -> Replacement:
    """Puts `new` in place of the operator between two operands."""
    start, end = code.module.span(left)[1], code.module.span(right)[0]
    between = re.sub(r"#.*", lambda comment: " " * len(comment[0]), code.module.text[start:end])
    lead, trail = len(between) - len(between.lstrip(") \n")), len(between.rstrip("( \n"))
    return Replacement(start + lead, start + trail, new)


def without_lines(module: ParsedModule, first: int, last: int) -> Replacement:
    """Drops whole lines, the comment right above them, and a blank line that would be left over."""
    lines = module.lines
    while lines[first - 2].lstrip().startswith("#"):
        first -= 1
    above, below = lines[first - 2], lines[last] if last < len(lines) else ""
    following = next((line for line in lines[last:] if line), "")
    block_goes_on = indent_of(following) >= indent_of(lines[first - 1])
    if not below and block_goes_on and (not above or above.endswith(":")):
        last += 1
    elif not above and not block_goes_on:
        first -= 1
    return Replacement(*module.line_span(first, last), "")


def without_statement(code: Code, node: Located) -> Replacement:
    """Drops a statement."""
    return without_lines(code.module, node.lineno, last_line(node))


def only_block(code: Code, node: ast.stmt, block: Sequence[ast.stmt]) -> Replacement:
    """Puts one of a statement's blocks in place of the whole statement, one level further out."""
    lines, first = code.module.lines, block[0].lineno
    while lines[first - 2].lstrip().startswith("#"):
        first -= 1
    kept = "".join(line.removeprefix("    ") + "\n" for line in lines[first - 1 : last_line(block[-1])])
    first = node.lineno
    while lines[first - 2].lstrip().startswith("#"):
        first -= 1
    return Replacement(*code.module.line_span(first, last_line(node)), kept)


def without_item(code: Code, spans: Sequence[tuple[int, int]], index: int) -> Replacement:
    """Drops one of the items, given by their spans, that commas or operators keep apart."""
    text, (start, end) = code.module.text, spans[index]
    head, tail = text[:start].rpartition("\n")[2], text[end:].partition("\n")[0]
    if not head.strip() and re.fullmatch(r",\s*(#.*)?", tail):
        return without_lines(code.module, text.count("\n", 0, start) + 1, text.count("\n", 0, end) + 1)
    if index + 1 < len(spans):
        return Replacement(start, spans[index + 1][0], "")
    return Replacement(spans[index - 1][1] if index else start, end, "")


def without_argument(code: Code, call: ast.Call, argument: ast.expr | ast.keyword) -> Replacement:
    """Drops one argument of a call."""
    arguments: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    return without_item(code, [bracketed_span(code, one) for one in arguments], arguments.index(argument))


def without_entry(code: Code, table: ast.Dict, index: int) -> Replacement:
    """Drops one key of a dictionary, with its value."""
    spans = []
    for key, value in zip(table.keys, table.values, strict=True):
        start, end = bracketed_span(code, value)
        spans.append((bracketed_span(code, key)[0] if key else start - len("**"), end))
    return without_item(code, spans, index)


def indent_of(line: str) -> int:
    """How many spaces a line starts with."""
    return len(line) - len(line.lstrip(" "))


def _rank(node: ast.AST) -> int:
    operator = getattr(node, "op", node)
    return next((rank for rank, kinds in enumerate(_RANKS) if isinstance(operator, kinds)), len(_RANKS))
