import json
from dataclasses import dataclass
from datetime import datetime, timedelta

import pytest

from rca_mcp.analysis.window import from_micros
from rca_mcp.domain.capabilities import Capabilities
from rca_mcp.episode import Episode
from rca_mcp.importers.code import write_history
from rca_mcp.incident import Incident
from rca_mcp.results.base import MAX_TEXT_CHARS
from rca_mcp.snapshot import Snapshot
from rca_mcp.snapshot.rows import DeployRow
from rca_mcp.tools import TOOLS
from tests.code.repositories import HOUR, NOON, History, import_code, read, texts

ORDERS = "services/orders/app.py"
CART = "cart/src/main/java/com/acme/Cart.java"
OTHERS = [
    *(CART, "cart/src/main/java/com/old/Cart.java", "services/catalog/app.py", "pay/internal/db/pool.go"),
    *("pay/cache/pool.go", "Shop/Controllers/HomeController.cs", "ui/src/cart.ts", "app/models/user.rb"),
    *("src/Mailer.php", "src/main.rs"),
]


def source(marked=""):
    return "".join(
        f"{marked if n == 18 and marked else f'line {n}'} create total Get Index send\n" for n in range(1, 41)
    )


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """orders gets a bad commit at 11:20 and is rolled back at 11:40. The fix comes after the data ends."""
    folder, history = tmp_path_factory.mktemp("shop"), History()
    long = {"long.txt": "".join(f"row {n} {'x' * 90}\n" for n in range(300))}
    history.add("Start", dict.fromkeys([ORDERS, *OTHERS], source()) | long, NOON - 30 * HOUR)
    history.add("Lock", {ORDERS: source("LOCK TABLE")}, NOON - 20 * HOUR)
    history.add("Reword", {"README.md": "Shop\n"}, NOON - 19 * HOUR)
    history.add("Fix", {ORDERS: source("the fix"), "fix.py": "the fix\n"}, NOON + HOUR)
    repository, (start, _, bad, _) = history.save(folder / "shop"), history.shas
    deploys = [(NOON - 25 * HOUR, service, start[:7]) for service in ("orders", "catalog", "cart")]
    deploys += [
        (NOON - 2400, "orders", bad),
        (NOON - 1200, "orders", start),
        (NOON - 600, "cart", "deadbeef"),
    ]
    deploys += [(NOON - 600, "catalog", bad)]
    seen = [("catalog", start, at) for at in range(-HOUR, 1, 20)] + [
        ("pay", start, at) for at in range(-HOUR, 1, 20)
    ]
    seen += [("pay", bad, at) for at in range(-590, 1, 20)]
    logs = [
        {"time": NOON + at, "service": service, "message": "ok", "service.version": sha[:8]}
        for service, sha, at in seen
    ]
    return import_code(folder, [repository], deploys, logs)[0].incident.snapshot, history.shas


@pytest.fixture
def episode(shop):
    return Episode(Incident("shop", shop[0]))


def test_a_frame_leads_to_its_line_its_commit_and_the_deploy(episode, shop):
    step = episode.call(
        "read_code", path=f'File "/srv/releases/abc/{ORDERS}", line 18, in create', at="11:30"
    )
    assert "deployed to orders at 11:20:00." in step.text
    assert ">18| LOCK TABLE" in step.text
    assert "Warning" not in step.text
    before, guilty, _ = step.data["blame"]
    assert (guilty["first"], guilty["last"], guilty["sha"], guilty["author"]) == (18, 18, shop[1][1], "Zoë")
    assert (guilty["deployed_at"], before["sha"]) == ("2026-03-14T11:20:00Z", shop[1][0])


def test_a_rollback_shows_the_older_code_unless_the_frame_names_its_release(episode, shop):
    step = episode.call("read_code", service="orders", path="app.py:18")
    assert f"deployed to orders at 11:40:00, a rollback from {shop[1][2][:10]}" in step.text
    assert "LOCK" not in step.text
    step = episode.call("read_code", path=f"/srv/releases/{shop[1][2][:7]}/{ORDERS}:18")
    assert ">18| LOCK" in step.text
    assert f"orders now runs {shop[1][0][:10]}" in step.text


