"""The limits on an agent's SQL. An operator sets two of them in the environment, which the workers inherit."""

import os

from rca_mcp.errors import InputError

SECONDS_VARIABLE, MEMORY_VARIABLE = "RCA_MCP_SQL_SECONDS", "RCA_MCP_SQL_MEMORY_MB"


def _raised(variable: str, default: int, most: int) -> int:
    given = os.environ.get(variable, "").strip() or str(default)
    if not (given.isascii() and given.isdecimal() and len(given) < 10 and default <= int(given) <= most):
        raise InputError(f"{variable} must be a whole number from {default} to {most}, not {given[:40]!r}")
    return int(given)


MAX_SECONDS = _raised(SECONDS_VARIABLE, 4, 3_600)
"""A query's own CPU time, on each of its one or two threads. Waiting for a busy machine doesn't count."""
MAX_WALL_SECONDS = 15 * MAX_SECONDS
MAX_MEMORY_BYTES = _raised(MEMORY_VARIABLE, 900, 1024**2) * 1024**2
MAX_WORKERS = 4
"""For all the episodes of one process."""
MAX_IDLE_SECONDS = 300
