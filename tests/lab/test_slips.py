import ast
import json
import os
import sqlite3
import subprocess
import sys
import tomllib
from dataclasses import asdict, replace
from functools import cache
from types import CodeType

import pytest

from rca_mcp.lab.application import APPLICATIONS, load_application
from rca_mcp.lab.slips import KINDS, Slip, find_slips
from rca_mcp.lab.source import definitions

APP = "services/orders/app.py"
CONFIG = "config/orders.toml"

FILES = {
    "shared/money.py": """from decimal import ROUND_HALF_UP, Decimal

DIGITS = {"EUR": 2, "USD": 2, "JPY": 0}
UNION = (
    "DE",
    # Joined last.
    "HR",
    "FR",
)


def digits_of(currency: str) -> int:
    return DIGITS.get(currency, 2)


def share(amount: int, percent: int, floor: int = 0) -> int:
    exact = Decimal(amount) * percent / 100
    return max(int(exact.quantize(1, rounding=ROUND_HALF_UP)), floor)


def cut_down(amount: int) -> int:
    return amount - amount % 5


def cut_up(amount: int) -> int:
    return amount + -amount % 5


def masked(card: str) -> str:
    return card[:4] if card else "none"
""",
    APP: """import json
from datetime import timedelta

from shared.money import UNION, cut_down, cut_up, digits_of, masked, share


@route
async def price(ctx, body, gross: int, rate: int, cap: int | None):
    sign, country = "€", body["country"].upper()
    in_union = country in UNION

    # No tax is due outside the union.
    if not in_union:
        return {"tax_minor": 0, "sign": sign}

    net = gross - body["discount_minor"]
    if body["plan"] == "pro" and net >= 500:
        net = share(net, 250)
    elif cap is None:
        net += body["fee_minor"] - rate
    try:
        digits = digits_of(body.get("currency") or "EUR")
    except (KeyError, ValueError):
        digits = 2
    tax = share(net, rate, floor=1) if rate else 0
    ctx.log.info("priced", card=masked(body["card"]), large=net > 9000)
    await ctx.cache.set(f"price:{country}:{rate}", tax, 60)
    return [sign, tax, share(net, rate, digits), digits, ctx.now + timedelta(days=2)]


@route
async def lines(ctx, skus, tenant, size):
    marks = ", ".join("?" * len(skus))
    rows = await ctx.db.all(f"SELECT * FROM items WHERE sku IN ({marks})", *skus)
    terms = await ctx.db.one(
        "SELECT rate, discount_minor, fee_minor, valid_from, valid_until FROM terms WHERE tenant = ? "
        "AND valid_from <= ? ORDER BY valid_from DESC LIMIT 1",
        tenant,
        ctx.now,
    )
    total = cut_down(size) + cut_up(tenant)
    size = min(size, 20)
    for row in rows[:size]:
        if row["free"]:
            continue
        total += row["price"] * terms["rate"]
    await ctx.db.execute("INSERT OR IGNORE INTO totals VALUES (?)", json.dumps(total))
    return [row["sku"] for row in rows if row["shown"]], total


@route
def remember(ctx, key, own):
    seen = ctx.memory.setdefault("seen", {})
    seen[key] = own or ctx.now
    while len(seen) > 50:
        del seen[next(iter(seen))]
    if ctx.flag("quick"):
        return 1
    if own:
        ctx.metrics.count("own_total")
    return 0
""",
    "sandbox/bank.py": "@route\ndef pay(amount):\n    return amount < 3\n",
    "config/defaults.toml": "[clients.default]\ntimeout_ms = 2500\n",
    "config/flags.toml": "[quick]\non = true\n",
    CONFIG: 'strict = true\nzones = ["a", "b"]\n\n[clients.bank]\n# The bank is slow.\ntimeout_ms = 4000\n',
    "migrations/orders-db/001_items.sql": "CREATE TABLE items (sku);\nCREATE INDEX by_sku ON items (sku);\n",
}

