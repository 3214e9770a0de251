"""A first pull that takes longer than a call may, and the ways in which it ends."""

import json
import signal
import subprocess
import threading

import anyio
import pytest
from mcp import Client, StdioServerParameters

import rca_mcp
from rca_mcp.client import remote
from rca_mcp.client.launch import server_command
from rca_mcp.live import background, opening
from rca_mcp.serve import waiting
from rca_mcp.serve.settings import Settings
from tests.cli.test_serve import OPENING, lines, needs_signals
from tests.live.monitoring import WAIT_SECONDS, Shop, behind, monitored
from tests.live.test_following import health, note, until
from tests.serve.running import data, in_memory, refusal, serving

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

RUNNING = "The pull is still running, so this result is incomplete. Not all here yet: loki (logs) 0%."


def is_pulling():
    return any(thread.name == "live pull" for thread in threading.enumerate())


async def test_every_result_says_what_is_missing_until_the_pull_is_done(shop, sources, monkeypatch):
    monkeypatch.setattr(background, "FIRST_PULL_WAIT_SECONDS", 0.2)
    shop.fail(minutes_ago=10)
    shop.hold("loki")
    async with in_memory(sources=sources) as client:
        assert "loki (logs) 0%" in note(await data(client, "start_incident", since="-30m"))
        status = await until(client, lambda status: RUNNING in note(status))
        assert health(status) == {"cart": "critical", "web": "healthy"}
        for call in (("run_sql", {"query": "SELECT 1"}), ("diagnose", {"service": "cart"})):
            assert (await client.call_tool(*call)).content[0].text.startswith(RUNNING)
        assert (await refusal(client, "check_logs", service="mailer")).startswith(RUNNING)
        shop.release()
        status = await until(client, lambda status: "still running" not in note(status))
        assert (health(status)["mailer"], status["warnings"]) == ("degraded", [])


@behind("loki")
@pytest.mark.parametrize(("transport", "mode"), [("http", "auto"), ("http", "legacy"), ("sse", "legacy")])
async def test_a_waiting_call_reports_progress(shop, sources, monkeypatch, transport, mode):
    monkeypatch.setattr(waiting, "PROGRESS_INTERVAL_SECONDS", 0.05)
    shop.hold("loki")
    reports = []

    async def hear(progress, _, message):
        reports.append((progress, message))
        if len(reports) == 3:
            shop.release()

    with serving(Settings(sources=sources)) as server:
        async with server.client(transport, mode) as client:
            result = await client.call_tool("start_incident", {"since": "-1m"}, progress_callback=hear)
    assert "Live data for" in note(result.structured_content)
    assert "loki (logs) 0%" in reports[2][1]
    assert reports[0][0] < reports[1][0] < reports[2][0]


@behind("loki")
def test_the_call_command_reads_a_result_that_comes_as_a_stream_of_events(shop, sources, monkeypatch):
    monkeypatch.setattr(waiting, "PROGRESS_INTERVAL_SECONDS", 0.05)
    monkeypatch.setattr(background, "FIRST_PULL_WAIT_SECONDS", 0.5)
    # Progress starts the stream at once. Without it, the server starts one after 15 seconds.
    monkeypatch.setitem(remote._ENVELOPE, "progressToken", 1)
    shop.hold("loki")
    with serving(Settings(sources=sources)) as server:
        call = {"name": "start_incident", "arguments": {"since": "-1m"}}
        result = remote.RemoteServer(server.url).request("tools/call", **call)
        shop.release()
    assert "loki (logs) 0%" in note(result["structuredContent"])


@behind("loki")
async def test_cancelling_a_call_stops_its_pull_and_the_next_call_resumes_it(shop, sources):
    async def cancel(client, tool, **arguments):
        shop.hold("loki")
        asked = len(shop.servers["loki"].calls)
        with anyio.fail_after(WAIT_SECONDS / 4):
            async with anyio.create_task_group() as group:
                group.start_soon(client.call_tool, tool, arguments)
                while len(shop.servers["loki"].calls) == asked:
                    await anyio.sleep(0.01)
                group.cancel_scope.cancel()
            while is_pulling():
                await anyio.sleep(0.01)
        shop.release()

    with serving(Settings(sources=sources)) as server:
        async with server.client(mode="legacy") as client:
            await cancel(client, "start_incident")
            assert server.registry.episodes() == []
            await data(client, "start_incident", since="-5m")
            await cancel(client, "check_logs", since="-20m")
            result = await data(client, "check_logs", service="cart")
            assert (result["total"] in range(119, 123), result["warnings"]) == (True, [])


async def test_a_source_that_does_not_answer_hides_no_alert_of_another(shop, sources, monkeypatch):
    monkeypatch.setattr(opening, "ALERTS_WAIT_SECONDS", 1)
    shop.fail(minutes_ago=10)
    shop.hold("prometheus")
    async with in_memory(sources=sources) as client:
        listed = await data(client, "list_incidents")
    assert listed["total"] == 1
    assert "prometheus could not be asked" in note(listed)


async def test_over_stdio_the_snapshot_is_kept_when_the_client_leaves(sources, tmp_path):
    with monitored(Shop(), sources) as shop:
        shop.fail(minutes_ago=10)
        program, *words = server_command(sources=sources, keep=tmp_path / "kept", results="both")
        async with Client(StdioServerParameters(command=program, args=words)) as client:
            await data(client, "start_incident", since="-30m", alert="carterrors")
            total = (await data(client, "check_logs", since="-1h"))["total"]
    (file,) = (tmp_path / "kept").iterdir()
    with rca_mcp.open_episode(file) as episode:
        assert episode.call("check_logs").data["total"] == total >= 718
        assert health(episode.call("get_status").data)["cart"] == "critical"


@needs_signals
def test_sigterm_during_the_pull_keeps_what_arrived_and_says_what_did_not(sources, tmp_path):
    start = {"name": "start_incident", "arguments": {}, "_meta": {"progressToken": 7}}
    command = server_command(sources=sources, keep=tmp_path / "kept")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with (
        monitored(Shop(), sources, ("prometheus", "loki")) as shop,
        subprocess.Popen(command, **pipes) as server,
    ):
        shop.hold("loki")
        server.stdin.write(lines(*OPENING, {"id": 2, "method": "tools/call", "params": start}))
        server.stdin.flush()
        messages = (json.loads(line).get("params", {}).get("message") for line in server.stdout)
        assert "Fetching loki (logs) 0%" in messages
        server.send_signal(signal.SIGTERM)
        assert server.wait(WAIT_SECONDS) == 0
        assert b"Traceback" not in server.stderr.read()
    (file,) = (tmp_path / "kept").iterdir()
    with rca_mcp.open_episode(file) as episode:
        status = episode.call("get_status").data
    assert health(status) == {"cart": "healthy", "web": "healthy"}
    assert "missing: the pull was stopped" in status["warnings"][0]
