"""Slips in calls: their arguments, their place, and calls that are left out."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from rca_mcp.lab.slips.code import Code
from rca_mcp.lab.slips.edits import (
    Proposal,
    Rule,
    became,
    changed_within,
    quoted,
    substitute,
    without_argument,
    without_statement,
)
from rca_mcp.lab.slips.nodes import annotation_of, callee
from rca_mcp.lab.slips.variables import SCALARS
from rca_mcp.lab.source import Replacement, last_line, walk

_NORMALISING_METHODS = (
    *("lower", "upper", "casefold", "title", "strip", "lstrip", "rstrip", "replace", "zfill"),
    *("removeprefix", "removesuffix", "astimezone", "quantize", "normalize"),
)
_NORMALISING_FUNCTIONS = ("sorted", "reversed", "int", "str", "float", "bool", "abs")
_OPTIONAL_KEYWORDS = ("reverse", "key", "tzinfo", "sort_keys", "default", "start")
"""Of the standard library's functions."""
_TIME_FIELDS = ("day", "hour", "minute")


def lost_await(code: Code) -> Iterator[Proposal]:
    """A coroutine is called and not awaited, so it never runs."""
    for node in code.nodes(ast.Expr):
        if isinstance(waiting := node.value, ast.Await) and callee(waiting) != "ctx.sleep":
            explanation = f"{quoted(code, waiting.value)} is no longer awaited, so it never runs."
            span = code.module.span(waiting)[0], code.module.span(waiting.value)[0]
            yield Proposal(node, explanation, [Replacement(*span, "")])


def dropped_step(code: Code) -> Iterator[Proposal]:
    """A statement that checks, adjusts or invalidates something is gone."""
    for node in code.nodes(ast.stmt):
        match node:
            case ast.Expr(value) if callee(value) == "ctx.cache.delete":
                pass
            case ast.Expr(ast.Call(function)) if code.resolve(function):
                pass
            case ast.Expr(ast.Await(ast.Call(function))) if code.resolve(function) and code.only_reads(node):
                pass
            case ast.Assign([ast.Name(name)], value) if any(
                one in code.reads(name) for one in ast.walk(value)
            ):
                pass
            case ast.AugAssign() | ast.Assign([ast.Subscript()]) if code.is_conditional(node):
                pass
            case _:
                continue
        yield Proposal(
            node, f"The statement {quoted(code, node)} was dropped.", [without_statement(code, node)]
        )


def call_in_loop(code: Code) -> Iterator[Proposal]:
    """A call whose result serves a whole loop is made on each turn."""
    for node in code.nodes(ast.Assign):
        if not (isinstance(target := node.targets[0], ast.Name) and isinstance(node.value, ast.Await)):
            continue
        if not code.only_reads(node):
            continue
        reads, block = code.reads(target.id), code.block(node)
        explanation = f"{quoted(code, node.value)} was moved into the loop, and runs on each turn."
        for loop in block[block.index(node) + 1 :]:
            if isinstance(loop, ast.For) and _all_within(reads, *loop.body):
                lines = code.module.lines[node.lineno - 1 : last_line(node)]
                start = code.module.offset(last_line(loop.iter) + 1)
                moved = Replacement(start, start, "".join(f"    {line}\n" for line in lines))
                yield Proposal(loop.body[0], explanation, [without_statement(code, node), moved])
        for listed in code.nodes(ast.ListComp):
            if (
                len(reads) == 1
                and _all_within(reads, listed.elt)
                and isinstance(code.parents[reads[0]], ast.Call)
            ):
                yield Proposal(listed, explanation, [substitute(code, reads[0], code.text(node.value))])


def dropped_normalisation(code: Code) -> Iterator[Proposal]:
    """A value is used as it came: not lower-cased, stripped, sorted, converted or moved to its time zone."""
    for call in code.nodes(ast.Call):
        raw = _value_normalised(code, call)
        if raw is None or isinstance(raw, ast.Constant) or code.is_test(call):
            continue
        # Without its copy, a constant's list could be changed.
        if callee(call) in ("sorted", "reversed") and any(
            code.resolve(one) for one in ast.walk(code.origin(raw))
        ):
            continue
        text = code.text(raw)
        yield became(code, call, f"[{text[1:-1]}]" if isinstance(raw, ast.GeneratorExp) else text)


