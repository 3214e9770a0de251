#!/usr/bin/env bash
# Scores must be the same with one job, on a Ray cluster of two nodes that loses a worker, and on
# `--ray local`. Ray gets an environment of its own, and nothing but loopback.
if [[ -z ${RAY_VENV:-} ]]; then
  source .ci/scratch.sh
  export RAY_VENV=$SCRATCH/venv
  python -m venv "$RAY_VENV"
  "$RAY_VENV/bin/pip" install --quiet --disable-pip-version-check uv==0.13.15
  UV_SYSTEM_CERTS=1 "$RAY_VENV/bin/uv" pip install --quiet --python "$RAY_VENV" '.[ray]' 'ray==2.61.*'
  if unshare --map-root-user --net ip link set lo up 2>/dev/null; then
    unshare --map-root-user --net bash -c 'ip link set lo up && exec bash "$0"' "$0"
  else
    bash "$0"
  fi
  exit
fi

source .ci/scratch.sh
cd "$SCRATCH"
export PATH=$RAY_VENV/bin:$PATH PYTHONPATH=$SCRATCH/hooks RAY_TMPDIR=$SCRATCH
export RAY_USAGE_STATS_ENABLED=0 RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0
unset PYTHONDONTWRITEBYTECODE # A node must start within 30 s, and its many processes would each compile Ray anew.
export RAY_worker_niceness=0 # At its default of 15, workers starve beside other checks.
mkdir hooks home nodes

# Each Python process refuses, and notes, any address but loopback.
cat >hooks/sitecustomize.py <<'PYTHON'
import sys
from pathlib import Path


def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in (None, "localhost", "::1") and not str(host).startswith("127."):
        with Path(__file__).with_name("outside").open("a") as file:
            print(sys.argv[0], event, host, file=file)
        raise OSError(f"{host} is not loopback")


sys.addaudithook(refuse)
PYTHON

cat >mortal.py <<'PYTHON'
import os
import signal
from pathlib import Path

import ray

from rca_mcp.agents import analyst

NODES = Path(__file__).with_name("nodes")


def play(toolbox):
    """The analyst, but it notes its node, and the first worker to get this far is killed."""
    (NODES / ray.get_runtime_context().get_node_id()).touch()
    toolbox.call("get_status")
    try:
        NODES.with_name("killed").touch(exist_ok=False)
    except FileExistsError:
        return analyst.play(toolbox)
    os.kill(os.getpid(), signal.SIGKILL)
PYTHON

# Even with statistics off, a head asks cloud metadata addresses where it runs, unless this file is in its
# home; and it reports that statistics are off, unless the URL for that is no URL.
echo '{}' >home/ray_bootstrap_config.yaml

# start_node OPTION...
start_node() {
  local log=node-${#SERVERS[@]}.log
  HOME=$SCRATCH/home RAY_USAGE_STATS_REPORT_URL=none PYTHONUNBUFFERED=1 ray start --block --num-cpus 1 \
    --object-store-memory 100000000 --disable-usage-stats --dashboard-agent-listen-port 0 \
    --min-worker-port 0 --max-worker-port 0 "$@" >"$log" 2>&1 &
  SERVERS+=($!)
  until grep -qs 'Ray runtime started' "$log"; do
    kill -0 $! 2>/dev/null || { cat "$log" >&2; return 1; }
    sleep 0.2
  done
}

# scores FOLDER OPTION...: runs the episodes, and prints each one's outcome in a fixed order.
scores() {
  timeout 180 rca-mcp eval triage --seeds 0:3 -o "$@" >&2
  python -c '
import json, sys
for line in map(json.loads, sys.stdin):
    print(*(line[name] for name in ("incident", "seed", "attempt", "score", "passed", "steps", "error")))
' <"$1/results.jsonl" | sort
}

scores one-job --agent analyst --jobs 1 >expected.txt
expect 9 grep -c . expected.txt
scores local --agent analyst --ray local --jobs 2 >local.txt
expect "" diff expected.txt local.txt

# A function that can't be interrupted, and a program, each of which takes one step and hangs.
cat >stuck.py <<'PYTHON'
import ctypes


def play(toolbox):
    toolbox.call("check_logs")
    ctypes.PyDLL(None).sleep(300)
PYTHON
timeout 180 rca-mcp eval easy_disk_full -o hung --ray local --jobs 2 --episode-timeout 8 \
  --agent stuck:play --agent 'command:sh -c "rca-mcp call check_logs; sleep 300"' >&2
expect 2 grep -c '"steps": 1,.*"timed_out": true' hung/results.jsonl

PORT=$(python -c 'import socket; print(socket.create_server(("127.0.0.2", 0)).getsockname()[1])')
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex())')
export RAY_AUTH_TOKEN
# Other loopback addresses: in a cluster of several nodes, Ray trades 127.0.0.1 for the machine's outside one.
start_node --node-ip-address 127.0.0.2 --head --port "$PORT" --include-dashboard false
RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=1 start_node --node-ip-address 127.0.0.3 --address "127.0.0.2:$PORT"
scores cluster --agent mortal:play --ray "127.0.0.2:$PORT" >cluster.txt
expect "" diff expected.txt cluster.txt
expect WorkerCrashedError cat cluster/failures.jsonl
expect "" test "$(find nodes -type f | wc -l)" -eq 2

# What a node has drawn must reach this machine's cache, where a second command finds it with no cluster.
export RCA_MCP_CACHE=$SCRATCH/cache
expect "1 of them drawn now" timeout 600 rca-mcp prepare lab_medium --ray "127.0.0.2:$PORT"
expect "0 of them drawn now" rca-mcp prepare lab_medium
expect "" diff --new-file /dev/null hooks/outside