@pytest.mark.parametrize(
    ("service", "version", "words"),
    [
        ("web", 2, "no deploy of web is recorded"),
        ("catalog", 2, "never seen running"),
        ("pay", 2, "instances of pay run different versions"),
        ("cart", 2, "cart got deadbeef at 11:50:00, whose code is not stored"),
        (None, 2, "this may not be what runs"),
    ],
)
def test_doubts_about_the_version_are_said(episode, shop, service, version, words):
    step = episode.call("read_code", service=service)
    assert words in step.text
    assert step.data["versions"][0]["sha"] == shop[1][version]


def test_the_version_before_an_inferred_deploy_is_the_one_that_it_replaced(episode, shop):
    (version,) = read(episode, service="pay", at="11:30")["versions"]
    assert (version["sha"], version["basis"], version["doubts"]) == (shop[1][0], "before_deploy", [])


@pytest.mark.parametrize(
    ("frame", "path"),
    [
        (f"…/{ORDERS}:18 in create", ORDERS),
        (
            f'Traceback:\n  File "/a/{ORDERS}", line 18, in create\n  File "/v/site-packages/x/app.py", line 2',
            ORDERS,
        ),
        ("\tat com.acme.Cart.total(Cart.java:18)", CART),
        ("com.acme.Cart.total(Cart.java:18) ~[app.jar:1.0]", CART),
        ("Cart.java:18 in com.acme.Cart.total", CART),
        ("\tgithub.com/acme/pay/internal/db/pool.go:18 +0x1d", "pay/internal/db/pool.go"),
        ("main.(*Pool).Get(0x1)\n\t/build/cache/pool.go:18 +0x1d", "pay/cache/pool.go"),
        (
            r"at Shop.HomeController.Index() in C:\My Src\shop\Controllers\HomeController.cs:line 18",
            OTHERS[5],
        ),
        (r"D:\a\Shop\Controllers\HomeController.cs:18", OTHERS[5]),
        ("    at async total (file:///app/src/cart.ts:18:7)", "ui/src/cart.ts"),
        ("total@webpack:///./src/cart.ts:18:7", "ui/src/cart.ts"),
        ("from /rails/app/models/user.rb:18:in 'User#total'", "app/models/user.rb"),
        ("#0 /var/www/src/Mailer.php(18): Smtp->send()", "src/Mailer.php"),
        ("thread 'main' panicked at src/main.rs:18:5:", "src/main.rs"),
        ("             at ./src/main.rs:18:5", "src/main.rs"),
        (f"https://example.com/acme/shop/blob/main/{ORDERS}#L18", ORDERS),
    ],
)
def test_frames_of_every_runtime_are_resolved(episode, frame, path):
    step = episode.call("read_code", path=frame)
    assert (step.data.get("path"), step.data.get("line")) == (path, 18), step.text
    assert "this file has no" not in step.text


def test_a_frame_that_fits_badly_is_not_guessed_at(episode):
    data = read(episode, path="app.py:18")
    assert data["ambiguous"]
    assert [one["path"] for one in data["files"]] == ["services/catalog/app.py", ORDERS]
    for frame, words in {
        'File "/v/site-packages/flask/app.py", line 18, in run': "in a library",
        "/srv/other/user.rb:18": "only the file's name matches",
        f"{ORDERS}:99": "past the end of this file",
        f"{ORDERS}:18 in vanished": "has no vanished",
        "usr.rb": "Nearest names: user.rb",
    }.items():
        assert words in episode.call("read_code", path=frame).text


def test_listing_and_search(episode):
    def found(**arguments):
        return [(one["path"], one["number"]) for one in read(episode, **arguments)["matches"]]

    assert [one["path"] for one in read(episode, path="services/")["files"]] == [
        "services/catalog/app.py",
        ORDERS,
    ]
    assert read(episode, path="**/*.go")["total"] == read(episode, path="java")["total"] == 2
    for glob in ("services/*/app.py", "**/app.py", "pay/*/pool.go"):
        step = episode.call("read_code", path=glob)
        assert (len(step.data["files"]), "ambiguous" in step.text) == (2, False)
    assert found(search="lock table") == found(search="/^LOCK\\s+T/") == [(ORDERS, 18)]
    assert found(search="lock table", service="orders") == found(search="line (") == []
    assert found(search="line 7 ", service="orders")[0] == (ORDERS, 7)
    assert found(search="line 7 ", path="*.rs") == [("src/main.rs", 7)]


