"""Which expressions can be moved, repeated or negated without anybody noticing."""

import ast
import re

from rca_mcp.lab.history.rewrites.site import RewriteSite
from rca_mcp.lab.slips.nodes import callee

_PURE_FUNCTIONS = frozenset(
    (
        "abs",
        "all",
        "any",
        "bool",
        "divmod",
        "int",
        "isinstance",
        "len",
        "max",
        "min",
        "round",
        "sorted",
        "str",
    )
) | {"sum", "timedelta", "ctx.setting", "ctx.flag"}
_PURE_METHODS = frozenset(
    ("get", "lower", "upper", "strip", "startswith", "endswith", "isoformat", "items", "values", "weekday")
)
_OPPOSITES: dict[type[ast.cmpop], str] = {
    ast.Eq: "!=",
    ast.NotEq: "==",
    ast.Is: "is not",
    ast.IsNot: "is",
    ast.In: "not in",
    ast.NotIn: "in",
}
_OPPOSITE_ORDERS: dict[type[ast.cmpop], str] = {ast.Lt: ">=", ast.LtE: ">", ast.Gt: "<=", ast.GtE: "<"}
COMPREHENSIONS = (ast.ListComp, ast.DictComp, ast.SetComp, ast.GeneratorExp)


def is_plain(node: ast.AST) -> bool:
    """Whether a node is a literal, a name or a name's attribute: nothing is computed, and nothing can fail."""
    match node:
        case ast.Attribute(value):
            return not isinstance(value, ast.Constant) and is_plain(value)
        case ast.Tuple(members):
            return all(map(is_plain, members))
    return isinstance(node, ast.Name | ast.Constant)


def is_quiet(node: ast.AST) -> bool:
    """Whether an expression only reads. It may still raise, as a missing key does."""
    for one in ast.walk(node):
        if isinstance(one, ast.Await | ast.NamedExpr | ast.Yield | ast.YieldFrom):
            return False
        if isinstance(one, ast.Call) and (name := callee(one)) not in _PURE_FUNCTIONS:
            is_method = isinstance(one.func, ast.Attribute) and one.func.attr in _PURE_METHODS
            if not is_method or name.startswith("ctx."):
                return False
    return True


def names_in(*nodes: ast.AST) -> list[str]:
    """The names that the nodes read or set, in f-strings too, with repeats."""
    return [one.id for node in nodes for one in ast.walk(node) if isinstance(one, ast.Name)]


def holds(node: ast.AST, *kinds: type[ast.AST]) -> bool:
    """Whether a node of one of these types is in a node."""
    return any(isinstance(one, kinds) for one in ast.walk(node))


def always_leaves(block: list[ast.stmt]) -> bool:
    """Whether a block ends in a statement after which the next one never runs."""
    return isinstance(block[-1], ast.Return | ast.Raise | ast.Continue | ast.Break)


def can_run_first(site: RewriteSite, value: ast.expr, place: ast.expr) -> bool:
    """Whether computing `value` just before the statement of `place` is the same as computing it at `place`."""
    earlier = _evaluated_before(site, place)
    if earlier is None or ":=" in site.top.text:
        return False
    if all(map(is_plain, earlier)):
        return True
    return all(map(is_quiet, (value, *earlier))) and not site.is_in_try(place)


def _evaluated_before(site: RewriteSite, node: ast.AST) -> list[ast.expr] | None:
    """What its statement computes before a node. None unless the node is computed exactly once."""
    earlier: list[ast.expr] = []
    while True:
        match parent := site.parents[node]:
            case ast.Assign(value=own) | ast.AnnAssign(value=own) | ast.Return(own) | ast.Expr(own):
                return earlier if node is own else None
            case ast.AugAssign(ast.Name(), _, own):
                return earlier if node is own else None
            case ast.For():
                return earlier if node is parent.iter else None
            case ast.Assert() | ast.If():
                return earlier if node is parent.test and not site.is_elif(parent) else None
            case ast.BoolOp(values=operands):
                if node is not operands[0]:
                    return None
            case ast.IfExp(test=first) | ast.comprehension(iter=first):
                if node is not first:
                    return None
            case ast.ListComp() | ast.DictComp() | ast.SetComp() | ast.GeneratorExp():
                if node is not parent.generators[0]:
                    return None
            case ast.Compare(ops=[_, _, *_]) | ast.Lambda() | ast.JoinedStr() | ast.FormattedValue():
                return None
            case ast.expr() | ast.keyword() if isinstance(node, ast.expr | ast.keyword):
                others = (
                    one for one in ast.iter_child_nodes(parent) if isinstance(one, ast.expr | ast.keyword)
                )
                start = (node.lineno, node.col_offset)
                before = (one for one in others if (one.lineno, one.col_offset) < start)
                earlier += [one.value if isinstance(one, ast.keyword) else one for one in before]
            case _:
                return None
        node = parent


def is_boolean(node: ast.expr) -> bool:
    """Whether an expression is always True or False."""
    match node:
        case ast.BoolOp(values=values):
            return all(map(is_boolean, values))
        case ast.UnaryOp(ast.Not()) | ast.Compare():
            return True
    return callee(node) in ("any", "all", "bool", "isinstance")


def negated(site: RewriteSite, node: ast.expr) -> str:
    """The text of a condition that is true exactly when `node` is not."""
    match node:
        case ast.UnaryOp(ast.Not(), inner):
            return site.flat(inner)
        case ast.Compare(left, [operator], [right]):
            opposites = _OPPOSITES if _may_compare_sets(site, node) else _OPPOSITES | _OPPOSITE_ORDERS
            if opposite := opposites.get(type(operator)):
                return f"{compared(site, left)} {opposite} {compared(site, right)}"
        case ast.BoolOp(operator, values) if not any(isinstance(one, ast.BoolOp) for one in values):
            parts = [negated(site, one) for one in values]
            if not any(re.search(r" (or|if) ", part) for part in parts):
                return (" or " if isinstance(operator, ast.And) else " and ").join(parts)
    return f"not {compared(site, node)}"


def compared(site: RewriteSite, node: ast.expr) -> str:
    """An expression's text, in brackets if a comparison would otherwise bind to a part of it."""
    is_loose = isinstance(node, ast.BoolOp | ast.IfExp | ast.Compare | ast.NamedExpr | ast.Lambda)
    is_negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    return f"({site.flat(node)})" if is_loose or is_negation else site.flat(node)


def joined(site: RewriteSite, word: str, nodes: list[ast.expr]) -> str:
    """Conditions with `and` or `or` between them, each in brackets if it has another operator."""
    own = ast.And if word == "and" else ast.Or

    def part(node: ast.expr) -> str:
        is_other = isinstance(node, ast.BoolOp) and not isinstance(node.op, own)
        is_loose = is_other or isinstance(node, ast.IfExp | ast.NamedExpr)
        return f"({site.flat(node)})" if is_loose and len(nodes) > 1 else site.flat(node)

    return f" {word} ".join(map(part, nodes))


def _may_compare_sets(site: RewriteSite, node: ast.Compare) -> bool:
    """Sets are only partly ordered: `not a <= b` is not `a > b`."""
    tables = (name for name in names_in(node) if name.isupper())
    return (
        any(isinstance(one, ast.Set | ast.SetComp) for one in site.every)
        or bool(re.search(r"(?<!\.)set[\[(]|\.keys\(\)", site.top.text))
        or any(not re.search(rf"^{name} = -?\d", site.file, re.MULTILINE) for name in tables)
    )
