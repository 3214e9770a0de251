"""Rewrites that give something another name."""

import ast
import re
from collections.abc import Iterator

from rca_mcp.lab.history.blocks import blocks_in, global_names, words_in
from rca_mcp.lab.history.rewrites.naming import definition_synonyms, names_for_value, synonyms
from rca_mcp.lab.history.rewrites.site import RewriteKind, RewriteSite, Rewritten
from rca_mcp.lab.slips.layout import STRING, laid_out
from rca_mcp.lab.source import Replacement, replace, walk


def rename_local(site: RewriteSite) -> Iterator[Rewritten]:
    """A local variable gets a synonym, or a name that follows from its value."""
    stored = (one for one in site.each(ast.Name) if isinstance(one.ctx, ast.Store))
    for node in {one.id: one for one in stored if one.id not in site.parameters}.values():
        names = site.dice.shuffled(synonyms(node.id))
        if (
            isinstance(value := site.origin(node), ast.Await | ast.JoinedStr)
            and site.mentions[node.id] == len(site.reads(node.id)) + 1
        ):
            names[:0] = [one for one in names_for_value(value) if one.endswith(f"_{node.id}")]
            if node.id == "key" and "ctx.cache.get(key)" in site.top.text:
                names = ["cache_key"]
        yield from _renamed(site, node.id, names)


def rename_parameter(site: RewriteSite) -> Iterator[Rewritten]:
    """A parameter that no caller passes by name gets a synonym."""
    if site.is_entry:
        return
    for name in site.dice.shuffled([one for one in site.parameters if synonyms(one)]):
        users = [site.file, *site.surroundings.other_uses(site.path, site.name)]
        by_name = re.compile(rf"\b{name}=|\b{site.name}\([^\n]*\*\*")
        if not any(by_name.search(text) for text in users):
            yield from _renamed(site, name, site.dice.shuffled(synonyms(name)))


def rename_definition(site: RewriteSite) -> Iterator[Rewritten]:
    """A function or constant that only its own file uses gets another name."""
    returns = site.function.returns if site.function else None
    names = definition_synonyms(site.name, isinstance(returns, ast.Name) and returns.id == "int")
    if not (new := site.new_global(site.dice.shuffled(list(names)))) or not site.is_private:
        return
    edits = []
    for block in (one for one in blocks_in(site.file) if site.name in words_in(one.text)):
        strings = " ".join(re.findall(STRING, block.text))
        if site.name in words_in(strings) or re.search(
            rf"\.{site.name}\b|\b{site.name}[=:]\s?\w", block.text
        ):
            return
        if not (text := laid_out(block.text, re.sub(rf"\b{site.name}\b", new, block.text))):
            return
        edits.append(Replacement(block.start, block.end, text))
    yield Rewritten(replace(site.file, edits), f"rename {site.name} to {new}", new)


def _renamed(site: RewriteSite, old: str, names: list[str]) -> Iterator[Rewritten]:
    new = site.new_local(names)
    if not new or old in global_names(site.file) or f" as {old}:" in site.top.text:
        return
    edits = []
    for node in walk(site.node):
        if (
            isinstance(node, ast.Name | ast.arg)
            and (node.id if isinstance(node, ast.Name) else node.arg) == old
        ):
            start = site.module.span(node)[0]
            edits.append(Replacement(start, start + len(old), new))
        elif isinstance(node, ast.JoinedStr):
            if (inside := _in_formatted_string(site, node, old, new)) is None:
                return
            edits += inside
    edits += [Replacement(*found.span(), f"`{new}`") for found in re.finditer(f"`{old}`", site.top.text)]
    yield from site.edited(f"rename {old} to {new} in {site.name}", *edits)


def _in_formatted_string(
    site: RewriteSite, node: ast.JoinedStr, old: str, new: str
) -> list[Replacement] | None:
    """The edits that rename a variable between an f-string's braces. None if the text leaves any doubt."""
    start, text = site.module.span(node)[0], site.text(node)
    name = re.compile(rf"""(?<![\w.'"]){old}(?![\w'"=])""")
    found = [one for field in re.finditer(r"\{[^{}]*\}", text) for one in name.finditer(text, *field.span())]
    if len(found) != sum(isinstance(one, ast.Name) and one.id == old for one in ast.walk(node)):
        return None
    return [Replacement(start + one.start(), start + one.end(), new) for one in found]


KINDS = (
    RewriteKind(rename_local, "rename", 2),
    RewriteKind(rename_parameter, "rename", 0.6),
    RewriteKind(rename_definition, "rename definition", 0.8),
)
