"""Tells a reader when a fault is code that is gone, which its faulty lines can't show."""

from rca_mcp.domain.proven_fault import ProvenFault

REMOVED_BY_SLIP = {
    "dropped_argument": "an argument",
    "dropped_branch": "a branch",
    "dropped_clamp": "a floor or a cap",
    "dropped_condition": "a condition",
    "dropped_eviction": "the code that kept a store to its size",
    "dropped_except": "the handling of an exception",
    "dropped_fallback": "a default",
    "dropped_field": "a field",
    "dropped_filter": "a filter",
    "dropped_guard": "an early return, raise or continue",
    "dropped_limit": "a query's LIMIT",
    "dropped_normalisation": "a conversion",
    "dropped_setting": "a setting",
    "dropped_sql_condition": "a query's condition",
    "dropped_step": "a statement",
    "dropped_term": "a term or a factor",
    "lost_await": "an await",
    "missing_entry": "an entry",
    "setting_lacks_member": "a member of a list",
    "short_cache_key": "a part of a key",
}
"""What each kind of slip that deletes code takes out."""


def removal_notes(fault: ProvenFault) -> list[str | None]:
    """For each of the fault's `faulty_lines`, a sentence on what was removed there, or None.

    A key lists one kind of slip for each piece. If it lists fewer, nothing is said.
    """
    pieces = len(fault.faulty_lines)
    if len(fault.slip) < pieces:
        return [None] * pieces
    removed = map(REMOVED_BY_SLIP.get, fault.slip[:pieces])
    return [what and f"Removed at or next to these lines: {what}." for what in removed]
