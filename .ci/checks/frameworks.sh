#!/usr/bin/env bash
# Harbor runs exported tasks, and each example in clients/examples earns its score from a scripted model.
# The frameworks' pins clash with ours and with each other's, so each gets an environment of its own.
source .ci/scratch.sh

python -m venv "$SCRATCH/uv"
"$SCRATCH/uv/bin/pip" install --quiet --disable-pip-version-check uv==0.13.15
# verifiers calls uv too, and would download it if it weren't on PATH.
export PATH="$PATH:$SCRATCH/uv/bin" UV_CACHE_DIR=$SCRATCH/cache UV_SYSTEM_CERTS=1

# environment NAME PYTHON REQUIREMENT...
environment() {
  uv venv --quiet --python "$2" "$SCRATCH/$1"
  uv pip install --quiet --python "$SCRATCH/$1" "${@:3}"
}

OURS=$(command -v python)
# Harbor needs 3.12. uv finds or downloads it, but overlooks pyenv's.
PYTHON_312=$(compgen -G "$(pyenv root 2>/dev/null)/versions/3.12.*/bin/python" | head -1) || PYTHON_312=3.12

environment harbor "$PYTHON_312" harbor==0.26.0
environment inspect "$OURS" inspect-ai==0.3.298 openai==3.76.1 "$REPO"
environment pydantic "$OURS" 'pydantic-ai-slim[mcp,openai]==2.82.0'
environment verifiers "$OURS" verifiers==0.4.0

RCA_FRAMEWORKS=$SCRATCH python -m pytest --no-header --verbose --durations=0 tests/frameworks/check_*.py
