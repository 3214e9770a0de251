"""The analyst: root-cause analysis with no language model, through the public tools."""

from rca_mcp.agents.analyst.findings import Findings
from rca_mcp.agents.toolbox import Toolbox

__all__ = ["Findings", "investigate", "play"]


def investigate(toolbox: Toolbox) -> Findings:
    """Ranks services by their most changed metric. It only reads."""
    status = toolbox.call("get_status").data
    scores: dict[str, float] = {}
    for series in toolbox.call("check_metrics").data.get("series", ()):
        if series["service"] and series["score"]:
            scores.setdefault(series["service"], series["score"])
    services = [{"service": name, "score": score / sum(scores.values())} for name, score in scores.items()]
    origins = [{"service": name} for name in list(scores)[:1]]
    return Findings.model_validate(
        {"summary": status["summary"], "clock": status["clock"], "services": services, "origins": origins}
    )


def play(toolbox: Toolbox) -> None:
    """Investigates and diagnoses."""
    toolbox.call("diagnose", service=[one.service for one in investigate(toolbox).origins] or "none")
