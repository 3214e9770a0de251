"""The page of `rca-mcp report -o FILE.html`."""

import re

from rca_mcp.errors import InputError
from rca_mcp.evals.loading import LoadedResults
from rca_mcp.evals.report import BREAKDOWNS, AgentSummary, Report, build_report
from rca_mcp.evals.result import EpisodeResult
from rca_mcp.text import clip
from rca_mcp.web.failures import FailureReason, failures
from rca_mcp.web.packing import pack
from rca_mcp.web.page import HtmlPage

MOST_DETAIL_BYTES = 18_000_000
"""The size limit for the steps of all episodes together. It keeps a report of 1,000 under 20 MB."""

_BASELINE = re.compile(r"(oracle|analyst|random|shortcut:\w+)( \(.*\))?")
"""Matches the names of the built-in agents, with the run's name that `load_results` may have added."""
_LISTED_FIELDS = {
    *("agent", "suite", "incident", "attempt", "score", "passed", "steps"),
    *("safe_pass", "harmful_actions", "needless_actions", "minutes_to_recovery"),
}
_MOST_ERROR_CHARS = 500


def render_report(results: LoadedResults) -> str:
    """One self-contained HTML file. An episode whose transcript can't be read is listed without its steps."""
    episodes, room = [], MOST_DETAIL_BYTES
    for index, result in enumerate(results.episodes):
        # What a short episode leaves unused goes to the later ones.
        details = _details(results, result, room // (len(results.episodes) - index))
        room -= len(str(details.get("packed", "")))
        episodes.append(_listed(result) | details)
    report = build_report(results, by=("fault",))
    suites = [
        {"name": suite, "agents": [_agent(report, one) for one in report.agents if one.suite == suite]}
        for suite in dict.fromkeys(agent_summary.suite for agent_summary in report.agents)
    ]
    data = {
        "warnings": report.warnings,
        "comparable": [one.sentence for one in report.frozen_sets if one.comparable],
        "reasons": list(FailureReason),
        "suites": suites,
        "episodes": episodes,
    }
    return HtmlPage.named("report").html(data)


def _agent(report: Report, agent_summary: AgentSummary) -> dict[str, object]:
    return {
        "name": agent_summary.agent,
        "is_baseline": _BASELINE.fullmatch(agent_summary.agent) is not None,
        "summary": agent_summary.summary,
        "provider_failures": agent_summary.provider_failures,
        "faults": [
            {"name": group.value, "score": group.summary.score, "episodes": group.summary.episodes}
            for group in report.groups
            if (group.suite, group.agent) == (agent_summary.suite, agent_summary.agent)
        ],
    }


def _listed(result: EpisodeResult) -> dict[str, object]:
    """The fields that the list of episodes shows."""
    return result.model_dump(include=_LISTED_FIELDS) | {
        # The seed is text, since JavaScript's numbers lose digits above 2**53.
        "seed": None if result.seed is None else str(result.seed),
        "fault": BREAKDOWNS["fault"](result),
        "error": result.error and clip(result.error, _MOST_ERROR_CHARS),
    }


def _details(results: LoadedResults, result: EpisodeResult, most_bytes: int) -> dict[str, object]:
    """An episode's mistakes and its compressed steps."""
    try:
        transcript, conversation = results.transcript(result), results.conversation(result)
    except InputError:
        return {"reasons": []}
    said = (
        [one.get("content") for one in conversation.messages if one.get("role") == "assistant"]
        if conversation
        else []
    )
    return {
        "reasons": list(dict.fromkeys(failure.reason for failure in failures(transcript))),
        "packed": pack(transcript, [text for text in said if isinstance(text, str) and text], most_bytes),
    }
