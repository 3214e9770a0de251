"""Rewrites that add a check which can't change a result, and those that drop one, as slips drop needed checks."""

import ast
import re
from collections.abc import Iterator, Sequence

from rca_mcp.lab.history.rewrites.effects import (
    always_leaves,
    can_run_first,
    holds,
    is_quiet,
    joined,
    names_in,
    negated,
)
from rca_mcp.lab.history.rewrites.naming import word_for
from rca_mcp.lab.history.rewrites.site import RewriteKind, RewriteSite, Rewritten
from rca_mcp.lab.slips.edits import substitute, without_statement
from rca_mcp.lab.slips.nodes import callee, string_of
from rca_mcp.lab.source import Replacement

_LONGEST_REPEATED = 70
_RESULTS_OF_NOTHING = {"sum": "0", "any": "False", "all": "True"}


def _is_guard(node: ast.stmt) -> bool:
    """Whether a statement either leaves its block, or only reads."""
    return isinstance(node, ast.If) and not node.orelse and always_leaves(node.body) and is_quiet(node.test)


def _above(site: RewriteSite, node: ast.stmt, lines: Sequence[str]) -> Replacement:
    """Adds lines above a statement and its comments."""
    line = node.lineno
    while site.module.lines[line - 2].lstrip().startswith("#"):
        line -= 1
    start = site.module.offset(line)
    return Replacement(start, start, "".join(f"{' ' * node.col_offset}{one}\n" for one in lines))


def _dropped(site: RewriteSite, node: ast.stmt) -> Iterator[Rewritten]:
    summary = site.dice.choice(("shorten {}", "simplify the checks in {}", "tidy the branches of {}"))
    if site.can_restate(node) and not site.module.lines[node.lineno - 2].lstrip().startswith("#"):
        yield from site.edited(summary.format(site.name), without_statement(site, node))


def _case_of(site: RewriteSite, node: ast.stmt) -> tuple[ast.expr, list[str]] | None:
    """For a guard that starts by comparing a value with strings: that value, and the strings that let it go on."""
    if not (isinstance(node, ast.If) and _is_guard(node)):
        return None
    test = node.test
    match test.values[0] if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else test:
        case ast.Compare(subject, [ast.Eq()], [ast.Constant(str(value))]):
            return subject, [value]
        case ast.Compare(subject, [ast.In()], [ast.Tuple(members)]) if all(map(string_of, members)):
            return subject, [string_of(one) or "" for one in members]
    return None


def _last_cases(site: RewriteSite) -> Iterator[tuple[ast.stmt, ast.expr, list[str], list[str]]]:
    """The guards on one value that end a function, from the last up.

    Each comes with that value, its own strings, and those of the guards below it.
    """
    body = site.function.body if site.function else []
    below: list[str] = []
    subjects = set()
    for node in body[-2::-1] if body and isinstance(body[-1], ast.Return) else ():
        if not (case := _case_of(site, node)):
            return
        subjects.add(site.flat(case[0]))
        if len(subjects) > 1:
            return
        yield node, *case, below
        below = [*below, *case[1]]


def _values_compared_with(site: RewriteSite, subject: ast.expr) -> list[str]:
    """The strings that the repository compares a value of this name with."""
    word = word_for(subject)
    # Everything has a kind and a status, so those are told apart by their owner.
    name = re.escape(site.flat(subject)) if word in ("kind", "status", "type") else rf'\b{word}(?:"\])?'
    pattern = re.compile(rf'{name} (?:[=!]= ("\w+")|(?:not )?in \(([^()]*)\))')
    texts = (site.file, *site.surroundings.other_uses(site.path, word)) if word.isidentifier() else ()
    listed = " ".join("".join(one) for text in texts for one in pattern.findall(text))
    return list(dict.fromkeys(re.findall(r'"(\w+)"', listed)))


def add_usual_case(site: RewriteSite) -> Iterator[Rewritten]:
    """A function that tests for some values gets a test for one more, with the result that it had anyway."""
    for node, subject, own, below in site.dice.shuffled(list(_last_cases(site))):
        last = site.block(node)[-1]
        if len(lines := site.lines_of([last])) > 1 or len(lines[0]) > _LONGEST_REPEATED or "#" in lines[0]:
            return
        others = [one for one in _values_compared_with(site, subject) if f'"{one}"' not in site.top.text]
        if values := site.dice.shuffled([one for one in others if one not in (*own, *below)]):
            is_pair = len(values) > 1 and site.dice.chance(0.35)
            test = f'in ("{values[0]}", "{values[1]}")' if is_pair else f'== "{values[0]}"'
            guard = _above(site, node, [f"if {site.flat(subject)} {test}:", f"    {lines[0]}"])
            yield from site.edited(f"spell out the case of {values[0]} in {site.name}", guard)


