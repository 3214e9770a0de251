"""An agent on `serve --sources`, through a real MCP client, while the system changes."""

import json
from datetime import datetime, timedelta

import anyio
import pytest

from rca_mcp.live import background
from rca_mcp.serve import registry
from rca_mcp.serve.settings import Settings
from tests.live.monitoring import LINE_SECONDS, WAIT_SECONDS, behind, iso, monitored
from tests.serve.running import data, in_memory, refusal, serving
from tests.serve.test_own_incident import exercise_words
from tests.serve.test_protocol import MOST_TOOL_CHARACTERS
from tests.sources.stand_ins import alert

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

MINUTE = timedelta(minutes=1)


def health(status):
    return {service["name"]: service["status"] for service in status["services"]}


def onset(status):
    return datetime.fromisoformat(status["onset"]["time"])


def note(result):
    return result["notes"][-1]


async def rows(client, query):
    return (await data(client, "run_sql", query=query))["rows"]


async def until(client, holds):
    """The first briefing for which `holds` is true."""
    with anyio.fail_after(WAIT_SECONDS):
        while not holds(status := await data(client, "get_status")):
            await anyio.sleep(0.05)
    return status


async def test_an_agent_opens_a_firing_alert_and_sees_the_fix_take_hold(shop, sources):
    began = shop.fail(minutes_ago=20)
    shop.other_alerts = [alert("Backups", iso(shop.now() - 4000), service="backup")]
    with serving(Settings(sources=sources)) as server:
        async with server.client(mode="legacy") as client:
            listed = (await data(client, "list_incidents"))["incidents"]
            assert [one["description"].split()[0] for one in listed] == ["Backups", "CartErrors"]
            first = await data(client, "start_incident", alert=listed[1]["name"])
            assert first["summary"] == "cart: CartErrors on cart"
            assert (
                health(first).items() >= {"cart": "critical", "mailer": "degraded", "web": "healthy"}.items()
            )
            assert abs(onset(first) - began) < MINUTE
            assert "Nothing was executed" in (await data(client, "remediate", action="restart"))["notes"][0]

            shop.fix()
            shop.ahead += 5 * 60
            later = await data(client, "get_status")
            assert health(later).items() >= dict.fromkeys(("cart", "mailer", "web"), "healthy").items()
            assert {one["name"]: one["state"] for one in later["alerts"]}["CartErrors"] == "resolved"
            assert next(one["error_rate"] for one in later["services"] if one["name"] == "cart") == 0
            assert (later["ticket"], onset(later)) == (first["ticket"], onset(first))
            metrics = await client.call_tool("check_metrics", {"service": "cart"})
            assert "no longer raised" in metrics.content[0].text
    assert {call.method for served in shop.servers.values() for call in served.calls} == {"GET"}


async def test_a_first_call_opens_the_default_window_and_finds_an_outage_that_starts_later(shop, sources):
    with serving(Settings(sources=sources)) as server:
        async with server.client() as client:
            calm = await data(client, "get_status")
            assert set(health(calm).values()) == {"healthy"}
            assert calm["onset"]["source"] == "none"
            length = datetime.fromisoformat(calm["clock"]) - datetime.fromisoformat(
                calm["onset"]["data_since"]
            )
            assert 119 * MINUTE < length <= 120 * MINUTE
            began = shop.fail()
            shop.ahead += 4 * 60
            status = await data(client, "get_status")
            assert (health(status)["cart"], health(status)["mailer"]) == ("critical", "degraded")
            assert abs(onset(status) - began) < MINUTE
            assert "CartErrors" in status["summary"]

            # With a second episode open, a call that names none could be meant for either.
            await data(client, "start_incident", since="-5m")
            assert "episode_id" in await refusal(client, "get_status")


async def test_an_earlier_since_extends_the_data_with_nothing_doubled_and_finds_the_onset(shop, sources):
    began = shop.fail(minutes_ago=30)
    async with in_memory(sources=sources, max_lookback_hours=2) as client:
        assert (await data(client, "start_incident", since="-10m"))["onset"]["is_before_data"]
        shop.ahead += 45
        await data(client, "check_logs", since="-90m")
        shop.ahead += 45
        assert abs(onset(await data(client, "get_status")) - began) < MINUTE
        for table, key, series, step in (("logs", "service", 2, 10), ("metrics", "(service, labels)", 4, 30)):
            query = f"SELECT count(*), count(DISTINCT (ts, {key})), epoch(max(ts) - min(ts)) FROM {table}"
            ((stored, distinct, seconds),) = await rows(client, query)
            assert stored == distinct == series * (seconds / step + 1)
            assert seconds >= 89 * 60

        assert "reads nothing from before" in note(await data(client, "check_logs", since="-7d"))
        assert (await rows(client, "SELECT epoch(max(ts) - min(ts)) FROM logs"))[0][0] < 2 * 3600 + 180
        assert "not a time" in await refusal(client, "check_logs", since="whenever")


