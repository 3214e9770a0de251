"""Rewrites of local variables and of the order of statements."""

import ast
from collections.abc import Iterator

from rca_mcp.lab.history.rewrites.effects import can_run_first, holds, is_quiet, names_in
from rca_mcp.lab.history.rewrites.naming import names_for_place, names_for_value
from rca_mcp.lab.history.rewrites.site import RewriteKind, RewriteSite, Rewritten
from rca_mcp.lab.slips.edits import bracketed_span, substitute
from rca_mcp.lab.slips.nodes import callee, number_of
from rca_mcp.lab.source import Replacement, last_line

_WORTH_A_NAME = (ast.Call, ast.Await, ast.BinOp, ast.IfExp, ast.Subscript, ast.Compare, ast.BoolOp, ast.Dict)
_SHORTEST_EXTRACTED = 18
# Nobody would name a part of a shorter line, or inline a value into a longer one.
_CROWDED_LINE, _LONGEST_INLINED = 64, 96


def extract_variable(site: RewriteSite) -> Iterator[Rewritten]:
    """A part of a statement is computed on a line of its own, under a name."""
    for node in site.each(ast.expr) if site.function else ():
        parent = site.parents[node]
        is_whole = isinstance(parent, ast.Assign | ast.AnnAssign | ast.Return | ast.Expr | ast.Await)
        if is_whole or not isinstance(node, (*_WORTH_A_NAME, ast.ListComp)):
            continue
        if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name) and node.value.id.islower():
            continue
        names = [*names_for_place(site, node), *names_for_value(node)]
        if not names or len(site.text(node)) < _SHORTEST_EXTRACTED or not can_run_first(site, node, node):
            continue
        statement, line = site.statement(node), site.module.lines[node.lineno - 1]
        is_repeated = bool(callee(node)) and line.count(f"{callee(node)}(") > 1
        is_bracketed = site.module.lines[statement.lineno - 1].endswith("assert (")
        if max(len(line), 2 * len(site.text(node))) < _CROWDED_LINE or is_repeated or is_bracketed:
            continue
        is_alone = site.is_free or statement.lineno == node.lineno == last_line(node)
        if is_alone and site.can_restate(node) and (name := site.new_local(names)):
            start = site.module.offset(statement.lineno)
            line = f"{' ' * statement.col_offset}{name} = {site.flat(node)}\n"
            summary = site.dice.choice(("name {} in {}", "extract {} in {}", "give {} its own line in {}"))
            use = Replacement(*bracketed_span(site, node), name)
            yield from site.edited(summary.format(name, site.name), Replacement(start, start, line), use)


def share_lookup(site: RewriteSite) -> Iterator[Rewritten]:
    """A key that is read several times from a parameter is read once."""
    lookups = [one for one in site.each(ast.Subscript) if isinstance(one.slice, ast.Constant)]
    for owner, text in dict.fromkeys((site.text(one.value), site.text(one)) for one in lookups):
        same = sorted((one for one in lookups if site.text(one) == text), key=site.module.span)
        if len(same) < 2 or not site.function or owner not in site.parameters:
            continue
        statement = site.statement(same[0])
        is_only_read = all(
            isinstance(use := site.parents[one], ast.Subscript) and isinstance(use.ctx, ast.Load)
            for one in site.every
            if isinstance(one, ast.Name) and one.id == owner
        )
        if not (is_only_read and statement in site.function.body and can_run_first(site, same[0], same[0])):
            continue
        if name := site.new_local(names_for_value(same[0])):
            start = site.module.offset(statement.lineno)
            line = Replacement(start, start, f"{' ' * statement.col_offset}{name} = {text}\n")
            uses = (site.module.replacing(one, name) for one in same)
            yield from site.edited(f"look up {name} once in {site.name}", line, *uses)


def inline_variable(site: RewriteSite) -> Iterator[Rewritten]:
    """A variable that only the next statement reads, once, gives way to its value."""
    for node in site.each(ast.Assign):
        match node.targets, site.following(node):
            case [ast.Name(name)], ast.stmt() as following if site.mentions[name] == 2:
                uses = [one for one in site.reads(name) if site.statement(one) is following]
                is_clear = uses and site.can_restate(node, uses[0]) and not isinstance(node.value, ast.Tuple)
                if (
                    is_clear
                    and can_run_first(site, node.value, uses[0])
                    and not _reads_badly(site, node, uses[0])
                ):
                    value = substitute(site, uses[0], site.flat(node.value))
                    yield from site.edited(
                        f"inline {name} in {site.name}", site.restating(node, node, []), value
                    )


