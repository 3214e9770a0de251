"""Each kind of rewrite: what it makes of an example, what it must leave alone, and that behaviour stays."""

from textwrap import dedent
from types import SimpleNamespace

import pytest

from rca_mcp.lab.customers import Dice
from rca_mcp.lab.history.blocks import block_named, blocks_in
from rca_mcp.lab.history.rewrites import KINDS, RewriteSite
from rca_mcp.lab.source import definitions

BY_NAME = {kind.find.__name__: kind for kind in KINDS}
LONG = "a_rather_long_name_for_a_parameter"


def results(kind, text, name="f", elsewhere=(), seed=0):
    """Every text that a kind makes of one definition. `elsewhere` are other files."""
    around = SimpleNamespace(
        expected_words=lambda path: (),
        is_free=lambda path, block: True,
        other_uses=lambda path, word: [one for one in elsewhere if word in one],
    )
    site = RewriteSite(
        "services/a/b.py", text, block_named(text, name), name, Dice(kind + "." * seed), around
    )
    return [one.text for one in BY_NAME[kind].find(site)]


def function(body, head="f(a, b)"):
    return f"def {head}:\n" + "".join(f"    {line}\n" for line in body.split("; "))


# The kind, a function's lines before and after, and its head if that is not `f(a, b)`.
EXAMPLES = [
    (
        "rename_local",
        'seen = a; return f"{seen} seen {b.seen}"',
        'known = a; return f"{known} seen {b.seen}"',
    ),
    (
        "extract_variable",
        f"return g(total=max({LONG}, 0) + 1000000 + b)",
        f"total = max({LONG}, 0) + 1000000 + b; return g(total=total)",
    ),
    ("share_lookup", 'return a["net"] * a["net"]', 'net = a["net"]; return net * net'),
    ("inline_variable", "c = a + 1; return c * b", "return (a + 1) * b"),
    ("swap_statements", "c = a + 1; d = len(b); return c, d", "d = len(b); c = a + 1; return c, d"),
    ("split_assignment", "c, d = a, 0; return c, d", "c = a; d = 0; return c, d"),
    ("shorten_update", "a = a + 5; return a", "a += 5; return a"),
    ("de_morgan", "return not a or b != 1", "return not (a and b == 1)"),
    ("de_morgan", "if not (a < 1 or b):;     g()", "if a >= 1 and not b:;     g()"),
    ("mirror_comparison", "return a + 1 <= b", "return b >= a + 1"),
    ("swap_operands", 'return a == "x" and b != "y"', 'return b != "y" and a == "x"'),
    ("spell_out_membership", 'return b and a in ("x", "y")', 'return b and (a == "x" or a == "y")'),
    ("use_membership", 'return a != "x" and a != "y"', 'return a not in ("x", "y")'),
    ("invert_choice", "return 1 if a is None else b", "return b if a is not None else 1"),
    ("to_conditional_expression", "if a:;     return 1; return b", "return 1 if a else b"),
    ("to_if_statement", "c = 1 if a else b", "if a:;     c = 1; else:;     c = b"),
    ("invert_branches", "if a > 1:;     return b + 1; return 0", "if a <= 1:;     return 0; return b + 1"),
    ("return_early", "if b:;     a = 1; return a", "if b:;     return 1; return a"),
    ("merge_conditions", "if a:;     if b or c:;         g()", "if a and (b or c):;     g()"),
    ("merge_conditions", "if a:;     return 0; if b:;     return 0", "if a or b:;     return 0"),
    ("split_condition", "if a or b:;     return 0", "if a:;     return 0; if b:;     return 0"),
    (
        "share_condition",
        "if a == 1 and b:;     return 0; if a == 1 and c:;     return 1",
        "if a == 1:;     if b:;         return 0;     if c:;         return 1",
    ),
    ("clamp_with_builtin", "a = min(a, 14)", "if a > 14:;     a = 14"),
    ("clamp_with_builtin", "if a < b:;     a = b", "a = max(a, b)"),
    (
        "to_comprehension",
        "c = []; for x in a:;     if x < 0:;         continue;     c.append(x); return c",
        "c = [x for x in a if x >= 0]; return c",
    ),
    ("to_loop", "c = {x: b for x in a if x}", "c = {}; for x in a:;     if x:;         c[x] = b"),
    (
        "any_to_loop",
        "return any(x > b for x in a)",
        "for x in a:;     if x > b:;         return True; return False",
    ),
    (
        "continue_early",
        "for x in a:;     if x == b:;         g(x)",
        "for x in a:;     if x != b:;         continue;     g(x)",
    ),
    ("get_to_membership", "return RATES.get(a, 0)", "if a in RATES:;     return RATES[a]; return 0"),
    ("use_setdefault", 'a.setdefault("n", 3)', 'if "n" not in a:;     a["n"] = 3'),
    ("swap_arguments", "return a * g(b)", "return g(b) * a"),
    ("group_digits", "return a * 10000 + 2026", "return a * 10_000 + 2026"),
    ("onto_one_line", "return g(;     a,;     b,; )", "return g(a, b)"),
    (
        "reorder_sql_conditions",
        'ctx.db.one("SELECT n + ? FROM t WHERE x = ? AND y = ?", 1, a, b)',
        'ctx.db.one("SELECT n + ? FROM t WHERE y = ? AND x = ?", 1, b, a)',
    ),
    ("add_log_field", 'ctx.log.info("x", n=1)', 'ctx.log.info("x", n=1, sku=sku)', "f(token: str, sku: str)"),
    ("reorder_log_fields", 'ctx.log.info("x", n=a, order_id=b)', 'ctx.log.info("x", order_id=b, n=a)'),
    ("shift_bound", "return len(a) < 2", "return len(a) <= 1"),
    ("shift_bound", "return n >= 4", "return n > 3", "f(n: int)"),
    ("change_unit", "return a + timedelta(days=2)", "return a + timedelta(hours=48)"),
    ("change_unit", "return timedelta(hours=n + 1)", "return timedelta(minutes=(n + 1) * 60)", "f(n: int)"),
    ("write_as_product", "ctx.cache.set(a, b, 300)", "ctx.cache.set(a, b, 5 * 60)"),
    ("write_as_product", "return a // (5 * 60)", "return a // 300"),
    ("restate_limit", "return 2 * max(a - b, 0)", "return 2 * (a - min(a, b))", "f(a: int, b: int)"),
    ("restate_limit", "return min(a, b)", "return b if a > b else a"),
    ("restate_fallback", "c = RATES.get(a, 0)", "c = RATES[a] if a in RATES else 0"),
    ("restate_fallback", "c = a or b", "c = a if a else b"),
    ("set_field_apart", 'c = {"x": a, "y": b, "z": 1, "n": 2}', 'c = {"x": a, "y": b, "z": 1}; c["n"] = 2'),
]

