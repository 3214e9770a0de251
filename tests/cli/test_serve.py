"""`rca-mcp serve` as a process: how it refuses to start, and how it ends."""

import json
import os
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import psutil
import pytest

from rca_mcp.cli import main
from rca_mcp.client.launch import server_command
from rca_mcp.client.remote import RemoteServer
from rca_mcp.client.replay import network_server
from rca_mcp.domain.transcript import Transcript
from tests.serve.running import INCIDENT, WAIT_SECONDS

pytestmark = pytest.mark.slow

needs_signals = pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM to handle")

HELLO = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
COUNT_LOGS = {"name": "run_sql", "arguments": {"query": "SELECT count(*) FROM logs"}}
OPENING = [{"id": 1, "method": "initialize", "params": HELLO}, {"method": "notifications/initialized"}]


def lines(*messages):
    return b"".join(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n" for message in messages)


def recorded_tools(folder):
    (file,) = folder.iterdir()
    return [call.tool for call in Transcript.load(file).calls]


def running_query(server):
    """Waits until the server is in the middle of a query, and returns the processes that run it."""
    deadline = time.monotonic() + WAIT_SECONDS
    while not (children := psutil.Process(server.pid).children(recursive=True)):
        assert time.monotonic() < deadline
        with suppress(subprocess.TimeoutExpired):
            pytest.fail(f"the server ended with status {server.wait(0.01)}")
    return children


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield str(listener.getsockname()[1])


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--incident hard_memory_leek", "hard_memory_leak"),
        ("--incident broken.yaml", "broken.yaml:"),
        ("--rubric broken.yaml", "broken.yaml:"),
        ("--offer nowhere", "nowhere"),
        (f"--incident {INCIDENT} --record broken.yaml", "transcripts"),
        (f"--incident {INCIDENT} --offer broken.yaml", "--offer"),
        ("--transport http --port PORT", "already in use"),
        ("--transport http --port PORT --host 0.0.0.0", "--no-auth"),
        ("--transport http --port PORT --token t --no-auth", "contradicts"),
        ("--transport http --port PORT --token=", "token must"),
        ("--idle-timeout nan", "--idle-timeout"),
    ],
)
def test_a_server_that_can_not_start_says_why_in_one_line(
    words, said, taken_port, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.yaml").write_text("version: 1\nname: [")
    assert main(["serve", *words.replace("PORT", taken_port).split()]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert said in err


def test_requests_sent_before_stdin_closes_are_answered_and_garbage_is_survived(tmp_path):
    wire = lines(*OPENING) + b"\xff not json\n\n[]\n"
    wire += lines(*({"id": number, "method": "tools/call", "params": COUNT_LOGS} for number in (2, 3)))
    wire += lines({"method": "notifications/cancelled", "params": {"requestId": 3}})
    command = server_command(incident=INCIDENT, record=tmp_path)
    done = subprocess.run(command, input=wire, capture_output=True, timeout=WAIT_SECONDS)
    answers = {answer["id"]: answer for answer in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == 0
    assert answers[1]["result"]["protocolVersion"] == "2024-11-05"
    assert answers[2]["result"]["structuredContent"]["rows"][0][0] > 0
    assert set(recorded_tools(tmp_path)) == {"run_sql"}
    assert b"Traceback" not in done.stderr


@pytest.mark.parametrize("ending", ["closed stdin", pytest.param("SIGTERM", marks=needs_signals)])
def test_a_stdio_server_ends_cleanly_and_leaves_no_child(ending, tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(server_command(incident=INCIDENT, record=tmp_path), **pipes) as process:
        process.stdin.write(lines(*OPENING, {"id": 2, "method": "tools/call", "params": COUNT_LOGS}))
        process.stdin.flush()
        children = running_query(process)
        if ending == "SIGTERM":
            process.send_signal(signal.SIGTERM)
        else:
            process.stdin.close()
        assert (process.wait(WAIT_SECONDS), process.stderr.read()) == (0, b"")
    assert not [child for child in children if child.is_running()]
    assert recorded_tools(tmp_path) == ["run_sql"]


@needs_signals
def test_sigterm_ends_a_network_server_cleanly_with_a_stream_open(tmp_path, capsys):
    with (
        network_server(server_command(incident=INCIDENT, exam=True, record=tmp_path)) as (url, process),
        httpx2.stream("GET", f"{url}/sse", trust_env=False) as stream,
        ThreadPoolExecutor() as threads,
    ):
        events = stream.iter_lines()
        assert next(events) == "event: endpoint"
        answer = threads.submit(RemoteServer(url).request, "tools/call", **COUNT_LOGS)
        children = running_query(process)
        process.send_signal(signal.SIGTERM)
        assert process.wait(WAIT_SECONDS) == 0
    assert capsys.readouterr().err == ""
    assert not answer.result()["isError"]
    assert not [child for child in children if child.is_running()]
    assert recorded_tools(tmp_path) == ["run_sql"]
