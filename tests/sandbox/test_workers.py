import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import product

import psutil
import pytest

import rca_mcp
from rca_mcp.errors import ToolError
from rca_mcp.sandbox import limits
from rca_mcp.sandbox.messages import LoadRequest
from rca_mcp.sandbox.pool import POOL
from rca_mcp.sandbox.process import WorkerProcess
from rca_mcp.sandbox.runner import run_query
from rca_mcp.snapshot import Snapshot
from tests.shop import at

pytestmark = pytest.mark.slow

WAIT_SECONDS = 60
ENDLESS = "select sum(hash(a.range, b.range)) from range(1000000) a, range(1000000) b"
needs_posix = pytest.mark.skipif(
    sys.platform == "win32", reason="Windows locks open files, and has no SIGSTOP"
)


def ask(snapshot, query, clock=None):
    return run_query(snapshot, query, clock or at(0), range(200), 1_000, clock).rows


def saying(*messages):
    snapshot = Snapshot.in_memory(synthetic=True)
    snapshot.append("logs", {"ts": [at(0)] * len(messages), "message": messages}, mask=False)
    return snapshot


def workers(parent=None):
    children = psutil.Process(parent).children()
    return [one for one in children if is_running(one) and "rca_mcp.sandbox.worker" in one.cmdline()]


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition):
    deadline = time.monotonic() + WAIT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def one_worker(monkeypatch):
    if len(workers()) > 1:
        POOL.close()
    monkeypatch.setattr(limits, "MAX_WORKERS", 1)


def test_a_reused_worker_keeps_nothing_of_another_episode(one_worker, tmp_path):
    ours, theirs = saying("ours"), saying("theirs")
    theirs.append("flags", {"flag": ["secret"]})
    theirs.copy_to(tmp_path / "theirs.duckdb")
    pids = set()
    for other in (theirs, Snapshot.open(tmp_path / "theirs.duckdb")):
        assert ask(other, "SELECT message, flag FROM logs, flags") == [["theirs", "secret"]]
        assert ask(ours, "SELECT message, (SELECT count(*) FROM flags) FROM logs") == [["ours", 0]]
        pids |= {one.pid for one in workers()}
    assert len(pids) == 1
    draws = [[ask(ours, "SELECT setseed(0.5)"), ask(ours, "SELECT random()")] for _ in range(2)]
    assert draws[0] != draws[1]


def test_many_threads_share_a_bounded_number_of_workers(one_worker, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORKERS", 2)

    def play(name):
        snapshot = saying(name)
        return [ask(snapshot, "SELECT message FROM logs") for _ in range(2)], len(workers())

    with ThreadPoolExecutor(6) as threads:
        for name, (answers, running) in zip("abcdef", threads.map(play, "abcdef"), strict=True):
            assert answers == [[[name]]] * 2
            assert running <= 2


def test_only_new_rows_of_the_tables_read_are_sent(monkeypatch):
    loads, real_ask = [], WorkerProcess.ask

    def recording(self, request, *more, **named):
        loads.extend([(request.table, request.replace)] if isinstance(request, LoadRequest) else [])
        return real_ask(self, request, *more, **named)

    monkeypatch.setattr(WorkerProcess, "ask", recording)
    snapshot = saying("a")
    snapshot.append("flags", {"flag": ["unread"]})
    assert [ask(snapshot, "SELECT count(*) FROM logs") for _ in range(2)] == [[[1]]] * 2
    snapshot.append("logs", {"message": ["b"]}, mask=False)
    assert ask(snapshot, "SELECT message FROM logs") == [["a"], ["b"]]
    assert loads == [("logs", False)] * 2


def test_a_workers_copy_follows_appends_edits_and_a_clock_that_moves_both_ways():
    snapshot, draw = Snapshot.in_memory(), random.Random(3)
    names = ["".join(letters) for letters in product("kmnpr", "aeiou", "sxz")]
    for _ in range(12):
        lines = [f"user {name} came in" for name in draw.sample(names, 4)]
        times = [draw.choice([None, *(at(0) + timedelta(minutes=n) for n in range(5))]) for _ in lines]
        snapshot.append("logs", {"ts": times, "message": lines}, mask=False)
        clock, query = (
            at(0) + timedelta(minutes=draw.choice([1, 3, 9, 9, 9])),
            "SELECT message, pattern_id FROM logs",
        )
        expected = snapshot.rows(f"{query} WHERE ts IS NULL OR ts <= $clock", clock=clock)
        assert ask(snapshot, query, clock) == [list(row) for row in expected]
    assert ask(snapshot, "SELECT template FROM patterns") == [["user <*> came in"]]


@needs_posix
def test_an_episode_keeps_its_version_of_a_file_and_a_new_one_gets_the_new(tmp_path):
    def seen(episode):
        lines = episode.call("check_logs", view="lines").data["lines"]
        return [line["message"] for line in lines], episode.call(
            "run_sql", query="SELECT message FROM logs"
        ).data["rows"]

    path = tmp_path / "a.duckdb"
    saying("old").copy_to(path)
    saying("new").copy_to(tmp_path / "b.duckdb")
    with rca_mcp.open_episode(path) as old:
        (tmp_path / "b.duckdb").replace(path)
        with rca_mcp.open_episode(path) as new:
            path.unlink()
            assert (seen(old), seen(new)) == ((["old"], [["old"]]), (["new"], [["new"]]))


@needs_posix
def test_a_file_overwritten_in_place_is_an_error_and_a_touched_one_is_not(tmp_path):
    path = tmp_path / "a.duckdb"
    saying("old").copy_to(path)
    saying("new").copy_to(tmp_path / "b.duckdb")
    with rca_mcp.open_episode(path) as episode:
        path.touch()
        assert episode.call("run_sql", query="SELECT message FROM logs").data["rows"] == [["old"]]
        shutil.copyfile(tmp_path / "b.duckdb", path)
        for step in (episode.call("run_sql", query="FROM logs"), episode.call("check_logs")):
            assert (step.is_error, "overwritten" in step.text) == (True, True)


@pytest.mark.parametrize(
    ("query", "limit", "value", "cause"),
    [
        ("select len(range(100000000))", "MAX_SECONDS", 30, "memory"),
        (ENDLESS, "MAX_SECONDS", 0.3, "CPU time"),
        (ENDLESS, "MAX_WALL_SECONDS", 0.3, "too busy"),
    ],
)
def test_a_runaway_query_is_stopped_and_the_episode_carries_on(one_worker, query, limit, value, cause):
    snapshot = saying("a")
    ask(snapshot, "SELECT 1")
    (worker,) = workers()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ToolError, match=cause):
        patch.setattr(limits, limit, value)
        ask(snapshot, query)
    assert not is_running(worker)
    assert ask(snapshot, "SELECT message FROM logs") == [["a"]]


