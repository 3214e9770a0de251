"""Rewrites that swap one way of writing an expression for another."""

import ast
import re
from collections.abc import Iterator

from rca_mcp.lab.history.rewrites.effects import compared, is_plain, is_quiet
from rca_mcp.lab.history.rewrites.site import RewriteKind, RewriteSite, Rewritten
from rca_mcp.lab.slips.edits import substitute
from rca_mcp.lab.slips.nodes import callee, string_of
from rca_mcp.lab.source import LINE_LENGTH, Replacement, last_line

_LOGGED_TYPES = ("str", "int", "bool")
_LOGGED_NAMES = re.compile(
    r"\w+_id|sku|currency|tenant|country|month|page|kind|method|delivery|plan|meter|cycle"
)
_TWO_CONDITIONS = re.compile(r"WHERE (\w+ = \?) AND (\w+ = \?)(?= AND | ORDER | LIMIT |\")")


def get_to_membership(site: RewriteSite) -> Iterator[Rewritten]:
    """`return TABLE.get(key, default)` becomes a test with `in`."""
    for node in site.each(ast.Return):
        match node.value:
            case ast.Call(ast.Attribute(ast.Name(table), "get"), [key, default], []) if table.isupper():
                if is_plain(key) and is_plain(default) and site.can_restate(node):
                    lines = [f"if {site.flat(key)} in {table}:", f"    return {table}[{site.flat(key)}]"]
                    new = site.restating(node, node, [*lines, f"return {site.flat(default)}"])
                    yield from site.edited(f"make the fallback of {site.name} explicit", new)


def membership_to_get(site: RewriteSite) -> Iterator[Rewritten]:
    """A test with `in`, followed by the look-up and a default, becomes `.get`."""
    for node in site.each(ast.If):
        match node, site.following(node):
            case (
                ast.If(
                    ast.Compare(key, [ast.In()], [ast.Name(table)]),
                    [ast.Return(ast.Subscript() as found)],
                    [],
                ),
                ast.Return(ast.expr() as default) as last,
            ) if site.flat(found) == f"{table}[{site.flat(key)}]" and is_plain(key) and is_plain(default):
                is_dictionary = re.search(rf'^{table}\b.* = \{{\s*"\w+":', site.file, re.MULTILINE)
                if is_dictionary and not site.is_elif(node) and site.can_restate(node, last):
                    line = f"return {table}.get({site.flat(key)}, {site.flat(default)})"
                    yield from site.edited(f"use .get() in {site.name}", site.restating(node, last, [line]))


def use_setdefault(site: RewriteSite) -> Iterator[Rewritten]:
    """`d.setdefault(key, value)` as a statement becomes a test with `in`, and back."""
    for node in site.each(ast.stmt):
        match node:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "setdefault"), [key, value])):
                lines = [
                    f"if {site.flat(key)} not in {name}:",
                    f"    {name}[{site.flat(key)}] = {site.flat(value)}",
                ]
            case ast.If(
                ast.Compare(key, [ast.NotIn()], [ast.Name(name)]), [ast.Assign([target], value)], []
            ) if site.flat(target) == f"{name}[{site.flat(key)}]" and not site.is_elif(node):
                lines = [f"{name}.setdefault({site.flat(key)}, {site.flat(value)})"]
            case _:
                continue
        if is_plain(key) and isinstance(value, ast.Constant | ast.Name) and site.can_restate(node):
            yield from site.edited(f"restate the default in {site.name}", site.restating(node, node, lines))


def swap_arguments(site: RewriteSite) -> Iterator[Rewritten]:
    """The factors of a product change places, or the arguments of `min` or `max` where all numbers are whole."""
    is_whole = site.has_only_whole_numbers
    for node in site.each(ast.expr):
        match node:
            case ast.Call(ast.Name("min" | "max" as pick), [left, right], []) if is_whole:
                if isinstance(left, ast.Starred | ast.GeneratorExp) or isinstance(right, ast.Starred):
                    continue
                text, what = f"{pick}({site.flat(right)}, {site.flat(left)})", f"arguments of {pick}()"
            case ast.BinOp(left, ast.Mult(), right) if not isinstance(right, ast.Constant):
                if any(
                    isinstance(one, ast.BinOp | ast.List | ast.Tuple | ast.UnaryOp) for one in (left, right)
                ):
                    continue
                text, what = f"{compared(site, right)} * {compared(site, left)}", "factors"
            case _:
                continue
        if (is_plain(left) or is_plain(right) or (is_quiet(left) and is_quiet(right))) and site.can_restate(
            node
        ):
            yield from site.edited(f"reorder the {what} in {site.name}", substitute(site, node, text))


def group_digits(site: RewriteSite) -> Iterator[Rewritten]:
    """Long numbers get underscores between their thousands."""
    numbers = [one for one in site.each(ast.Constant) if re.fullmatch(r"\d{2,}00", site.text(one))]
    if numbers:
        edits = (site.module.replacing(one, f"{int(site.text(one)):_}") for one in numbers)
        yield from site.edited(f"group the digits in {site.name}", *edits)


