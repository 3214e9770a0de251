"""The example package of docs/extending.md, found through its entry points by the real command."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from rca_mcp import extend
from tests.sources.stand_ins import serving

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

EXAMPLE = Path(__file__).resolve().parents[1] / "docs" / "examples" / "plugin"
COMMAND = ["-P", "-m", "rca_mcp"]
FLAGS = "FLAG|2031-03-04T10:00:00Z|cart|new_cart|off|on\nFLAG|2031-03-04T10:05:00Z|cart|new_cart|on|half\n"


def installed(folder, **more_tools):
    """An environment in which the example is installed as pip would record it."""
    groups = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    groups["rca_mcp.tools"] |= more_tools
    record = folder / "site" / "rca_flags-1.0.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: rca-flags\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text(
        "".join(
            f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in points.items())
            for group, points in groups.items()
        )
    )
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(record.parent), str(EXAMPLE)])}


def served(environment, *options):
    arguments = [*COMMAND, "serve", *map(str, options)]
    return Client(StdioServerParameters(command=sys.executable, args=arguments, env=environment))


async def test_a_package_adds_a_format_a_tool_and_a_formula(tmp_path):
    (tmp_path / "flips.audit").write_text(FLAGS)
    (tmp_path / "flips.key.yaml").write_text("version: 1\nservice: cart\n")
    options = ("--incident", tmp_path / "flips.audit", "--rubric", EXAMPLE / "first_answer.yaml")
    async with served(installed(tmp_path), *options) as client:
        assert (await client.list_tools()).tools[-1].name == "check_flags"
        flags = await client.call_tool("check_flags", {"service": "cart"})
        assert flags.structured_content["flags"] == [{"flag": "new_cart", "value": "half"}]
        for service in ("none", "cart"):
            await client.call_tool("diagnose", {"service": service})
        assert (await client.call_tool("grade")).structured_content["score"] == 0.5


def test_a_tool_is_listed_only_with_its_data_and_a_bad_plugin_only_warns(tmp_path):
    (tmp_path / "a.log").write_text("2031-03-04T10:00:00Z ERROR boom\n")
    bad = {"check_logs": "rca_flags.check_flags:TOOL", "gone": "no_such_module:TOOL", "odd": "json:loads"}
    program = "import json, sys, rca_mcp; print(json.dumps(rca_mcp.open_episode(sys.argv[1]).tools))"
    done = subprocess.run(
        [sys.executable, "-c", program, tmp_path / "a.log"],
        env=installed(tmp_path, **bad),
        capture_output=True,
        text=True,
        check=True,
    )
    tools = {tool["name"]: tool["description"] for tool in json.loads(done.stdout)}
    assert not {"check_flags", "gone", "odd"} & tools.keys()
    assert "flag" not in tools["check_logs"]
    for cause in ("its name is taken", "No module named 'no_such_module'", "it is not a Tool"):
        assert cause in done.stderr


def test_a_package_adds_a_source(tmp_path):
    change = {"at": "2023-11-14T22:30:00Z", "service": "cart", "flag": "new_cart", "from": "off", "to": "on"}
    with serving(lambda call: {"changes": [change]}) as server:
        entry = {"type": "flag-service", "url": server.url, "project": "shop", "token_env": "FLAGS_TOKEN"}
        (tmp_path / "sources.yaml").write_text(json.dumps({"version": 1, "sources": [entry]}))
        window = ["--since", "2023-11-14T22:00:00Z", "--until", "2023-11-14T23:00:00Z"]
        command = [
            sys.executable,
            *COMMAND,
            "pull",
            "--sources",
            "sources.yaml",
            *window,
            "-o",
            "flags.duckdb",
        ]
        environment = installed(tmp_path) | {"FLAGS_TOKEN": "abc"}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        )
    assert done.stdout.startswith("flag-service: 1 flags")
    (call,) = server.calls
    assert call.query == {"project": "shop", "from_us": "1699999200000000", "before_us": "1700002800000000"}
    assert call.headers["Authorization"] == "Bearer abc"


def test_every_name_for_extensions_can_be_imported():
    assert [getattr(extend, name).__name__ for name in extend.__all__] == extend.__all__
