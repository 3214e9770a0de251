"""Whole histories of the real applications."""

import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import cache

import pytest

from rca_mcp.importers.times import micros_of
from rca_mcp.lab.application import APPLICATIONS, load_application
from rca_mcp.lab.customers import Dice
from rca_mcp.lab.history import (
    HistoryError,
    Wish,
    build_history,
    colliding_slips,
    reverted,
    working_time,
    write_repository,
)
from rca_mcp.lab.history.blocks import block_named, blocks_in
from rca_mcp.lab.history.feature_lines import FeatureLines, undo_features
from rca_mcp.lab.history.idle_settings import idle_setting_changes, with_idle_setting
from rca_mcp.lab.history.reach import services_reached
from rca_mcp.lab.history.rewriter import Rewriter
from rca_mcp.lab.history.rewrites import KINDS, RewriteSite
from rca_mcp.lab.history.rewrites.definitions import move_function
from rca_mcp.lab.history.rewrites.tables import add_copied_entry
from rca_mcp.lab.history.working_tree import WorkingTree
from rca_mcp.lab.manifest import flat_toml, manifest_of
from rca_mcp.lab.runtime.loader import Build
from rca_mcp.lab.runtime.run import Run, initial_state
from rca_mcp.lab.runtime.workload import Workload
from rca_mcp.lab.slips import Slip, find_slips
from tests.lab.test_history_git import git, reverted_by_git

pytestmark = pytest.mark.slow

NOW = datetime(2026, 3, 4, 15, tzinfo=UTC)
QUIET_FROM = NOW - timedelta(hours=6)
HOUR = timedelta(hours=1)
NAMES = ["shop", "billing"]


def application(name):
    return load_application(APPLICATIONS / name)


def built(name, seed, wishes):
    return build_history(application(name), Dice(seed), wishes, now=NOW, quiet_from=QUIET_FROM)


def slip_in(path, name, old, new):
    """A slip of the shop that changes one line."""
    lines = application("shop").files[path].splitlines(keepends=True)
    (line,) = (one for one in lines if old in one)
    return Slip("test", path, name, line, line.replace(old, new), 0, "")


@cache
def shop_history():
    wishes = [
        Wish(
            "code", NOW - HOUR, slip_in("shared/money.py", "to_usd", "amount * 1_000_000", "amount * 999_999")
        ),
        Wish("table", NOW - 50 * HOUR, slip_in("shared/money.py", "EXCHANGE_RATES", "3_070", "3_071")),
        Wish("next table", NOW - 2 * HOUR, slip_in("shared/money.py", "EXPONENTS", '"KWD": 3}', '"KWD": 2}')),
        Wish("setting", NOW - 3 * HOUR, slip_in("config/cart.toml", "cart.keep_days", "= 21", "= 2")),
        Wish("feature", NOW - 4 * HOUR, feature="german_prices"),
        Wish("near", NOW - HOUR / 2, near="services/pricing/coupons.py:refusal"),
        Wish("service", NOW, service="tax"),
    ]
    return built("shop", "quick", wishes), wishes


def test_each_wish_has_a_commit_at_its_time():
    history, wishes = shop_history()
    assert [history.commit(history.by_label[one.label]).ts for one in wishes] == [
        micros_of(one.at) for one in wishes
    ]
    assert history.feature_commits["german_prices"] == history.by_label["feature"]
    assert history.services_of(history.by_label["service"]) == ("tax",)
    sha, path = history.by_label["near"], "services/pricing/coupons.py"
    versions = (history.files_before(sha), history.commit(sha).files)
    assert len({block_named(files[path], "refusal").text for files in versions}) == 2


