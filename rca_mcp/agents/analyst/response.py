"""Turns the analyst's findings into actions: the diagnosis, and the remedies if the task asks for them."""

import math
from collections.abc import Sequence

from rca_mcp.agents.analyst.findings import Findings, LikelyOrigin
from rca_mcp.agents.analyst.listed_causes import nearest_cause
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.domain.actions import NONE
from rca_mcp.domain.vocabulary import vocabulary
from rca_mcp.results.status import StatusResult

_UNDOING = ("rollback", "config_revert")
_MOST_ROLLBACKS = 2
_FAILING_PERCENT = 10.0
_FILLS_A_DISK = ("debug_logging", "disk_full")


def diagnose(
    toolbox: Toolbox, findings: Findings, only_known_causes: bool, listed: Sequence[str] = ()
) -> None:
    """Records the findings as the diagnosis. Where the origin is unknown, the likeliest suspect beats no answer."""
    origins = findings.origins
    if not origins:
        is_open = findings.verdict == "unknown" and findings.services and not only_known_causes
        toolbox.call("diagnose", service=findings.services[0].service if is_open else NONE)
        return
    causes = [nearest_cause(origin.cause, listed) if listed else origin.cause for origin in origins]
    if listed and not all(causes):
        origins, causes = origins[:1], causes[:1]
    is_known = all(cause in vocabulary().causes if only_known_causes else cause for cause in causes)
    toolbox.call(
        "diagnose",
        service=[origin.service for origin in origins],
        root_cause=causes if is_known else None,
        commit=[origin.commit or NONE for origin in origins],
        blast_radius=list(findings.blast_radius),
        propagation_path=[link.model_dump() for link in findings.propagation_path],
        remediation=origins[0].worth_trying,
    )


def treat(toolbox: Toolbox, findings: Findings) -> Findings:
    """Carries out the remedies and watches the result. Returns the findings as that result corrects them."""
    origins = tuple(_treat_origin(toolbox, findings, origin) for origin in findings.origins)
    failing = _failing(toolbox)
    if not failing & {origin.service for origin in origins}:
        # A victim that stays down once all that it depends on is well is stuck, as in a crash or retry loop.
        explained = {link.target for link in findings.propagation_path if link.source in failing}
        for service in sorted(failing.intersection(findings.blast_radius) - explained):
            _act(toolbox, "restart", service)
    return findings.model_copy(update={"origins": origins})


def _treat_origin(toolbox: Toolbox, findings: Findings, origin: LikelyOrigin) -> LikelyOrigin:
    """Carries out the remedy for one origin, and returns the origin with the commit whose undoing helped.

    Where undoing the likeliest commit doesn't help, the next is tried.
    """
    if not origin.worth_trying:
        return origin
    suspects = sorted(findings.commits, key=lambda one: one.sha != origin.commit)
    if origin.worth_trying not in _UNDOING:
        _act(toolbox, origin.worth_trying, origin.service, origin.commit or origin.flag)
    else:
        for commit in suspects[: _MOST_ROLLBACKS if len(findings.origins) == 1 else 1]:
            _act(toolbox, origin.worth_trying, commit.service, commit.sha)
            if origin.cause in _FILLS_A_DISK or origin.service not in _failing(toolbox):
                origin = origin.model_copy(update={"commit": commit.sha})
                break
    if origin.cause in _FILLS_A_DISK:
        _act(toolbox, "clear_old_logs", origin.service)
    return origin


def _act(toolbox: Toolbox, action: str, service: str | None, target: str | None = None) -> None:
    """Calls `remediate`, unless that would use the step that the diagnosis needs."""
    status = next(toolbox.results(StatusResult, "get_status"))
    if action in _UNDOING and target and any(one.name == "revert" for one in status.actions):
        action, service = "revert", None  # There, a rollback's target is the deploy to go back to.
    if status.step + 1 < (status.max_steps or math.inf):
        toolbox.call("remediate", action=action, service=service, target=target)


def _failing(toolbox: Toolbox) -> set[str]:
    """The services whose error rate is now at least `_FAILING_PERCENT`."""
    services = (one for page in toolbox.results(StatusResult, "get_status") for one in page.services)
    return {one.name for one in services if (one.error_rate or 0) >= _FAILING_PERCENT}
