"""Slips in names: the wrong variable, the wrong key, and fields that are left out or misnamed."""

import ast
from collections.abc import Iterator

from rca_mcp.lab.slips.code import Code
from rca_mcp.lab.slips.edits import Proposal, Rule, became, quoted, without_entry
from rca_mcp.lab.slips.nodes import annotation_of, callee, string_of

SCALARS = ("int", "float", "Decimal", "str", "bool", "date", "datetime")
"""Types whose values can't be changed, so that one in place of another never changes a constant."""

_TYPE_OF_RESULT = {"int": "int", "len": "int", "sum": "int", "round": "int", "Decimal": "Decimal"}
_OTHER_LAST_WORD = {
    **dict.fromkeys(("minor", "cents", "bps", "code"), ""),
    **{word: f"{word}_code" for word in ("country", "currency", "coupon", "plan")},
    "id": "ref",
    "at": "on",
    "on": "at",
    "quantity": "qty",
    "region": "state",
    "kind": "type",
}
_CARRIERS = ("ctx.call", "ctx.publish", "ctx.cache.set", "json.dumps")


def wrong_variable(code: Code) -> Iterator[Proposal]:
    """A similar variable is used, such as the amount before a discount for the amount after it."""
    types = _types(code)
    for name in code.nodes(ast.Name):
        is_used = isinstance(code.parents[name], ast.Call | ast.keyword | ast.BinOp | ast.Compare | ast.Dict)
        if not (is_used and isinstance(name.ctx, ast.Load) and types.get(name.id) in SCALARS):
            continue
        nearby = {one.id for one in ast.walk(code.parents[name]) if isinstance(one, ast.Name)}
        if isinstance(code.parents[name], ast.Dict):
            nearby = {name.id}
        alike = [one for one, kind in types.items() if kind == types[name.id] and one not in nearby]
        value = code.origin(name)
        # A text that is made from several things is no adjusted form of the first.
        is_composed = types[name.id] == "str" and isinstance(value, ast.Call) and len(value.args) > 1
        # A call whose result is read here alone would go altogether.
        is_last_use = isinstance(value, ast.Call) and len(code.reads(name.id)) == 1
        source = None if is_composed or is_last_use else _source_of(value)
        similar = [one for one in alike if one == source] or [
            one for one in alike if _are_alike(one, name.id)
        ]
        if similar:
            explanation = f"`{similar[0]}` is used for `{name.id}` in {_surroundings(code, name)}."
            yield became(code, name, similar[0])._replace(explanation=explanation)


def wrong_key(code: Code) -> Iterator[Proposal]:
    """A similar key of the same dictionary is read, such as `net_minor` for `gross_minor`."""
    for node in code.nodes(ast.Subscript):
        key, mapping = string_of(node.slice), ast.unparse(node.value)
        if key and isinstance(node.ctx, ast.Load):
            others = code.codebase.keys_read(code.path, mapping)
            if other := next((one for one in others if _are_alike(one, key)), None):
                yield became(code, node, f'{code.text(node.value)}["{other}"]')


def dropped_field(code: Code) -> Iterator[Proposal]:
    """A body, message or stored document lacks one of its fields."""
    for table, index, key in _fields(code):
        if len(table.keys) > 1:
            explanation = f'The field `"{key}"` was dropped from a dictionary that is sent or stored.'
            yield Proposal(table, explanation, [without_entry(code, table, index)])


def misnamed_field(code: Code) -> Iterator[Proposal]:
    """A field is written under another name than its readers know."""
    keys = [table.keys[index] for table, index, _ in _fields(code)]
    keys += [
        one.targets[0].slice for one in code.nodes(ast.Assign) if isinstance(one.targets[0], ast.Subscript)
    ]
    for node in filter(None, keys):
        *words, last = (string_of(node) or "").split("_")
        other = "_".join([*words, _OTHER_LAST_WORD[last]]).strip("_") if last in _OTHER_LAST_WORD else ""
        is_taken = any(string_of(one) == other for one in code.every)
        if other.isidentifier() and not is_taken:
            explanation = f'The field {quoted(code, node)} is now written as `"{other}"`.'
            yield Proposal(node, explanation, [code.module.replacing(node, f'"{other}"')])


def _types(code: Code) -> dict[str, str]:
    """The type of each variable, where its annotation or its first value shows it."""
    types = {name: annotation_of(one.annotation) for name, one in code.parameters.items()}
    for node in code.nodes(ast.stmt):
        match node:
            case ast.AnnAssign(ast.Name(name), annotation):
                types.setdefault(name, annotation_of(annotation))
            case ast.Assign([ast.Name(name)], value):
                types.setdefault(name, _type_of(code, value, types))
    return types


def _type_of(code: Code, node: ast.expr, types: dict[str, str]) -> str:
    match node:
        case ast.Name(name):
            return types.get(name, "")
        case ast.Await(inner) | ast.IfExp(_, inner) | ast.Call(ast.Name("min" | "max"), [inner, _]):
            return _type_of(code, inner, types)
        case ast.BinOp(left, _, right):
            return _type_of(code, left, types) or _type_of(code, right, types)
        case ast.Call(function) if (called := code.resolve(function)) and called.function:
            return annotation_of(called.function.returns)
    return _TYPE_OF_RESULT.get(callee(node), "")


def _source_of(value: ast.expr) -> str | None:
    """The variable that a value is an adjustment of: the `gross` of `gross - discount` or `rounded(gross)`."""
    match value:
        case ast.Name(name):
            return name
        case ast.BinOp(first, ast.Add() | ast.Sub()) | ast.Call(ast.Name(), [first, *_]):
            return _source_of(first)
    return None


def _are_alike(one: str, other: str) -> bool:
    """Whether two names end in the same word, as `net_minor` and `gross_minor` do. Identifiers never are."""
    last = one.rpartition("_")[2]
    return one != other and last == other.rpartition("_")[2] != "id"


def _surroundings(code: Code, name: ast.Name) -> str:
    parent = code.parents[name]
    if (
        isinstance(parent, ast.Dict)
        and name in parent.values
        and (key := parent.keys[parent.values.index(name)])
    ):
        return f"the field {quoted(code, key)}"
    return quoted(code, parent if isinstance(parent, ast.expr | ast.keyword) else name)


def _fields(code: Code) -> Iterator[tuple[ast.Dict, int, str]]:
    """The fields of dictionaries that leave a function, if their loss could go unnoticed by most customers.

    That needs code which few of them reach, or a reader that has a default for the field.
    """
    for table in code.nodes(ast.Dict) if code.function else ():
        names = []
        match code.statement(table):
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                names = code.reads(name)
        if any(_leaves(code, one) for one in (table, *names)):
            for index, node in enumerate(table.keys):
                key = string_of(node)
                if key and (code.is_conditional(table) or key in code.codebase.optional_keys):
                    yield table, index, key


def _leaves(code: Code, node: ast.expr) -> bool:
    return any(isinstance(one, ast.Return) or callee(one) in _CARRIERS for one in code.ancestors(node))


RULES: tuple[Rule, ...] = (wrong_variable, wrong_key, dropped_field, misnamed_field)
