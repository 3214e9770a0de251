"""Plausible names: synonyms for those that exist, and new ones that follow from an expression."""

import ast
import re
from collections.abc import Iterator

from rca_mcp.lab.history.blocks import block_named, words_in
from rca_mcp.lab.history.rewrites.site import RewriteSite
from rca_mcp.lab.slips.nodes import callee, string_of


def _table(text: str) -> dict[str, list[str]]:
    return {word: others for word, *others in map(str.split, text.split(","))}


# None adds a unit or a meaning, so that no new name misleads a reader.
_SYNONYMS = _table("""
    row record, record row, rows records, records rows, answer reply response, reply response, response reply,
    outcome result, result outcome, body payload, payload body, document doc, doc document, qty quantity,
    index position, position index, left remaining leftover, remaining left, extra additional, ref reference,
    earlier previous prior, previous prior, stored saved, saved stored, wanted requested, requested wanted,
    shown displayed, parts pieces, part piece, parameters params, moment instant, largest maximum,
    ceiling upper_bound, difference delta, divisor denominator, latest newest, newest latest, usual normal,
    removed deleted, purged deleted, matches hits, seen known, since cutoff, entry item, entries items,
    currency currency_code, currency_code currency, today current_day, seats seat_count, seat_count seats,
    places decimals, step increment, sent submitted, used consumed, exact unrounded, summary overview,
    basis_points bps, typed entered, converted exchanged, ranked ordered, tidy cleaned, worth value,
    packages package_count, net net_amount, gross gross_amount, fee fee_amount
""")
_NAME_PARTS = _table("""
    load fetch, fetch load, build make, make build, find lookup, save store, store save, check validate verify,
    validate check, note record, choose pick select, chosen selected, checked validated, wanted requested,
    shown displayed, usable valid, clean normalize, format render, insert add, purge prune, for of, of for,
    length len, max maximum, min minimum
""")
_VERBS = words_in(
    "load build find get fetch parse make new read compute choose pick format present render create"
)
_OTHER_VERBS = words_in(
    "check validate verify save store write note record put list on is has test rebuild insert"
)
_LINKS = words_in("of for from in to on by at with")
_NOUNS = words_in("""
    amount balance card cents charge code cost credit date day days descriptor discount discounts document due
    entry event factor fee grams header id items key kind label limit line lines name note number offset page
    payload period plan points postings price prices quantity rate rates reference request rows scheme share
    size statement status step summary tax terms text tier time title total totals value view year
""")
_UNITS = words_in("cents days grams seconds minutes hours months bps points micros fields seats units")


def singular(word: str) -> str:
    """An English plural's singular. Any other word comes back as it is."""
    if word.rpartition("_")[2] in _UNITS or word.endswith(("ss", "us", "is")):
        return word
    return re.sub(r"(?<=ss|us|ch)es$|(?<=x)es$|s$", "", re.sub(r"ies$", "y", word))


def plural(word: str) -> str:
    """An English noun's plural."""
    if word.endswith(("ss", "us", "x", "ch")):
        return word + "es"
    return re.sub(r"(?<![aeiou])y$", "ie", word).removesuffix("s") + "s"


def topic_of(name: str) -> str:
    """What a definition is about: `load_coupon` and `coupon_for` both give `coupon`."""
    words = name.rpartition(".")[2].lower().strip("_").split("_")
    if len(words) > 1 and words[0] in _VERBS | _OTHER_VERBS:
        words = words[1:]
    return "_".join(words[:-1] if len(words) > 1 and words[-1] in _LINKS else words)


def synonyms(name: str) -> list[str]:
    """Other names for a variable."""
    head, gap, last = name.rpartition("_")
    return _SYNONYMS.get(name) or [head + gap + one for one in _SYNONYMS.get(last, ()) if "_" not in one]


def definition_synonyms(name: str, returns_number: bool) -> Iterator[str]:
    """Other names for a function or a constant."""
    words = name.lower().split("_")
    cased = str.upper if name.isupper() else str.lower
    if len(words) > 1:
        yield from (cased("_".join([one, *words[1:]])) for one in _NAME_PARTS.get(words[0], ()))
        if words[-1] in ("for", "of", "length"):
            yield from (cased("_".join([*words[:-1], one])) for one in _NAME_PARTS[words[-1]])
    if returns_number and words[-1] in _NOUNS and words[0] not in _VERBS | _OTHER_VERBS:
        yield from (f"compute_{name}", f"{name}_for")


