"""The page of `rca-mcp report -o FILE.html`."""

from collections.abc import Sequence

from rca_mcp.errors import InputError
from rca_mcp.evals.loading import Results
from rca_mcp.evals.result import Result
from rca_mcp.evals.statistics import grouped, summarise
from rca_mcp.tools.text import clip, count
from rca_mcp.web.failures import Reason, failures
from rca_mcp.web.packing import pack
from rca_mcp.web.page import Page

MOST_DETAIL_BYTES = 18_000_000
"""For the steps of all episodes together. With the rest, a report of 1,000 stays under 20 MB."""

_BASELINES = ("oracle", "analyst", "random", "shortcut")
_LISTED_FIELDS = {"agent", "suite", "incident", "attempt", "score", "passed", "steps"}
_MOST_ERROR_CHARS = 500


def render_report(results: Results) -> str:
    """One self-contained HTML file. An episode whose transcript can't be read is listed without its steps."""
    episodes, room = [], MOST_DETAIL_BYTES
    for index, result in enumerate(results.episodes):
        # What a short episode leaves unused goes to the later ones.
        details = _details(results, result, room // (len(results.episodes) - index))
        room -= len(str(details.get("packed", "")))
        episodes.append(_listed(result) | details)
    suites = grouped(results.episodes, lambda result: result.suite)
    warnings = list(results.warnings)
    if results.failures:
        warnings.append(
            f"{count(len(results.failures), 'run')} of an episode broke through no fault of the agent's."
        )
    return Page.named("report").html(
        {
            "warnings": warnings,
            "reasons": list(Reason),
            "suites": [{"name": name, "agents": _standings(played)} for name, played in suites.items()],
            "episodes": episodes,
        }
    )


def _fault(result: Result) -> str:
    """Two faults at once come in more pairs than a heat map has room for."""
    if result.fault and "+" in result.fault:
        return "several at once"
    return result.fault or "unnamed"


def _standings(played: Sequence[Result]) -> list[dict[str, object]]:
    by_agent = grouped(played, lambda result: result.agent)
    summaries = {agent: summarise(own) for agent, own in by_agent.items()}
    return [
        {
            "name": agent,
            "is_baseline": agent.partition(" (")[0].partition(":")[0] in _BASELINES,
            "summary": summaries[agent],
            "faults": [
                {"name": fault, "score": summarise(same).score, "episodes": len(same)}
                for fault, same in grouped(by_agent[agent], _fault).items()
            ],
        }
        for agent in sorted(summaries, key=lambda agent: -summaries[agent].score.mean)
    ]


def _listed(result: Result) -> dict[str, object]:
    return result.model_dump(include=_LISTED_FIELDS) | {
        # As text, since a browser's numbers lose digits.
        "seed": None if result.seed is None else str(result.seed),
        "fault": _fault(result),
        "error": result.error and clip(result.error, _MOST_ERROR_CHARS),
    }


def _details(results: Results, result: Result, most_bytes: int) -> dict[str, object]:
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