# Each is added by `add_` and that name, and dropped by `drop_`: the lines without it and with it, and the head.
REDUNDANT = [
    (
        "usual_case",
        'if plan == "plus" and b:;     return 0; return 5',
        'if plan == "staff":;     return 5; if plan == "plus" and b:;     return 0; return 5',
        "f(plan, b)",
    ),
    (
        "empty_check",
        "return sum(x for x in a)",
        "if not a:;     return 0; return sum(x for x in a)",
        "f(a: list[int])",
    ),
    (
        "known_condition",
        "if a is None:;     return 0; if b:;     g()",
        "if a is None:;     return 0; if a is not None and b:;     g()",
        "f(a, b)",
    ),
    ("needless_get", 'c = a["n"]; return c + a["n"]', 'c = a["n"]; return c + a.get("n")', "f(a: Json)"),
]
EXAMPLES += [(f"add_{name}", lean, padded, head) for name, lean, padded, head in REDUNDANT]
EXAMPLES += [(f"drop_{name}", padded, lean, head) for name, lean, padded, head in REDUNDANT]

LOOKUP = "\n\n\ndef f(k):\n    return T.get(k, 0)\n"
BRANCHED = 'T = {"a": 1, "b": 2}\n\n\ndef f(k):\n    if k == "c":\n        return 3\n    return T.get(k, 0)\n'

