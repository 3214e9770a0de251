#!/bin/sh
set -e
tests=$(dirname "$0")
logs=${RCA_ROOT:-}/logs/verifier
mkdir -p "$logs"
rm -f "$logs/reward.json"

reward=$(python3 -I "$tests/score.py" "$tests/ground_truth.json" "${RCA_ROOT:-}/workdir/answer.json")
printf '%s\n' "$reward" | tee "$logs/reward.json"
