#!/usr/bin/env bash
# Installed outside the checkout, from a wheel built from the sdist and from a git URL, the product works.
source .ci/scratch.sh

# With no flag, `build` makes the sdist and then the wheel from it.
python -m build --outdir "$SCRATCH/dist" >"$SCRATCH/build.log" 2>&1 || { cat "$SCRATCH/build.log"; exit 1; }
WHEEL=$(echo "$SCRATCH"/dist/*.whl)

top_level=$(python -c 'import sys, zipfile; print(*sorted({n.split("/")[0] for n in zipfile.ZipFile(sys.argv[1]).namelist() if ".dist-info" not in n}))' "$WHEEL")
[[ $top_level == rca_mcp ]] || { echo "The wheel installs more than rca_mcp: $top_level" >&2; exit 1; }

cd "$SCRATCH"
python -m venv outside
export PATH="$SCRATCH/outside/bin:$PATH"

for source in "$WHEEL" "git+file://$REPO"; do
  echo "--- from $source"
  pip install --quiet --disable-pip-version-check -c "$REPO/constraints.txt" "$source"
  expect "$SCRATCH/outside" python -c 'import rca_mcp; print(rca_mcp.__file__)'
  expect '"passed": true' rca-mcp demo --json
  start_server --incident hard_memory_leak --exam
  expect payment-service rca-mcp call get_status --url "$URL"
  expect payment-service rca-mcp call run_sql 'query=SELECT name FROM services' --url "$URL"
  kill "${SERVERS[-1]}" && wait "${SERVERS[-1]}"
  pip uninstall --quiet --yes rca-mcp
done
