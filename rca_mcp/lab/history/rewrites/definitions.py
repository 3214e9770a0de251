"""Rewrites that make, remove or move a module's functions."""

import ast
import re
from collections.abc import Iterator, Sequence

from rca_mcp.lab.history.blocks import blocks_in
from rca_mcp.lab.history.rewrites.constants import sole_user
from rca_mcp.lab.history.rewrites.effects import COMPREHENSIONS, holds, is_boolean, is_plain, names_in
from rca_mcp.lab.history.rewrites.naming import names_for_condition, topic_of
from rca_mcp.lab.history.rewrites.site import RewriteKind, RewriteSite, Rewritten
from rca_mcp.lab.slips.edits import bracketed_span, substitute
from rca_mcp.lab.slips.layout import laid_out
from rca_mcp.lab.slips.nodes import callee, string_of
from rca_mcp.lab.source import Replacement, replace, walk

_MOST_PARAMETERS = 4
_RESULT_TYPES = {"int": "int", "len": "int", "str": "str", "ctx.call": "Json", "ctx.db.all": "list[Json]"}
_SCOPED = (*COMPREHENSIONS, ast.Lambda, ast.NamedExpr, ast.Await, ast.Yield, ast.AsyncWith, ast.AsyncFor)


def extract_predicate(site: RewriteSite) -> Iterator[Rewritten]:
    """A condition of several parts becomes a function."""
    for node in site.each(ast.BoolOp):
        if is_boolean(node) and site.can_restate(node):
            body = [f"return {site.flat(node)}"]
            yield from _extracted(site, [node], list(names_for_condition(node)), body, "bool")


def extract_check(site: RewriteSite) -> Iterator[Rewritten]:
    """A guard that raises, or a run of log and metric calls, becomes a function."""
    run: list[ast.stmt]
    for node in site.each(ast.stmt):
        match node:
            case ast.If(test, [ast.Raise(ast.Call())], []) if not site.is_elif(node):
                subjects = [name for name in names_in(test) if name in site.variables and name != "ctx"]
                run, names = [node], [f"check_{name}" for name in subjects[:1]]
            case ast.Expr(value) if callee(value) == "ctx.log.info" and isinstance(value, ast.Call):
                following = site.following(node)
                is_metric = isinstance(following, ast.Expr) and callee(following.value).startswith(
                    "ctx.metrics."
                )
                event = (string_of(value.args[0]) or "").replace(" ", "_")
                run, names = ([node, following], [f"report_{event}"]) if following and is_metric else ([], [])
            case _:
                continue
        if names and site.can_restate(run[0], run[-1]):
            yield from _extracted(site, run, names, site.lines_of(run), "None")


def extract_branch(site: RewriteSite) -> Iterator[Rewritten]:
    """What a function returns for one value of a parameter is worked out in a function of its own."""
    returns = site.function.returns if site.function else None
    for node in site.each(ast.If) if returns else ():
        match node:
            case ast.If(
                ast.Compare(_, [ast.Eq()], [ast.Constant(str(value))]), [_, *_, ast.Return()] as body
            ):
                if returns and site.can_restate(node):
                    names = [f"{value.lower()}_{topic_of(site.name)}"]
                    yield from _extracted(site, body, names, site.lines_of(body), site.text(returns))


def _extracted(
    site: RewriteSite, nodes: Sequence[ast.stmt | ast.expr], names: list[str], body: list[str], returns: str
) -> Iterator[Rewritten]:
    """Puts a call in place of `nodes`, and the new function with this `body` above the old one."""
    name = site.new_global(names)
    if not name or site.definition.kind != "function" or any(holds(one, *_SCOPED) for one in nodes):
        return
    mentioned = [one for one in dict.fromkeys(names_in(*nodes)) if one in site.variables]
    # A variable that stands nowhere else is the new function's own.
    inside, everywhere = names_in(*nodes), site.mentions
    given = [one for one in mentioned if one in site.parameters or everywhere[one] > inside.count(one)]
    given.sort(key=lambda one: [*site.parameters, one].index(one))
    types = [_type_of(site, one, nodes[0]) for one in given]
    if not 0 < len(given) <= _MOST_PARAMETERS or not all(types) or " except " in site.top.text:
        return
    parameters = ", ".join(f"{one}: {kind}" for one, kind in zip(given, types, strict=True))
    helper = f"def {name}({parameters}) -> {returns}:\n" + "".join(
        f"    {line}".rstrip() + "\n" for line in body
    )
    call, first, last = f"{name}({', '.join(given)})", nodes[0], nodes[-1]
    if isinstance(first, ast.stmt) and isinstance(last, ast.stmt):
        use = site.restating(first, last, [f"return {call}" if isinstance(last, ast.Return) else call])
    else:
        use = Replacement(*bracketed_span(site, first), call)
    if (new := laid_out("", helper)) and (block := site.block_with(use)):
        above = Replacement(site.top.comments_start, site.top.comments_start, new + "\n\n")
        text = replace(site.file, [above, Replacement(site.top.start, site.top.end, block)])
        summary = site.dice.choice(("extract {} from {}", "split {} out of {}", "pull {} out of {}"))
        yield Rewritten(text, summary.format(name, site.name), name)


