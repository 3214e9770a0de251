#!/usr/bin/env bash
# The lab: its applications are typed and keep its rules, and each mechanism is drawn, proven and won by the oracle.
source .ci/scratch.sh

for application in incidents/lab/*/application.yaml; do
  folder=$(dirname "$application")
  (cd "$folder/repo" && MYPYPATH=../.. mypy --strict --config-file= --cache-dir "$SCRATCH/mypy" services shared sandbox)
  python -m rca_mcp.lab.survey "$folder" --check
done
python -m pytest -q -p no:cacheprovider tests/lab/check_mechanisms.py "$@"
