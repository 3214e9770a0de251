#!/usr/bin/env bash
# The console, the report and the post-mortem page, in headless Chromium.
# RCA_CHROMIUM names another Chromium or Chrome than the one on PATH.
set -euo pipefail

if [[ -z ${RCA_CHROMIUM:-} ]] && ! command -v chromium >/dev/null; then
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null
fi
python -c 'import playwright' 2>/dev/null ||
  python -m pip install --quiet --disable-pip-version-check 'playwright>=1.50,<2'

RCA_BROWSER_TESTS=1 python -m pytest -q -n 2 tests/web/browser "$@"