def drop_usual_case(site: RewriteSite) -> Iterator[Rewritten]:
    """A guard goes if its cases pass all later guards, and the function's last line returns the same."""
    for node, _, own, below in _last_cases(site):
        if isinstance(node, ast.If) and isinstance(node.test, ast.Compare) and below:
            is_same = site.lines_of(node.body) == site.lines_of(site.block(node)[-1:])
            if is_same and set(own).isdisjoint(below):
                yield from _dropped(site, node)


def _result_if_empty(site: RewriteSite, rest: Sequence[ast.stmt]) -> tuple[str, str] | None:
    """If these last statements of a function only go through a list: its name, and their result if it is empty."""
    match rest:
        case [ast.Return(ast.ListComp(generators=[ast.comprehension(iter=ast.Name(name)), *_]))]:
            result = "[]"
        case [ast.Return(ast.DictComp(generators=[ast.comprehension(iter=ast.Name(name)), *_]))]:
            result = "{}"
        case [
            ast.Return(
                ast.Call(
                    ast.Name("sum" | "any" | "all" as function),
                    [ast.GeneratorExp(generators=[ast.comprehension(iter=ast.Name(name)), *_])],
                    [],
                )
            )
        ]:
            result = _RESULTS_OF_NOTHING[function]
        case [
            ast.Assign([ast.Name(total)], first) | ast.AnnAssign(ast.Name(total), value=ast.expr() as first),
            ast.For(iter=ast.Name(name), orelse=[]),
            ast.Return(ast.Name(same)),
        ] if total == same != name and site.text(first) in ("0", "[]", "{}"):
            result = site.text(first)
        case [ast.For(iter=ast.Name(name), orelse=[]), ast.Return(ast.Constant() as last)]:
            result = site.text(last)
        case _:
            return None
    return (name, result) if _is_list(site, name) else None


def _is_list(site: RewriteSite, name: str) -> bool:
    stores = site.mentions[name] - len(site.reads(name))
    if parameter := site.parameters.get(name):
        annotation = site.text(parameter.annotation) if parameter.annotation else ""
        return not stores and annotation.startswith("list[") and annotation.endswith("]")
    value = site.origin(ast.Name(name))
    is_query = isinstance(value, ast.Await) and callee(value) == "ctx.db.all"
    return stores == 1 and (is_query or isinstance(value, ast.ListComp))


def add_empty_check(site: RewriteSite) -> Iterator[Rewritten]:
    """A function returns early for an empty list, with what its loop would give."""
    body = site.function.body if site.function else []
    for rest in (body[-count:] for count in (3, 2, 1) if count <= len(body)):
        if (found := _result_if_empty(site, rest)) and f"if not {found[0]}:" not in site.top.text:
            guard = _above(site, rest[0], [f"if not {found[0]}:", f"    return {found[1]}"])
            yield from site.edited(f"return early from {site.name} without {found[0]}", guard)


def drop_empty_check(site: RewriteSite) -> Iterator[Rewritten]:
    """A check for an empty list goes, since the loop after it gives the same."""
    body = site.function.body if site.function else []
    for number, node in enumerate(body):
        match node:
            case ast.If(ast.UnaryOp(ast.Not(), ast.Name(name)), [ast.Return(ast.expr() as result)], []):
                if _result_if_empty(site, body[number + 1 :]) == (name, site.text(result)):
                    yield from _dropped(site, node)


def _conditions(site: RewriteSite) -> Iterator[tuple[ast.expr, list[str]]]:
    """The test of each `if` and conditional result, with the conditions that the guards above it make true."""
    for node in site.each(ast.stmt):
        match node:
            case ast.If(test) | ast.Return(ast.IfExp(test)) | ast.Assign(value=ast.IfExp(test)):
                if not site.is_elif(node) and site.can_restate(test) and (known := _known_at(site, node)):
                    yield test, known


def _known_at(site: RewriteSite, node: ast.stmt) -> list[str]:
    block, known, changed = site.block(node), [], {"ctx"}
    for earlier in reversed(block[: block.index(node)]):
        match earlier:
            case ast.If(test) if _is_guard(earlier):
                if changed.isdisjoint(names_in(test)) and not holds(test, ast.BoolOp, ast.IfExp):
                    known.append(negated(site, test))
            case ast.Assign([ast.Name(name)], value) if is_quiet(value):
                changed.add(name)
            case _:
                break
    return known