# The kind, the definition's name, and the module before and after.
MODULES = [
    ("rename_parameter", "f", "def f(row):\n    return row\n", "def f(record):\n    return record\n"),
    (
        "rename_definition",
        "load_x",
        "def load_x():\n    pass\n\n\ndef g():\n    load_x()\n",
        "def fetch_x():\n    pass\n\n\ndef g():\n    fetch_x()\n",
    ),
    (
        "extract_constant",
        "f",
        "import re\n\n\ndef f(days):\n    return min(days, 14)\n",
        "import re\n\nMAX_DAYS = 14\n\n\ndef f(days):\n    return min(days, MAX_DAYS)\n",
    ),
    (
        "inline_constant",
        "N",
        "import re\n\nN = 14\n\n\ndef f():\n    return N\n",
        "import re\n\n\ndef f():\n    return 14\n",
    ),
    ("sort_table", "T", 'T = {"b": 1, "a": 2}\n', 'T = {"a": 2, "b": 1}\n'),
    ("annotate_table", "T", 'T = {"a": 1}\n', 'T: dict[str, int] = {"a": 1}\n'),
    ("one_item_a_line", "T", 'T = {"a": 1, "b": 2}\n', 'T = {\n    "a": 1,\n    "b": 2,\n}\n'),
    (
        "membership_to_get",
        "f",
        'T = {"a": 1}\n\n\ndef f(k):\n    if k in T:\n        return T[k]\n    return 0\n',
        'T = {"a": 1}\n\n\ndef f(k):\n    return T.get(k, 0)\n',
    ),
    (
        "extract_predicate",
        "f",
        'def f(a: str, b: str):\n    g(a == "plus" and b == "express")\n',
        'def is_plus_express(a: str, b: str) -> bool:\n    return a == "plus" and b == "express"\n\n\n'
        "def f(a: str, b: str):\n    g(is_plus_express(a, b))\n",
    ),
    (
        "extract_check",
        "f",
        "def f(n: int):\n    if n < 1:\n        raise E()\n    return n\n",
        "def check_n(n: int) -> None:\n    if n < 1:\n        raise E()\n\n\n"
        "def f(n: int):\n    check_n(n)\n    return n\n",
    ),
    (
        "extract_branch",
        "fee",
        'def fee(k: str, n: int) -> int:\n    if k == "IN":\n        m = n * 2\n        return m\n    return 0\n',
        "def in_fee(n: int) -> int:\n    m = n * 2\n    return m\n\n\n"
        'def fee(k: str, n: int) -> int:\n    if k == "IN":\n        return in_fee(n)\n    return 0\n',
    ),
    (
        "inline_function",
        "f",
        "import re\n\n\ndef f(a):\n    return a + 1\n\n\ndef g(b):\n    return f(b) * 2\n",
        "import re\n\n\ndef g(b):\n    return (b + 1) * 2\n",
    ),
    (
        "move_function",
        "f",
        "def f():\n    pass\n\n\ndef g():\n    pass\n",
        "def g():\n    pass\n\n\ndef f():\n    pass\n",
    ),
    (
        "regroup_difference",
        "f",
        "def f(a, b) -> int:\n    return a - b + 1\n",
        "def f(a, b) -> int:\n    return a - (b - 1)\n",
    ),
    (
        "swap_parameters",
        "f",
        "def f(a, b):\n    return a - b\n\n\ndef g(c):\n    return f(c, 1)\n",
        "def f(b, a):\n    return a - b\n\n\ndef g(c):\n    return f(1, c)\n",
    ),
    (
        "add_default_entry",
        "T",
        'U = {"a": 5, "b": 6}\nT = {"a": 1}' + LOOKUP,
        'U = {"a": 5, "b": 6}\nT = {"b": 0, "a": 1}' + LOOKUP,
    ),
    ("drop_default_entry", "T", 'T = {"b": 0, "a": 1}' + LOOKUP, 'T = {"a": 1}' + LOOKUP),
    ("add_copied_entry", "f", 'T = {"c": 3}' + LOOKUP, BRANCHED.replace('"a": 1, "b": 2', '"c": 3')),
    ("drop_copied_entry", "f", BRANCHED.replace('"a": 1, "b": 2', '"c": 3'), 'T = {"c": 3}' + LOOKUP),
    ("entry_to_branch", "T", 'T = {"a": 1, "c": 3, "b": 2}' + LOOKUP, BRANCHED),
    ("branch_to_entry", "T", BRANCHED.replace(', "b": 2', ""), 'T = {"c": 3, "a": 1}' + LOOKUP),
]

