"""Rewrites of the shape of `if` statements."""

import ast
from collections.abc import Iterator

from rca_mcp.lab.history.rewrites.effects import always_leaves, holds, is_plain, joined, negated
from rca_mcp.lab.history.rewrites.site import RewriteKind, RewriteSite, Rewritten
from rca_mcp.lab.source import LINE_LENGTH

_LONGEST_FOLDED = 88


def _plain_ifs(site: RewriteSite) -> Iterator[ast.If]:
    return (one for one in site.each(ast.If) if not site.is_elif(one) and site.can_restate(one))


def _restated(
    site: RewriteSite, first: ast.stmt, last: ast.stmt, lines: list[str], summary: str
) -> Iterator[Rewritten]:
    if site.can_restate(first, last) and all(first.col_offset + len(line) <= LINE_LENGTH for line in lines):
        yield from site.edited(f"{summary} in {site.name}", site.restating(first, last, lines))


def _has_comment_above(site: RewriteSite, node: ast.stmt) -> bool:
    return site.module.lines[node.lineno - 2].lstrip().startswith("#")


def to_conditional_expression(site: RewriteSite) -> Iterator[Rewritten]:
    """Two branches that return, or set one variable, become `a if c else b`."""
    for node in _plain_ifs(site):
        following = site.following(node)
        other: list[ast.stmt | None] = [*node.orelse] or [following]
        match node.body, other:
            case [ast.Return(ast.expr() as yes)], [ast.Return(ast.expr() as no)]:
                head = "return"
            case [ast.Assign([ast.Name(name)], yes)], [ast.Assign([ast.Name(same)], no)] if (
                name == same and node.orelse
            ):
                head = f"{name} ="
            case _:
                continue
        if not any(
            holds(one, ast.IfExp, ast.NamedExpr) or isinstance(one, ast.Tuple) for one in (node.test, yes, no)
        ):
            line = f"{head} {site.flat(yes)} if {site.flat(node.test)} else {site.flat(no)}"
            if isinstance(node.test, ast.UnaryOp) and isinstance(node.test.op, ast.Not):
                line = f"{head} {site.flat(no)} if {negated(site, node.test)} else {site.flat(yes)}"
            last = node if node.orelse or not following else following
            is_in_chain = sum(isinstance(one, ast.If) for one in site.block(node)) > 1
            if len(line) <= _LONGEST_FOLDED and not is_in_chain:
                yield from _restated(site, node, last, [line], "use a conditional expression")


def to_if_statement(site: RewriteSite) -> Iterator[Rewritten]:
    """`return a if c else b` becomes an `if` statement, and so does such an assignment."""
    for node in site.each(ast.stmt):
        match node:
            case ast.Return(ast.IfExp(test, yes, no)):
                lines = [f"    return {site.flat(yes)}", f"return {site.flat(no)}"]
            case ast.Assign([ast.Name(name)], ast.IfExp(test, yes, no)):
                lines = [f"    {name} = {site.flat(yes)}", "else:", f"    {name} = {site.flat(no)}"]
            case _:
                continue
        if not holds(node, ast.NamedExpr):
            yield from _restated(site, node, node, [f"if {site.flat(test)}:", *lines], "write out the branch")


def invert_branches(site: RewriteSite) -> Iterator[Rewritten]:
    """A condition is negated, and its two outcomes change places. One of them may be the rest of the block."""
    for node in _plain_ifs(site):
        block = site.block(node)
        rest, test = block[block.index(node) + 1 :], f"if {negated(site, node.test)}:"
        if _has_comment_above(site, node) or isinstance(node.test, ast.BoolOp):
            continue
        if node.orelse and not site.is_elif(node.orelse[0]) and not test.startswith("if not "):
            lines = [test, *site.lines_of(node.orelse, 1), "else:", *site.lines_of(node.body, 1)]
            yield from _restated(site, node, node, lines, "swap the branches")
        elif not node.orelse and len(rest) == 1 and always_leaves(rest) and always_leaves(node.body):
            lines = [test, *site.lines_of(rest, 1), *site.lines_of(node.body)]
            # The simpler outcome is the one that leaves early.
            if len(site.text(rest[0])) <= sum(len(site.text(one)) for one in node.body) + 8:
                yield from _restated(site, node, rest[0], lines, "invert the last check")


