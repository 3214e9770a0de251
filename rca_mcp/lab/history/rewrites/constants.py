"""Rewrites that make, remove or rearrange a module's constants."""

import ast
import re
from collections.abc import Iterator

from rca_mcp.lab.history.blocks import Block, blocks_in, words_in
from rca_mcp.lab.history.rewrites.naming import plural, singular, topic_of, word_for
from rca_mcp.lab.history.rewrites.site import RewriteKind, RewriteSite, Rewritten
from rca_mcp.lab.slips.layout import STRING, laid_out
from rca_mcp.lab.slips.nodes import callee, number_of, string_of
from rca_mcp.lab.source import LINE_LENGTH, Replacement, last_line, replace

_STATEMENT = re.compile(r"(SELECT|DELETE)\b.*? FROM (\w+)|(INSERT)\b.*? INTO (\w+)|(UPDATE) (\w+)")


def extract_constant(site: RewriteSite) -> Iterator[Rewritten]:
    """A literal whose use suggests a name moves to the top of the module."""
    for node in site.each(ast.expr) if site.function else ():
        members = node.elts if isinstance(node, ast.Tuple) else [node]
        if not members or not all(isinstance(one, ast.Constant) for one in members):
            continue
        name = site.new_global(one.upper() for one in _names_for_literal(site, node))
        if (
            not name
            or last_line(node) > node.lineno
            or len(line := f"{name} = {site.text(node)}") > LINE_LENGTH
        ):
            continue
        block = site.block_with(site.module.replacing(node, name))
        if block and (addition := _among_constants(site, line + "\n")):
            text = replace(site.file, [addition, Replacement(site.top.start, site.top.end, block)])
            summary = site.dice.choice(
                ("add the constant {0}", "move a literal of {1} to {0}", "extract {0}")
            )
            yield Rewritten(text, summary.format(name, site.name), name)


def _names_for_literal(site: RewriteSite, node: ast.expr) -> Iterator[str]:
    topic, is_number = topic_of(site.name), abs(number_of(node) or 0) > 1
    match parent := site.parents[node]:
        case ast.Call(ast.Attribute(owner, "get" | "setdefault"), [key, default]) if node is default:
            subject = string_of(key) or (singular(word_for(owner)) if site.text(owner).isupper() else "")
            if number_of(node) or string_of(node):
                yield f"default_{subject}"
        case ast.Call(ast.Name("min" | "max" as bound), [other, last]) if node is last and is_number:
            if word_for(other):
                yield f"{'max' if bound == 'min' else 'min'}_{word_for(other)}"
        case ast.Call(args=[_, _, last]) if node is last and callee(parent) == "ctx.cache.set":
            yield f"{topic}_cache_seconds"
        case ast.Call() if callee(parent).startswith("ctx.db.") and node is parent.args[0]:
            if found := _STATEMENT.match(string_of(node) or ""):
                yield from site.dice.shuffled(["_".join(filter(None, found.groups())), f"{site.name}_sql"])
        case ast.keyword("days" | "hours" | "minutes" | "seconds" as unit) if is_number:
            yield f"{topic.removesuffix('_' + unit)}_{unit}"
        case ast.Compare(left, [ast.In() | ast.NotIn()]) if isinstance(node, ast.Tuple) and word_for(left):
            yield from (f"{one}_{plural(word_for(left))}" for one in _what_members_are(site, parent))
        case ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()]) if is_number and word_for(left):
            yield f"{word_for(left)}_threshold"
        case ast.comprehension(ast.Name("name" | "field" | "key")) if isinstance(node, ast.Tuple):
            yield f"{topic.removesuffix('_fields')}_fields"


def _what_members_are(site: RewriteSite, test: ast.Compare) -> Iterator[str]:
    """An adjective for the values that a test with `in` lists, if its use gives one."""
    match site.parents[test], test.ops[0]:
        case (ast.Call(ast.Name("require")), ast.In()) | (ast.If(body=[ast.Raise()]), ast.NotIn()):
            yield "allowed"
        case ast.Return(), ast.In() if site.name.startswith("is_"):
            yield site.name.removeprefix("is_")


