import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from rca_mcp import open_episode
from rca_mcp.cli import main
from rca_mcp.snapshot import Snapshot
from rca_mcp.sources import TimeRange
from tests.sources.stand_ins import HOUR, SECOND, START, Loki, Tempo, Trace, serving, steady_lines

pytestmark = pytest.mark.slow

WINDOW = ["--since", str(HOUR.start // SECOND), "--until", str(HOUR.end // SECOND)]
SECRET = "s3cr3t-0123456789-abcdef"


@pytest.fixture
def loki():
    leak = (START * 1000 + 1, {"app": "cart"}, "ERROR login with password=hunter22")
    with serving(Loki([*steady_lines(20), leak])) as server:
        yield server


@pytest.fixture
def refusing():
    with serving(lambda call: (401, "no")) as server:
        yield server


@pytest.fixture
def output(tmp_path):
    return tmp_path / "outage.duckdb"


def pull(*arguments):
    return main(["pull", *WINDOW, *map(str, arguments)])


def rows(path, sql):
    with closing(Snapshot.open(path)) as snapshot:
        return snapshot.rows(sql)


def test_it_writes_a_masked_snapshot_with_the_commits_up_to_the_windows_end(loki, output, tmp_path, capsys):
    subprocess.run(["git", "init", "-q", tmp_path / "shop"], check=True)
    for message, ts in (("before", HOUR.start - SECOND), ("the fix", HOUR.end + SECOND)):
        commit = [
            "git",
            "-c",
            "user.name=a",
            "-c",
            "user.email=a@b",
            "commit",
            "-qm",
            message,
            "--allow-empty",
        ]
        dated = os.environ | {"GIT_COMMITTER_DATE": f"{ts // SECOND} +0000"}
        subprocess.run(commit, cwd=tmp_path / "shop", env=dated, check=True)
    assert pull("--loki", loki.url, "--git", tmp_path / "shop", "-o", output) == 0
    out, err = capsys.readouterr()
    assert "loki: 21 logs\ngit: 1 commits\n" in out and " 0 secrets masked" not in out and "0% loki" in err
    assert rows(output, "SELECT message FROM commits") == [("before",)]
    assert rows(output, "SELECT count(*) FROM logs WHERE message LIKE '%hunter22%'") == [(0,)]
    assert "source code is included" in out
    assert rows(output, "SELECT repository, message FROM code_commits") == [("shop", "before")]
    assert pull("--git", tmp_path / "shop", "--no-code", "-o", output) == 0
    assert rows(output, "FROM code_versions") == []


def test_one_failed_source_shows_in_the_summary_the_status_and_the_briefing(
    loki, refusing, output, capsys, monkeypatch
):
    monkeypatch.setenv("RCA_PROMETHEUS_TOKEN", SECRET)
    assert pull("--loki", loki.url, "--prometheus", refusing.url, "-o", output) == 3
    out, err = capsys.readouterr()
    assert (
        f"prometheus: FAILED: {refusing.url} refused the credentials" in out
        and "Incomplete: prometheus" in out
    )
    assert refusing.calls[0].headers["Authorization"] == f"Bearer {SECRET}"
    assert not any("Authorization" in call.headers for call in loki.calls)
    assert SECRET not in out + err and SECRET.encode() not in output.read_bytes()
    with closing(open_episode(output)) as episode:
        assert "Data warning, prometheus: metrics from" in episode.call("get_status").text


def test_an_existing_snapshot_survives_a_failed_and_an_incomplete_pull(loki, refusing, output, capsys):
    assert pull("--loki", loki.url, "-o", output) == 0
    before = output.read_bytes()
    assert pull("--loki", refusing.url, "-o", output) == 1
    assert output.read_bytes() == before and "was not written" in capsys.readouterr().err
    assert pull("--loki", loki.url, "--tempo", refusing.url, "-o", output, "--json") == 3
    summary = json.loads(capsys.readouterr().out)
    assert [source["whole"] for source in summary["sources"]] == [True, False]
    assert output.with_name("outage.1.duckdb").read_bytes() == before != output.read_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_ctrl_c_during_a_request_leaves_the_existing_file_and_nothing_else(output):
    output.write_bytes(b"12345678DUCK")
    arrived, over = threading.Event(), threading.Event()
    with serving(lambda call: (arrived.set(), over.wait(120), None)[-1]) as server:
        command = [sys.executable, "-m", "rca_mcp", "pull", "--loki", server.url, "-o", output]
        restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=restore) as process:
            assert arrived.wait(60)
            process.send_signal(signal.SIGINT)
            err = process.communicate(timeout=25)[1]
        over.set()
    assert process.returncode != 0 and "Traceback" not in err
    assert list(output.parent.iterdir()) == [output] and output.read_bytes() == b"12345678DUCK"


def test_check_tests_each_source_of_a_file_and_writes_nothing(loki, refusing, tmp_path, capsys):
    entries = [
        {"type": "loki", "url": loki.url},
        {"type": "jaeger", "url": refusing.url.replace("//", f"//a:{SECRET}@")},
    ]
    (tmp_path / "sources.yaml").write_text(json.dumps({"version": 1, "sources": entries}))
    assert pull("--sources", tmp_path / "sources.yaml", "--check") == 1
    first, second = capsys.readouterr().out.splitlines()
    assert first == "loki: ok: has lines; 1 label: app"
    assert second.startswith(f"jaeger: FAILED: {refusing.url} refused")


def test_an_option_given_twice_is_two_sources(loki, refusing, capsys):
    assert pull("--loki", refusing.url, "--loki", loki.url, "--check") == 1
    assert "loki-2: ok" in capsys.readouterr().out


def test_times_without_a_zone_follow_the_time_zone(loki, output, capsys):
    times = ["--since", "2023-11-14 23:14", "--until", "2023-11-14T22:44:00Z", "--onset", "2023-11-14 23:20"]
    assert pull("--loki", loki.url, "-o", output, "--tz", "Europe/Berlin", "--no-mask", *times) == 0
    assert "11 records, 2023-11-14 22:14:00 to 22:44:00 UTC, 0 secrets" in capsys.readouterr().out
    assert rows(output, "SELECT value FROM meta WHERE key = 'onset'") == [("2023-11-14T22:20:00Z",)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "a.duckdb"], "name a source"),
        (["--git", "."], "name the snapshot to write"),
        (["--git", ".", "--since", "soon"], "--since: 'soon' is not a time"),
        (["--git", ".", "--since", "-1h", "--until", "-2h"], "is not earlier than"),
        (["--loki", "localhost:3100"], "loki: url: write it like"),
    ],
)
def test_a_bad_command_line_is_refused(arguments, cause, capsys):
    assert main(["pull", *arguments]) == 2
    assert cause in capsys.readouterr().err


def test_the_tools_that_show_an_error_share_warn_that_the_data_is_sampled(output, tmp_path):
    window = TimeRange(START, START + 10 * SECOND)
    traces = [Trace(n, START + n * 30_000, error=n % 50 == 0) for n in range(300)]
    with serving(Loki(steady_lines(300, window, error_every=50))) as logs, serving(Tempo(traces)) as tempo:
        limits = {"budget": 30, "requests_per_second": 10**6}
        entries = [{"type": "loki", "url": logs.url, **limits}, {"type": "tempo", "url": tempo.url, **limits}]
        (tmp_path / "sources.yaml").write_text(json.dumps({"version": 1, "sources": entries}))
        assert (
            pull("--sources", tmp_path / "sources.yaml", "--until", window.end // SECOND, "-o", output) == 0
        )
    with closing(open_episode(output)) as episode:
        for tool in ("get_status", "check_logs", "check_traces"):
            text = episode.call(tool).text
            assert "error shares too high" in text and "6 (2%) look like errors" in text, tool
