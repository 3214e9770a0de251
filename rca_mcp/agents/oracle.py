"""The oracle: it knows the answer, and plays through the public tools. It shows that an incident can be won."""

from functools import partial
from typing import Any

from rca_mcp.agents.toolbox import Agent, Toolbox
from rca_mcp.domain.actions import NONE
from rca_mcp.domain.answer_key import AnswerKey, RequiredEvidence
from rca_mcp.domain.cohorts import CohortFilter
from rca_mcp.grading.formulas import load_rubric

_REWARDS_FOR_FULL_CREDIT = 2
"""How many step rewards earn all of an alert storm's investigation part. Suppressions add what origins don't."""


def oracle(key: AnswerKey) -> Agent:
    """An agent that gives the answer in `key` through the tools, and then asks for its grade."""
    return partial(_play, key)


def look_for(key: AnswerKey, evidence: RequiredEvidence) -> dict[str, Any]:
    """The arguments with which `evidence.tool` shows `evidence`."""
    if evidence.arguments:
        return dict(evidence.arguments)
    arguments: dict[str, Any] = {"service": evidence.service}
    culprits = [origin.commit for origin in key.origins if origin.commit != NONE]
    if evidence.tool == "query_commits" and culprits:
        arguments["sha"] = culprits
    return arguments


def moves(key: AnswerKey) -> list[tuple[str, dict[str, Any]]]:
    """The calls of a perfect episode, but for `grade`: the evidence, the diagnosis and the fixes."""
    calls = [(evidence.tool, look_for(key, evidence)) for evidence in key.evidence]
    expects = load_rubric(key.rubric).expects if key.noise_alerts or key.fixes else ()
    if "suppression" in expects:
        wanted = max(0, _REWARDS_FOR_FULL_CREDIT - len(key.origins))
        calls += [("suppress_alert", {"alert": alert}) for alert in key.noise_alerts[:wanted]]
    calls.append(("diagnose", _fault_diagnosis(key) if key.faults else _diagnosis(key)))
    # A task that asks for suppressions instead of a fix charges for the steps that the fixes would take.
    if "remediation" in expects or "suppression" not in expects:
        for fix in key.fixes:
            arguments = fix.model_dump(exclude={"kind"}, exclude_none=True)
            if fix.kind == "escalation":
                calls.append(("escalate", arguments | {"reason": fix.reason or "It is out of our reach."}))
            else:
                calls.append(("remediate", arguments))
    return calls


def _diagnosis(key: AnswerKey) -> dict[str, Any]:
    """The arguments of the `diagnose` call that gives the key's answer."""
    causes = [origin.root_cause for origin in key.origins]
    arguments = {
        "service": [origin.service for origin in key.origins],
        "root_cause": causes if all(causes) else None,
        "commit": [origin.commit for origin in key.origins],
        "blast_radius": list(key.blast_radius),
        "propagation_path": [link.model_dump() for link in key.propagation_path],
        "remediation": key.remediation,
    }
    return {name: value for name, value in arguments.items() if value}


def _fault_diagnosis(key: AnswerKey) -> dict[str, Any]:
    """As `_diagnosis`, for a key with proven faults: one entry for each, with a location for each culprit."""
    return {
        "service": [fault.services[0] for fault in key.faults],
        "commit": ["+".join(fault.commits) or NONE for fault in key.faults],
        "location": [
            ", ".join(group[0] for group in fault.locations if group) or NONE for fault in key.faults
        ],
        "affected": [str(CohortFilter.of(fault.cohort)) for fault in key.faults],
    }


def _play(key: AnswerKey, toolbox: Toolbox) -> None:
    for tool, arguments in moves(key):
        toolbox.call(tool, **arguments)
    toolbox.call("grade")
