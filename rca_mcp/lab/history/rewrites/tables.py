"""Rewrites that add an entry to a table or take one out, while every look-up gives what it gave."""

import ast
import re
from collections.abc import Iterator

from rca_mcp.lab.history.blocks import block_named, blocks_in
from rca_mcp.lab.history.rewrites.constants import sole_user
from rca_mcp.lab.history.rewrites.effects import compared, is_quiet
from rca_mcp.lab.history.rewrites.site import RewriteKind, RewriteSite, Rewritten
from rca_mcp.lab.slips.edits import bracketed_span, substitute, without_entry, without_statement
from rca_mcp.lab.slips.nodes import string_of
from rca_mcp.lab.source import Replacement, replace

_KEY = re.compile(r'"(\w+)": ')
_ARGUMENT = r"(?:[^(),\n]|\([^()\n]*\))+"
_LITERAL = r'\d[\d_]*|"[^"\\\n]*"|\((?:\d+, \d+)?\)'
_SHORTEST_TABLE = 2


def _entries(site: RewriteSite) -> dict[str, ast.expr]:
    """A table's values by key. Empty unless its keys are different strings, and it has no comment."""
    if not isinstance(table := site.value, ast.Dict) or "#" in site.top.text:
        return {}
    entries = {
        key: value for one, value in zip(table.keys, table.values, strict=True) if (key := string_of(one))
    }
    return entries if len(entries) == len(table.keys) else {}


def _without(site: RewriteSite, key: str) -> Replacement:
    assert isinstance(site.value, ast.Dict)
    return without_entry(site, site.value, list(_entries(site)).index(key))


def _with(site: RewriteSite, key: str, value: str) -> Replacement:
    assert isinstance(site.value, ast.Dict)
    keys = [one for one in site.value.keys if one]
    is_spread = site.module.lines[keys[0].lineno - 1].endswith(",")
    gap = f"\n{' ' * keys[0].col_offset}" if is_spread else " "
    if following := site.dice.choice([*keys, None]):
        start = site.module.span(following)[0]
        return Replacement(start, start, f'"{key}": {value},{gap}')
    end = bracketed_span(site, site.value.values[-1])[1]
    return Replacement(end, end, f',{gap}"{key}": {value}')


def _default_of(site: RewriteSite) -> str | None:
    """The literal `d`, if the table is only ever used as `TABLE.get(key, d)`, also in code to come."""
    own = site.file[: site.top.start] + site.file[site.top.end :]
    text = "\n".join((own, *site.surroundings.other_uses(site.path, site.name)))
    text = re.sub(r"^from [\w.]+ import (?!.* as ).*", "", text, flags=re.MULTILINE)
    defaults = re.findall(rf"\b{site.name}\b(?:\.get\({_ARGUMENT}, ({_LITERAL})\))?", text)
    return defaults[0] or None if len(set(defaults)) == 1 else None


def _related_keys(site: RewriteSite, keys: list[str]) -> list[str]:
    """The further keys of the flat tables that have most of these."""
    texts = (site.file, *site.surroundings.other_uses(site.path, keys[0]))
    blocks = (
        one.text
        for text in texts
        if f'"{keys[0]}": ' in text
        for one in blocks_in(text)
        if one.name.isupper()
    )
    tables = (_KEY.findall(one) for one in blocks if one.count("{") == 1)
    related = (key for one in tables if 2 * len(set(keys) & set(one)) > len(keys) for key in one)
    return [key for key in dict.fromkeys(related) if key not in keys]


def add_default_entry(site: RewriteSite) -> Iterator[Rewritten]:
    """A table gets an entry with the value that its look-ups fall back to."""
    if (entries := _entries(site)) and (default := _default_of(site)):
        for key in site.dice.shuffled(_related_keys(site, list(entries))):
            yield from site.edited(f"list {key} in {site.name}", _with(site, key, default))


def drop_default_entry(site: RewriteSite) -> Iterator[Rewritten]:
    """A table loses an entry with the value that its look-ups fall back to."""
    if len(entries := _entries(site)) > 1 and (default := _default_of(site)):
        for key in site.dice.shuffled([key for key, value in entries.items() if site.text(value) == default]):
            yield from site.edited(f"shorten {site.name}", _without(site, key))


def _lookups(site: RewriteSite) -> Iterator[tuple[ast.expr, str, ast.expr]]:
    """Each look-up in a table, with the table's name and the key, if the key can be computed twice."""
    for node in site.each(ast.expr) if site.function else ():
        match node:
            case ast.Subscript(ast.Name(name), key, ast.Load()) | ast.Call(
                ast.Attribute(ast.Name(name), "get"), [key] | [key, ast.Constant() | ast.Name()]
            ) if name.isupper() and is_quiet(key) and not isinstance(key, ast.Tuple):
                if site.can_restate(site.statement(node)):
                    yield node, name, key


def _special_case(
    site: RewriteSite, lookup: ast.expr, subject: ast.expr, key: str, value: str
) -> Replacement | None:
    """Gives `value` for one key, without the look-up."""
    test = f'{compared(site, subject)} == "{key}"'
    if isinstance(parent := site.parents[lookup], ast.Return):
        return site.restating(
            parent, parent, [f"if {test}:", f"    return {value}", *site.lines_of([parent])]
        )
    if any(isinstance(one, ast.IfExp) for one in site.ancestors(lookup)):
        return None
    return substitute(site, lookup, f"{value} if {test} else {site.flat(lookup)}")


