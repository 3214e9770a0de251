"""Starting Python processes of our own."""

import os
import sys
from pathlib import Path


def python_environment() -> dict[str, str]:
    """The environment in which `python -P` finds the modules that this process finds."""
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path),
        # NumPy's thread pool would reserve memory for each core.
        "OPENBLAS_NUM_THREADS": "1",
    }


def usable_cores() -> int:
    """The cores on which this process may run."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
