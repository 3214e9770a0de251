"""Finishes a changed definition as its author would, and refuses one that a linter would."""

import ast
from collections.abc import Iterable, Sequence

from rca_mcp.lab.slips.code import Code
from rca_mcp.lab.slips.edits import without_lines
from rca_mcp.lab.slips.layout import laid_out
from rca_mcp.lab.source import FunctionNode, ParsedModule, Replacement, last_line, replace

_END = "<end>"
"""Among the names that may be unbound, it says that a function may run off its end."""


class Tidier:
    """Makes changes to one definition."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._start, end = code.module.line_span(code.definition.first_line, code.definition.last_line)
        self.old = code.module.text[self._start : end]
        # A method can be parsed only inside a class.
        self._heading = "class _:\n" if code.definition.kind == "method" else ""
        self._tree = ast.dump(ast.parse(self._heading + self.old))
        self._unused = _unused(code.node)
        gives_value = any(isinstance(one, ast.Return) and one.value for one in code.every)
        self._always_bound = (code.variables | ({_END} if gives_value else set())) - _unbound(code.node)

    def changed(self, replacements: Iterable[Replacement]) -> str | None:
        """The definition's new text, or None if it would be invalid, unchanged or plainly unfinished."""
        moved = [Replacement(start - self._start, end - self._start, new) for start, end, new in replacements]
        if any(one.start < 0 or one.end > len(self.old) for one in moved):
            return None
        try:
            module = ParsedModule(self._heading + replace(self.old, moved))
            while tidying := self._next_tidying(module):
                module = ParsedModule(replace(module.text, tidying))
        except SyntaxError:
            # The change left a block empty.
            return None
        node = module.definitions[0].node
        unbound = _unbound(node) & self._always_bound
        if (
            _unused(node) - self._unused
            or unbound
            or _is_pointless(node)
            or ast.dump(module.tree) == self._tree
        ):
            return None
        return laid_out(self.old, module.text.removeprefix(self._heading))

    def _next_tidying(self, module: ParsedModule) -> list[Replacement]:
        definition = module.definitions[0].node
        unused = _unused(definition) - self._unused
        for block in _blocks(definition):
            for node, following in zip(block, [*block[1:], None], strict=True):
                match node, following:
                    case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                        ast.Name(name), value=value
                    ), _ if name in unused and value:
                        if self._code.only_reads(value):
                            return [without_lines(module, node.lineno, last_line(node))]
                        return [Replacement(module.span(node)[0], module.span(value)[0], "")]
                    case ast.Assign([ast.Name(name)], value), ast.Return(ast.Name(returned)) if (
                        name == returned
                    ):
                        start, end = module.span(node)
                        assigned = module.text[start:end].partition(" = ")[2]
                        return [Replacement(start, module.span(following)[1], f"return {assigned}")]
        return []


def _blocks(definition: ast.stmt) -> Iterable[list[ast.stmt]]:
    for node in ast.walk(definition):
        if isinstance(node, ast.stmt | ast.excepthandler | ast.match_case):
            yield from filter(None, (getattr(node, field, None) for field in ("body", "orelse", "finalbody")))


def _is_pointless(definition: ast.stmt) -> bool:
    """Whether it has code that nobody would write: unreachable, or with the same thing on both sides."""
    for block in _blocks(definition):
        if any(isinstance(one, ast.Return | ast.Raise | ast.Continue | ast.Break) for one in block[:-1]):
            return True
        for index, branch in enumerate(block):
            if isinstance(branch, ast.If) and _dumped(branch.body) == _dumped(
                branch.orelse or block[index + 1 :]
            ):
                return True
    for node in ast.walk(definition):
        match node:
            case (
                ast.Assign([ast.Name() as left], ast.Name() as right)
                | ast.IfExp(_, left, right)
                | ast.Compare(left, _, [right])
                | ast.BinOp(left, ast.Sub() | ast.Div() | ast.FloorDiv(), right)
                | ast.BoolOp(_, [left, right])
                | ast.Call(ast.Name("min" | "max"), [left, right])
            ) if type(left) is type(right) and ast.unparse(left) == ast.unparse(right):
                return True
    return False


def _dumped(block: Sequence[ast.stmt]) -> list[str]:
    return [ast.dump(one) for one in block]


def _unused(definition: ast.stmt) -> set[str]:
    """The local variables that are set and never read."""
    stored: set[str] = set()
    read: set[str] = set()
    for node in ast.walk(definition):
        if isinstance(node, ast.Name):
            (stored if isinstance(node.ctx, ast.Store) else read).add(node.id)
        elif isinstance(node, ast.ExceptHandler) and node.name:
            stored.add(node.name)
    return stored - read


def _unbound(definition: ast.stmt) -> set[str]:
    """The names that a function may read before it has set them, globals among them, and perhaps `_END`."""
    if not isinstance(definition, FunctionNode):
        return set()
    found: set[str] = set()
    parameters = {one.arg for one in ast.walk(definition.args) if isinstance(one, ast.arg)}
    if _bound_after(definition.body, parameters, found) is not None:
        found.add(_END)
    return found


def _bound_after(block: Sequence[ast.stmt], bound: set[str], unbound: set[str]) -> set[str] | None:
    """The names that are surely set after a block, or None if its end is never reached. Adds to `unbound`."""
    for node in block:
        heads: Sequence[ast.AST]
        blocks: list[list[ast.stmt]] = []
        match node:
            case ast.If() | ast.While():
                heads, blocks = [node.test], [node.body, node.orelse]
            case ast.For():
                bound = _bound_by([node.iter], bound, unbound)
                _bound_after(node.body, _bound_by([node.target], bound, unbound), unbound)
                heads, blocks = [], [node.orelse]
            case ast.With() | ast.AsyncWith():
                heads, blocks = list(node.items), [node.body]
            case ast.Try():
                bound = bound | {one.name for one in node.handlers if one.name}
                heads, blocks = [], [node.body + node.orelse, *(one.body for one in node.handlers)]
            case _:
                heads = [node]
        bound = _bound_by(heads, bound, unbound)
        ends = [end for one in blocks if (end := _bound_after(one, bound, unbound)) is not None]
        if (blocks and not ends) or isinstance(node, ast.Return | ast.Raise | ast.Continue | ast.Break):
            return None
        bound = set.intersection(*ends) if ends else bound
    return bound


def _bound_by(nodes: Sequence[ast.AST], bound: set[str], unbound: set[str]) -> set[str]:
    read: set[str] = set()
    stored: set[str] = set()
    inner: set[str] = set()
    for node in (one for top in nodes for one in ast.walk(top)):
        match node:
            case ast.Name(name, context):
                (stored if isinstance(context, ast.Store) else read).add(name)
            case ast.AugAssign(ast.Name(name)):
                read.add(name)
            case ast.comprehension(target) | ast.NamedExpr(target):
                inner |= {one.id for one in ast.walk(target) if isinstance(one, ast.Name)}
            case ast.arg(name):
                inner.add(name)
    unbound |= read - bound - inner
    return bound | stored
