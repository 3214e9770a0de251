"""Agents as users write them, and as they get them wrong."""

import os
import threading
from pathlib import Path

import psutil

from rca_mcp.agents import chance
from rca_mcp.agents.provider import ProviderError


def fixes_the_disk(toolbox):
    print("thinking aloud")
    toolbox.call("diagnose", service="api-server", root_cause="disk_full")
    toolbox.call("remediate", action="clear_old_logs")
    toolbox.call("remediate", action="configure_log_rotation")


def pages_every_team_first(toolbox):
    for team in toolbox.call("get_status").data["teams"]:
        toolbox.call("escalate", team=team, reason="Just in case.")
    fixes_the_disk(toolbox)


async def fixes_the_disk_later(toolbox):
    fixes_the_disk(toolbox)


def crashes_after_diagnosing(toolbox):
    toolbox.call("diagnose", service="api-server", root_cause="disk_full")
    raise KeyError(f"no luck with {os.environ.get('MY_API_KEY')}")


def exits(toolbox):
    raise SystemExit(3)


def always_loses_its_provider(toolbox):
    raise ProviderError("overloaded")


def loses_its_provider_once(toolbox):
    if _is_first("outage"):
        raise ProviderError("overloaded")
    chance.play(toolbox)


def asks_openai(toolbox):
    import openai

    with openai.OpenAI(base_url=os.environ["SCRIPTED_URL"], api_key="none", max_retries=0) as client:
        try:
            client.chat.completions.create(model="scripted", messages=[])
        except openai.APIError as error:
            raise RuntimeError("my framework gave up") from error


def is_killed_once(toolbox):
    """Plays as `random` does, but for one worker that dies in the middle of an episode."""
    toolbox.call("get_status")
    if _is_first("killed"):
        psutil.Process().kill()
    chance.play(toolbox)


def stalls_in_the_third(toolbox):
    """Plays as `random` does, and says so on stderr when it has stalled."""
    if not _is_first("one") and not _is_first("two") and _is_first("three"):
        print("stalled", flush=True)
        threading.Event().wait()
    chance.play(toolbox)


def _is_first(mark):
    try:
        Path(os.environ["MARKS"], mark).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
