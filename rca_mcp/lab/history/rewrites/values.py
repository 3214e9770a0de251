"""Rewrites that change a literal, an operator, a unit or the order of arguments, and give the same value."""

import ast
import re
from collections.abc import Iterator

from rca_mcp.lab.history.blocks import blocks_in, words_in
from rca_mcp.lab.history.rewrites.effects import compared, is_plain, is_quiet, names_in
from rca_mcp.lab.history.rewrites.site import RewriteKind, RewriteSite, Rewritten
from rca_mcp.lab.slips.edits import operand
from rca_mcp.lab.slips.nodes import callee, string_of
from rca_mcp.lab.source import Replacement, replace

_NEXT_BOUNDS: dict[type[ast.cmpop], tuple[str, int]] = {
    ast.Lt: ("<=", -1),
    ast.LtE: ("<", 1),
    ast.Gt: (">=", 1),
    ast.GtE: (">", -1),
}
_SMALLER_UNITS = {
    "weeks": ("days", 7),
    "days": ("hours", 24),
    "hours": ("minutes", 60),
    "minutes": ("seconds", 60),
}
_FACTORS = {"seconds": 60, "cache": 60, "minutes": 60, "hours": 24, "days": 7, "grams": 1000, "cents": 100}
"""By a word of a number's statement, the factor that it may be written with."""
_WHOLE_ATTRIBUTES = ("days", "year", "month", "day", "hour", "minute")


def _integer(node: ast.AST) -> int | None:
    return node.value if isinstance(node, ast.Constant) and type(node.value) is int else None


def _is_whole(site: RewriteSite, node: ast.expr) -> bool:
    """Whether an expression is a whole number, by its form or by a parameter's annotation."""
    match node:
        case ast.Name(name) if parameter := site.parameters.get(name):
            is_kept = site.is_free and site.mentions[name] == len(site.reads(name))
            return is_kept and parameter.annotation is not None and site.text(parameter.annotation) == "int"
        case ast.Attribute(attr=name):
            return name in _WHOLE_ATTRIBUTES
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.FloorDiv(), right):
            return _is_whole(site, left) and _is_whole(site, right)
    is_counted = callee(node) in ("len", "int") or callee(node).endswith(".weekday")
    return is_counted or _integer(node) is not None


def shift_bound(site: RewriteSite) -> Iterator[Rewritten]:
    """`n < 2` becomes `n <= 1`, for a whole number."""
    for node in site.each(ast.Compare):
        match node:
            case ast.Compare(left, [operator], [right]) if type(operator) in _NEXT_BOUNDS:
                sign, step = _NEXT_BOUNDS[type(operator)]
                if (bound := _integer(right)) is not None and bound + step >= 0 and _is_whole(site, left):
                    yield from site.with_expression(
                        node, f"{compared(site, left)} {sign} {bound + step}", "restate a bound"
                    )


def change_unit(site: RewriteSite) -> Iterator[Rewritten]:
    """`timedelta(days=2)` becomes `timedelta(hours=48)`."""
    for node in site.each(ast.Call):
        match node:
            case ast.Call(ast.Name("timedelta"), [], [ast.keyword(str(unit), value)]) if (
                unit in _SMALLER_UNITS
            ):
                smaller, factor = _SMALLER_UNITS[unit]
                if (count := _integer(value)) is not None:
                    yield from site.with_expression(
                        node, f"timedelta({smaller}={count * factor})", f"count {smaller}"
                    )
                elif _is_whole(site, value):
                    text = f"timedelta({smaller}={operand(site, value)} * {factor})"
                    yield from site.with_expression(node, text, f"count {smaller}")


def write_as_product(site: RewriteSite) -> Iterator[Rewritten]:
    """`300` seconds become `5 * 60`, and a product of two numbers is worked out."""
    for node in site.each(ast.expr):
        match node:
            case ast.BinOp(left, ast.Mult(), right) if (one := _integer(left)) and (other := _integer(right)):
                yield from site.with_expression(node, str(one * other), "work out a product")
            case ast.Constant() if (number := _integer(node)) and not isinstance(
                site.parents[node], ast.BinOp
            ):
                words = re.findall("[a-z]+", site.text(site.statement(node)).partition("\n")[0].lower())
                for factor in [_FACTORS[word] for word in words if word in _FACTORS][:1]:
                    if number > factor and number % factor == 0:
                        text = f"{number // factor} * {factor}"
                        yield from site.with_expression(node, text, "write a number as a product")


def restate_limit(site: RewriteSite) -> Iterator[Rewritten]:
    """`max(a - b, 0)` becomes `a - min(a, b)`, and `min(a, b)` becomes `b if b < a else a`."""
    for node in site.each(ast.Call):
        match node:
            case ast.Call(ast.Name("max"), [ast.BinOp(left, ast.Sub(), right), zero], []) if (
                _integer(zero) == 0
            ):
                if is_plain(left) and _is_whole(site, left) and _is_whole(site, right):
                    text = f"{site.flat(left)} - min({site.flat(left)}, {site.flat(right)})"
                    yield from site.with_expression(node, text, "restate a limit")
            case ast.Call(ast.Name("min" | "max" as pick), [left, right], []) if is_plain(left) and is_plain(
                right
            ):
                first, second = site.flat(left), site.flat(right)
                text = f"{second} if {first} {'>' if pick == 'min' else '<'} {second} else {first}"
                yield from site.with_expression(node, text, "spell out a limit")


