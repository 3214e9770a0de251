import json

import pytest
from mcp import MCPError, types

from rca_mcp.domain.vocabulary import vocabulary
from rca_mcp.snapshot import schema
from rca_mcp.tools import TOOLS
from tests.serve.running import INCIDENT, data, in_memory, refusal

pytestmark = pytest.mark.anyio

MOST_TOOL_CHARACTERS = 14_000
PROMPT = types.PromptReference(name="investigate")


async def test_all_tools_fit_their_budget_and_are_plainly_typed():
    async with in_memory() as client:
        tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == ["list_incidents", "start_incident", *TOOLS]
    size = sum(len(tool.name + tool.description + json.dumps(tool.input_schema)) for tool in tools)
    assert size <= MOST_TOOL_CHARACTERS
    for tool in tools:
        assert "$ref" not in json.dumps(tool.input_schema)
        assert all({"type", "anyOf"} & field.keys() for field in tool.input_schema["properties"].values())
        assert ("episode_id" in tool.input_schema["properties"]) == (tool.name in TOOLS)
    assert [tool.name for tool in tools if tool.annotations.destructive_hint] == ["remediate"]
    assert {"check_logs", "run_sql"} <= {tool.name for tool in tools if tool.annotations.read_only_hint}


async def test_a_caller_picks_from_the_catalogue():
    async with in_memory() as client:
        assert "start_incident" in await refusal(client, "get_status")
        listed = await data(client, "list_incidents")
        assert INCIDENT in [row["name"] for row in listed["incidents"]]
        assert "list_incidents" in await refusal(client, "start_incident")
        assert INCIDENT in await refusal(client, "start_incident", incident="easy_disk")
        assert "seed" in await refusal(client, "start_incident", incident=INCIDENT, seed=-1)
        started = await data(client, "start_incident", incident=INCIDENT.upper(), seed=3)
        assert started["summary"] == (await data(client, "get_status"))["summary"]
        assert started["alerts"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_mistakes_are_tool_errors_that_teach_and_cost_no_step(mode):
    async with in_memory(mode, incident=INCIDENT) as client:
        assert "service" in await refusal(client, "check_logs", servise="api-server")
        assert "limit" in await refusal(client, "check_logs", limit="many")
        assert "check_logs" in await refusal(client, "checklogs")
        assert "self" in await refusal(client, "check_logs", self=1)
        assert "episode_id" in await refusal(client, "check_logs", episode_id=7)
        assert "start_incident" in await refusal(client, "check_logs", episode_id="0" * 24)
        assert (await data(client, "get_status", episode_id=None))["step"] == 0


async def test_practice_rewards_are_in_meta_and_sum_to_the_score():
    calls = [
        ("check_logs", {"service": "api-server"}),
        ("diagnose", {"service": "api-server", "root_cause": "disk_full"}),
        ("grade", {}),
        ("grade", {}),
    ]
    async with in_memory(incident=INCIDENT) as client:
        results = [await client.call_tool(*call) for call in calls]
    rewards = [result.meta["reward"] for result in results]
    assert rewards[1] > 0
    assert sum(rewards) == pytest.approx(results[-1].structured_content["score"])
    assert [result.meta["terminated"] for result in results] == [False, False, True, True]


async def test_in_an_exam_a_right_and_a_wrong_diagnosis_look_the_same():
    seen = []
    for service in ("api-server", "redis-cache"):
        async with in_memory(incident=INCIDENT, exam=True) as client:
            reply = await client.call_tool("diagnose", {"service": service, "root_cause": "disk_full"})
            status = await client.call_tool("get_status")
            seen.append((reply.model_dump_json().replace(service, "SERVICE"), status.model_dump_json()))
            assert "reward" not in "".join(seen[-1])
    assert seen[0] == seen[1]


async def test_the_resources_are_the_schema_and_the_vocabulary():
    async with in_memory() as client:
        listed = (await client.list_resources()).resources
        texts = [(await client.read_resource(one.uri)).contents[0].text for one in listed]
        with pytest.raises(MCPError, match="rca://schema"):
            await client.read_resource("rca://answer")
    assert texts[0] == schema.describe() and texts[1].startswith(vocabulary().describe())


async def test_the_prompt_takes_and_completes_an_incident():
    async with in_memory() as client:
        completed = await client.complete(PROMPT, {"name": "incident", "value": "easy_d"})
        assert completed.completion.values == [INCIDENT]
        prompt = await client.get_prompt("investigate", {"incident": INCIDENT, "seed": "4"})
        assert f'incident="{INCIDENT}"' in prompt.messages[0].content.text
        assert "seed=4" in prompt.messages[0].content.text
        for wrong in ({"incident": "nope"}, {"seed": "x"}, {"other": "1"}):
            with pytest.raises(MCPError):
                await client.get_prompt("investigate", wrong)