def return_early(site: RewriteSite) -> Iterator[Rewritten]:
    """A variable that one last branch changes, just before it is returned, is returned from that branch."""
    for node in _plain_ifs(site):
        match node, site.following(node):
            case ast.If(test, [ast.Assign([ast.Name(name)], value)], []), ast.Return(ast.Name(same)) if (
                name == same
            ):
                if not site.is_in_try(node) and not isinstance(value, ast.Tuple):
                    lines = [f"if {site.flat(test)}:", f"    return {site.flat(value)}"]
                    yield from _restated(site, node, node, lines, "return early")


def merge_conditions(site: RewriteSite) -> Iterator[Rewritten]:
    """Nested `if`s are joined by `and`, and two guards with the same body by `or`."""
    for node in (one for one in _plain_ifs(site) if not one.orelse):
        match node.body, site.following(node):
            case [ast.If(test, body, [])], _:
                lines = [f"if {joined(site, 'and', [node.test, test])}:", *site.lines_of(body, 1)]
                yield from _restated(site, node, node, lines, "merge the nested checks")
            case own, ast.If(test, body, []) as second if always_leaves(own):
                if site.lines_of(own) == site.lines_of(body):
                    lines = [f"if {joined(site, 'or', [node.test, test])}:", *site.lines_of(body, 1)]
                    yield from _restated(site, node, second, lines, "merge two guards")


def split_condition(site: RewriteSite) -> Iterator[Rewritten]:
    """A guard with `or` becomes two guards."""
    for node in _plain_ifs(site):
        match node:
            case ast.If(ast.BoolOp(ast.Or(), [first, *others]), [_] as body, []) if always_leaves(body):
                lines = [f"if {site.flat(first)}:", *site.lines_of(body, 1)]
                lines += [f"if {joined(site, 'or', others)}:", *site.lines_of(body, 1)]
                yield from _restated(site, node, node, lines, "check each case on its own")


def share_condition(site: RewriteSite) -> Iterator[Rewritten]:
    """Two guards whose conditions begin alike are nested under that beginning."""
    for node in _plain_ifs(site):
        match node, site.following(node):
            case (
                ast.If(ast.BoolOp(ast.And(), [ast.Compare(left, [_], [right]) as shared, *one]), first, []),
                ast.If(ast.BoolOp(ast.And(), [same, *other]), second, []) as last,
            ) if (
                always_leaves(first)
                and site.flat(shared) == site.flat(same)
                and is_plain(left)
                and is_plain(right)
            ):
                if not holds(node.test, ast.NamedExpr):
                    lines = [f"if {site.flat(shared)}:"]
                    for tests, body in ((one, first), (other, second)):
                        lines += [f"    if {joined(site, 'and', tests)}:", *site.lines_of(body, 2)]
                    yield from _restated(site, node, last, lines, "group the related checks")


def clamp_with_builtin(site: RewriteSite) -> Iterator[Rewritten]:
    """`x = min(x, cap)` becomes `if x > cap: x = cap`, and back. Likewise for `max`."""
    for node in site.each(ast.stmt):
        match node:
            case ast.Assign(
                [ast.Name(name)], ast.Call(ast.Name("min" | "max" as pick), [ast.Name(same), bound], [])
            ):
                if name == same and is_plain(bound):
                    lines = [f"if {name} {'>' if pick == 'min' else '<'} {site.flat(bound)}:"]
                    lines += [f"    {name} = {site.flat(bound)}"]
                    yield from _restated(site, node, node, lines, f"make the limit on {name} explicit")
            case ast.If(
                ast.Compare(ast.Name(name), [ast.Gt() | ast.Lt() as sign], [bound]),
                [ast.Assign([ast.Name(same)], value)],
                [],
            ) if name == same and is_plain(bound) and site.flat(bound) == site.flat(value):
                if not site.is_elif(node):
                    line = (
                        f"{name} = {'min' if isinstance(sign, ast.Gt) else 'max'}({name}, {site.flat(bound)})"
                    )
                    yield from _restated(site, node, node, [line], f"clamp {name} in one step")


KINDS = (
    RewriteKind(to_conditional_expression, "branch", 1.5, looks_risky=True),
    RewriteKind(to_if_statement, "branch", 1.5, is_local=True),
    RewriteKind(invert_branches, "branch", 1, looks_risky=True),
    RewriteKind(return_early, "branch", 2, looks_risky=True),
    RewriteKind(merge_conditions, "condition", 4, looks_risky=True),
    RewriteKind(split_condition, "condition", 1.5, looks_risky=True),
    RewriteKind(share_condition, "condition", 3, looks_risky=True),
    RewriteKind(clamp_with_builtin, "clamp", 1.5, looks_risky=True),
)
