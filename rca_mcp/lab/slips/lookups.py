"""Slips in looking values up: defaults, keys and tables."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from rca_mcp.lab.slips.code import Code
from rca_mcp.lab.slips.edits import (
    Proposal,
    Rule,
    became,
    bracketed_span,
    changed_within,
    operand,
    quoted,
    without_entry,
    without_item,
)
from rca_mcp.lab.slips.flow import is_condition
from rca_mcp.lab.slips.nodes import callee, number_of, string_of
from rca_mcp.lab.source import Replacement

_KEY = re.compile(r'f"[^\s"/]*:[^\s"/]*"')
_KEY_FIELD = re.compile(r":\{[^{}]+\}(?=[:\"])")


def wrong_default(code: Code) -> Iterator[Proposal]:
    """The value that stands in for a missing one is another."""
    for whole, default in _defaults(code):
        if other := _other_default(code, whole, default):
            yield changed_within(code, whole, code.module.replacing(default, other))
    for arguments in code.nodes(ast.arguments):
        for default in arguments.defaults:
            if other := _other_default(code, default, default):
                name = arguments.args[arguments.defaults.index(default) - len(arguments.defaults)].arg
                explanation = f"The default of `{name}` went from {quoted(code, default)} to `{other}`."
                yield Proposal(default, explanation, [code.module.replacing(default, other)])


def required_key(code: Code) -> Iterator[Proposal]:
    """`[key]` stands for `.get(key)`, so a key that may be missing raises KeyError."""
    for call in code.nodes(ast.Call):
        if mapping := _mapping_of_get(code, call):
            yield became(code, call, f"{operand(code, mapping)}[{code.text(call.args[0])}]")


def dropped_fallback(code: Code) -> Iterator[Proposal]:
    """`value or default` has lost its default, so None or an empty value is passed on."""
    for node in code.nodes(ast.BoolOp):
        if isinstance(node.op, ast.Or) and not is_condition(code, node):
            start, end = bracketed_span(code, node.values[0])[0], bracketed_span(code, node.values[-2])[1]
            yield became(code, node, code.module.text[start:end])


def dropped_override(code: Code) -> Iterator[Proposal]:
    """`own or default` is always the default."""
    for node in code.nodes(ast.BoolOp):
        last = node.values[-1]
        is_empty = isinstance(last, ast.Constant | ast.List | ast.Dict | ast.Tuple)
        if isinstance(node.op, ast.Or) and not is_condition(code, node) and not is_empty:
            yield became(
                code,
                node,
                code.module.text[bracketed_span(code, node.values[1])[0] : bracketed_span(code, last)[1]],
            )


def hard_coded_value(code: Code) -> Iterator[Proposal]:
    """The common value is written in, where it was looked up for the customer."""
    for node in (*code.nodes(ast.Subscript), *code.nodes(ast.Call)):
        common = _common_value(code, node)
        if isinstance(node, ast.Call) and (called := code.resolve(node.func)) and called.function:
            match called.function.body[-1]:
                case ast.Return(ast.Constant() as last) if _has_only_literal_returns(called):
                    common = called.text(last)
                case ast.Return(
                    ast.Call(ast.Name("int"), [ast.BinOp(ast.Constant(10), ast.Pow(), last)])
                    | ast.BinOp(ast.Constant(10), ast.Pow(), last)
                ):
                    common = _power_of_ten(_common_value(called, last))
                case ast.Return(ast.expr() as last):
                    common = _common_value(called, last)
            common = common if common and common[0] in '"0123456789' else None
        parent = code.parents[node]
        if isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Pow):
            whole = (
                outer
                if callee(outer := code.parents[parent]) == "int" and isinstance(outer, ast.Call)
                else parent
            )
            if number_of(parent.left) == 10 and (power := _power_of_ten(common)):
                yield became(code, whole, power)
        elif (
            common
            and not code.is_test(node)
            and not isinstance(parent, ast.Attribute)
            and not _is_compared(code, node)
        ):
            yield became(code, node, common)


def short_cache_key(code: Code) -> Iterator[Proposal]:
    """A key lacks one of its fields, so different customers share an entry."""
    for node in code.nodes(ast.JoinedStr):
        text, start = code.text(node), code.module.span(node)[0]
        if _KEY.fullmatch(text) and text.count("{") > 1:
            for field in _KEY_FIELD.finditer(text):
                explanation = f"The key {quoted(code, node)} lost its field `{field[0][2:-1]}`."
                yield Proposal(
                    node, explanation, [Replacement(start + field.start(), start + field.end(), "")]
                )


def missing_entry(code: Code) -> Iterator[Proposal]:
    """A constant table or tuple lacks one of its entries."""
    for table in code.nodes(ast.Dict) if code.value else ():
        for index, key in enumerate(table.keys):
            if key and len(table.keys) > 1:
                explanation = (
                    f"The entry for {quoted(code, key)} was dropped from {_table_name(code, table)}."
                )
                yield Proposal(table, explanation, [without_entry(code, table, index)])
    for group in code.nodes(ast.expr):
        if (
            isinstance(group, ast.Tuple | ast.List | ast.Set)
            and len(group.elts) > 1
            and _is_list_of_members(code, group)
        ):
            for index, member in enumerate(group.elts):
                explanation = f"{quoted(code, member)} was dropped from {_table_name(code, group)}."
                yield _without_member(code, group, index)._replace(explanation=explanation)


def wrong_entry(code: Code) -> Iterator[Proposal]:
    """An entry of a constant table has its neighbour's value."""
    for table in code.nodes(ast.Dict) if code.value else ():
        values = [code.text(one) for one in table.values]
        is_one_column = all(isinstance(one, ast.Constant) for one in table.values)
        if is_one_column and code.parents[table] is code.node:
            for index, (key, value) in enumerate(zip(table.keys, table.values, strict=True)):
                # A name or a label is not mistaken for another, as a figure or a category is.
                is_mistakable = number_of(value) is not None or values.count(values[index - 1]) > 1
                if index and key and is_mistakable and values[index - 1] != values[index]:
                    other = values[index - 1]
                    explanation = (
                        f"The entry for {quoted(code, key)} went from `{values[index]}` to `{other}`."
                    )
                    yield Proposal(table, explanation, [code.module.replacing(value, other)])


