"""The analyst: root-cause analysis with no language model, through the public tools.

`observations` calls the tools, `clues` weighs what they show, `blame` ranks the services, `causes` and `culprits`
explain the likeliest, `timeline` dates it, `verdict` says how sure that is, and `response` acts on it.
"""

from rca_mcp.agents.analyst.client import BudgetedClient
from rca_mcp.agents.analyst.findings import Findings
from rca_mcp.agents.analyst.investigation import run_investigation
from rca_mcp.agents.analyst.response import diagnose, treat
from rca_mcp.agents.analyst.weights import Weights
from rca_mcp.agents.toolbox import Toolbox

__all__ = ["Findings", "investigate", "play"]


def investigate(toolbox: Toolbox) -> Findings:
    """Ranks services and commits, with evidence. It only reads, and leaves steps for a response."""
    return run_investigation(BudgetedClient(toolbox), Weights())


def play(toolbox: Toolbox) -> Findings:
    """Investigates and diagnoses. Where actions are carried out and the task asks for them, it also acts."""
    client = BudgetedClient(toolbox)
    findings = run_investigation(client, Weights())
    if "suppression" in client.expects and findings.noise_alerts and len(findings.origins) < 2:
        toolbox.call("suppress_alert", alert=findings.noise_alerts[0])
    if client.may_act:
        findings = treat(toolbox, findings)
    diagnose(toolbox, findings, client.capabilities.checks_answers, client.briefing[0].causes)
    return findings