EXAMPLES = {
    "dropped_guard": 'body["country"].upper()\n\n    net = gross',
    "dropped_branch": '"]\n    if cap is None:\n',
    "collapsed_conditional": "    tax = share(net, rate, floor=1)\n",
    "dropped_condition": "    if net >= 500:\n",
    "and_for_or": '== "pro" or net >= 500:',
    "dropped_filter": '[row["sku"] for row in rows], total',
    "boundary": "net > 500",
    "none_or_empty": "elif not cap:",
    "break_for_continue": "            break\n",
    "dropped_except": '- rate\n    digits = digits_of(body.get("currency") or "EUR")\n    tax',
    "narrowed_except": "except KeyError:",
    "dropped_eviction": "ctx.now\n    if ctx.flag",
    "min_for_max": "return min(int(",
    "dropped_clamp": "return int(exact.quantize(1, rounding=ROUND_HALF_UP))\n",
    "wrong_unit": "timedelta(hours=2)",
    "dropped_zero": "share(net, 25)",
    "wrong_rounding": "from decimal import ROUND_DOWN, Decimal\n",
    "dropped_term": 'total += row["price"]\n',
    "wrong_sign": 'body["fee_minor"] + rate',
    "off_by_one": "rows[: size - 1]",
    "overwritten_total": 'total = row["price"] * terms["rate"]',
    "wrong_default": "DIGITS.get(currency, 0)",
    "required_key": "DIGITS[currency]",
    "dropped_fallback": 'digits_of(body.get("currency"))',
    "dropped_override": "seen[key] = ctx.now\n",
    "hard_coded_value": "    return 2\n",
    "short_cache_key": 'f"price:{rate}"',
    "missing_entry": '    "DE",\n    "FR",\n',
    "wrong_entry": '"JPY": 2}',
    "lost_await": '    ctx.cache.set(f"price',
    "dropped_step": "cut_up(tenant)\n    for",
    "call_in_loop": "    for row in rows[:size]:\n        terms = await ctx.db.one(\n",
    "dropped_normalisation": '"€", body["country"]\n',
    "wrong_function": "cut_up(size) + cut_up(tenant)",
    "swapped_arguments": "share(net, digits, rate)",
    "dropped_argument": "share(net, rate) if",
    "wrong_variable": "share(gross, rate, floor=1)",
    "wrong_key": 'net += body["discount_minor"]',
    "dropped_field": 'return {"sign": sign}',
    "misnamed_field": 'return {"tax": 0, "sign": sign}',
    "dropped_sql_condition": 'tenant = ? "\n        "ORDER BY valid_from DESC LIMIT 1",\n        tenant,\n    )',
    "dropped_limit": 'ORDER BY valid_from DESC",',
    "wrong_sql_order": "ORDER BY valid_from LIMIT 1",
    "sql_boundary": "valid_from < ?",
    "plain_insert": '"INSERT INTO totals',
    "query_per_item": """size):
    rows = []
    for sku in skus:
        rows += await ctx.db.all("SELECT * FROM items WHERE sku = ?", sku)
""",
    "dropped_index": "DROP INDEX by_sku;\n",
    "setting_in_wrong_unit": "timeout_ms = 4\n",
    "setting_flipped": "strict = false",
    "setting_too_low": "timeout_ms = 400\n",
    "setting_too_high": "timeout_ms = 40000\n",
    "setting_lacks_member": 'zones = ["b"]',
    "dropped_setting": 'zones = ["a", "b"]\n',
}


@cache
def sample_slips():
    return find_slips(FILES)


def first(kind, name):
    return next(slip for slip in sample_slips() if (slip.kind, slip.name) == (kind, name))


def assert_is_sound(slip, files):
    changed = slip.apply(files)
    assert [path for path in changed if changed[path] != files.get(path)] == [slip.path]
    assert slip.explanation.endswith(".") and "\n" not in slip.explanation
    assert Slip(**json.loads(json.dumps(asdict(slip)))) == slip
    new = changed[slip.path]
    if slip.path.endswith(".toml"):
        assert tomllib.loads(new) != tomllib.loads(files[slip.path])
    elif slip.path.endswith(".sql"):
        folder = slip.path.rpartition("/")[0] + "/"
        database = sqlite3.connect(":memory:")
        database.executescript("".join(changed[path] for path in sorted(changed) if path.startswith(folder)))
        database.close()
    else:
        compile(new, slip.path, "exec")
        old_trees, new_trees = trees(files[slip.path]), trees(new)
        assert list(old_trees) == list(new_trees)
        assert [name for name in old_trees if old_trees[name] != new_trees[name]] == [slip.name]
        own = next(one for one in definitions(files[slip.path]) if one.name == slip.name)
        assert slip.line == 0 if own.kind == "constant" else own.first_line < slip.line <= own.last_line
        assert own.kind == "constant" or slip.line in traced_lines(compiled(files[slip.path]))


@cache
def compiled(text):
    return compile(text, "module", "exec")


@cache
def traced_lines(code):
    inner = (traced_lines(one) for one in code.co_consts if isinstance(one, CodeType))
    return {line for *_, line in code.co_lines()}.union(*inner)


def trees(text):
    lines = text.split("\n")
    return {one.name: tree("\n".join(lines[one.first_line - 1 : one.last_line])) for one in definitions(text)}