def _mapping_of_get(code: Code, node: ast.AST) -> ast.expr | None:
    """The dictionary of a `.get(...)`. The cache's `get` is awaited, and is not one."""
    match node:
        case ast.Call(ast.Attribute(mapping, "get"), [_, *_]) if not isinstance(
            code.parents[node], ast.Await
        ):
            return mapping
    return None


def _defaults(code: Code) -> Iterator[tuple[ast.expr, ast.expr]]:
    for call in code.nodes(ast.Call):
        if _mapping_of_get(code, call) and len(call.args) == 2:
            yield call, call.args[1]
    for node in code.nodes(ast.BoolOp):
        if isinstance(node.op, ast.Or) and not is_condition(code, node):
            yield node, node.values[-1]


def _other_default(code: Code, whole: ast.expr, default: ast.expr) -> str | None:
    """A value that could be taken for the default: another of its table, or else the plainest of its type."""
    named = code.resolve(default)
    value = named.value if named else default
    if not isinstance(value, ast.Constant) or value.value is None:
        return None
    if isinstance(value.value, bool):
        return str(not value.value)
    for other in _values_of_table(code, _mapping_of_get(code, whole)):
        if other != (named or code).text(value) and other[0] in '"0123456789':
            return other
    if (number := number_of(value)) is not None:
        return "0" if number else "1"
    for strings in code.codebase.tables:
        if value.value in strings and (others := [one for one in strings if one != value.value]):
            return f'"{others[0]}"' if others[0].isprintable() and '"' not in others[0] else None
    return '""' if value.value else None


