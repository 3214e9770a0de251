# Sourced by checks: a scratch folder, and servers on free loopback ports. All are gone when the check ends.
set -euo pipefail

REPO=$PWD
SCRATCH=$(mktemp -d)
SERVERS=()

clean_up() {
  for pid in "${SERVERS[@]}"; do kill "$pid" 2>/dev/null || true; done
  wait
  rm -rf "$SCRATCH"
}
trap clean_up EXIT

# start_server [OPTION...]: starts `rca-mcp serve` on a port, and sets URL.
start_server() {
  local log=$SCRATCH/server-${#SERVERS[@]}.log
  : >"$log"
  rca-mcp serve --transport http --port 0 "$@" 2>"$log" &
  SERVERS+=($!)
  until URL=$(grep -o -m1 'http://127.0.0.1:[0-9]*' "$log"); do
    kill -0 $! 2>/dev/null || { cat "$log" >&2; return 1; }
    sleep 0.2
  done
}

# expect TEXT COMMAND...: the command must succeed, and print TEXT.
expect() {
  local text=$1 output
  shift
  if output=$("$@" 2>&1) && [[ $output == *"$text"* ]]; then
    echo "ok: $*"
  else
    printf '%s\nFAILED: %s\nIt should have succeeded and printed: %s\n' "$output" "$*" "$text" >&2
    return 1
  fi
}