@behind("prometheus")
async def test_a_window_in_the_past_is_not_topped_up_and_nothing_is_asked_too_often(
    shop, sources, monkeypatch
):
    async with in_memory(sources=sources) as client:
        first = await data(client, "start_incident", since="-40m", until="-30m")
        asked = shop.requests()
        shop.ahead += 600
        assert (await data(client, "get_status"))["clock"] == first["clock"]
        assert shop.requests() == asked

        monkeypatch.setattr(background, "TOP_UP_INTERVAL_SECONDS", WAIT_SECONDS)
        await data(client, "start_incident", since="-10m", until="now")
        asked = shop.requests()
        shop.ahead += 3
        await data(client, "check_metrics")
        assert shop.requests() == asked


async def test_a_slow_or_dead_source_holds_up_nothing_and_reads_as_no_outage(
    unmonitored_shop, sources, monkeypatch
):
    with monitored(unmonitored_shop, sources, ("prometheus", "search_prometheus", "loki")) as shop:
        shop.fail(minutes_ago=5)
        async with in_memory(sources=sources) as client:
            await data(client, "start_incident", since="-30m")
            monkeypatch.setattr(background, "TOP_UP_WAIT_SECONDS", 0.1)
            shop.hold("search_prometheus")
            shop.broken.add("loki")
            shop.fix()
            for _ in range(2):  # The second top-up starts while the first still waits for its slow source.
                shop.ahead += 600
                status = await until(client, lambda status: " prometheus (" not in note(status))
            status = await until(client, lambda status: "loki (logs) failed" in note(status))
            assert "search_prometheus (metrics) is still fetching and is 20 min old" in note(status)
            assert "loki (logs) failed and is 20 min old" in note(status)
            assert "storage is down" in " ".join(status["warnings"])
            assert health(status) == {
                "mailer": "degraded",
                "cart": "healthy",
                "search": "healthy",
                "web": "healthy",
            }

            shop.release()
            shop.broken.clear()
            status = await until(client, lambda status: "old" not in note(status))
            assert set(health(status).values()) == {"healthy"}


@behind("loki")
@pytest.mark.parametrize("seconds_after_a_line", [0, 5])
async def test_pages_stay_whole_while_data_grows(shop, sources, seconds_after_a_line):
    shop.stop_clock(shop.now() // LINE_SECONDS * LINE_SECONDS + seconds_after_a_line)
    async with in_memory(sources=sources) as client:
        await data(client, "start_incident", since="-10m")
        query = {"service": "cart", "view": "lines", "limit": 25}
        page = await data(client, "check_logs", **query)
        total, seen = page["total"], [line["message"] for line in page["lines"]]
        while cursor := page["next_cursor"]:
            shop.ahead += 60
            await data(client, "get_status")
            page = await data(client, "check_logs", **query, cursor=cursor)
            seen += [line["message"] for line in page["lines"]]
            assert "may repeat" not in note(page)
        assert len(set(seen)) == len(seen) == total >= 59

        cursor = (await data(client, "check_logs", **query))["next_cursor"]
        await data(client, "check_logs", since="-30m")
        assert "may repeat" in note(await data(client, "check_logs", **query, cursor=cursor))


@behind("alertmanager")
async def test_an_agent_chooses_only_times_and_alerts_within_the_limits(shop, sources, monkeypatch):
    monkeypatch.setattr(registry, "MAX_LIVE_STARTS_PER_MINUTE", 3)
    with serving(Settings(sources=sources, max_episodes=2)) as server:
        async with server.client() as client:
            for said, arguments in (
                ("url is not an argument", {"url": shop.servers["alertmanager"].url}),
                ("incident is not an argument", {"incident": "easy_disk_full"}),
                ("--max-lookback", {"since": "-25h"}),
                ("--max-lookback", {"until": "-3d"}),
                ("before until", {"since": "-1h", "until": "-2h"}),
                ("not a time", {"since": "soon"}),
            ):
                assert said in await refusal(client, "start_incident", **arguments)
            assert shop.requests() == 0
            assert "Firing: none" in await refusal(client, "start_incident", alert="CartErrors")
            for _ in range(2):
                await data(client, "start_incident", since="-1m")
            assert "limit of 2 open episodes" in await refusal(client, "start_incident")
            monkeypatch.setattr(registry, "LIVE_SPARE_SECONDS", 0)
            await data(client, "start_incident", since="-1m")
            assert "3 pulls a minute" in await refusal(client, "start_incident")


@behind("prometheus", "alertmanager")
async def test_a_live_server_is_no_exercise_and_its_tools_fit_their_budget(shop, sources):
    shop.broken.add("alertmanager")
    async with in_memory(sources=sources) as client:
        tools = (await client.list_tools()).tools
        size = sum(len(tool.name + tool.description + json.dumps(tool.input_schema)) for tool in tools)
        assert size <= MOST_TOOL_CHARACTERS
        assert "grade" not in [tool.name for tool in tools]
        assert await exercise_words(client) == set()
        assert (await data(client, "grade"))["score"] is None
        assert "Alerts are missing, so some may be firing." in (await data(client, "get_status"))["notes"]
        assert "alertmanager could not be asked" in note(await data(client, "list_incidents"))
