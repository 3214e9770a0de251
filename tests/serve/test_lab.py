"""Lab incidents on a server: no call outlasts a client's patience, and being told to call again loses nothing."""

import json
import logging
import threading
from contextlib import closing
from dataclasses import replace
from functools import partial

import anyio
import pytest
import yaml

import rca_mcp
from rca_mcp.agents.oracle import moves
from rca_mcp.cli import main
from rca_mcp.client.replay import play
from rca_mcp.client.script import ReplayScript
from rca_mcp.domain.vocabulary import lab_vocabulary
from rca_mcp.errors import InputError
from rca_mcp.serve import waiting
from rca_mcp.serve.lab_instances import LabSource
from rca_mcp.serve.registry import Registry
from rca_mcp.serve.settings import Settings
from tests import small_lab
from tests.serve.running import WAIT_SECONDS, data, in_memory, refusal, serving

pytestmark = pytest.mark.anyio

SHORT = 0.1
SPEC = {"version": 1, "description": "Ours.", "lab": {"application": "shop", "mechanisms": {"cohort": 1}}}


class SlowLab:
    """Stands in for the draw, which ends when `drawn` is set. A grade ends when `judged` is."""

    def __init__(self, path, snapshot):
        self.path, self.snapshot, self.requests = str(path), snapshot, []
        self.drawn, self.judged = threading.Event(), threading.Event()
        self.judged.set()

    def fetch(self, request):
        self.requests.append(request.seed)
        seed = 1000 + len(self.requests) if request.seed is None else request.seed
        assert self.drawn.wait(WAIT_SECONDS)
        return partial(self.open, seed)

    def open(self, seed):
        incident = small_lab.episode_on(self.snapshot, small_lab.YEN).incident
        incident.system.harmed_requests = lambda: self.judged.wait(WAIT_SECONDS) and 0
        return replace(incident, seed=seed)


@pytest.fixture(scope="module")
def snapshot():
    """Shared by all episodes, so none of them may close it."""
    with closing(small_lab.make_snapshot()) as made, pytest.MonkeyPatch.context() as patch:
        patch.setattr(made, "close", lambda: None)
        yield made


@pytest.fixture
def lab(tmp_path, snapshot, monkeypatch):
    (path := tmp_path / "ours.yaml").write_text(yaml.safe_dump(SPEC))
    slow = SlowLab(path, snapshot)
    monkeypatch.setattr(LabSource, "check", lambda *_: None)
    monkeypatch.setattr(LabSource, "fetch", slow.fetch)
    monkeypatch.setattr(waiting, "PROGRESS_INTERVAL_SECONDS", SHORT / 4)
    yield slow
    slow.drawn.set()
    slow.judged.set()


async def pending(client, tool, **arguments):
    """Makes a call that must be told to come again, and returns its progress."""
    progress = []

    async def note(seconds, _total, message):
        progress.append((seconds, message))

    result = await client.call_tool(tool, arguments, progress_callback=note)
    assert result.is_error and result.meta["pending"] and " again" in result.content[0].text
    assert [seconds for seconds, _ in progress] == sorted({seconds for seconds, _ in progress})
    return {message for _, message in progress}


async def finished(client, tool, **arguments):
    while (result := await client.call_tool(tool, arguments)).meta.get("pending"):
        pass
    assert not result.is_error, result.content[0].text
    return result


@pytest.mark.parametrize(("transport", "mode"), [("http", "auto"), ("http", "legacy"), ("sse", "legacy")])
async def test_a_client_connects_during_the_draw_and_its_next_call_gets_that_draw(lab, transport, mode):
    with serving(Settings(lab.path, exam=True, max_wait_seconds=SHORT)) as server:
        async with server.client(transport, mode) as client:
            tools = [tool.name for tool in (await client.list_tools()).tools]
            assert await pending(client, "start_incident") == {"Preparing the incident"}
            await pending(client, "check_logs")
            lab.drawn.set()
            assert (await finished(client, "start_incident")).structured_content["step"] == 0
        (served,) = server.registry.episodes()
        assert tools == ["start_incident", *served.episode.tool_names]
    assert lab.requests == [None] and not served.episode.transcript.calls


@pytest.mark.slow
async def test_other_episodes_go_on_during_a_draw_and_the_caller_keeps_its_own(lab):
    async with in_memory(offers=(lab.path,), max_wait_seconds=SHORT, max_episodes=1) as client:
        await data(client, "start_incident", incident="easy_disk_full")
        await pending(client, "start_incident", incident="ours", seed=7)
        assert "disk" in str(await data(client, "get_status")).lower()
        lab.drawn.set()
        started = await finished(client, "start_incident", incident="ours", seed=7)
    assert "totals look wrong" in started.content[0].text and lab.requests == [7]


async def test_callers_share_the_draw_of_a_seed_and_each_gets_a_fresh_one_of_its_own(lab):
    with closing(Registry(Settings(offers=(lab.path,)))) as registry:
        async with anyio.create_task_group() as group:
            for seed in (None, None, 7, 7):
                group.start_soon(registry.start, None, "ours", seed)
            await anyio.wait_all_tasks_blocked()
            lab.drawn.set()
        await registry.start(None, "ours")
        seeds = [served.episode.incident.seed for served in registry.episodes()]
    assert sorted(map(str, lab.requests)) == ["7", "None", "None", "None"]
    assert seeds.count(7) == 2 and len(set(seeds)) == 4