def _among_constants(site: RewriteSite, line: str) -> Replacement | None:
    """Adds a line after the constants at the top of the file, or else after its imports."""
    place, is_spaced = None, not re.search(r"[^\n]\n[A-Z_]+(: .*)? = ", re.sub(r"#.*\n", "", site.file))
    for block in blocks_in(site.file):
        if block.kind == "constant" and block.name.isupper():
            place = Replacement(block.end, block.end, "\n" * is_spaced + line)
        elif block.text.startswith(("from ", "import ")):
            place = Replacement(block.end, block.end, "\n" + line)
        elif block.kind in ("function", "class"):
            break
    return place


def sole_user(site: RewriteSite) -> Block | None:
    """The function that holds the only mention of a private definition, if that is in its code."""
    if len(re.findall(rf"\b{site.name}\b", site.file)) != 2 or not site.is_private:
        return None
    users = (one for one in blocks_in(site.file) if one.kind == "function" and one.start != site.top.start)
    user = next((one for one in users if site.name in words_in(one.text)), None)
    return user if user and site.name in words_in(re.sub(rf"{STRING}|#.*", "", user.text)) else None


def inline_constant(site: RewriteSite) -> Iterator[Rewritten]:
    """A number or string that is named once, with no comment, and used once, is written where it is used."""
    is_bare = site.top.comments_start == site.top.start and "#" not in site.top.text
    if not (isinstance(site.value, ast.Constant) and is_bare and (user := sole_user(site))):
        return
    literal = site.text(site.value)
    inlined = re.sub(rf"(?<!\.)\b{site.name}\b(?!\.)", lambda _: literal, user.text)
    if inlined != user.text and "\n" not in literal and (text := laid_out(user.text, inlined)):
        is_alone = site.file.endswith("\n\n", 0, site.top.start) and site.file.startswith("\n", site.top.end)
        edits = [
            Replacement(site.top.start - is_alone, site.top.end, ""),
            Replacement(user.start, user.end, text),
        ]
        yield Rewritten(replace(site.file, edits), f"inline {site.name}, which is used once", user.name)


def sort_table(site: RewriteSite) -> Iterator[Rewritten]:
    """A table that is only looked up in gets its keys in alphabetical order."""
    table = site.value
    if not isinstance(table, ast.Dict) or "#" in site.top.text or not _is_only_looked_up(site):
        return
    keys = [key for key in table.keys if key and string_of(key)]
    if len(keys) == len(table.keys) == len({string_of(key) for key in keys}):
        spans = [
            (site.module.span(key)[0], site.module.span(value)[1])
            for key, value in zip(keys, table.values, strict=True)
        ]
        entries = [site.top.text[start:end] for start, end in spans]
        if entries != sorted(entries) and all(one.count("(") == one.count(")") for one in entries):
            edits = (Replacement(*span, entry) for span, entry in zip(spans, sorted(entries), strict=True))
            yield from site.edited(f"sort {site.name} by key", *edits)


def _is_only_looked_up(site: RewriteSite) -> bool:
    name = site.name
    harmless = re.compile(rf"^{name}\b|\b{name}(\[|\.get\()|^(?!.*\bfor\b).* in {name}\b|^from |^ +{name},$")
    texts = (site.file, *site.surroundings.other_uses(site.path, name))
    lines = (line for text in texts for line in text.split("\n") if name in line)
    return all(
        line.count(name) == 1 and harmless.search(line) and line.strip() != f"{name}," for line in lines
    )


def annotate_table(site: RewriteSite) -> Iterator[Rewritten]:
    """A table of plain values gets its type."""
    if isinstance(site.node, ast.Assign) and isinstance(table := site.value, ast.Dict):
        types = [
            {type(one.value).__name__ if isinstance(one, ast.Constant) else "" for one in side}
            for side in (table.keys, table.values)
        ]
        if all(one in ({"str"}, {"int"}) for one in types):
            annotated = f"{site.name}: dict[{types[0].pop()}, {types[1].pop()}]"
            yield from site.edited(
                f"annotate {site.name}", site.module.replacing(site.node.targets[0], annotated)
            )


KINDS = (
    RewriteKind(extract_constant, "constant", 2, repeats=True),
    RewriteKind(inline_constant, "constant", 0.3, looks_risky=True),
    RewriteKind(sort_table, "order", 2, looks_risky=True),
    RewriteKind(annotate_table, "annotation", 1, is_local=True),
)
