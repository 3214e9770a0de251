"""Reads single nodes of a tree: literals, annotations and calls."""

import ast


def string_of(node: ast.AST | None) -> str | None:
    """The value of a plain string."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def number_of(node: ast.AST | None) -> float | None:
    """The value of a plain number."""
    is_number = isinstance(node, ast.Constant) and type(node.value) in (int, float)
    return node.value if is_number else None  # type: ignore[union-attr]


def annotation_of(node: ast.expr | None) -> str:
    """A type as it is written, without `| None`."""
    return ast.unparse(node).removesuffix(" | None") if node else ""


def callee(node: ast.AST) -> str:
    """What a call calls, awaited or not, as written: `round`, `ctx.db.one`. A method of a result is `.lower`."""
    node = node.value if isinstance(node, ast.Await) else node
    if not isinstance(node, ast.Call):
        return ""
    function, parts = node.func, []
    while isinstance(function, ast.Attribute):
        parts.append(function.attr)
        function = function.value
    return ".".join([function.id if isinstance(function, ast.Name) else "", *reversed(parts)])


def reads_flag(node: ast.AST) -> bool:
    """Whether a feature flag is read in a node. Flags keep working, since incidents are mitigated with them."""
    return any(callee(one) == "ctx.flag" for one in ast.walk(node))
