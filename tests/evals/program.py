"""A command agent that starts quickly, and does what its arguments say, in order. It leaves notes in $MARKS."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from rca_mcp.client.remote import RemoteServer
from rca_mcp.errors import InputError

MARKS = Path(os.environ["MARKS"])
SLEEPER = (
    "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); print(flush=True); time.sleep(120)"
)


def call(tool, token=None, **arguments):
    server = RemoteServer(os.environ["RCA_URL"], token or os.environ["RCA_TOKEN"])
    return server.request("tools/call", name=tool, arguments=arguments)


def diagnose():
    call("diagnose", service="api-server", root_cause="disk_full")


def look():
    """Notes all that it was given."""
    seen = {
        "arguments": sys.argv[1:],
        "stdin": sys.stdin.read(),
        "environment": dict(os.environ),
        "folder": str(Path.cwd()),
        "files": {file.name: file.read_text() for file in Path().iterdir()},
        "briefing": call("start_incident"),
        "second start": call("start_incident", incident="hard_memory_leak"),
    }
    try:
        call("get_status", token="another")
    except InputError as error:
        seen["another token"] = str(error)
    (MARKS / "seen.json").write_text(json.dumps(seen))


def spawn():
    """Starts two processes that ignore SIGTERM: a child, and an orphan in a session of its own."""
    start = f"import subprocess, sys; print(subprocess.Popen([sys.executable, '-c', {SLEEPER!r}], start_new_session=True).pid, flush=True)"  # noqa: E501
    child = subprocess.Popen([sys.executable, "-c", SLEEPER], stdout=subprocess.PIPE)
    parent = subprocess.Popen([sys.executable, "-c", start], stdout=subprocess.PIPE)
    child.stdout.readline()
    orphan = int(parent.stdout.readline().strip() or parent.stdout.readline())
    parent.wait()
    (MARKS / "folder").write_text(str(Path.cwd()))
    (MARKS / "pids.new").write_text(f"{os.getpid()} {child.pid} {orphan}")
    (MARKS / "pids.new").rename(MARKS / "pids")


def outage():
    if not (MARKS / "outage").exists():
        (MARKS / "outage").touch()
        sys.exit(75)


ACTS = {
    "diagnose": diagnose,
    "look": look,
    "spawn": spawn,
    "outage": outage,
    "grade": lambda: call("grade"),
    "talk": lambda: print("word " * 300_000, os.environ["MY_API_KEY"], os.environ["RCA_TOKEN"], "the end"),
    "fail": lambda: sys.exit("out of ideas"),
    "hang": lambda: (signal.signal(signal.SIGTERM, signal.SIG_IGN), threading.Event().wait(120)),
}

if __name__ == "__main__":
    for word in sys.argv[1:]:
        if word in ACTS:
            ACTS[word]()