def _special_case_of(
    site: RewriteSite, lookup: ast.expr, subject: ast.expr
) -> tuple[str, str, Replacement] | None:
    """If one key is given a literal just before a look-up: the key, the literal, and the edit that drops the case."""
    match parent := site.parents[lookup]:
        case ast.IfExp(test, value, same) if same is lookup:
            edit = substitute(site, parent, site.flat(lookup))
        case ast.Return():
            match next((one for one in site.block(parent) if site.following(one) is parent), None):
                case ast.If(test, [ast.Return(ast.expr() as value)], []) as guard if site.can_restate(guard):
                    edit = without_statement(site, guard)
                case _:
                    return None
        case _:
            return None
    match test, value:
        case ast.Compare(left, [ast.Eq()], [ast.Constant(str(key))]), ast.Constant():
            if site.flat(left) == site.flat(subject) and key.isidentifier():
                return key, site.text(value), edit
    return None


def _literals(site: RewriteSite) -> dict[str, str]:
    """The entries of a table whose values are literals."""
    return {key: site.text(value) for key, value in _entries(site).items() if isinstance(value, ast.Constant)}


def _fixed_literals(site: RewriteSite, name: str) -> dict[str, str]:
    """Those of a table in the function's file, if no other file names it and it is not about to change."""
    block = block_named(site.file, name)
    if not block or block.kind != "constant" or site.surroundings.other_uses(site.path, name):
        return {}
    if not site.surroundings.is_free(site.path, block):
        return {}
    return _literals(RewriteSite(site.path, site.file, block, name, site.dice, site.surroundings))


def add_copied_entry(site: RewriteSite) -> Iterator[Rewritten]:
    """A function gives one key its value from a table, before it looks the others up there."""
    for lookup, name, subject in _lookups(site):
        if isinstance(site.parents[lookup], ast.stmt) and f"{site.flat(subject)} ==" not in site.top.text:
            for key, value in site.dice.shuffled(list(_fixed_literals(site, name).items())):
                if key.isidentifier() and (edit := _special_case(site, lookup, subject, key, value)):
                    yield from site.edited(f"spell out the case of {key} in {site.name}", edit)


def drop_copied_entry(site: RewriteSite) -> Iterator[Rewritten]:
    """A special case goes, since the table that the others are looked up in gives the same."""
    for lookup, name, subject in _lookups(site):
        if case := _special_case_of(site, lookup, subject):
            key, value, edit = case
            if _fixed_literals(site, name).get(key) == value:
                yield from site.edited(f"simplify the look-up in {site.name}", edit)


def _sole_lookup(site: RewriteSite) -> tuple[RewriteSite, ast.expr, ast.expr] | None:
    """The function with a table's only look-up, that look-up, and its key."""
    if not (_entries(site) and (block := sole_user(site))):
        return None
    user = RewriteSite(site.path, site.file, block, block.name, site.dice, site.surroundings)
    return next(((user, node, key) for node, name, key in _lookups(user) if name == site.name), None)


def _both_edited(
    site: RewriteSite, summary: str, own: Replacement, user: RewriteSite, other: Replacement
) -> Iterator[Rewritten]:
    if (table := site.block_with(own)) and (function := user.block_with(other)):
        edits = (
            Replacement(one.top.start, one.top.end, text) for one, text in ((site, table), (user, function))
        )
        yield Rewritten(replace(site.file, edits), summary)


def entry_to_branch(site: RewriteSite) -> Iterator[Rewritten]:
    """An entry leaves its table, and the function with the only look-up tests for that key first."""
    if len(_entries(site)) > _SHORTEST_TABLE and (found := _sole_lookup(site)):
        for key, value in site.dice.shuffled(list(_literals(site).items())):
            if key.isidentifier() and (edit := _special_case(*found, key, value)):
                user = found[0]
                yield from _both_edited(site, f"handle {key} in {user.name}", _without(site, key), user, edit)


def branch_to_entry(site: RewriteSite) -> Iterator[Rewritten]:
    """A test for one key, just before a table's only look-up, becomes an entry of the table."""
    if (found := _sole_lookup(site)) and (case := _special_case_of(*found)):
        key, value, edit = case
        if key not in _entries(site):
            yield from _both_edited(
                site, f"move {key} into {site.name}", _with(site, key, value), found[0], edit
            )


KINDS = (
    RewriteKind(add_default_entry, "entry", 0.5, redundancy="adds"),
    RewriteKind(drop_default_entry, "entry", 0.15, looks_risky=True, redundancy="drops"),
    RewriteKind(add_copied_entry, "copy", 0.3, redundancy="adds"),
    RewriteKind(drop_copied_entry, "copy", 0.15, looks_risky=True, redundancy="drops"),
    RewriteKind(entry_to_branch, "entry", 0.6, looks_risky=True, spans_definitions=True),
    RewriteKind(branch_to_entry, "entry", 1.5, looks_risky=True, spans_definitions=True),
)