def _values_of_table(code: Code, name: ast.expr | None) -> list[str]:
    """The plain values of the constant dictionary that `name` stands for, the commonest first."""
    table = code.resolve(name) if name else None
    if not (table and isinstance(table.value, ast.Dict)):
        return []
    plain = (table.text(one) for one in table.value.values if isinstance(one, ast.Constant))
    return [text for text, _ in Counter(plain).most_common()]


def _common_value(code: Code, node: ast.expr) -> str | None:
    """What a look-up in a constant table mostly gives: its default, or else its commonest value."""
    match node:
        case ast.Subscript(table, key, ast.Load()) if not isinstance(key, ast.Constant | ast.Slice):
            return next(iter(_values_of_table(code, table)), None)
        case ast.Call(ast.Attribute(table, "get"), [_, default]) if code.resolve(table):
            is_empty = isinstance(default, ast.List | ast.Dict | ast.Tuple) or code.text(default) in (
                "0",
                '""',
            )
            return (
                None
                if is_empty or (isinstance(default, ast.Name) and default.id in code.variables)
                else code.text(default)
            )
    return None


def _is_compared(code: Code, value: ast.expr) -> bool:
    """Whether a value, or the variable that holds it, is compared with a literal. Two literals would be absurd."""
    places: list[ast.expr] = [value]
    match code.parents[value]:
        case ast.Assign([ast.Name(name)]):
            places += code.reads(name)
    tests = (code.parents[one] for one in places)
    return any(isinstance(one, ast.Compare) and isinstance(one.comparators[0], ast.Constant) for one in tests)


def _power_of_ten(exponent: str | None) -> str | None:
    return str(10 ** int(exponent)) if exponent and exponent.isdecimal() else None


def _has_only_literal_returns(code: Code) -> bool:
    returned = [one.value for one in code.every if isinstance(one, ast.Return)]
    return len(returned) > 1 and all(isinstance(one, ast.Constant) for one in returned)


def _is_list_of_members(code: Code, group: ast.Tuple | ast.List | ast.Set) -> bool:
    """Whether it lists things of one kind, and is not a record whose fields go by position."""
    parent = code.parents[group]
    if isinstance(parent, ast.Compare):
        return isinstance(parent.ops[0], ast.In | ast.NotIn) and parent.left is not group
    if not code.value:
        return False
    is_whole = parent is code.node or callee(parent) == "frozenset"
    are_names = all(string_of(one) for one in group.elts)
    return are_names or (is_whole and len({type(one) for one in group.elts}) == 1)


def _without_member(code: Code, group: ast.Tuple | ast.List | ast.Set, index: int) -> Proposal:
    parent = code.parents[group]
    if len(group.elts) == 2:
        other = code.text(group.elts[1 - index])
        if isinstance(parent, ast.Compare):
            operator = "==" if isinstance(parent.ops[0], ast.In) else "!="
            return became(code, parent, f"{operand(code, parent.left)} {operator} {other}")
        if isinstance(group, ast.Tuple) and group.lineno == group.end_lineno:
            return became(code, group, f"({other},)")
    return Proposal(group, "", [without_item(code, [bracketed_span(code, one) for one in group.elts], index)])


def _table_name(code: Code, table: ast.expr) -> str:
    """Such as `RATES["DE"]`."""
    if not code.value:
        return quoted(code, table)
    keys = ""
    for node in (table, *code.ancestors(table)):
        if isinstance(parent := code.parents.get(node), ast.Dict) and node in parent.values:
            key = parent.keys[parent.values.index(node)]
            keys = (f"[{code.text(key)}]" if key else "") + keys
    return f"`{code.name}{keys}`"


RULES: tuple[Rule, ...] = (
    wrong_default,
    required_key,
    dropped_fallback,
    dropped_override,
    hard_coded_value,
    short_cache_key,
    missing_entry,
    wrong_entry,
)