def _type_of(site: RewriteSite, name: str, user: ast.stmt | ast.expr) -> str | None:
    """A variable's annotation, if it is plain to see and the variable is sure to be set before `user`."""
    if parameter := site.parameters.get(name):
        annotation = site.text(parameter.annotation) if parameter.annotation else None
        # The function may have ruled None out by now.
        return None if not annotation or "None" in annotation else annotation
    for node in site.function.body if site.function else ():
        match node:
            case ast.Assign([ast.Name(same)], value) if same == name and node.lineno < user.lineno:
                kind = "str" if isinstance(value, ast.JoinedStr) else _RESULT_TYPES.get(callee(value))
                return kind if kind and ("Json" not in kind or "Json" in site.top.text) else None
    return None


def inline_function(site: RewriteSite) -> Iterator[Rewritten]:
    """A private function that only returns an expression, and is called once with plain arguments, goes."""
    match site.function:
        case ast.FunctionDef(body=[ast.Return(ast.expr() as value)]) if site.can_restate(site.node):
            is_simple = not holds(value, ast.JoinedStr, ast.Lambda, ast.NamedExpr, ast.Dict, ast.Tuple)
            if not is_simple or site.top.comments_start < site.top.start or not (user := sole_user(site)):
                return
        case _:
            return
    caller = RewriteSite(site.path, site.file, user, user.name, site.dice, site.surroundings)
    for call in (one for one in caller.each(ast.Call) if callee(one) == site.name):
        is_plain_call = (
            not call.keywords and len(call.args) == len(site.parameters) and all(map(is_plain, call.args))
        )
        own = set(names_in(value)) - set(site.parameters)
        if not is_plain_call or not own.isdisjoint(caller.variables | set(names_in(*call.args))):
            return
        arguments = dict(zip(site.parameters, map(caller.flat, call.args), strict=True))
        uses = [one for one in walk(value) if isinstance(one, ast.Name) and one.id in arguments]
        if any(isinstance(one.ctx, ast.Store) for one in uses):
            return
        start, end = site.module.span(value)
        filled = replace(site.top.text[:end], (site.module.replacing(one, arguments[one.id]) for one in uses))
        if "\n" not in filled[start:] and (
            text := caller.block_with(substitute(caller, call, filled[start:]))
        ):
            gap = len(re.findall(r"\n{0,2}\Z", site.file[: site.top.start - 1])[0])
            edits = [
                Replacement(site.top.start - gap, site.top.end, ""),
                Replacement(user.start, user.end, text),
            ]
            if site.file.endswith("\n\n\n", 0, site.top.start):
                yield Rewritten(replace(site.file, edits), f"inline {site.name} into {user.name}", user.name)


def move_function(site: RewriteSite) -> Iterator[Rewritten]:
    """A function changes places with the next one. Handlers stay, since routes are matched in order."""
    blocks = blocks_in(site.file)
    for other in blocks[blocks.index(site.top) + 1 :][:1]:
        pair = (site.top, other)
        is_movable = all(one.kind == "function" and one.comments_start == one.start for one in pair)
        # A diff may show either of the two as the one that moved.
        is_movable = is_movable and site.surroundings.is_free(site.path, other)
        is_short = min(len(one.lines) for one in pair) <= 8
        # A default value is computed when its function is defined.
        has_default = any(re.search(r" = |^@", one.text.partition(":\n")[0]) for one in pair)
        if is_movable and is_short and not has_default and site.file[site.top.end : other.start] == "\n\n":
            text = replace(
                site.file, [Replacement(site.top.start, other.end, f"{other.text}\n\n{site.top.text}")]
            )
            yield Rewritten(text, f"move {other.name} above {site.name}")


KINDS = (
    RewriteKind(extract_predicate, "function", 2),
    RewriteKind(extract_check, "function", 1.5, looks_risky=True),
    RewriteKind(extract_branch, "function", 2),
    RewriteKind(inline_function, "function", 1, looks_risky=True),
    RewriteKind(move_function, "move", 0.05),
)
