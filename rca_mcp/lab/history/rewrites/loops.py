"""Rewrites between loops and comprehensions, and of the guards in loops."""

import ast
from collections.abc import Iterator

from rca_mcp.lab.history.rewrites.effects import holds, is_boolean, is_quiet, joined, names_in, negated
from rca_mcp.lab.history.rewrites.naming import names_for_value, plural, singular, topic_of
from rca_mcp.lab.history.rewrites.site import RewriteKind, RewriteSite, Rewritten


def _restated(
    site: RewriteSite, first: ast.stmt, last: ast.stmt, lines: list[str], summary: str
) -> Iterator[Rewritten]:
    if site.can_restate(first, last) and not site.is_in_try(first):
        yield from site.edited(f"{summary} in {site.name}", site.restating(first, last, lines))


def _owns_its_variables(site: RewriteSite, loop: ast.AST, target: ast.expr) -> bool:
    """Whether the loop's variables stand nowhere else, as only a statement's are seen after it."""
    inside, everywhere = names_in(loop), site.mentions
    is_plain = not holds(loop, ast.NamedExpr, ast.Lambda) and not holds(target, ast.Subscript, ast.Attribute)
    is_own = (
        name not in site.parameters and inside.count(name) == everywhere[name] for name in names_in(target)
    )
    return is_plain and all(is_own)


def _filter_and_step(site: RewriteSite, loop: ast.For) -> tuple[str, ast.stmt] | None:
    """The `if` clause and the one statement of a loop that has no more than these."""
    match loop.body:
        case [ast.If(test, [step], [])] if not isinstance(test, ast.IfExp):
            return f" if {site.flat(test)}", step
        case [ast.If(test, [ast.Continue()], []), step] if not holds(test, ast.IfExp):
            return f" if {negated(site, test)}", step
        case [step]:
            return "", step
    return None


def to_comprehension(site: RewriteSite) -> Iterator[Rewritten]:
    """A loop that only fills the empty list or dictionary before it becomes a comprehension."""
    for node in site.each(ast.stmt):
        match node, site.following(node):
            case (
                ast.Assign([ast.Name(name)], ast.List([]) | ast.Dict([]) as empty)
                | ast.AnnAssign(ast.Name(name), value=ast.List([]) | ast.Dict([]) as empty),
                ast.For(target, source, orelse=[]) as loop,
            ) if names_in(loop).count(name) == 1 and _owns_its_variables(site, loop, target):
                found = _filter_and_step(site, loop)
            case _:
                continue
        if (
            not found
            or isinstance(source, ast.IfExp)
            or ast.unparse(source)[0] == "(" != site.text(source)[0]
        ):
            continue
        clauses = f"for {site.flat(target)} in {site.flat(source)}{found[0]}"
        match empty, found[1]:
            case ast.List(), ast.Expr(ast.Call(ast.Attribute(ast.Name(same), "append"), [item])) if (
                same == name
            ):
                value = f"[{site.flat(item)} {clauses}]"
            case ast.Dict(), ast.Assign([ast.Subscript(ast.Name(same), key)], item) if same == name:
                if not is_quiet(key) or isinstance(item, ast.Tuple) or isinstance(key, ast.Tuple):
                    continue
                value = f"{{{site.flat(key)}: {site.flat(item)} {clauses}}}"
            case _:
                continue
        head = site.text(node).removesuffix(site.text(empty))
        yield from _restated(site, node, loop, [head + value], "use a comprehension")


def to_loop(site: RewriteSite) -> Iterator[Rewritten]:
    """A list or dictionary comprehension that is assigned or returned becomes a loop."""
    for node in site.each(ast.stmt):
        match node:
            case ast.Assign([ast.Name(given)], ast.ListComp() | ast.DictComp() as value):
                name, ending = (None if given in names_in(value) else given), []
            case ast.Return(ast.ListComp() | ast.DictComp() as value):
                last = topic_of(site.name).rpartition("_")[2]
                names = [
                    *names_for_value(value),
                    *([last] if plural(singular(last)) == last else []),
                    "result",
                ]
                name = site.new_local(names)
                ending = [f"return {name}"]
            case _:
                continue
        if not name or not (heads := _loop_heads(site, value)):
            continue
        if isinstance(value, ast.ListComp):
            empty, step = "[]", f"{name}.append({site.flat(value.elt)})"
        elif is_quiet(value.key):
            empty, step = "{}", f"{name}[{site.flat(value.key)}] = {site.flat(value.value)}"
        else:
            continue
        lines = [f"{name} = {empty}", *heads, "    " * len(heads) + step, *ending]
        yield from _restated(site, node, node, lines, f"build {name} in a plain loop")


def _loop_heads(site: RewriteSite, node: ast.ListComp | ast.DictComp | ast.GeneratorExp) -> list[str]:
    """The `for` and `if` lines of a comprehension's loop. Empty if it is not worth one, or can't have one."""
    match node.generators:
        case [ast.comprehension(target, source, tests, 0)] if site.text(target) != "_":
            is_apart = set(names_in(target)).isdisjoint(names_in(source))
            if is_apart and _owns_its_variables(site, node, target):
                heads = [f"for {site.flat(target)} in {site.flat(source)}:"]
                return [*heads, f"    if {joined(site, 'and', tests)}:"] if tests else heads
    return []


def any_to_loop(site: RewriteSite) -> Iterator[Rewritten]:
    """`return any(...)` becomes a loop that returns at the first match, and back."""
    for node in site.each(ast.stmt):
        match node, site.following(node):
            case ast.Return(ast.Call(ast.Name("any"), [ast.GeneratorExp(test) as tests])), _:
                if len(heads := _loop_heads(site, tests)) == 1:
                    lines = [*heads, f"    if {site.flat(test)}:", "        return True", "return False"]
                    yield from _restated(site, node, node, lines, "search with a loop")
            case (
                ast.For(target, source, [ast.If(test, [ast.Return(ast.Constant(True))], [])], []),
                ast.Return(ast.Constant(False)) as last,
            ) if is_boolean(test) and not holds(node, ast.Await, ast.IfExp, ast.NamedExpr):
                line = f"return any({site.flat(test)} for {site.flat(target)} in {site.flat(source)})"
                yield from _restated(site, node, last, [line], "use any()")


def continue_early(site: RewriteSite) -> Iterator[Rewritten]:
    """The `if` that ends a loop's body becomes a guard with `continue`, and back."""
    for loop in site.each(ast.For):
        match loop.body:
            case [*_, ast.If(test, [ast.Continue()], []) as guard, last]:
                lines = [f"if {negated(site, test)}:", *site.lines_of([last], 1)]
                yield from _restated(site, guard, last, lines, "drop the continue")
            case [*_, ast.If(test, body, []) as last] if not holds(last, ast.Return, ast.Raise, ast.Break):
                lines = [f"if {negated(site, test)}:", "    continue", *site.lines_of(body)]
                yield from _restated(site, last, last, lines, "skip early in the loop")


KINDS = (
    RewriteKind(to_comprehension, "loop", 4, looks_risky=True),
    RewriteKind(to_loop, "loop", 1),
    RewriteKind(any_to_loop, "loop", 1),
    RewriteKind(continue_early, "loop", 1.5, looks_risky=True),
)
