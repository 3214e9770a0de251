"""Slips in arithmetic: limits, units, rounding, terms and counting."""

import ast
from collections.abc import Iterator

from rca_mcp.lab.slips.code import Code
from rca_mcp.lab.slips.edits import (
    Proposal,
    Rule,
    became,
    changed_within,
    operand,
    operator_between,
    quoted,
    without_argument,
)
from rca_mcp.lab.slips.nodes import callee, number_of, string_of
from rca_mcp.lab.source import Replacement

_OTHER_FACTOR = {100: "1000", 1000: "100", 10_000: "100", 60: "3600", 3600: "60", 86_400: "3600", 24: "12"}
_OTHER_PERIOD = {
    "weeks": "days",
    "days": "hours",
    "hours": "minutes",
    "minutes": "seconds",
    "seconds": "minutes",
    "milliseconds": "seconds",
}
_OTHER_MODE = {
    "ROUND_HALF_UP": "ROUND_DOWN",
    "ROUND_HALF_EVEN": "ROUND_HALF_UP",
    "ROUND_DOWN": "ROUND_HALF_UP",
    "ROUND_FLOOR": "ROUND_HALF_UP",
    "ROUND_UP": "ROUND_HALF_UP",
    "ROUND_CEILING": "ROUND_HALF_UP",
}
_OTHER_ROUNDING = {"round": "int", "ceil": "int", "math.ceil": "int", "floor": "round", "math.floor": "round"}


def min_for_max(code: Code) -> Iterator[Proposal]:
    """`min` and `max` are mixed up."""
    for call in code.nodes(ast.Call):
        if other := {"min": "max", "max": "min"}.get(callee(call)):
            yield changed_within(code, call, code.module.replacing(call.func, other))


def dropped_clamp(code: Code) -> Iterator[Proposal]:
    """A value is no longer kept within its floor or its cap."""
    for call in code.nodes(ast.Call):
        is_spread = any(isinstance(one, ast.Starred) for one in call.args)
        if callee(call) in ("min", "max") and len(call.args) == 2 and not is_spread:
            for kept, other in (call.args, reversed(call.args)):
                # Of a name and a calculation, the name is the limit.
                is_limit = isinstance(kept, ast.Name) and isinstance(other, ast.Call | ast.BinOp)
                if not _is_fixed(code, kept) and not (is_limit and not _is_fixed(code, other)):
                    yield became(code, call, kept)


def wrong_unit(code: Code) -> Iterator[Proposal]:
    """A conversion between units is gone or has the wrong factor, or a period is in the wrong unit."""
    for node in code.nodes(ast.BinOp):
        if isinstance(node.op, ast.Mult | ast.Div | ast.FloorDiv):
            if other := _OTHER_FACTOR.get(int(number_of(node.right) or 0)):
                yield changed_within(code, node, code.module.replacing(node.right, other))
            if other or _OTHER_FACTOR.get(int(number_of(_constant(code, node.right)) or 0)):
                yield became(code, node, node.left)
    for call in code.nodes(ast.Call):
        if callee(call) == "timedelta" and len(call.keywords) == 1:
            keyword = call.keywords[0]
            if other := _OTHER_PERIOD.get(keyword.arg or ""):
                start = code.module.span(keyword)[0]
                yield changed_within(code, call, Replacement(start, start + len(keyword.arg or ""), other))