@pytest.mark.parametrize(("arguments", "field"), [({"blame": True}, "lines"), ({"search": "row"}, "matches")])
def test_pages_give_every_line_once(episode, arguments, field):
    numbers, cursor = [], None
    while cursor or not numbers:
        step = episode.call("read_code", path="long.txt", cursor=cursor, **arguments)
        assert len(step.text) <= MAX_TEXT_CHARS
        numbers, cursor = numbers + [one["number"] for one in step.data[field]], step.data["next_cursor"]
    assert numbers == list(range(1, 301))


def test_ranges_and_bad_arguments(episode, shop):
    for lines, first, last in (
        ("3-5", 3, 5),
        ([3, 5], 3, 5),
        ("L38-", 38, 40),
        (1, 1, 13),
        ("39-900", 39, 40),
    ):
        shown = read(episode, path=ORDERS, lines=lines)["lines"]
        assert (shown[0]["number"], shown[-1]["number"]) == (first, last)
    for arguments, words in (
        ({"path": ORDERS, "lines": "41-50"}, "the file has 40 lines"),
        ({"path": ORDERS, "lines": "top"}, "is not a range"),
        ({"blame": True}, "need one file"),
        ({"search": "/(/"}, "not a regular expression"),
        ({"at": "yesterday"}, "is not a time"),
        ({"at": "-9d"}, "No stored version is as old"),
        ({"at": shop[1][1]}, "are not stored"),
        ({"at": shop[1][3]}, "No stored commit"),
        ({"at": "+2h"}, "later than the incident's clock"),
    ):
        step = episode.call("read_code", **arguments)
        assert step.is_error
        assert words in step.text


def test_several_repositories_are_told_apart(tmp_path):
    histories = {name: History() for name in ("a/web", "b/web", "library")}
    for name, history in histories.items():
        history.add("Start", {"main.py": f"{name}\n", f"{name[0]}.py": "x\n"}, NOON - 2 * HOUR)
        history.save(tmp_path / name)
    deploys = [(NOON - HOUR, "web", histories["b/web"].shas[0])]
    episode, _ = import_code(tmp_path, [tmp_path / name for name in histories], deploys)
    candidates = read(episode, path="main.py")["files"]
    assert [one["path"] for one in candidates] == ["library/main.py", "web/main.py", "web-2/main.py"]
    assert texts(read(episode, service="web", path="/app/main.py:1")) == ["b/web"]
    assert read(episode, service="web", path="l.py")["versions"][0]["repository"] == "library"


@dataclass
class StillSystem:
    clock: datetime

    def wait(self, minutes):
        pass


def test_nothing_later_than_a_moving_clock_shows(tmp_path):
    history, snapshot = History(), Snapshot.in_memory()
    history.add("Start", {"app.py": "old\n"}, NOON - HOUR)
    history.add("Plum", {"app.py": "old\nplum\n", "plum.py": "plum\n"}, NOON + 60)
    first, later = history.in_memory()
    write_history(snapshot.writer(), [first, later])
    snapshot.writer().write(DeployRow(one.ts, "web", None, one.sha) for one in (first, later))
    system = StillSystem(from_micros(NOON * 10**6))
    episode = Episode(Incident("live", snapshot, system=system, capabilities=Capabilities(data_grows=True)))
    calls = [
        {},
        {"search": "/pl.m/"},
        {"path": "app.py", "blame": True},
        {"at": later.sha[:8]},
        {"at": "+30s"},
    ]
    calls = [("read_code", call | {"service": "web"}) for call in calls]
    calls += [
        ("run_sql", {"query": f"FROM code_{name}"})
        for name in ("commits", "edits", "versions", "files", "blobs")
    ]

    def shows_later_code():
        answers = (episode.call(tool, **arguments).text.lower() for tool, arguments in calls)
        return [any(word in text for word in ("plum", later.sha[:10])) for text in answers]

    assert not any(shows_later_code())
    system.clock += timedelta(minutes=2)
    assert all(shows_later_code())


def test_the_schema_is_small():
    tool = TOOLS["read_code"]
    assert (
        len(
            json.dumps({"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema})
        )
        <= 850
    )
