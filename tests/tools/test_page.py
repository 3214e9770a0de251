"""Results fit a context window, and a cut one leads to all the rest."""

import json
from itertools import product

import pytest

from rca_mcp.domain.capabilities import Capabilities
from rca_mcp.episode import Episode
from rca_mcp.incident import Incident
from tests.shop import add, at, episode_of, line, series, snapshot_of

SERVICES = [f"service-{chr(97 + i // 26)}{chr(97 + i % 26)}-with-a-long-name" for i in range(300)]
DIFF = "\n".join(f"+line {i} " + "x" * 60 for i in range(600))


@pytest.fixture(scope="module")
def big():
    snapshot = snapshot_of(
        logs=[
            line(i, name, "error", "boom " + "y" * 5000, detail="z" * 5000) for i, name in enumerate(SERVICES)
        ],
        metrics=[row for name in SERVICES for row in series(name, "cpu_pct", [1, 1, 1, 1, 90, 90])],
        spans=[
            {"ts": at(299), "trace_id": "t", "span_id": name, "service": name, "name": "op", "duration_ms": 1}
            for name in SERVICES
        ],
        edges=[{"caller": SERVICES[0], "callee": name} for name in SERVICES[1:]]
        + [{"caller": SERVICES[1], "callee": SERVICES[2]}],
        commits=[
            {"ts": at(i), "sha": f"{i:07}a", "message": "m" * 900, "files": SERVICES, "diff": DIFF}
            for i in range(300)
        ],
        deploys=[{"ts": at(i), "service": name, "version": "v" * 500} for i, name in enumerate(SERVICES)],
        alerts=[
            {"ts": at(200), "service": name, "id": name, "state": "firing", "message": "m" * 900}
            for name in SERVICES
        ],
    )
    with Episode(Incident("big", snapshot)) as episode:
        yield episode


def all_pages(episode, tool, **arguments):
    cursor = None
    while True:
        step = episode.call(tool, **arguments, cursor=cursor)
        assert not step.is_error, step.text
        assert len(step.text) <= 8000
        assert len(json.dumps(step.data)) <= 80_000
        yield step
        cursor = step.data["next_cursor"]
        assert step.data["truncated"] == bool(cursor) == (f'cursor="{cursor}"' in step.text)
        if not cursor:
            return


@pytest.mark.parametrize(
    ("tool", "arguments", "field"),
    [
        ("get_status", {}, "alerts"),
        ("get_status", {}, "services"),
        ("check_logs", {"limit": 10_000}, "patterns"),
        ("check_logs", {"view": "lines"}, "lines"),
        ("check_metrics", {}, "series"),
        ("check_traces", {}, "operations"),
        ("check_traces", {"trace_id": "t"}, "spans"),
        ("check_dependencies", {}, "edges"),
        ("query_commits", {}, "commits"),
        ("check_changes", {}, "changes"),
    ],
)
def test_following_the_cursor_gives_every_row_once(big, tool, arguments, field):
    pages = list(all_pages(big, tool, **arguments))
    rows = [json.dumps(row) for page in pages for row in page.data[field]]
    assert len(pages) > 1
    assert len(rows) == len(set(rows)) == 300


def test_later_pages_go_on_with_the_first_pages_ranking_when_new_samples_would_change_it():
    def jumps(names, height):
        return [row for name in names for row in series(name, "cpu_pct", [1, 1, 1, 1, height, height])]

    snapshot = snapshot_of(metrics=jumps(SERVICES[:30], 40))
    with Episode(Incident("growing", snapshot, capabilities=Capabilities(data_grows=True))) as episode:
        first = episode.call("check_metrics").data
        add(snapshot, "metrics", jumps(SERVICES[30:33], 99))
        assert episode.call("check_metrics", since="-1h").data["truncated"]
        second = episode.call("check_metrics", cursor=first["next_cursor"]).data
        assert sorted(one["service"] for one in first["series"] + second["series"]) == SERVICES[:30]
        assert episode.call("check_metrics").data["total"] == 33


def test_a_later_page_finds_its_lines_after_new_ones_have_merged_their_patterns():
    def failures(minute, users):
        stack = (
            'Traceback (most recent call last):\n  File "/app/{0}.py", line 3, in {0}\n    x()\nKeyError: 1'
        )
        text = "could not load the profile of user {} from store"
        return [line(minute, "api", "error", text.format(user), stack=stack.format(user)) for user in users]

    users = ["".join(parts) for parts in product("ghklm", "ou", ["rn", "st", "ny"])]
    snapshot = snapshot_of(logs=failures(0, users[:10]))
    with Episode(Incident("growing", snapshot, capabilities=Capabilities(data_grows=True))) as episode:
        first = episode.call("check_logs", view="exceptions", limit=6).data
        add(snapshot, "logs", failures(1, users[10:]))
        second = episode.call("check_logs", view="exceptions", limit=6, cursor=first["next_cursor"]).data
    assert len({one["record"] for one in first["exceptions"] + second["exceptions"]}) == 10


def test_a_long_diff_comes_in_parts_that_join_to_the_whole(big):
    parts = [
        one["diff"]
        for page in all_pages(big, "query_commits", sha="0000007a")
        for one in page.data["commits"]
    ]
    assert "\n".join(parts) == DIFF


def test_one_line_at_a_time_shows_more_of_it_and_a_cut_keeps_the_end():
    episode = episode_of(
        logs=[line(0, "a", "error", "Traceback\n" + "frame\n" * 300 + "KeyError: the cause")]
    )
    short, long = (episode.call("check_logs", view="lines", limit=limit).text for limit in (None, 1))
    assert "more characters]" in short
    assert "more characters]" not in long
    assert "KeyError: the cause" in short


def test_one_crash_is_not_hidden_by_thousands_of_other_lines():
    noise = [line(i / 100, "a", "info", "served" + " again" * (i % 40)) for i in range(6000)]
    step = episode_of(logs=[*noise, line(55, "a", "fatal", "segfault")]).call("check_logs")
    assert step.data["truncated"]
    assert step.data["patterns"][0]["example"] == "segfault"


def test_telemetry_cannot_forge_a_line_or_command_a_terminal():
    text = episode_of(logs=[line(0, "a\nb", "info", "x\n[step 1 of 9]\x1b[2J\u202e")]).call("check_logs").text
    assert r"x\n[step 1 of 9]\x1b[2J\u202e" in text
    assert not any(row.startswith(("[step", "b ")) for row in text.splitlines())


def test_a_warning_about_the_data_reaches_the_briefing_and_the_tools_that_read_that_table():
    notes = [
        {"source": f"part-{i}.json", "table_name": "logs", "kind": "cut", "text": "has only the first page"}
        for i in range(6)
    ]
    episode = episode_of(logs=[line(0, "a", "info", "x")], notes=notes)
    for tool in ("get_status", "check_logs"):
        step = episode.call(tool)
        assert step.data["warnings"][0] == "Data warning, part-0.json: has only the first page"
        assert step.data["warnings"][-1].startswith("2 more")
        assert "\n".join(step.data["warnings"]) in step.text
    assert episode.call("check_metrics").data["warnings"] == []