def one_item_a_line(site: RewriteSite) -> Iterator[Rewritten]:
    """A long dictionary or call that ends its line gets one item on each line."""
    for node in site.each(ast.expr):
        if not isinstance(node, ast.Dict | ast.Call) or last_line(node) > node.lineno:
            continue
        line, (start, end) = site.module.lines[node.lineno - 1], site.module.span(node)
        items = _items_of(site, node)
        is_long = len(line) > LINE_LENGTH - 20 and len(items) > 2 if site.function else len(items) > 1
        parent = site.parents[node]
        is_whole = isinstance(site.parents[parent] if isinstance(parent, ast.Await) else parent, ast.stmt)
        if is_long and is_whole and site.top.text[end] == "\n" and site.statement(node).lineno == node.lineno:
            indent = " " * site.statement(node).col_offset
            opening = "{" if isinstance(node, ast.Dict) else f"{site.text(node.func)}("
            body = "".join(f"{indent}    {item},\n" for item in items)
            text = f"{opening}\n{body}{indent}{site.top.text[end - 1]}"
            if ", ".join(items) == site.top.text[start + len(opening) : end - 1]:
                yield from site.edited(f"break up a long line in {site.name}", Replacement(start, end, text))


def _items_of(site: RewriteSite, node: ast.Dict | ast.Call) -> list[str]:
    if isinstance(node, ast.Call):
        return [*map(site.text, node.args), *map(site.text, node.keywords)]
    pairs = zip(node.keys, node.values, strict=True)
    return [
        f"{site.text(key)}: {site.text(value)}" if key else f"**{site.text(value)}" for key, value in pairs
    ]


def onto_one_line(site: RewriteSite) -> Iterator[Rewritten]:
    """A dictionary or call that has one item on each line, and fits on one, is put on one."""
    for node in site.each(ast.expr):
        is_spread = isinstance(node, ast.Dict | ast.Call) and last_line(node) > node.lineno + 2
        if is_spread and site.can_restate(node) and site.statement(node).lineno == node.lineno:
            flat = site.flat(node)
            if (
                node.col_offset + len(flat) <= LINE_LENGTH
                and site.top.text[site.module.span(node)[1]] == "\n"
            ):
                yield from site.edited(f"reflow {site.name}", site.module.replacing(node, flat))


def reorder_sql_conditions(site: RewriteSite) -> Iterator[Rewritten]:
    """The first two equalities of a query's WHERE clause change places, and so do their parameters."""
    for node in site.each(ast.Call):
        if callee(node) not in ("ctx.db.one", "ctx.db.all") or not node.args or not string_of(node.args[0]):
            continue
        sql = site.text(node.args[0])
        found = _TWO_CONDITIONS.search(sql)
        if found and not any(isinstance(one, ast.Starred) for one in node.args):
            pair = node.args[1 + sql.count("?", 0, found.start()) :][:2]
            if len(pair) == 2 and all(map(is_quiet, pair)):
                swapped = f"{sql[: found.start()]}WHERE {found[2]} AND {found[1]}{sql[found.end() :]}"
                edits = [site.module.replacing(one, site.text(other)) for one, other in (pair, pair[::-1])]
                edits.append(site.module.replacing(node.args[0], swapped))
                yield from site.edited(f"reorder the query's conditions in {site.name}", *edits)


def add_log_field(site: RewriteSite) -> Iterator[Rewritten]:
    """A log line also gives one of the function's plain parameters."""
    for node in site.each(ast.Call):
        if (
            not callee(node).startswith("ctx.log.")
            or not node.keywords
            or not all(one.arg for one in node.keywords)
        ):
            continue
        for name, parameter in site.parameters.items():
            is_plain_value = parameter.annotation and site.text(parameter.annotation) in _LOGGED_TYPES
            if (
                is_plain_value
                and _LOGGED_NAMES.fullmatch(name)
                and not re.search(rf"\b{name}\b", site.text(node))
            ):
                last = node.keywords[-1]
                end = site.module.span(last)[1]
                gap = f"\n{' ' * last.col_offset}" if site.top.text.startswith(",\n", end) else " "
                yield from site.edited(
                    f"log {name} in {site.name}", Replacement(end, end, f",{gap}{name}={name}")
                )


def reorder_log_fields(site: RewriteSite) -> Iterator[Rewritten]:
    """The fields of a log line are sorted, with ids first."""
    for node in site.each(ast.Call):
        fields = node.keywords
        if callee(node).startswith("ctx.log.") and all(one.arg and is_quiet(one) for one in fields):
            ordered = sorted(fields, key=lambda one: (not (one.arg or "").endswith("_id"), one.arg))
            if ordered != fields and site.can_restate(node):
                edits = (
                    site.module.replacing(old, site.text(new))
                    for old, new in zip(fields, ordered, strict=True)
                )
                yield from site.edited(f"sort the log fields of {site.name}", *edits)


KINDS = (
    RewriteKind(get_to_membership, "lookup", 1, is_local=True, looks_risky=True),
    RewriteKind(membership_to_get, "lookup", 3, looks_risky=True),
    RewriteKind(use_setdefault, "lookup", 1, looks_risky=True),
    RewriteKind(swap_arguments, "arguments", 0.6, is_local=True, looks_risky=True),
    RewriteKind(group_digits, "digits", 1.5, is_local=True, looks_risky=True),
    RewriteKind(one_item_a_line, "layout", 0.4, is_local=True),
    RewriteKind(onto_one_line, "layout", 0.5, is_local=True, looks_risky=True),
    RewriteKind(reorder_sql_conditions, "sql", 1, looks_risky=True),
    RewriteKind(add_log_field, "log", 3),
    RewriteKind(reorder_log_fields, "log", 0.4, is_local=True),
)