def regroup_difference(site: RewriteSite) -> Iterator[Rewritten]:
    """`a - b - c` becomes `a - (b + c)`, and `a - b + c` becomes `a - (b - c)`, where all numbers are whole."""
    is_whole = site.has_only_whole_numbers and not re.search("date|time", site.top.text)
    for node in site.each(ast.BinOp) if is_whole else ():
        match node:
            case ast.BinOp(ast.BinOp(first, ast.Sub(), second), ast.Add() | ast.Sub() as sign, third):
                if is_quiet(node) and not any(isinstance(one, ast.BinOp) for one in (first, second, third)):
                    opposite = "-" if isinstance(sign, ast.Add) else "+"
                    rest = f"{compared(site, second)} {opposite} {compared(site, third)}"
                    yield from site.with_expression(
                        node, f"{compared(site, first)} - ({rest})", "regroup a sum"
                    )


def restate_fallback(site: RewriteSite) -> Iterator[Rewritten]:
    """`TABLE.get(k, d)` becomes `TABLE[k] if k in TABLE else d`, and `a or b` becomes `a if a else b`."""
    for node in site.each(ast.expr):
        if not isinstance(site.parents[node], ast.Assign | ast.AugAssign | ast.keyword | ast.Dict):
            continue
        match node:
            case ast.Call(ast.Attribute(ast.Name(table), "get"), [key, default], []) if table.isupper():
                if is_plain(key) and is_plain(default):
                    name = site.flat(key)
                    text = f"{table}[{name}] if {name} in {table} else {site.flat(default)}"
                    yield from site.with_expression(node, text, "spell out a fallback")
            case ast.BoolOp(ast.Or(), [ast.Name() | ast.Subscript() as first, other]) if is_quiet(first):
                text = f"{site.flat(first)} if {site.flat(first)} else {compared(site, other)}"
                yield from site.with_expression(node, text, "spell out a fallback")


def set_field_apart(site: RewriteSite) -> Iterator[Rewritten]:
    """A dictionary's last field is set by a statement of its own."""
    for node in site.each(ast.Assign):
        match node:
            case ast.Assign(
                [ast.Name(name)], ast.Dict([_, _, *_, ast.expr() as key], [*_, before, value]) as fields
            ):
                is_apart = name not in names_in(fields) and not site.is_in_try(node)
                if is_apart and string_of(key) and site.can_restate(node):
                    end, start = site.module.span(value)[1], site.module.span(before)[1]
                    if re.fullmatch(r",\s+", site.top.text[start : site.module.span(key)[0]]) and re.match(
                        r"(,\s+)?\}", site.top.text[end:]
                    ):
                        line = f"\n{' ' * node.col_offset}{name}[{site.text(key)}] = {site.flat(value)}"
                        after = site.module.span(node)[1]
                        edits = Replacement(start, end, ""), Replacement(after, after, line)
                        yield from site.edited(f"set {string_of(key)} apart in {site.name}", *edits)


def swap_parameters(site: RewriteSite) -> Iterator[Rewritten]:
    """The last two parameters of a private function change places, and so do the arguments of each call."""
    if not site.function or len(parameters := site.function.args.args) < 2:
        return
    if site.function.args.defaults or site.function.args.vararg or not site.is_private:
        return
    if "ctx" in (parameters[-2].arg, parameters[-1].arg) or site.mentions[site.name]:
        return
    edits = [(site, _swapped(site, *parameters[-2:]))]
    for block in (one for one in blocks_in(site.file) if one != site.top and site.name in words_in(one.text)):
        if block.kind != "function":
            return
        user = RewriteSite(site.path, site.file, block, block.name, site.dice, site.surroundings)
        calls = [one for one in user.each(ast.Call) if callee(one) == site.name]
        if len(calls) != len(re.findall(rf"\b{site.name}\b", block.text)):
            return
        for call in calls:
            is_positional = len(call.args) == len(parameters) and not any(
                isinstance(one, ast.Starred) for one in call.args
            )
            if not is_positional or not all(map(is_quiet, call.args)):
                return
        edits.append((user, [edit for call in calls for edit in _swapped(user, *call.args[-2:])]))
    blocks = [Replacement(one.top.start, one.top.end, one.block_with(*own) or "") for one, own in edits]
    if len(blocks) > 1 and all(one.text for one in blocks):
        yield Rewritten(replace(site.file, blocks), f"reorder the parameters of {site.name}")


def _swapped(site: RewriteSite, first: ast.expr | ast.arg, second: ast.expr | ast.arg) -> list[Replacement]:
    return [site.module.replacing(one, site.text(other)) for one, other in ((first, second), (second, first))]


KINDS = (
    RewriteKind(shift_bound, "comparison", 3, is_local=True, looks_risky=True),
    RewriteKind(change_unit, "unit", 2, is_local=True, looks_risky=True),
    RewriteKind(write_as_product, "digits", 2, is_local=True, looks_risky=True),
    RewriteKind(restate_limit, "clamp", 2, is_local=True, looks_risky=True),
    RewriteKind(regroup_difference, "sum", 2, looks_risky=True),
    RewriteKind(restate_fallback, "lookup", 0.7, is_local=True, looks_risky=True),
    RewriteKind(set_field_apart, "field", 1.5, looks_risky=True),
    RewriteKind(swap_parameters, "parameters", 0.4, looks_risky=True, spans_definitions=True),
)
