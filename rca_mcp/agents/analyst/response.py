"""Acting on the findings: what the briefing asks for, and no more."""

from typing import Any

from rca_mcp.agents.analyst.findings import Findings, Origin
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.moves import NONE

_FILLS_A_DISK = ("debug_logging", "disk_full")


def diagnose(toolbox: Toolbox, findings: Findings) -> None:
    """Records the findings as the diagnosis."""
    origins = findings.origins
    if not origins:
        toolbox.call("diagnose", service=NONE)
        return
    causes = [origin.cause for origin in origins]
    toolbox.call(
        "diagnose",
        service=[origin.service for origin in origins],
        root_cause=causes if all(causes) else None,
        commit=[origin.commit or NONE for origin in origins],
        blast_radius=list(findings.blast_radius),
        propagation_path=[link.model_dump() for link in findings.propagation_path],
        remediation=origins[0].remedy,
    )


def treat(toolbox: Toolbox, findings: Findings) -> None:
    """Carries out each origin's remedy."""
    for origin in findings.origins:
        for arguments in _actions(findings, origin):
            toolbox.call("remediate", **arguments)


def _actions(findings: Findings, origin: Origin) -> list[dict[str, Any]]:
    if not origin.remedy:
        return []
    service = origin.service
    if origin.remedy in ("rollback", "config_revert"):
        service = next(one.service for one in findings.commits if one.sha == origin.commit) or service
    actions = [{"action": origin.remedy, "service": service, "target": origin.commit or origin.flag}]
    if origin.cause in _FILLS_A_DISK:
        actions.append({"action": "clear_old_logs", "service": origin.service})
    return actions