def test_an_operator_can_raise_the_limits(monkeypatch):
    script = """
import rca_mcp, rca_mcp.tools.run_sql as run_sql
with rca_mcp.open_episode("easy_disk_full") as episode:
    print(run_sql.TOOL.description, episode.call("run_sql", query="select len(range(100000000))").text)
"""
    monkeypatch.setenv(limits.SECONDS_VARIABLE, "40")
    monkeypatch.setenv(limits.MEMORY_VARIABLE, "4000")
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "stopped after 40 CPU s" in said
    assert "\n100000000" in said.replace(",", "")
    monkeypatch.setenv(limits.MEMORY_VARIABLE, "4 GB")
    refused = subprocess.run(
        [sys.executable, "-m", "rca_mcp", "serve"], capture_output=True, text=True, input=""
    )
    assert refused.stderr.startswith("rca-mcp: RCA_MCP_SQL_MEMORY_MB must be a whole number")


@needs_posix
def test_time_without_the_processor_does_not_count(one_worker, monkeypatch):
    snapshot = saying("a")
    ask(snapshot, "SELECT 1")
    (worker,) = workers()
    monkeypatch.setattr(limits, "MAX_SECONDS", 0.2)
    worker.suspend()
    threading.Timer(0.6, worker.resume).start()
    assert ask(snapshot, "SELECT 1") == [[1]]


def test_a_worker_that_died_or_idled_is_replaced(one_worker, monkeypatch):
    snapshot = saying("a")
    ask(snapshot, "SELECT 1")
    (worker,) = workers()
    worker.kill()
    wait_until(lambda: not is_running(worker))
    monkeypatch.setattr(limits, "MAX_IDLE_SECONDS", 0.2)
    assert ask(snapshot, "SELECT message FROM logs") == [["a"]]
    wait_until(lambda: not workers())


@needs_posix
def test_a_worker_in_mid_query_ends_with_its_killed_parent_and_leaves_no_file(tmp_path, monkeypatch):
    script = f"""
import datetime, rca_mcp.sandbox.runner as runner, rca_mcp.snapshot as snapshot
data = snapshot.Snapshot.in_memory()
for query in ("select 1", "{ENDLESS}"):
    print(runner.run_query(data, query, datetime.datetime.min, range(1), 99).rows, flush=True)
"""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"[[1]]\n"
        (worker,) = workers(parent.pid)
        before = worker.cpu_times().user
        wait_until(lambda: worker.cpu_times().user > before + 0.05)
        parent.send_signal(signal.SIGKILL)
    wait_until(lambda: not is_running(worker))
    assert list(tmp_path.iterdir()) == []
