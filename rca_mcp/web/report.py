"""The page of `rca-mcp report -o FILE.html`."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydantic_core import to_json

from rca_mcp.domain.transcript import Transcript
from rca_mcp.errors import InputError
from rca_mcp.evals.loading import LoadedResults
from rca_mcp.evals.report import BREAKDOWNS, AgentComparison, AgentSummary, Report, build_report
from rca_mcp.evals.result import EpisodeResult
from rca_mcp.evals.statistics import compare, grouped
from rca_mcp.web.failures import FailureReason, failures
from rca_mcp.web.packing import pack
from rca_mcp.web.page import HtmlPage
from rca_mcp.web.run_problems import NO_TRANSCRIPT, RunProblem, episode_problems, failed_tries, interruption

MOST_DETAIL_BYTES = 18_000_000
"""The size limit for the steps of all episodes together. It keeps a report of 1,000 under 20 MB."""

_BASELINE = re.compile(r"(oracle|analyst|random|shortcut:\w+)( \(.*\))?")
"""Matches the names of the built-in agents, with the run's name that `load_results` may have added."""
_LISTED_FIELDS = {
    *("agent", "suite", "incident", "attempt", "score", "passed", "steps"),
    *("safe_pass", "harmful_actions", "needless_actions", "minutes_to_recovery"),
}
_ID_CHARS = 16


def render_report(results: LoadedResults, against: str | None = None) -> str:
    """One self-contained HTML file. An episode whose transcript can't be read is listed without its steps.

    Each agent is paired with `against`. Without it, two agents are paired as in the terminal, and more with the best.
    """
    episodes, room = [], MOST_DETAIL_BYTES
    unread: list[EpisodeResult] = []
    for index, result in enumerate(results.episodes):
        # What a short episode leaves unused goes to the later ones.
        episodes.append(episode := _episode(results, result, room // (len(results.episodes) - index)))
        room -= len(str(episode.get("packed", "")))
        unread += [] if "packed" in episode else [result]
    report = build_report(results, ("fault", "incident"), against)
    problems = [*episode_problems(results.episodes, unread), *failed_tries(results)]
    suites = [
        _suite(report, suite, played, problems)
        for suite, played in grouped(results.episodes, lambda result: result.suite).items()
    ]
    # A suite in which nothing got a score has no page of its own.
    homeless = [one for one in problems if all(one.suite != agent.suite for agent in report.agents)]
    data = {
        "warnings": [*report.warnings, *(f"{one.agent} on {one.suite}: {one.text}" for one in homeless)],
        "comparable": [one.sentence for one in report.frozen_sets if one.comparable],
        "reasons": [*FailureReason, NO_TRANSCRIPT],
        "suites": suites,
        "episodes": episodes,
    }
    return HtmlPage.named("report").html(data)


def _suite(
    report: Report, suite: str, played: Sequence[EpisodeResult], problems: Sequence[RunProblem]
) -> dict[str, object]:
    agents = [one for one in report.agents if one.suite == suite]
    comparisons = [one for one in report.comparisons if one.suite == suite]
    return {
        "name": suite,
        "agents": [_agent(report, one) for one in agents],
        "comparisons": comparisons or list(_against_the_best(agents, played)),
        "problems": [one for one in problems if one.suite == suite],
    }


def _against_the_best(
    agents: Sequence[AgentSummary], played: Sequence[EpisodeResult]
) -> Iterator[AgentComparison]:
    own, (best, *others) = grouped(played, lambda result: result.agent), agents
    for one in others:
        if difference := compare(own[best.agent], own[one.agent]):
            yield AgentComparison(one.suite, one.agent, best.agent, difference)


def _agent(report: Report, agent_summary: AgentSummary) -> dict[str, object]:
    return {
        "name": agent_summary.agent,
        "is_baseline": _BASELINE.fullmatch(agent_summary.agent) is not None,
        "summary": agent_summary.summary,
        "groups": [
            {"by": one.by, "name": one.value, "score": one.summary.score, "episodes": one.summary.episodes}
            for one in report.groups
            if (one.suite, one.agent) == (agent_summary.suite, agent_summary.agent)
        ],
    }


def _episode(results: LoadedResults, result: EpisodeResult, most_bytes: int) -> dict[str, object]:
    """The fields that the list of episodes shows, the episode's mistakes, and its compressed steps."""
    stopped = interruption(result)
    listed: dict[str, object] = result.model_dump(include=_LISTED_FIELDS) | {
        # The seed is text, since JavaScript's numbers lose digits above 2**53.
        "seed": None if result.seed is None else str(result.seed),
        "fault": result.fault and BREAKDOWNS["fault"](result),
        "interruption": stopped,
    }
    try:
        transcript = results.transcript(result)
    except InputError:
        reasons = [] if result.passed else [stopped.reason if stopped else NO_TRANSCRIPT]
        return listed | {"id": _id(result, None), "reasons": reasons}
    return listed | {
        "id": _id(result, transcript),
        "reasons": list(dict.fromkeys(failure.reason for failure in failures(transcript, stopped))),
        "packed": pack(transcript, _remarks(results, result), most_bytes, stopped),
    }


def _id(result: EpisodeResult, transcript: Transcript | None) -> str:
    """What an address names an episode by: who played what, and with which calls. Other episodes don't change it."""
    calls = [(call.tool, call.arguments) for call in transcript.calls] if transcript else result.steps
    return hashlib.sha256(to_json([result.instance, result.id, calls])).hexdigest()[:_ID_CHARS]


def _remarks(results: LoadedResults, result: EpisodeResult) -> list[str]:
    """What a model wrote between its calls. It is empty if no model played, or its messages can't be read."""
    with suppress(InputError):
        if conversation := results.conversation(result):
            said = (one.get("content") for one in conversation.messages if one.get("role") == "assistant")
            return [text for text in said if isinstance(text, str) and text]
    return []