def _reads_badly(site: RewriteSite, node: ast.Assign, use: ast.Name) -> bool:
    has_comment = site.module.lines[node.lineno - 2].lstrip().startswith("#")
    needs_brackets = isinstance(site.parents[use], ast.Attribute | ast.Subscript | ast.Starred)
    is_large = holds(node, ast.IfExp, ast.ListComp, ast.DictComp, ast.Dict)
    length = len(site.module.lines[use.lineno - 1]) - len(use.id) + len(site.text(node.value))
    is_long = length > _LONGEST_INLINED or last_line(node) > node.lineno
    return has_comment or is_long or holds(node, ast.Await) or (is_large and needs_brackets)


def swap_statements(site: RewriteSite) -> Iterator[Rewritten]:
    """Two neighbouring statements that know nothing of each other change places."""
    for first in site.each(ast.stmt):
        second = site.following(first)
        if not second or not site.can_restate(first, second) or site.is_in_try(first):
            continue
        has_comment = site.module.lines[first.lineno - 2].lstrip().startswith("#")
        if not has_comment and second.lineno == last_line(first) + 1 and _are_independent(first, second):
            swapped = site.restating(first, second, site.lines_of([second]) + site.lines_of([first]))
            yield from site.edited(f"reorder the steps of {site.name}", swapped)


def _are_independent(first: ast.stmt, second: ast.stmt) -> bool:
    match first, second:
        case ast.Assign([ast.Name(one)], left), ast.Assign([ast.Name(other)], right):
            is_apart = one not in names_in(second) and other not in names_in(first)
            return is_apart and is_quiet(left) and is_quiet(right)
        case ast.Expr(ast.Call() as left), ast.Expr(ast.Call() as right):
            reports = sorted(callee(one).rpartition(".")[0] for one in (left, right))
            given = [*left.args, *right.args, *left.keywords, *right.keywords]
            return reports in (["ctx.log", "ctx.metrics"], ["ctx.metrics"] * 2) and all(map(is_quiet, given))
    return False


def split_assignment(site: RewriteSite) -> Iterator[Rewritten]:
    """`a, b = x, y` becomes two statements."""
    for node in site.each(ast.Assign):
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                is_simple = all(isinstance(one, ast.Name) for one in targets) and not holds(node, ast.Starred)
                is_apart = set(names_in(*targets)).isdisjoint(names_in(*values))
                if is_simple and is_apart and site.can_restate(node) and not site.is_in_try(node):
                    pairs = zip(targets, values, strict=True)
                    lines = [f"{site.text(target)} = {site.flat(value)}" for target, value in pairs]
                    summary = f"assign one name a line in {site.name}"
                    yield from site.edited(summary, site.restating(node, node, lines))


def shorten_update(site: RewriteSite) -> Iterator[Rewritten]:
    """`n = n + 5` becomes `n += 5`, and back. The number shows that no list is changed in place."""
    signs: dict[type, str] = {ast.Add: "+", ast.Sub: "-"}
    for node in site.each(ast.stmt):
        match node:
            case ast.AugAssign(ast.Name(name), sign, value) if number_of(value) and type(sign) in signs:
                line = f"{name} = {name} {signs[type(sign)]} {site.text(value)}"
            case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name(same), sign, value)) if (
                name == same and number_of(value) and type(sign) in signs
            ):
                line = f"{name} {signs[type(sign)]}= {site.text(value)}"
            case _:
                continue
        yield from site.edited(f"restate how {site.name} updates {name}", site.module.replacing(node, line))


KINDS = (
    RewriteKind(extract_variable, "variable", 2, is_local=True, repeats=True),
    RewriteKind(share_lookup, "variable", 3),
    RewriteKind(inline_variable, "variable", 2, looks_risky=True),
    RewriteKind(swap_statements, "order", 1.5, looks_risky=True),
    RewriteKind(split_assignment, "order", 2, is_local=True),
    RewriteKind(shorten_update, "update", 0.15, is_local=True, looks_risky=True),
)
