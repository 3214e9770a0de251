"""Rewrites: changes to a definition that keep its behaviour.

To add a kind, write a function that takes a `RewriteSite` and yields what it could make of it, and add it to
the `KINDS` of its file.
"""

from rca_mcp.lab.history.rewrites import (
    branches,
    conditions,
    constants,
    definitions,
    idioms,
    loops,
    redundant_checks,
    renames,
    tables,
    values,
    variables,
)
from rca_mcp.lab.history.rewrites.site import RewriteKind, RewriteSite, Rewritten, Surroundings

KINDS: tuple[RewriteKind, ...] = (
    *renames.KINDS,
    *variables.KINDS,
    *constants.KINDS,
    *definitions.KINDS,
    *conditions.KINDS,
    *branches.KINDS,
    *loops.KINDS,
    *idioms.KINDS,
    *values.KINDS,
    *tables.KINDS,
    *redundant_checks.KINDS,
)

__all__ = ["KINDS", "RewriteKind", "RewriteSite", "Rewritten", "Surroundings"]
