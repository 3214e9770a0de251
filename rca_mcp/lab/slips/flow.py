"""Slips in which code runs: guards, branches, conditions, loops and exceptions."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from rca_mcp.lab.slips.code import Code
from rca_mcp.lab.slips.edits import (
    Proposal,
    Rule,
    became,
    bracketed_span,
    changed_within,
    only_block,
    operand,
    operator_between,
    quoted,
    without_item,
    without_lines,
    without_statement,
)
from rca_mcp.lab.slips.nodes import annotation_of, callee, reads_flag
from rca_mcp.lab.source import Replacement, last_line

_OTHER_BOUNDARY: dict[type[ast.cmpop], str] = {ast.Lt: "<=", ast.LtE: "<", ast.Gt: ">=", ast.GtE: ">"}


def dropped_guard(code: Code) -> Iterator[Proposal]:
    """An early `return`, `raise` or `continue` is gone."""
    if any(code.resolve(call.func) is code for call in code.nodes(ast.Call)):
        return
    for node in _branches(code):
        if _is_guard(node) and not _is_elif(code, node):
            explanation = f"The early exit for {quoted(code, node.test)} was dropped."
            yield Proposal(node.body[0], explanation, [without_statement(code, node)])


def dropped_branch(code: Code) -> Iterator[Proposal]:
    """An `if`, `elif` or `else` branch is gone."""
    for node in _branches(code):
        test, end = quoted(code, node.test), last_line(node.body[-1])
        explanation = f"The branch for {test} was dropped."
        has_elif = bool(node.orelse) and _is_elif(code, node.orelse[0])
        if _is_elif(code, node) or not (node.orelse or _is_guard(node)):
            yield Proposal(node.body[0], explanation, [without_lines(code.module, node.lineno, end)])
        elif has_elif:
            start = code.module.span(node)[0]
            second = code.module.span(node.orelse[0])[0]
            yield Proposal(node.body[0], explanation, [Replacement(start, second + len("el"), "")])
        elif node.orelse:
            yield Proposal(node.body[0], explanation, [only_block(code, node, node.orelse)])
            explanation = f"The branch for {test} is now always taken, and its `else` is gone."
            yield Proposal(node.orelse[0], explanation, [only_block(code, node, node.body)])


def collapsed_conditional(code: Code) -> Iterator[Proposal]:
    """`a if condition else b` is always one of the two."""
    for node in code.nodes(ast.IfExp):
        if not reads_flag(node.test):
            for kept in (node.orelse, node.body):
                if not (isinstance(kept, ast.Constant) and kept.value is None):
                    yield became(code, node, kept)


def dropped_condition(code: Code) -> Iterator[Proposal]:
    """One of the conditions of an `and` or an `or` is gone."""
    for node in _conditions(code):
        spans = [bracketed_span(code, one) for one in node.values]
        for index, value in enumerate(node.values):
            if not reads_flag(value):
                explanation = f"The condition {quoted(code, value)} was dropped from {quoted(code, node)}."
                if len(spans) == 2:
                    yield became(code, node, node.values[1 - index])._replace(explanation=explanation)
                else:
                    yield Proposal(node, explanation, [without_item(code, spans, index)])


def and_for_or(code: Code) -> Iterator[Proposal]:
    """`and` and `or`, or `all` and `any`, are mixed up."""
    for node in _conditions(code):
        if not reads_flag(node) and not any(isinstance(one, ast.BoolOp) for one in node.values):
            other = "or" if isinstance(node.op, ast.And) else "and"
            swaps = [operator_between(code, left, right, other) for left, right in pairwise(node.values)]
            yield changed_within(code, node, *swaps)
    for call in code.nodes(ast.Call):
        if other := {"any": "all", "all": "any"}.get(callee(call), ""):
            yield changed_within(code, call, code.module.replacing(call.func, other))


def dropped_filter(code: Code) -> Iterator[Proposal]:
    """A comprehension has lost its `if`."""
    for node in code.nodes(ast.comprehension):
        if len(node.ifs) == 1 and not reads_flag(node.ifs[0]):
            whole, test = code.parents[node], node.ifs[0]
            explanation = f"The filter {quoted(code, test)} was dropped."
            if isinstance(whole, ast.ListComp) and code.text(whole.elt) == code.text(node.target):
                yield became(code, whole, f"list({code.text(node.iter)})")._replace(explanation=explanation)
            else:
                span = bracketed_span(code, node.iter)[1], bracketed_span(code, test)[1]
                yield Proposal(test, explanation, [Replacement(*span, "")])


def boundary(code: Code) -> Iterator[Proposal]:
    """A comparison takes in its limit where it left it out, or the reverse."""
    for node in code.nodes(ast.Compare):
        for operator, (left, right) in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True):
            if (other := _OTHER_BOUNDARY.get(type(operator))) and not _counts_memory(code, node):
                yield changed_within(code, node, operator_between(code, left, right, other))


def none_or_empty(code: Code) -> Iterator[Proposal]:
    """Zero or an empty value is taken for None, or no longer is."""
    for node in code.nodes(ast.Compare):
        match node:
            # A row is never empty, so for one the two tests are the same.
            case ast.Compare(value, [ast.Is() | ast.IsNot() as operator], [ast.Constant(None)]) if (
                code.is_test(node) and not _is_row(code, value)
            ):
                yield became(
                    code, node, f"not {operand(code, value)}" if isinstance(operator, ast.Is) else value
                )
    for value in (*code.nodes(ast.Name), *code.nodes(ast.Subscript), *code.nodes(ast.Call)):
        if code.is_test(value) and _may_be_none(code, value):
            parent = code.parents[value]
            if isinstance(parent, ast.UnaryOp):
                yield became(code, parent, f"{code.text(value)} is None")
            else:
                yield became(code, value, f"{code.text(value)} is not None")


def break_for_continue(code: Code) -> Iterator[Proposal]:
    """A loop stops at an item that it should skip, or goes on where it should stop."""
    for node in (*code.nodes(ast.Continue), *code.nodes(ast.Break)):
        other = "break" if isinstance(node, ast.Continue) else "continue"
        explanation = f"{quoted(code, node)} became `{other}`."
        yield Proposal(node, explanation, [code.module.replacing(node, other)])


def dropped_except(code: Code) -> Iterator[Proposal]:
    """An exception that was handled no longer is."""
    for node in code.nodes(ast.Try):
        for handler in node.handlers:
            explanation = f"{quoted(code, handler.type or 'Exception')} is no longer caught."
            if len(node.handlers) > 1:
                yield Proposal(handler.body[0], explanation, [without_statement(code, handler)])
            elif not (node.orelse or node.finalbody):
                yield Proposal(handler.body[0], explanation, [only_block(code, node, node.body)])


def narrowed_except(code: Code) -> Iterator[Proposal]:
    """An `except` names fewer exceptions."""
    for handler in code.nodes(ast.ExceptHandler):
        if isinstance(caught := handler.type, ast.Tuple):
            for dropped in caught.elts:
                kept = [code.text(one) for one in caught.elts if one is not dropped]
                text = kept[0] if len(kept) == 1 else f"({', '.join(kept)})"
                explanation = f"{quoted(code, dropped)} is no longer caught."
                yield Proposal(handler.body[0], explanation, [code.module.replacing(caught, text)])


def dropped_eviction(code: Code) -> Iterator[Proposal]:
    """A store in an instance's memory is no longer kept to its size."""
    for node in code.nodes(ast.stmt):
        if isinstance(node, ast.If | ast.While) and _is_eviction(node):
            explanation = f"Entries are no longer evicted when {quoted(code, node.test)}."
            yield Proposal(node, explanation, [without_statement(code, node)])


