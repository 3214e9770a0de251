"""Exported tasks for tests, and their scripts run as Harbor runs them, with a folder for the container's root."""

import json
import os
import subprocess
import sys
from pathlib import Path

from rca_mcp.exporters import export, instances
from rca_mcp.exporters.serialization import as_yaml
from tests.shop import CULPRIT, DECOY, shop

AWKWARD = 'it\'s "$HOME" `touch made` $(touch made) \\ ${x} {y} #z: [1] ✓ 😀'
SHOP_KEY = {"service": "db", "commit": CULPRIT, "blast_radius": ["api", "web"], "decoys": [DECOY]}


def one_task(suite, format_name, output, seed=None):
    (outcome,) = export(
        instances(suite, None if seed is None else range(seed, seed + 1)), format_name, output
    )
    return output / outcome.task


def recorded(path, key=SHOP_KEY, snapshot=None):
    """A user's snapshot file, with its answer key."""
    snapshot = snapshot or shop()
    snapshot.copy_to(path)
    snapshot.close()
    if key:
        path.with_suffix(".key.yaml").write_text(as_yaml(key))
    return path


def run(*words, root, url="", timeout=60):
    path = os.pathsep.join([str(root / "bin"), str(Path(sys.executable).parent), os.defpath])
    variables = {"PATH": path, "RCA_ROOT": str(root), "RCA_URL": url}
    return subprocess.run(
        words, cwd=root, env=variables, capture_output=True, encoding="utf-8", timeout=timeout
    )


def verified(task, root, url=""):
    """The rewards that the task's verifier writes."""
    done = run(task / "tests/test.sh", root=root, url=url)
    assert done.returncode == 0, done.stderr
    return json.loads((root / "logs/verifier/reward.json").read_text())
