"""Rewrites that add an entry to a table or take one out, while every look-up gives what it gave."""

import ast
import re
from collections.abc import Iterator

from rca_mcp.lab.history.blocks import blocks_in
from rca_mcp.lab.history.rewrites.constants import sole_user
from rca_mcp.lab.history.rewrites.effects import compared, is_quiet
from rca_mcp.lab.history.rewrites.site import RewriteKind, RewriteSite, Rewritten
from rca_mcp.lab.slips.edits import substitute, without_entry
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
    following = site.dice.choice([one for one in site.value.keys if one])
    start = site.module.span(following)[0]
    is_spread = site.module.lines[following.lineno - 1].endswith(",")
    gap = f"\n{' ' * following.col_offset}" if is_spread else " "
    return Replacement(start, start, f'"{key}": {value},{gap}')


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


def _sole_lookup(site: RewriteSite) -> tuple[RewriteSite, ast.expr, ast.expr] | None:
    """The function with a table's only look-up, that look-up, and its key, if it can be computed twice."""
    if not (_entries(site) and (block := sole_user(site))):
        return None
    user = RewriteSite(site.path, site.file, block, block.name, site.dice, site.surroundings)
    for node in user.each(ast.expr):
        match node:
            case ast.Subscript(ast.Name(site.name), key, ast.Load()) | ast.Call(
                ast.Attribute(ast.Name(site.name), "get"), [key] | [key, ast.Constant() | ast.Name()]
            ) if is_quiet(key) and not isinstance(key, ast.Tuple) and user.can_restate(user.statement(node)):
                return user, node, key
    return None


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
    if len(entries := _entries(site)) <= _SHORTEST_TABLE or not (found := _sole_lookup(site)):
        return
    user, lookup, subject = found
    for key in site.dice.shuffled([key for key, value in entries.items() if isinstance(value, ast.Constant)]):
        test, value = f'{compared(user, subject)} == "{key}"', site.text(entries[key])
        if isinstance(parent := user.parents[lookup], ast.Return):
            edit = user.restating(
                parent, parent, [f"if {test}:", f"    return {value}", *user.lines_of([parent])]
            )
        elif isinstance(parent, ast.IfExp):
            return
        else:
            edit = substitute(user, lookup, f"{value} if {test} else {user.flat(lookup)}")
        yield from _both_edited(site, f"handle {key} in {user.name}", _without(site, key), user, edit)


def branch_to_entry(site: RewriteSite) -> Iterator[Rewritten]:
    """A test for one key, just before a table's only look-up, becomes an entry of the table."""
    if not (found := _sole_lookup(site)):
        return
    user, lookup, subject = found
    for node in user.each(ast.If):
        match node, user.following(node):
            case (
                ast.If(
                    ast.Compare(left, [ast.Eq()], [ast.Constant(str(key))]),
                    [ast.Return(ast.Constant() as value)],
                    [],
                ),
                ast.Return(same),
            ) if same is lookup and user.flat(left) == user.flat(subject) and key not in _entries(site):
                if key.isidentifier() and user.can_restate(node):
                    entry, edit = _with(site, key, user.text(value)), user.restating(node, node, [])
                    yield from _both_edited(site, f"move {key} into {site.name}", entry, user, edit)


KINDS = (
    RewriteKind(add_default_entry, "entry", 0.5, redundancy="adds"),
    RewriteKind(drop_default_entry, "entry", 0.15, looks_risky=True, redundancy="drops"),
    RewriteKind(entry_to_branch, "entry", 1.5, looks_risky=True, spans_definitions=True),
    RewriteKind(branch_to_entry, "entry", 1.5, looks_risky=True, spans_definitions=True),
)