def wrong_function(code: Code) -> Iterator[Proposal]:
    """A similar function is called, such as the one that rounds down for the one that rounds half up."""
    for call in code.nodes(ast.Call):
        if (called := code.resolve(call.func)) and called.parameters and called is not code:
            for other in code.codebase.definitions:
                if other not in (called, code) and other.path == called.path and _are_variants(called, other):
                    module = other.path.removesuffix(".py").replace("/", ".")
                    imports = "" if code.codebase.resolve(code.path, other.name) else f"{module}.{other.name}"
                    renamed = code.module.replacing(call.func, other.name)
                    yield changed_within(code, call, renamed, imports=imports)
                    break


def swapped_arguments(code: Code) -> Iterator[Proposal]:
    """Two neighbouring arguments of one type have changed places."""
    for call in code.nodes(ast.Call):
        called = code.resolve(call.func)
        if not called or any(isinstance(one, ast.Starred) for one in call.args):
            continue
        given = zip(call.args, called.parameters.values(), strict=False)
        for (left, first), (right, second) in pairwise(given):
            kind = annotation_of(first.annotation)
            if kind != annotation_of(second.annotation) or not all(map(_is_plain_read, (left, right))):
                continue
            # Of two numbers, the first is mostly the amount, which nobody mistakes for its rate or divisor.
            if kind in SCALARS and not (kind in ("int", "Decimal") and left is call.args[0]):
                swaps = [
                    code.module.replacing(left, code.text(right)),
                    code.module.replacing(right, code.text(left)),
                ]
                names = f"{quoted(code, left)} and {quoted(code, right)}"
                yield Proposal(call, f"{names} changed places in the call of `{called.name}`.", swaps)


def dropped_argument(code: Code) -> Iterator[Proposal]:
    """An optional argument is no longer passed, so its default applies."""
    for call in code.nodes(ast.Call):
        for argument in _optional_arguments(code, call):
            explanation = f"{quoted(code, argument)} is no longer passed to {quoted(code, call.func)}."
            yield Proposal(call, explanation, [without_argument(code, call, argument)])


def _all_within(names: list[ast.Name], *nodes: ast.AST) -> bool:
    return {inner for one in nodes for inner in walk(one)}.issuperset(names)


def _are_variants(one: Code, other: Code) -> bool:
    """Whether two functions have one signature, and names that start with the same word."""
    if not (one.function and other.function) or type(one.node) is not type(other.node) or other.is_entry:
        return False
    first_words = {code.name.partition("_")[0] for code in (one, other)}
    return (
        len(first_words) == 1
        and annotation_of(one.function.returns) == annotation_of(other.function.returns) in SCALARS
        and ast.unparse(one.function.args) == ast.unparse(other.function.args)
    )


def _is_plain_read(node: ast.expr) -> bool:
    return isinstance(node, ast.Subscript | ast.Attribute) or (
        isinstance(node, ast.Name) and node.id.islower()
    )


def _value_normalised(code: Code, call: ast.Call) -> ast.expr | None:
    """What a call would give if it did nothing."""
    match call:
        case ast.Call(ast.Attribute(value, method)) if method in _NORMALISING_METHODS:
            return value
        case ast.Call(
            ast.Name("int"), [ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.Pow() | ast.FloorDiv())]
        ):
            # It is there for the type checker.
            return None
        case ast.Call(ast.Name(name), [value]) if name in _NORMALISING_FUNCTIONS:
            return value
        case ast.Call(function, [value, *_]) if (called := code.resolve(function)) and called.function:
            # One of the repository's own functions that gives back the type that it takes.
            types = [annotation_of(one.annotation) for one in called.parameters.values()]
            gives = annotation_of(called.function.returns)
            is_alone = types[:1] == [gives] and gives not in types[1:]
            return value if is_alone and gives in SCALARS and not isinstance(value, ast.Starred) else None
    return None


def _optional_arguments(code: Code, call: ast.Call) -> Iterator[ast.expr | ast.keyword]:
    optional = code.codebase.optional_fields.get(callee(call), [*_OPTIONAL_KEYWORDS])
    if (called := code.resolve(call.func)) and called.function:
        signature = called.function.args
        required = len(signature.args) - len(signature.defaults)
        optional = [one.arg for one in signature.args[required:]]
        optional += [
            one.arg for one, given in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if given
        ]
        if len(call.args) > required:
            yield call.args[-1]
    elif callee(call).endswith(".replace") and len(call.keywords) > 1:
        optional = [*_TIME_FIELDS]
    elif callee(call).endswith(".get") and len(call.args) == 2 and not code.is_test(call):
        yield call.args[1]
    yield from (one for one in call.keywords if one.arg in optional)


RULES: tuple[Rule, ...] = (
    lost_await,
    dropped_step,
    call_in_loop,
    dropped_normalisation,
    wrong_function,
    swapped_arguments,
    dropped_argument,
)