def test_commits_span_weeks_and_crowd_before_the_end():
    commits = shop_history()[0].commits
    times = [one.ts for one in commits]
    assert times == sorted(times) and times[-1] <= micros_of(NOW)
    assert 160 <= len(commits) <= max(200, len(application("shop").features) + 77)
    assert micros_of(NOW - timedelta(weeks=8)) <= times[0] <= micros_of(NOW - timedelta(weeks=5))
    assert 22 <= sum(ts >= micros_of(NOW - 5 * HOUR) for ts in times) <= 28
    assert sum(8 <= ts // 3_600_000_000 % 24 < 18 for ts in times) > 0.8 * len(times)


def test_only_neutral_features_without_a_migration_land_late():
    history, features = shop_history()[0], application("shop").features
    assert history.feature_commits.keys() == features.keys()
    late = [
        name
        for name, sha in history.feature_commits.items()
        if history.commit(sha).ts >= micros_of(QUIET_FROM)
    ]
    for feature in (features[name] for name in late if name != "german_prices"):
        assert feature.neutral and not any(edit.path.startswith("migrations/") for edit in feature.edits)


@pytest.mark.parametrize(("label", "text"), [("code", "999_999"), ("table", "3_071"), ("setting", "= 2\n")])
def test_a_slip_is_found_in_the_newest_code_and_goes_with_a_revert(label, text):
    history, wishes = shop_history()
    newest, slip = history.commits[-1].files, next(one.slip for one in wishes if one.label == label)
    path, first, lines = history.faulty_lines(label)
    assert text in lines and "".join(newest[path].splitlines(keepends=True)[first - 1 :]).startswith(lines)
    assert slip.location in history.location_of(label)
    assert first in history.lines_of(history.by_label[label], newest)[path]
    undone = reverted(newest, history, history.by_label[label])[path]
    assert slip.before in undone and text not in undone


def test_a_slip_is_followed_into_an_extracted_function():
    text = 'def f(a: str, b: str):\n    x = 1\n    g(a == "plus" and b == "express")\n'
    slip = Slip(
        "test",
        "services/a/b.py",
        "f",
        text.splitlines(True)[2],
        '    g(a == "plus" or b == "express")\n',
        3,
        "",
    )
    tree = WorkingTree({slip.path: text}, [], [slip], [])
    trail, text = tree.apply(slip), tree.files[slip.path]
    site = RewriteSite(slip.path, text, block_named(text, "f"), "f", Dice(""), tree)
    found = next(one for kind in KINDS if kind.family == "function" for one in kind.find(site))
    assert tree.rewrite(slip.path, found.text, "f", found.heir)
    locations = ("services/a/b.py:is_plus_or_express", "services/a/b.py:f")
    assert trail.place() == (locations, slip.path, 2, '    return a == "plus" or b == "express"\n')


@pytest.mark.parametrize(
    ("path", "services"),
    [
        ("services/tax/rates.py", {"tax"}),
        ("config/cart.toml", {"cart"}),
        ("migrations/orders-db/001_carts.sql", {"cart", "orders"}),
        ("tests/test_tax.py", set()),
        ("README.md", set()),
    ],
)
def test_a_file_reaches_the_services_that_use_it(path, services):
    files = application("shop").files
    assert set(services_reached(files, files, [path])) == services


def test_shared_code_reaches_the_services_that_import_it_through_others():
    files = {path: "" if path.endswith(".py") else text for path, text in application("shop").files.items()}
    files |= {
        "services/tax/app.py": "from shared.money import x\n",
        "shared/money.py": "from shared import clock\n",
    }
    assert services_reached(files, files, ["shared/clock.py"]) == ("tax",)
    assert services_reached(files, files, ["config/defaults.toml"]) == tuple(
        sorted(manifest_of(files).services)
    )


@pytest.mark.parametrize(
    ("wishes", "cause"),
    [
        ([Wish("a", NOW + HOUR)], "8 weeks before now"),
        ([Wish("a", NOW), Wish("a", NOW)], "two wishes have the label a"),
        ([Wish("a", NOW, feature="none")], "no feature called none"),
    ],
)
def test_wishes_that_cannot_be_met_are_refused(wishes, cause):
    with pytest.raises(HistoryError, match=cause):
        built("shop", "", wishes)


def test_two_slips_on_neighbouring_lines_are_refused():
    slips = [slip_in("shared/money.py", "EXCHANGE_RATES", old, "1") for old in ("8_800", "3_070")]
    with pytest.raises(HistoryError, match="collides"):
        built("shop", "", [Wish(one.id, NOW - timedelta(days=55), one) for one in slips])


def test_a_slip_in_the_lines_of_a_wished_feature_is_known_to_collide():
    inside = slip_in("services/payments/processors.py", "SOURCES", '"wallet": "wallet"', '"wallet": "card"')
    apart = slip_in("shared/money.py", "EXCHANGE_RATES", "3_070", "3_071")
    assert colliding_slips(application("shop"), ["rename_amount"], [inside, apart]) == {inside}
    wishes = [Wish("slip", NOW - 1300 * HOUR, inside), Wish("feature", NOW, feature="rename_amount")]
    with pytest.raises(HistoryError, match="collides"):
        built("shop", "", wishes)


@cache
def history_with_slips(name, seed):
    """With 20 slips that pass the unit tests together, in distinct definitions."""
    dice, files, chosen = Dice(f"slips {seed}"), application(name).files, {}
    for slip in dice.shuffled(all_slips(name)):
        is_wanted = len(chosen) < 20 and slip.location not in chosen and slip.fits(files)
        if is_wanted and not any(Build(slip.apply(files)).failing_tests()):
            files, chosen[slip.location] = slip.apply(files), slip
    starts = [NOW - HOUR * dice.choice([5, 48, 400]) for _ in chosen]
    wishes = [
        Wish(label, working_time(dice, start, NOW), chosen[label])
        for label, start in zip(chosen, starts, strict=True)
    ]
    return built(name, f"history {seed}", wishes)


@cache
def all_slips(name):
    return find_slips(application(name).files)


def answers(name, files):
    """What some 200 customers are answered, and what their requests store and send out."""
    workload = Workload("rewrites", NOW, 40)
    state = initial_state(
        application(name), lambda _: files, dict.fromkeys(manifest_of(files).services, ""), workload
    )
    visits = [one for minute in range(5) for one in workload.visits(application(name), minute)]
    outcomes = Run(
        application(name), lambda _: files, workload, state, visits=visits, watches=True
    ).until_idle(30)
    return {
        (one.visit.customer.id, one.request.name): (
            one.status,
            one.body,
            one.effects.stored,
            one.effects.sent_out,
        )
        for one in outcomes
    }


@cache
def pristine_answers(name):
    found = answers(name, application(name).files)
    assert len(found) > 500
    return found


@pytest.mark.parametrize("name", NAMES)
def test_every_commit_passes_its_unit_tests(name):
    history = history_with_slips(name, 0)
    assert [(one.message, test) for one in history.commits for test in Build(one.files).failing_tests()] == []


@pytest.mark.parametrize("name", NAMES)
def test_every_slip_reverts_as_in_git_and_all_together_leave_the_pristine_behaviour(name, tmp_path):
    history = history_with_slips(name, 0)
    files = newest = history.commits[-1].files
    write_repository(history, tmp_path)
    assert git(tmp_path, "rev-parse", "main").stdout.strip() == history.commits[-1].sha
    for sha in reversed(history.by_label.values()):
        undone = reverted(newest, history, sha)
        assert undone is not None and undone == reverted_by_git(tmp_path, sha)
        assert list(Build(undone).failing_tests()) == []
        files = reverted(files, history, sha)
    assert answers(name, files) == pristine_answers(name)


@pytest.mark.parametrize("name", NAMES)
def test_rewriting_every_definition_twice_keeps_behaviour(name):
    tree, dice, used = WorkingTree(application(name).files, [], [], []), Dice(name), Counter()
    for path in [one for one in tree.files if re.match(r"(services|shared)/.*\.py", one)] * 2:
        for definition in [
            one.name for one in blocks_in(tree.files[path]) if one.kind in ("function", "constant")
        ]:
            if block := block_named(tree.files[path], definition):
                site = RewriteSite(path, tree.files[path], block, definition, dice, tree)
                # The kinds that were used least go first, so that the rare ones are tried too.
                kinds = sorted(KINDS, key=used.__getitem__)
                if found := next(((kind, one) for kind in kinds for one in kind.find(site)), None):
                    used[found[0]] += tree.rewrite(path, found[1].text)
    assert len(+used) >= 35
    assert list(Build(tree.files).failing_tests()) == []
    assert answers(name, tree.files) == pristine_answers(name)


@pytest.mark.parametrize("name", NAMES)
def test_adding_and_dropping_redundant_code_keeps_behaviour(name):
    tree = WorkingTree(application(name).files, [], [], [])
    rewriter = Rewriter(tree, Dice(name))
    modules = rewriter.modules("services/", "shared/")
    rewriter.add_redundant_code(modules)
    assert answers(name, tree.files) == pristine_answers(name)
    assert len(list(iter(lambda: rewriter.drop_redundant_code(modules, 0), None))) >= 40
    assert answers(name, tree.files) == pristine_answers(name)


def test_a_function_is_not_moved_past_one_that_is_yet_to_get_a_slip():
    path, text = "services/a/b.py", "def f():\n    pass\n\n\ndef g():\n    return 1\n"
    slip = Slip("test", path, "g", "    return 1\n", "    return 2\n", 6, "")
    for slips, is_moved in (([], True), ([slip], False)):
        tree = WorkingTree({path: text}, [], slips, [])
        site = RewriteSite(path, text, block_named(text, "f"), "f", Dice(""), tree)
        assert bool(list(move_function(site))) == is_moved


def test_no_entry_is_copied_from_a_table_that_a_feature_is_yet_to_change():
    path, text = "services/a/b.py", 'T = {\n    "a": 1,\n}\n\n\ndef f(k):\n    return T[k]\n'
    place = FeatureLines("dearer", path, '    "a": 1,\n', '    "a": 2,\n', range(1, 2), 1)
    for places, is_copied in (([], True), ([place], False)):
        tree = WorkingTree({path: text}, places, [], [])
        site = RewriteSite(path, text, block_named(text, "f"), "f", Dice(""), tree)
        assert bool(list(add_copied_entry(site))) == is_copied


def test_only_the_timeout_of_a_provider_that_is_never_called_is_changed():
    files, path, dice = dict(application("shop").files), "config/notifications.toml", Dice("")
    assert "[clients.postwren]" in files[path] and not list(idle_setting_changes(files, path, [], dice))
    pristine = flat_toml(files[path])
    files[path] = with_idle_setting(files, path, [], dice)
    (added,) = flat_toml(files[path]).keys() - pristine.keys()
    (changed,) = idle_setting_changes(files, path, [], dice)
    assert {name for name, _ in flat_toml(changed).items() ^ flat_toml(files[path]).items()} == {added}
    assert not list(idle_setting_changes(files, path, [f'ctx.call("{added.split(".")[1]}"'], dice))


@pytest.mark.parametrize("name", NAMES)
def test_landing_every_feature_in_any_order_gives_the_application(name):
    own = application(name)
    tree = WorkingTree(*undo_features(own.files, own.features), [], [])
    for feature in Dice(name).shuffled(list(own.features)):
        tree.land(feature)
    assert tree.files == own.files
