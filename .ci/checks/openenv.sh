#!/usr/bin/env bash
# OpenEnv's own validator and client. They need mcp below 2, so they get an environment of their own.
source .ci/scratch.sh
export HF_HUB_DISABLE_TELEMETRY=1 GRADIO_ANALYTICS_ENABLED=False

OPENENV=$SCRATCH/openenv/bin
python -m venv "$SCRATCH/openenv"
# uv installs its hundred packages in seconds, where pip takes a minute.
"$OPENENV/pip" install --quiet --disable-pip-version-check uv==0.13.15
UV_SYSTEM_CERTS=1 "$OPENENV/uv" pip install --quiet --no-cache --python "$OPENENV/python" 'openenv==0.10.*'

start_server
expect PASS "$OPENENV/openenv" validate --level static --skip-build
expect PASS "$OPENENV/openenv" validate --url "$URL"

"$OPENENV/python" clients/openenv_client.py "$URL" | tee "$SCRATCH/played.txt"
expect passed=True grep '^easy_disk_full ' "$SCRATCH/played.txt"
expect passed=True grep '^standard_easy ' "$SCRATCH/played.txt"
