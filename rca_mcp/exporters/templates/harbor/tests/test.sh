#!/bin/sh
# The reward is the server's grade. Asking for it ends an episode that the agent left open.
# If the server doesn't answer there is no reward, and Harbor counts an error, not a miss.
set -e
tests=$(dirname "$0")
logs=${RCA_ROOT:-}/logs/verifier
mkdir -p "$logs"
rm -f "$logs/reward.json"

grade=$(python3 -I "$tests/rca.py" grade --json)
printf '%s\n' "$grade" | tee "$logs/grade.json"
reward=$(printf '%s' "$grade" | python3 -I -c '
import json, sys
grade = json.load(sys.stdin)
print(json.dumps({"reward": grade["score"], "passed": int(grade["passed"])}))')
printf '%s\n' "$reward" >"$logs/reward.json"