def add_known_condition(site: RewriteSite) -> Iterator[Rewritten]:
    """A condition repeats what an earlier guard has made sure of."""
    for test, known in _conditions(site):
        own = site.flat(test)
        if " or " in own or holds(test, ast.IfExp, ast.NamedExpr):
            continue
        for text in site.dice.shuffled(known):
            # Nobody would write `kind != "a" and kind == "b"`.
            if text not in own and not own.startswith(text.partition(" ")[0] + " "):
                edit = substitute(site, test, f"{text} and {own}")
                yield from site.edited(f"spell out a condition in {site.name}", edit)


def drop_known_condition(site: RewriteSite) -> Iterator[Rewritten]:
    """A condition loses its first part, which an earlier guard has made sure of."""
    for test, known in _conditions(site):
        match test:
            case ast.BoolOp(ast.And(), [first, *others]) if site.flat(first) in known:
                edit = substitute(site, test, joined(site, "and", others))
                yield from site.edited(f"shorten a condition in {site.name}", edit)


def _repeated_reads(site: RewriteSite) -> Iterator[tuple[ast.expr, str, str]]:
    """Each read of a key that an earlier statement has surely read, with the dictionary's name and the key."""
    reads: list[tuple[ast.expr, str, str]] = []
    for node in site.each(ast.expr) if site.function else ():
        match node:
            case ast.Subscript(ast.Name(name), ast.Constant(str()) as key, ast.Load()) | ast.Call(
                ast.Attribute(ast.Name(name), "get"), [ast.Constant(str()) as key], []
            ):
                reads.append((node, name, site.text(key)))
    for node, name, text in reads:
        others = (one for one, *same in reads if same == [name, text] and isinstance(one, ast.Subscript))
        if any(_is_read_before(site, one, node, name) for one in others):
            yield node, name, text


def _is_read_before(site: RewriteSite, first: ast.expr, second: ast.expr, name: str) -> bool:
    """Whether `first` has run whenever `second` does, and the dictionary `name` is the same and has lost no key."""
    statement, parameter = site.statement(first), site.parameters.get(name)
    if not (
        site.function and parameter and parameter.annotation and site.text(parameter.annotation) == "Json"
    ):
        return False
    if statement not in site.function.body or first.lineno >= site.statement(second).lineno:
        return False
    uses = [site.parents[one] for one in site.every if isinstance(one, ast.Name) and one.id == name]
    is_only_read = all(
        (isinstance(one, ast.Subscript) and isinstance(one.ctx, ast.Load))
        or (isinstance(one, ast.Attribute) and one.attr == "get")
        for one in uses
    )
    return is_only_read and can_run_first(site, first, first)


def add_needless_get(site: RewriteSite) -> Iterator[Rewritten]:
    """`row["kind"]` becomes `row.get("kind")`, where the key is known to be there."""
    for node, name, key in _repeated_reads(site):
        if isinstance(node, ast.Subscript):
            yield from site.edited(
                f"use .get() in {site.name}", site.module.replacing(node, f"{name}.get({key})")
            )


def drop_needless_get(site: RewriteSite) -> Iterator[Rewritten]:
    """`row.get("kind")` becomes `row["kind"]`, where the key is known to be there."""
    for node, name, key in _repeated_reads(site):
        if isinstance(node, ast.Call):
            yield from site.edited(
                f"index {name} in {site.name}", site.module.replacing(node, f"{name}[{key}]")
            )


KINDS = (
    RewriteKind(add_usual_case, "case", 0.4, redundancy="adds"),
    RewriteKind(drop_usual_case, "case", 0.15, looks_risky=True, redundancy="drops"),
    RewriteKind(add_empty_check, "empty", 0.3, redundancy="adds"),
    RewriteKind(drop_empty_check, "empty", 0.15, looks_risky=True, redundancy="drops"),
    RewriteKind(add_known_condition, "known", 0.3, redundancy="adds"),
    RewriteKind(drop_known_condition, "known", 0.15, looks_risky=True, redundancy="drops"),
    RewriteKind(add_needless_get, "get", 0.1, redundancy="adds"),
    RewriteKind(drop_needless_get, "get", 0.15, looks_risky=True, redundancy="drops"),
)
