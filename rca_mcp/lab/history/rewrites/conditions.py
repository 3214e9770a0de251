"""Rewrites of conditions that leave the statements around them as they are."""

import ast
from collections.abc import Iterator

from rca_mcp.lab.history.rewrites.effects import compared, is_boolean, is_plain, is_quiet, joined, negated
from rca_mcp.lab.history.rewrites.site import RewriteKind, RewriteSite, Rewritten
from rca_mcp.lab.slips.nodes import string_of

_MIRRORED: dict[type[ast.cmpop], str] = {ast.Lt: ">", ast.LtE: ">=", ast.Gt: "<", ast.GtE: "<="}


def de_morgan(site: RewriteSite) -> Iterator[Rewritten]:
    """`not a or not b` becomes `not (a and b)`, and back."""
    for node in site.each(ast.expr):
        match node:
            case ast.UnaryOp(ast.Not(), ast.BoolOp() as inner) if site.is_test(node):
                if not (text := negated(site, inner)).startswith("not ("):
                    yield from site.with_expression(node, text, "drop the outer negation")
            case ast.BoolOp(values=values) if any(map(_is_negative, values)) and is_boolean(node):
                is_mostly_negative = 2 * sum(map(_is_negative, values)) >= len(values)
                if is_mostly_negative and not (text := negated(site, node)).startswith("not ("):
                    yield from site.with_expression(node, f"not ({text})", "state the condition positively")


def _is_negative(node: ast.expr) -> bool:
    match node:
        case ast.UnaryOp(ast.Not()) | ast.Compare(ops=[ast.NotEq() | ast.NotIn()]):
            return True
    return False


def mirror_comparison(site: RewriteSite) -> Iterator[Rewritten]:
    """`a < b` becomes `b > a`, unless that would put a literal first."""
    for node in site.each(ast.Compare):
        match node:
            case ast.Compare(left, [operator], [right]) if type(operator) in _MIRRORED:
                is_literal = isinstance(right, ast.Constant) or site.text(right).isupper()
                if not is_literal and (is_plain(left) or is_plain(right) or is_quiet(node)):
                    text = f"{compared(site, right)} {_MIRRORED[type(operator)]} {compared(site, left)}"
                    yield from site.with_expression(node, text, "turn the comparison around")


def swap_operands(site: RewriteSite) -> Iterator[Rewritten]:
    """The two sides of `and` or `or` change places, where neither can fail or guard the other."""
    for node in site.each(ast.BoolOp):
        if len(node.values) == 2 and all(_cannot_fail(site, one) for one in node.values):
            text = joined(site, "and" if isinstance(node.op, ast.And) else "or", node.values[::-1])
            yield from site.with_expression(node, text, "reorder the checks")


def _cannot_fail(site: RewriteSite, node: ast.expr) -> bool:
    match node:
        case ast.Compare(left, [ast.Eq() | ast.NotEq()], [ast.Constant(str())]) | ast.Compare(
            left, [ast.In() | ast.NotIn()], [ast.Tuple([ast.Constant(), *_])]
        ):
            # A test of a parameter's own field is never guarded by a comparison with a literal.
            owner = left.value if isinstance(left, ast.Attribute) else left
            return (
                isinstance(owner, ast.Name) and owner.id in site.variables and is_plain(node.comparators[0])
            )
    return False


def spell_out_membership(site: RewriteSite) -> Iterator[Rewritten]:
    """`x in ("a", "b")` becomes `x == "a" or x == "b"`, or its members are sorted."""
    for node in site.each(ast.Compare):
        match node:
            case ast.Compare(left, [ast.In() | ast.NotIn() as operator], [ast.Tuple(members) as group]):
                if len(members) < 2 or not all(map(string_of, members)):
                    continue
                texts, is_in = [site.text(one) for one in members], isinstance(operator, ast.In)
                if texts != sorted(texts):
                    yield from site.with_expression(
                        group, f"({', '.join(sorted(texts))})", "sort the listed values"
                    )
                elif len(members) == 2 and is_plain(left):
                    tests = (f"{site.text(left)} {'==' if is_in else '!='} {one}" for one in texts)
                    yield from site.with_expression(
                        node, (" or " if is_in else " and ").join(tests), "spell out both cases"
                    )


def use_membership(site: RewriteSite) -> Iterator[Rewritten]:
    """`x == "a" or x == "b"` becomes `x in ("a", "b")`."""
    for node in site.each(ast.BoolOp):
        wanted, word = (ast.Eq, "in") if isinstance(node.op, ast.Or) else (ast.NotEq, "not in")
        tests = [one for one in node.values if isinstance(one, ast.Compare) and len(one.ops) == 1]
        tests = [one for one in tests if isinstance(one.ops[0], wanted) and string_of(one.comparators[0])]
        if (
            len(tests) == len(node.values)
            and len({site.flat(one.left) for one in tests}) == 1
            and is_quiet(node)
        ):
            members = ", ".join(site.text(one.comparators[0]) for one in tests)
            yield from site.with_expression(
                node, f"{compared(site, tests[0].left)} {word} ({members})", "list the cases"
            )


def invert_choice(site: RewriteSite) -> Iterator[Rewritten]:
    """`a if c else b` becomes `b if not c else a`, where the opposite of `c` needs no `not`."""
    for node in site.each(ast.IfExp):
        test = negated(site, node.test)
        is_nested = any(
            isinstance(one, ast.IfExp | ast.Lambda | ast.NamedExpr) for one in (node.body, node.orelse)
        )
        if not is_nested and not test.startswith("not ") and " if " not in test:
            text = f"{site.flat(node.orelse)} if {test} else {site.flat(node.body)}"
            yield from site.with_expression(node, text, "swap the two cases")


KINDS = (
    RewriteKind(de_morgan, "condition", 1, is_local=True, looks_risky=True),
    RewriteKind(mirror_comparison, "comparison", 1.5, is_local=True, looks_risky=True),
    RewriteKind(swap_operands, "condition", 1.5, is_local=True, looks_risky=True),
    RewriteKind(spell_out_membership, "condition", 1.2, is_local=True, looks_risky=True),
    RewriteKind(use_membership, "condition", 3, is_local=True, looks_risky=True),
    RewriteKind(invert_choice, "branch", 1.2, is_local=True, looks_risky=True),
)