def word_for(node: ast.expr) -> str:
    """The word by which code refers to a value: a variable's name, an attribute or a key. It may be empty."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(str(name))):
            return name.lower()
        case ast.Call(ast.Attribute(attr="get"), [ast.Constant(str(name)), *_]):
            return name.lower()
        case ast.Call(ast.Name("int" | "str" | "abs"), [inner]):
            return word_for(inner)
    return ""


def names_for_value(node: ast.expr) -> Iterator[str]:
    """Names that say what an expression gives, best first."""
    match node:
        case ast.Await(inner) | ast.Call(ast.Name("int" | "str"), [inner]):
            yield from names_for_value(inner)
        case ast.Subscript(ast.Name(table)) | ast.Call(ast.Attribute(ast.Name(table), "get")) if (
            table.isupper()
        ):
            yield from () if "_BY_" in table else [singular(table.lower())]
        case ast.Subscript(owner, ast.Constant(str(key))) | ast.Call(
            ast.Attribute(owner, "get"), [ast.Constant(str(key)), *_]
        ):
            yield from (key, f"{word_for(owner)}_{key}" if word_for(owner) != "body" else f"requested_{key}")
        case ast.Call(ast.Attribute(attr="setting"), [ast.Constant(str(setting))]):
            yield from (setting.rpartition(".")[2], setting.replace(".", "_"))
        case ast.Call(ast.Attribute(attr="flag"), [ast.Constant(str(flag))]):
            yield f"{flag}_on"
        case ast.Call(ast.Attribute(attr="one" | "all" as method), [ast.Constant(str(sql)), *_]):
            if table_name := re.search(r"FROM (\w+)", sql):
                yield f"{singular(table_name[1])}_{'row' if method == 'one' else 'rows'}"
        case ast.Call(ast.Name("len"), [ast.Name(name)]) if singular(name) != name:
            yield f"{singular(name)}_count"
        case ast.Call(ast.Name("sum"), [ast.Name() as summed] | [ast.GeneratorExp(summed)]):
            yield f"total_{singular(word_for(summed))}"
        case ast.Call(ast.Name("sorted"), [ast.Name(name)]):
            yield f"sorted_{name}"
        case ast.Call(ast.Name(function)):
            yield from _names_for_result(function)
        case ast.ListComp(ast.Subscript() | ast.Attribute() as member) if word_for(member):
            yield plural(word_for(member))
        case ast.Compare() | ast.BoolOp():
            yield from names_for_condition(node)


def _names_for_result(function: str) -> Iterator[str]:
    first, *rest = words = function.split("_")
    if rest and first in _VERBS:
        yield "_".join(rest)
    elif rest and words[-1] in ("of", "for", "from", "in"):
        yield "_".join(words[:-1])
    elif rest and words[-1] in _NOUNS and first not in _OTHER_VERBS and _LINKS.isdisjoint(words):
        yield words[-1]


def names_for_condition(node: ast.expr) -> Iterator[str]:
    """Names that say what a condition tests."""
    match node:
        case ast.Compare(left, [ast.Eq()], [ast.Constant(str(value))]) if re.fullmatch("[A-Za-z_]+", value):
            yield f"is_{value.lower()}"
        case ast.Compare(left, [ast.IsNot()], [ast.Constant(None)]):
            yield f"has_{word_for(left)}" if not word_for(left).endswith(("_at", "_on", "_to")) else ""
        case ast.BoolOp(operator, [first, second]):
            parts = [next(names_for_condition(one), "") for one in (first, second)]
            if all(one.startswith("is_") for one in parts):
                yield (
                    parts[0]
                    + ("_" if isinstance(operator, ast.And) else "_or_")
                    + parts[1].removeprefix("is_")
                )


def names_for_place(site: RewriteSite, node: ast.expr) -> Iterator[str]:
    """Names that say what an expression is used as: its keyword, its key, or the parameter that takes it."""
    match parent := site.parents[node]:
        case ast.keyword(str(name)) if name not in ("key", "default", "start", "reverse"):
            yield name
        case ast.Dict(keys, values) if node in values:
            yield string_of(keys[values.index(node)]) or ""
        case ast.Call(ast.Name(function), arguments) if node in arguments:
            block = block_named(site.file, function)
            parameters = re.findall(r"(\w+): ", block.text.partition("->")[0]) if block else []
            yield from parameters[arguments.index(node) :][:1]
        case ast.Call(args=[*_, last]) if node is last and isinstance(node, ast.Dict):
            yield from {"ctx.publish": ["event"], "ctx.call": ["payload"]}.get(callee(parent), ())
        case ast.Compare(left, [ast.Eq()]) if isinstance(site.parents[parent], ast.Assert):
            yield "result" if node is left else "expected"
