"""Who reaches which episode, and for how long."""

from contextlib import closing
from functools import partial

import anyio
import pytest

from rca_mcp.errors import ToolError
from rca_mcp.serve.connections import Connection
from rca_mcp.serve.registry import FullError, NoEpisodeError, Registry
from rca_mcp.serve.settings import Settings
from tests.serve.running import INCIDENT, WAIT_SECONDS, data, in_memory, refusal, serving

pytestmark = pytest.mark.anyio

WITH_IDENTITY = [("http", "legacy"), ("sse", "legacy"), ("sse", "auto")]


@pytest.mark.parametrize(("transport", "mode"), WITH_IDENTITY)
async def test_two_connections_each_get_their_own_episode(one_incident, transport, mode):
    async with one_incident.client(transport, mode) as first, one_incident.client(transport, mode) as second:
        await data(first, "check_changes")
        assert [(await data(client, "get_status"))["step"] for client in (first, second)] == [1, 0]


async def test_a_caller_without_identity_is_told_to_start_and_its_id_works_anywhere(one_incident):
    async with one_incident.client() as first, one_incident.client("sse") as second:
        assert "start_incident" in await refusal(first, "get_status")
        mine, other = [(await data(first, "start_incident"))["episode_id"] for _ in range(2)]
        assert "start_incident" in await refusal(first, "get_status")
        await data(first, "check_changes", episode_id=mine)
        assert [(await data(second, "get_status", episode_id=one))["step"] for one in (mine, other)] == [1, 0]
    assert len(mine) >= 24


async def test_start_incident_replaces_the_connections_episode_and_the_end_points_to_it():
    async with in_memory(incident=INCIDENT) as client:
        await data(client, "check_changes")
        grade = await data(client, "grade")
        assert "start_incident" in await refusal(client, "check_changes")
        assert await data(client, "grade") == grade
        await data(client, "start_incident")
        status = await data(client, "get_status")
    assert (status["step"], status["done"]) == (0, False)


async def test_overlapping_first_calls_share_one_episode_and_count_exactly(one_incident):
    async with one_incident.client("http", "legacy") as client:
        async with anyio.create_task_group() as group:
            for _ in range(8):
                group.start_soon(data, client, "check_changes")
        assert (await data(client, "get_status"))["step"] == 8


async def test_an_ended_session_frees_an_episode_that_nobody_else_can_want(one_incident):
    before = len(one_incident.registry.episodes())
    async with one_incident.client("http", "legacy") as client:
        await data(client, "get_status")
    async with one_incident.client("http", "legacy") as client:
        kept = (await data(client, "start_incident"))["episode_id"]
    async with one_incident.client() as client:
        assert (await data(client, "get_status", episode_id=kept))["step"] == 0
    assert len(one_incident.registry.episodes()) == before + 1


async def test_an_exam_has_one_episode_on_every_route_and_none_restarts_it():
    with serving(Settings(incident=INCIDENT, exam=True)) as server:
        ways = [("http", "auto"), *WITH_IDENTITY]
        for taken, way in enumerate(ways):
            async with server.client(*way) as client:
                assert (await data(client, "start_incident"))["step"] == taken
                await data(client, "check_changes")
        reset = server.http.post("/reset", json={"episode_id": "fresh", "seed": 5, "task_id": "other"})
        assert reset.json()["observation"]["metadata"]["step"] == len(ways)
        assert server.http.post("/grader").json()["valid"]
        assert server.http.post("/reset").status_code == 409
        async with server.client() as client:
            assert "exam" in await refusal(client, "start_incident")
            assert "start_incident" not in await refusal(client, "check_changes")
            assert (await data(client, "grade"))["steps"] == len(ways)
        assert len(server.registry.episodes()) == 1


async def test_an_exam_without_an_incident_is_the_first_one_chosen():
    async with in_memory(exam=True) as client:
        first = await data(client, "start_incident", incident=INCIDENT, seed=1)
        assert await data(client, "start_incident", incident=INCIDENT.upper()) == first
        assert "exam" in await refusal(client, "start_incident", incident="hard_memory_leak")
        assert "exam" in await refusal(client, "start_incident", incident=INCIDENT, seed=2)


async def test_an_idle_episode_expires_and_its_connection_is_told_but_a_held_one_stays():
    with closing(Registry(Settings(incident=INCIDENT, idle_seconds=0))) as registry:
        remote, stdio = Connection(), Connection(holds=True)
        expiring, held = await registry.find(remote), await registry.find(stdio)
        await registry.sweep()
        assert registry.episodes() == [held]
        assert (await expiring.call("check_changes", {})).is_error
        with pytest.raises(NoEpisodeError, match=r"expired.*start_incident"):
            await registry.find(remote)
        replacement = await registry.start(stdio)
        await registry.sweep()
        assert registry.episodes() == [replacement]


async def test_at_the_limit_ended_and_replaced_episodes_make_room_and_working_ones_never_do():
    with closing(Registry(Settings(incident=INCIDENT, max_episodes=2))) as registry:
        connection = Connection()
        stranger, _ = await registry.start(None), await registry.start(connection)
        with pytest.raises(FullError, match="limit of 2"):
            await registry.start(None)
        own = await registry.start(connection)
        assert registry.episodes() == [stranger, own]
        await stranger.call("grade", {})
        newcomer = await registry.start(None)
        assert registry.episodes() == [own, newcomer]


async def test_starts_that_overlap_do_not_pass_the_limit():
    refused = []

    async def start():
        try:
            await registry.start(None)
        except ToolError as error:
            refused.append(error)

    with closing(Registry(Settings(incident=INCIDENT, max_episodes=2))) as registry:
        async with anyio.create_task_group() as group:
            for _ in range(6):
                group.start_soon(start)
        assert (len(registry.episodes()), len(refused)) == (2, 4)


async def test_a_queue_behind_a_slow_call_does_not_stall_another_episode():
    more_than_there_are_threads = int(anyio.to_thread.current_default_thread_limiter().total_tokens) + 5
    running, release = anyio.Event(), anyio.Event()

    def slow():
        anyio.from_thread.run_sync(running.set)
        anyio.from_thread.run(release.wait)

    with closing(Registry(Settings(incident=INCIDENT))) as registry, anyio.fail_after(WAIT_SECONDS):
        stuck, other = await registry.start(None), await registry.start(None)
        async with anyio.create_task_group() as group:
            group.start_soon(stuck.in_turn, slow)
            await running.wait()
            for _ in range(more_than_there_are_threads):
                group.start_soon(partial(stuck.call, "no_such_tool", {}))
            try:
                assert not (await other.call("check_changes", {})).is_error
                assert stuck.episode.transcript.calls == ()
            finally:
                release.set()
        assert len(stuck.episode.transcript.calls) == more_than_there_are_threads