UNSAFE = [
    ("rename_local", "seen = a; known = b; return seen, known"),
    ("rename_local", 'seen = a; return f"{seen=}"'),
    ("extract_variable", f"return a and g(total=max({LONG}, 0) + 1000000 + b)"),
    ("extract_variable", f"return g(b.pop(), total=len(b) + {LONG} + 1000000)"),
    ("extract_variable", f"return [g(total=max({LONG}, 0) + x) for x in a]"),
    ("share_lookup", 'c = a["net"]; g(a); return c + a["net"]'),
    ("share_lookup", 'c = a["net"]; a["net"] = 1; return c + a["net"]'),
    ("share_lookup", 'return b and a["net"] * a["net"]'),
    ("inline_variable", "c = g(a); return b and c"),
    ("inline_variable", "c = a.pop(); return len(a) + c"),
    ("inline_variable", "c = g(a); while c:;     h()"),
    ("inline_variable", 'c = g(a); return f"{c}"'),
    ("swap_statements", "c = a + 1; d = c"),
    ("swap_statements", "c = len(a); d = a.pop()"),
    ("split_assignment", "a, b = b, a"),
    ("shorten_update", "a += b"),
    ("de_morgan", "return not a or b"),
    ("swap_operands", 'return a is not None and a.kind == "x"'),
    ("invert_choice", "return 1 if set(a) <= b else 0"),
    ("to_conditional_expression", "if a:;     c = 1; c = 2"),
    ("merge_conditions", "if a:;     g(); if b:;     g()"),
    ("merge_conditions", "if a:;     if b:;         g(); else:;     h()"),
    ("split_condition", "if a or b:;     g()"),
    ("to_comprehension", "c = []; for x in a:;     c.append(x); return c, x"),
    ("to_comprehension", "c = []; for x in a:;     c.append(len(c))"),
    ("to_loop", "c = [a for a in b]; return a"),
    ("to_loop", "a = [x for x in a]"),
    ("continue_early", "for x in a:;     if x:;         g();     else:;         h()"),
    ("swap_arguments", "return min(a, 0.0)"),
    ("shift_bound", "return a < 2"),
    ("change_unit", "return timedelta(days=a)"),
    ("restate_limit", "return max(a - b, 0)"),
    ("regroup_difference", "return a - b + 1"),
    ("restate_fallback", "c = a.pop() or b"),
    ("set_field_apart", 'c = {"x": a, "y": b, "z": 1, "n": len(c)}'),
    ("drop_usual_case", 'if a == "x":;     return 5; if a in ("x", "y"):;     return 0; return 5'),
    ("drop_usual_case", 'if a == "x":;     return 5; if b == "y":;     return 0; return 5'),
    ("drop_usual_case", 'if a == "x":;     return 4; if a == "y":;     return 0; return 5'),
    ("drop_empty_check", "if not a:;     return 0; return sum(x for x in a)"),
    ("drop_empty_check", "c = [x for x in a]; if not c:;     return False; return all(x for x in c)"),
    ("drop_known_condition", "if a is None:;     return 0; a = b; if a is not None and b:;     g()"),
    ("drop_known_condition", "if not a:;     return 0; a.clear(); if a and b:;     g()"),
    ("drop_known_condition", "if a is None:;     g(); if a is not None and b:;     g()"),
]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda one: one[0])
def test_a_kind_rewrites_its_example(example):
    kind, before, after, *head = example
    assert function(after, *head) in results(kind, function(before, *head), elsewhere=['plan == "staff"'])


@pytest.mark.parametrize(("kind", "name", "before", "after"), MODULES, ids=[one[0] for one in MODULES])
def test_a_kind_rewrites_its_module(kind, name, before, after):
    # An entry is added at a random place.
    assert any(after in results(kind, before, name, seed=seed) for seed in range(10))


def test_every_kind_has_an_example():
    assert {one[0] for one in (*EXAMPLES, *MODULES)} == set(BY_NAME)


@pytest.mark.parametrize(("kind", "body"), UNSAFE)
def test_a_rewrite_that_would_change_behaviour_is_not_made(kind, body):
    assert results(kind, function(body)) == []


@pytest.mark.parametrize(
    "first", ['c = b and a["n"]', 'c = a["n"]; g(a)', 'c = a["n"]; del a["n"]', 'c = a["m"]']
)
def test_get_stays_where_the_key_may_be_missing(first):
    assert results("drop_needless_get", function(f'{first}; return a.get("n")', "f(a: Json, b)")) == []


@pytest.mark.parametrize(
    ("kind", "elsewhere"),
    [
        ("rename_parameter", "f(row=1)"),
        ("rename_definition", "from a import load_x"),
        ("inline_constant", "from a import N"),
        ("inline_function", "from a import f"),
        ("sort_table", "first = [key for key in T]"),
        ("swap_parameters", "from a import f"),
        ("add_default_entry", "n = T.get(k, 1)"),
        ("drop_default_entry", "n = T[k]"),
        ("drop_default_entry", "is_known = k in T"),
        ("entry_to_branch", "from a import T"),
        ("drop_copied_entry", "T['c'] = 4"),
    ],
)
def test_what_another_file_relies_on_stays(kind, elsewhere):
    _, name, before, _ = next(one for one in MODULES if one[0] == kind)
    assert results(kind, before, name, [elsewhere]) == []


@pytest.mark.parametrize("entries", ['"c": 4', '"a": 3'])
def test_a_special_case_stays_unless_the_table_gives_the_same(entries):
    assert results("drop_copied_entry", BRANCHED.replace('"a": 1, "b": 2', entries)) == []


def test_blocks_are_the_definitions_that_the_parser_finds():
    text = dedent('''\
        """About.

        def not_code(): is here.
        """

        from a import (
            b,
        )

        # A reason.
        RATES: dict[str, int] = {
            "a": 1,
        }


        @service.route("GET", "/")
        async def f(
            a,
        ) -> int:
            sql = """
        SELECT 1"""

            return 1
        ''')
    found = [(one.name, one.lines.start + 1, one.lines.stop) for one in blocks_in(text) if one.name]
    assert found == [(one.name, one.first_line, one.last_line) for one in definitions(text)]