def dropped_zero(code: Code) -> Iterator[Proposal]:
    """A figure that applies to some customers only has lost its last zero."""
    for node in code.nodes(ast.Constant):
        parent, number = code.parents[node], int(number_of(node) or 0)
        is_figure = number >= 100 and number % 10 == 0 and number not in _OTHER_FACTOR
        is_entry = code.value is not None and parent is not code.node
        if is_figure and not isinstance(parent, ast.BinOp) and (is_entry or code.is_conditional(node)):
            text = f"{number // 10:_}" if "_" in code.text(node) else str(number // 10)
            explanation = f"The figure `{code.text(node)}` became `{text}`."
            yield Proposal(node, explanation, [code.module.replacing(node, text)])


def wrong_rounding(code: Code) -> Iterator[Proposal]:
    """A value is rounded another way, or is cut off where it was rounded."""
    for name in code.nodes(ast.Name):
        if name.id in _OTHER_MODE and not code.resolve(name):
            yield became(code, name, _OTHER_MODE[name.id], imports=f"decimal.{_OTHER_MODE[name.id]}")
    for call in code.nodes(ast.Call):
        if len(call.args) == 1 and (other := _OTHER_ROUNDING.get(callee(call))):
            yield changed_within(code, call, code.module.replacing(call.func, other))
        for keyword in call.keywords:
            if keyword.arg == "rounding" and callee(call).endswith((".quantize", ".to_integral_value")):
                explanation = f"{quoted(code, keyword)} was dropped, so halves go to the even number."
                yield Proposal(call, explanation, [without_argument(code, call, keyword)])
    for node in (*code.nodes(ast.BinOp), *code.nodes(ast.UnaryOp)):
        match node:
            case ast.UnaryOp(ast.USub(), ast.BinOp(ast.UnaryOp(ast.USub(), value), ast.FloorDiv(), divisor)):
                yield became(code, node, f"{operand(code, value)} // {operand(code, divisor)}")
            case ast.BinOp(ast.UnaryOp(), ast.FloorDiv()):
                pass
            case ast.BinOp(ast.BinOp(_, ast.Add() | ast.Sub()) as total, ast.FloorDiv(), divisor) if (
                unrounded := _without_rounding_term(code, total, divisor)
            ):
                yield became(code, total, unrounded)._replace(
                    explanation=f"{quoted(code, node)} lost the term that rounds it, and is now cut off."
                )
            case ast.BinOp(value, ast.FloorDiv(), divisor) if number_of(divisor) != 2 and not isinstance(
                divisor, ast.BinOp
            ):
                dividend = code.text(value) if _is_product(value) else operand(code, value)
                yield became(code, node, f"round({dividend} / {operand(code, divisor)})")


def dropped_term(code: Code) -> Iterator[Proposal]:
    """A sum has lost a term, or a product a factor."""
    for node in code.nodes(ast.BinOp):
        is_text = any(isinstance(one, ast.Constant | ast.JoinedStr) for one in (node.left, node.right))
        if isinstance(node.op, ast.Add | ast.Sub | ast.Mult) and not is_text and _is_result(code, node):
            explanation = f"{quoted(code, node.right)} was dropped from {quoted(code, node)}."
            # A rate's product is divided by its scale next, and would be absurd without the rate.
            is_scaled = isinstance(node.op, ast.Mult) and isinstance(code.parents[node], ast.Call | ast.BinOp)
            if not _is_fixed(code, node.left) and not is_scaled:
                yield became(code, node, node.left)._replace(explanation=explanation)


def wrong_sign(code: Code) -> Iterator[Proposal]:
    """Something is added that should be taken away."""
    for node in code.nodes(ast.BinOp):
        if (
            isinstance(node.op, ast.Sub)
            and number_of(node.right) is None
            and _is_result(code, node)
            and code.is_conditional(node)
        ):
            yield changed_within(code, node, operator_between(code, node.left, node.right, "+"))


def off_by_one(code: Code) -> Iterator[Proposal]:
    """A slice, range, index or count is out by one."""
    for node in code.nodes(ast.BinOp):
        if isinstance(node.op, ast.Add | ast.Sub) and number_of(node.right) == 1:
            yield became(code, node, node.left)
    ends = [one.upper or one.lower for one in code.nodes(ast.Slice)]
    ends += [call.args[-1] for call in code.nodes(ast.Call) if callee(call) == "range" and len(call.args) < 3]
    for end in filter(None, ends):
        whole = next(one for one in code.ancestors(end) if isinstance(one, ast.Subscript | ast.Call))
        if (number := number_of(end)) and number > 1:
            yield changed_within(code, whole, code.module.replacing(end, str(number - 1)))
        elif isinstance(end, ast.Name):
            start, stop = code.module.span(end)
            text = code.module.text
            # Ruff puts spaces around a slice's colon once a side is more than a name.
            if text[start - 1] == ":":
                new = f"{'' if text[start - 2] == '[' else ' '}: {end.id} - 1"
                yield changed_within(code, whole, Replacement(start - 1, stop, new))
            else:
                new = f"{end.id} + 1 " if text[stop] == ":" else f"{end.id} - 1"
                yield changed_within(code, whole, Replacement(start, stop, new))


def overwritten_total(code: Code) -> Iterator[Proposal]:
    """`=` stands for `+=`, so a total holds only its last part."""
    for node in code.nodes(ast.AugAssign):
        # A constant's list would become the variable's, and a later `+=` would change it.
        shares_list = isinstance(node.value, ast.Name | ast.Subscript) and isinstance(
            code.origin(node.target), ast.List | ast.ListComp
        )
        is_text = isinstance(node.value, ast.JoinedStr) or string_of(node.value)
        if isinstance(node.op, ast.Add) and not shares_list and not is_text:
            explanation = f"{quoted(code, node)} now assigns with `=`, and no longer adds."
            yield Proposal(node, explanation, [operator_between(code, node.target, node.value, "=")])


def _constant(code: Code, node: ast.expr) -> ast.expr | None:
    return named.value if (named := code.resolve(node)) else None


def _is_fixed(code: Code, node: ast.expr) -> bool:
    """Whether an expression is the same for every request: it reads no variable, other than for a setting."""
    node = code.origin(node) if callee(code.origin(node)) == "ctx.setting" else node
    return not any(isinstance(one, ast.Name) and one.id in code.variables - {"ctx"} for one in ast.walk(node))


def _is_product(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)


def _is_result(code: Code, node: ast.BinOp) -> bool:
    """Whether it is arithmetic on the business's figures, and not part of a division, a type or a constant."""
    parent = code.parents[node]
    in_division = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.FloorDiv | ast.Mod)
    return code.function is not None and not in_division and not isinstance(parent, ast.Slice)


def _without_rounding_term(code: Code, total: ast.BinOp, divisor: ast.expr) -> ast.expr | None:
    """The `a` of `(a + d // 2) // d`, `(a + 50) // 100` or `(a + d - 1) // d`."""
    match total:
        case ast.BinOp(value, ast.Add(), ast.BinOp(_, ast.FloorDiv(), ast.Constant(2)) | ast.Constant()):
            return value
        case ast.BinOp(ast.BinOp(value, ast.Add(), added), ast.Sub(), ast.Constant(1)):
            return value if code.text(added) == code.text(divisor) else None
    return None


RULES: tuple[Rule, ...] = (
    min_for_max,
    dropped_clamp,
    wrong_unit,
    dropped_zero,
    wrong_rounding,
    dropped_term,
    wrong_sign,
    off_by_one,
    overwritten_total,
)
