"""What went wrong with a run rather than with an agent's reasoning: crashes, refusals and missing transcripts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rca_mcp.evals.loading import LoadedResults
from rca_mcp.evals.result import EpisodeResult, FailureCause
from rca_mcp.evals.statistics import grouped
from rca_mcp.text import clip, count
from rca_mcp.web.failures import FailureExplanation, FailureReason

NO_TRANSCRIPT = "Not known: no transcript"
"""Stands in place of the reasons of a failed episode whose transcript can't be read."""

_MOST_ERROR_CHARS = 500
_CAUSES: dict[FailureCause, str] = {
    "provider": "the model's provider failed or refused",
    "worker": "the worker died",
    "incident": "the incident could not be played",
    "limit": "a limit was reached",
}


@dataclass(frozen=True)
class RunProblem:
    """One thing to know before reading an agent's figures on a suite."""

    suite: str
    agent: str
    text: str
    outcome: str | None = None
    """The filter under which the list has the episodes, if they have a score."""


def interruption(result: EpisodeResult) -> FailureExplanation | None:
    """Why the agent didn't get to finish, such as a crash, a model's refusal or the time limit. None if it did."""
    if result.error is None and not result.timed_out:
        return None
    reason = FailureReason.TIMED_OUT if result.timed_out else FailureReason.STOPPED
    return FailureExplanation(reason, clip(result.error or "it reached the time limit", _MOST_ERROR_CHARS))


def episode_problems(
    episodes: Sequence[EpisodeResult], unread: Sequence[EpisodeResult]
) -> Iterator[RunProblem]:
    """For each agent, the episodes that were interrupted, and those of `unread`, which have no transcript."""
    missing = grouped(unread, lambda result: (result.suite, result.agent))
    for (suite, agent), own in grouped(episodes, lambda result: (result.suite, result.agent)).items():
        total, stops = count(len(own), "episode"), list(filter(None, map(interruption, own)))
        for reason in dict.fromkeys(one.reason for one in stops):
            alike = [one.detail for one in stops if one.reason is reason]
            text = f"{reason} in {len(alike)} of {total}, each graded as it stood. The first: {alike[0]}"
            yield RunProblem(suite, agent, text, reason)
        if lost := missing.get((suite, agent)):
            text = (
                f"{len(lost)} of {total} had no readable transcript, so the steps and mistakes are not known."
            )
            yield RunProblem(suite, agent, text)


def failed_tries(results: LoadedResults) -> Iterator[RunProblem]:
    """For each agent and cause, the tries that gave no score, and how many episodes still lack one."""
    scored = {(one.suite, one.id) for one in results.episodes}
    for suite, agent, cause in dict.fromkeys((one.suite, one.agent, one.cause) for one in results.failures):
        alike = [
            one for one in results.failures if (one.suite, one.agent, one.cause) == (suite, agent, cause)
        ]
        lost = len({one.id for one in alike if (suite, one.id) not in scored})
        outcome = f"That left {count(lost, 'episode')} without a score" if lost else "Each was played again"
        last = clip(alike[-1].message, _MOST_ERROR_CHARS)
        yield RunProblem(
            suite, agent, f"{count(len(alike), 'time')}, {_CAUSES[cause]}. {outcome}. The last: {last}"
        )
