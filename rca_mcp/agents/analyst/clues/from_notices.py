"""Clues from alerts and from the infrastructure's events."""

import re
from collections.abc import Iterator

from rca_mcp.agents.analyst.clues.mentions import MentionFinder
from rca_mcp.agents.analyst.clues.model import Clue, Role, quoted
from rca_mcp.agents.analyst.observations import Observations
from rca_mcp.agents.analyst.weights import Weights
from rca_mcp.results.history import ChangeItem

_ESCAPED_BREAKS = re.compile(r"(?:\\[nrt] *)+")
_STOPPED = re.compile(r"OOM|Evicted|CrashLoop|BackOff|NotReady|(?<!No)(Memory|Disk|PID)Pressure")
"""Kubernetes's reasons for a workload that isn't running. Not every source gives its events a level."""


def describe_change(change: ChangeItem) -> str:
    """A change's summary, with spaces where the tool wrote its message's line breaks and tabs as escapes."""
    has_lines = "\n" in (change.message or "")
    return _ESCAPED_BREAKS.sub(" ", change.summary) if has_lines else change.summary


def notice_clues(seen: Observations, names: MentionFinder, weights: Weights) -> Iterator[Clue]:
    """A clue for each alert, and for each event that is a warning or tells of a stopped workload."""
    for alert in seen.alerts:
        text = quoted(alert.message)
        yield Clue(alert.service or "", "alerts", Role.ALARM, weights.event, text, alert.since, quote=text)
    for change in seen.changes:
        text = quoted(describe_change(change))
        role = Role.SYMPTOM if _STOPPED.search(text) else Role.STRAIN
        if change.kind == "event" and (change.level in ("warn", "error", "fatal") or role is Role.SYMPTOM):
            for service in [change.service] if change.service else sorted(names.within(text)):
                yield Clue(service, "changes", role, weights.event, text, change.ts, quote=text)