def _branches(code: Code) -> list[ast.If]:
    return [one for one in code.nodes(ast.If) if not reads_flag(one.test) and not _is_eviction(one)]


def _conditions(code: Code) -> Iterator[ast.BoolOp]:
    """Each `and` and `or` that joins conditions, and not a value and its fallback."""
    for node in code.nodes(ast.BoolOp):
        if isinstance(node.op, ast.And) or is_condition(code, node):
            yield node


def is_condition(code: Code, node: ast.BoolOp) -> bool:
    """Whether an `or` joins conditions."""
    returned = isinstance(code.parents[node], ast.Return) and code.function and code.function.returns
    return (
        code.is_test(node)
        or any(isinstance(one, ast.Compare | ast.UnaryOp | ast.BoolOp) for one in node.values)
        or (isinstance(returned, ast.Name) and returned.id == "bool")
    )


def _is_guard(node: ast.If) -> bool:
    return not node.orelse and isinstance(node.body[-1], ast.Return | ast.Raise | ast.Continue | ast.Break)


def _is_elif(code: Code, node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and code.text(node).startswith("elif")


def _is_eviction(node: ast.If | ast.While) -> bool:
    """Whether it reads `if len(store) > limit:` and only removes entries."""
    is_sized = isinstance(node.test, ast.Compare) and callee(node.test.left) == "len"
    removes = (
        isinstance(one, ast.Delete) or callee(one).endswith((".pop", ".popitem", ".clear"))
        for statement in node.body
        for one in ast.walk(statement)
    )
    return is_sized and not node.orelse and any(removes)


def _counts_memory(code: Code, test: ast.Compare) -> bool:
    return isinstance(parent := code.parents[test], ast.If) and _is_eviction(parent)


def _is_row(code: Code, value: ast.expr) -> bool:
    origin = code.origin(value)
    match origin.value if isinstance(origin, ast.Await) else origin:
        case ast.Call(function) if (called := code.resolve(function)) and called.function:
            return annotation_of(called.function.returns) == "Json"
        case ast.Name(name) if name in code.parameters:
            return annotation_of(code.parameters[name].annotation) == "Json"
    return callee(origin) == "ctx.db.one"


def _may_be_none(code: Code, value: ast.expr) -> bool:
    if isinstance(value, ast.Name) and value.id in code.parameters:
        annotation = code.parameters[value.id].annotation
        return annotation is not None and code.text(annotation).endswith("| None")
    origin = code.origin(value)
    return isinstance(origin, ast.Subscript) or callee(origin).endswith(".get")


RULES: tuple[Rule, ...] = (
    dropped_guard,
    dropped_branch,
    collapsed_conditional,
    dropped_condition,
    and_for_or,
    dropped_filter,
    boundary,
    none_or_empty,
    break_for_continue,
    dropped_except,
    narrowed_except,
    dropped_eviction,
)
