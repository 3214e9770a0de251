"""Agents as users write them, and as they get them wrong."""

import asyncio
import ctypes
import os
import subprocess
import sys
import threading
import time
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


def _diagnoses(toolbox):
    toolbox.call("diagnose", service="api-server", root_cause="disk_full")
    toolbox.call("no_such_tool")


def sleeps(toolbox):
    _diagnoses(toolbox)
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
    Path(os.environ["MARKS"], "pids").write_text(f"{os.getpid()} {child.pid}")
    try:
        child.wait()
    except Exception:
        fixes_the_disk(toolbox)


async def spins_in_a_task(toolbox):
    async def spin():
        while True:
            pass

    _diagnoses(toolbox)
    async with asyncio.TaskGroup() as group:
        group.create_task(spin())


def acts_when_interrupted(toolbox):
    _diagnoses(toolbox)
    try:
        time.sleep(120)
    except BaseException:
        fixes_the_disk(toolbox)


def holds_the_interpreter(toolbox):
    """Sleeps in C without letting another thread run, as a stuck extension would."""
    _diagnoses(toolbox)
    ctypes.PyDLL(None).sleep(120)


LEAKED = []


def leaks_memory(toolbox):
    _note_worker()
    LEAKED.append(b"x" * 150_000_000)


def leaks_threads(toolbox):
    _note_worker()
    for _ in range(20):
        threading.Thread(target=threading.Event().wait, daemon=True).start()


def loads_a_model_once(toolbox):
    _note_worker()
    LEAKED[:] = LEAKED or [b"x" * 300_000_000]


def _note_worker():
    with Path(os.environ["MARKS"], "workers").open("a") as file:
        print(os.getpid(), file=file)
