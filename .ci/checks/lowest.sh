#!/usr/bin/env bash
# The main jobs work on the lowest version of each dependency that pyproject.toml allows.
source .ci/scratch.sh

python -m venv "$SCRATCH/uv"
"$SCRATCH/uv/bin/pip" install --quiet --disable-pip-version-check uv==0.13.15
export PATH="$PATH:$SCRATCH/uv/bin" UV_CACHE_DIR=$SCRATCH/cache UV_SYSTEM_CERTS=1

# A resolver would raise a floor that another dependency rules out, and say nothing. So each is held to
# its own release series: ">=2.12" becomes "~=2.12.0", of which uv takes the first.
python - >"$SCRATCH/floors.txt" <<'PYTHON'
import re
import tomllib

with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["gym"] + extras["llm"]:
    print(re.sub(r">=([\d.]+)", lambda floor: "~=" + ".".join([*floor[1].split("."), "0", "0"][:3]), requirement, count=1))
PYTHON

uv venv --quiet --python "$(command -v python)" "$SCRATCH/lowest"
export VIRTUAL_ENV=$SCRATCH/lowest PATH="$SCRATCH/lowest/bin:$PATH"
uv pip install --quiet --resolution lowest-direct --requirements "$SCRATCH/floors.txt"
uv pip install --quiet --no-deps --editable .
uv pip install --quiet --requirements <(grep -E '^(pytest|hypothesis)==' constraints.txt)
uv pip freeze 2>/dev/null | paste -sd ' '

# Each job gets a process of its own, since one that has already used a model can hide a fault in another.
cd "$SCRATCH"
expect '"passed": true' rca-mcp demo --json
expect "calls were as expected" rca-mcp replay "$REPO/clients/scripts/easy_disk_full.yaml" --transport http
expect "Wrote" rca-mcp connect codex --incident hard_memory_leak --write --config codex.toml
expect "2 played" rca-mcp eval oncall_medium --agent analyst --agent random --jobs 1 -o run
expect "Wrote" rca-mcp report run -o report.html
expect "Wrote" rca-mcp report run --format atif -o trajectories
expect "Exported 1 of 1" rca-mcp export easy_disk_full --format harbor -o harbor
expect "Exported 1 of 1" rca-mcp export hard_memory_leak --format rootcausebench -o scenarios
expect "logs.ndjson" rca-mcp import scenarios/*/environment/data -o imported.duckdb
expect "payment-service" rca-mcp investigate imported.duckdb
expect "postmortem.html" rca-mcp investigate hard_memory_leak -o postmortem.html

# Stored formats, the console's and OpenEnv's routes, content hashes, the editing of clients' files, intervals,
# a command agent, and the Gymnasium environment.
# Old releases use what is deprecated in each other, and the tests would take that warning for an error.
cd "$REPO"
python -m pytest --quiet --no-header -p no:cacheprovider -W ignore::DeprecationWarning \
  -o faulthandler_timeout=60 -o faulthandler_exit_on_timeout=true \
  tests/test_models.py tests/test_content_hash.py tests/cli/test_connect.py \
  tests/released/test_released.py tests/web/test_console_routes.py tests/serve/test_openenv.py \
  tests/evals/test_statistics.py tests/evals/test_command_agents.py tests/gym
# The providers' clients, each of whose APIs is played against a stand-in.
python -m pytest --quiet --no-header -p no:cacheprovider -W ignore::DeprecationWarning -m "" \
  tests/evals/test_anthropic_api.py tests/evals/test_responses_api.py