@cache
def tree(text):
    return ast.dump(ast.parse(f"if 1:\n{text}" if text.startswith(" ") else text))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_has_an_example(kind):
    texts = [slip.apply(FILES)[slip.path] for slip in sample_slips() if slip.kind == kind]
    assert any(EXAMPLES[kind] in text for text in texts), "\n".join(texts)


def test_every_slip_changes_its_own_definition_and_nothing_else():
    for slip in sample_slips():
        assert_is_sound(slip, FILES)
    assert len({slip.id for slip in sample_slips()}) == len(sample_slips())


def test_a_dropped_guard_takes_its_comment_variable_and_import_along():
    slip = first("dropped_guard", "price")
    text = slip.apply(FILES)[APP]
    assert "union" not in text.lower()
    assert FILES[APP].split("\n")[slip.line - 1].strip().startswith('return {"tax_minor"')


def test_a_dropped_setting_takes_its_empty_table_along():
    text = first("dropped_setting", "clients.bank.timeout_ms").apply(FILES)[CONFIG]
    assert text == 'strict = true\nzones = ["a", "b"]\n'


def test_telemetry_flags_and_sandboxes_are_left_alone():
    slips = sample_slips()
    assert not {slip.path for slip in slips} & {"sandbox/bank.py", "config/flags.toml"}
    assert "masked" not in {slip.name for slip in slips}
    for slip in slips:
        text = slip.apply(FILES)[APP]
        assert "large=net > 9000" in text and 'if ctx.flag("quick"):' in text
        assert "    if own:\n        ctx.metrics" in text


@pytest.mark.parametrize(
    "body",
    [
        # A variable would be unbound.
        "if a:\n        b = 1\n    elif c:\n        b = 2\n    else:\n        raise c\n    return b\n",
        # The loop would never end.
        "while True:\n        if next(a):\n            return c\n",
    ],
)
def test_no_slip_breaks_a_function_outright(body):
    files = {APP: f"@route\ndef f(a, c):\n    {body}"}
    for slip in find_slips(files):
        assert "b = " in slip.apply(files)[APP] and "raise c" in slip.apply(files)[APP]


def test_a_clamp_over_a_spread_list_is_not_dropped():
    slips = find_slips({APP: "@route\ndef f(a, c):\n    return max(a, *c)\n"})
    assert [one.kind for one in slips if one.kind in ("dropped_clamp", "min_for_max")] in (
        [],
        ["min_for_max"],
    )


def test_a_slip_applies_after_other_functions_have_changed():
    slip = first("boundary", "price")
    rewritten = {APP: FILES[APP].replace("@route\nasync def price", "A = 1\n\n\n@route\nasync def price")}
    assert "net > 500" in slip.apply(rewritten)[APP]


@pytest.mark.parametrize("copies", [0, 2])
def test_a_slip_whose_text_is_not_there_once_is_refused(copies):
    slip = first("boundary", "price")
    files = {APP: FILES[APP].replace(slip.before, slip.before * copies)}
    assert not slip.fits(files)
    with pytest.raises(ValueError, match="exactly once"):
        slip.apply(files)


def test_an_index_can_be_dropped_only_while_it_is_there():
    slip = first("dropped_index", "by_sku")
    assert slip.location == "migrations/orders-db/002_drop_by_sku.sql:by_sku"
    assert not slip.fits(slip.apply(FILES))
    assert not replace(slip, name="by_name").fits(FILES)


APPLICATION_NAMES = sorted(path.parent.name for path in APPLICATIONS.glob("*/application.yaml"))


@pytest.mark.slow
@pytest.mark.parametrize("name", APPLICATION_NAMES)
def test_an_applications_slips_are_sound_and_pass_the_linter(name, tmp_path):
    files = load_application(APPLICATIONS / name).files
    slips = find_slips(files)
    assert len({slip.id for slip in slips}) == len(slips) > 1000
    for slip in slips[::10]:
        assert_is_sound(slip, files)
        if slip.path.endswith(".py"):
            (tmp_path / f"{slip.kind}_{slip.id}.py").write_text(slip.apply(files)[slip.path], "utf-8")
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F", tmp_path]
    linted = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert linted.returncode == 0, linted.stdout


def test_another_process_finds_the_same_slips():
    script = (
        "import json, sys; from rca_mcp.lab.slips import find_slips;"
        "print(*(slip.id for slip in find_slips(json.load(sys.stdin))))"
    )
    found = subprocess.run(
        [sys.executable, "-c", script],
        input=json.dumps(dict(reversed(FILES.items()))),
        env=os.environ | {"PYTHONHASHSEED": "7"},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert found.stdout.split() == [slip.id for slip in sample_slips()], found.stderr