async def test_a_slow_grade_is_given_once_with_its_reward_and_kept_until_then(lab):
    lab.drawn.set()
    with serving(Settings(lab.path, max_wait_seconds=SHORT, max_lab_episodes=1)) as server:
        async with server.client() as client:
            own = {"episode_id": (await finished(client, "start_incident")).structured_content["episode_id"]}
            (served,) = server.registry.episodes()
            for tool, arguments in moves(served.episode.incident.key):
                await data(client, tool, **own, **arguments)
            lab.judged.clear()
            assert await pending(client, "grade", **own) == {"Grading"}
            lab.judged.set()
            while served.busy:
                await anyio.sleep(0.01)
            assert "limit of 1 open lab episodes" in await refusal(client, "start_incident")
            first, again = [await finished(client, "grade", **own) for _ in range(2)]
            await finished(client, "start_incident")
    assert first.structured_content["passed"] and first.meta["reward"] > 0 == again.meta["reward"]
    assert [call.tool for call in served.episode.transcript.calls].count("grade") == 1
    assert lab.requests == [None, None]


@pytest.mark.slow
async def test_the_limit_on_lab_episodes_leaves_room_for_others(lab):
    lab.drawn.set()
    with closing(Registry(Settings(offers=(lab.path,), max_lab_episodes=1))) as registry:
        await registry.start(None, "ours", 1)
        with pytest.raises(rca_mcp.RcaError, match="1 open lab episodes"):
            await registry.start(None, "ours", 1)
        assert not (await registry.start(None, "easy_disk_full")).in_lab


async def test_the_instructions_and_the_vocabulary_are_the_labs(lab):
    async def vocabulary(client):
        return (await client.read_resource("rca://vocabulary")).contents[0].text

    async with in_memory(incident=lab.path) as client:
        assert await vocabulary(client) == lab_vocabulary().describe()
        assert "no list of causes" in client.instructions and "make it again" in client.instructions
    async with in_memory(offers=(lab.path,)) as client:
        usual, _, own = (await vocabulary(client)).partition("ours) take these instead.\n")
        assert "memory_leak" in usual and own == lab_vocabulary().describe()
        assert "no list of causes" in str(await client.get_prompt("investigate", {"incident": "ours"}))


def test_openenv_and_the_console_are_told_to_come_again(lab):
    with serving(Settings(lab.path, seed=3, max_wait_seconds=SHORT)) as server:
        early = server.http.post("/reset")
        assert early.status_code == 503 and "same call again" in early.json()["detail"]
        assert server.http.post("/console/start", json={}).json()["pending"]
        assert server.http.get("/baseline").json() == {}
        lab.drawn.set()
        while (reset := server.http.post("/reset")).status_code == 503:
            pass
        assert "totals look wrong" in reset.json()["observation"]["incident_summary"]
        assert server.http.post("/console/start", json={}).json()["episode_id"]
        assert server.http.post("/grader", json={}).json()["valid"]
    assert lab.requests == [3]


@pytest.mark.slow
async def test_our_own_clients_call_again_by_themselves(lab, capsys):
    with serving(Settings(lab.path, exam=True, max_wait_seconds=SHORT)) as server:
        threading.Timer(4 * SHORT, lab.drawn.set).start()
        assert main(["call", "get_status", "--json", "--url", server.url]) == 0
        assert json.loads(capsys.readouterr().out)["step"] == 0
        lab.judged.clear()
        threading.Timer(4 * SHORT, lab.judged.set).start()
        script = {"version": 1, "incident": "ours", "steps": [{"tool": "grade", "expect": {"passed": False}}]}
        async with server.client() as client:
            (outcome,) = await play(ReplayScript.model_validate(script), client)
    assert outcome.differences == []


def test_bad_settings_fail_before_anything_is_drawn(lab, tmp_path):
    (tmp_path / "file").touch()
    for settings, cause in (
        ({"rubric": "no_such"}, "no_such"),
        ({"rubric": "triage"}, "needs a root_cause"),
        ({"record": tmp_path / "file" / "runs"}, "can't hold transcripts"),
    ):
        with pytest.raises(InputError, match=cause):
            Registry(Settings(lab.path, **settings))
    assert lab.requests == []


def test_a_bad_lab_file_fails_at_once(tmp_path):
    (path := tmp_path / "ours.yaml").write_text(yaml.safe_dump(SPEC).replace("shop", "shoq"))
    with pytest.raises(InputError, match=r"application.*must be one of"):
        Registry(Settings(str(path)))


async def test_a_failed_draw_is_logged_and_tried_again(lab, monkeypatch, caplog):
    def fail(*_):
        raise InputError("ours: none of 24 draws could be proven")

    monkeypatch.setattr(LabSource, "fetch", fail)
    async with in_memory(incident=lab.path, seed=1) as client:
        with caplog.at_level(logging.ERROR):
            text = await refusal(client, "start_incident")
        assert "server's log" in text and "ours" not in text and "could be proven" in caplog.text
        monkeypatch.setattr(LabSource, "fetch", lab.fetch)
        lab.drawn.set()
        await data(client, "start_incident")
