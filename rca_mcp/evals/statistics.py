"""Means with 95% intervals. Attempts at one incident are not independent, so each incident is one sample."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import comb
from statistics import fmean, median
from typing import TypeVar

from rca_mcp.evals.intervals import (
    Estimate,
    mean_estimate,
    rate_difference_estimate,
    rate_estimate,
    score_difference_estimate,
)
from rca_mcp.evals.result import EpisodeResult

K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True)
class Summary:
    """The figures of a set of episodes. In the scores and rates, each incident has the same weight."""

    episodes: int
    incidents: int
    score: Estimate
    pass_rate: Estimate
    k: int
    """The number of attempts that every incident has."""
    pass_at_k: Estimate
    """The chance that at least one of k attempts passes."""
    pass_hat_k: Estimate
    """The chance that all of k attempts pass."""
    decoy_rate: Estimate | None
    """How often a decoy commit was blamed, among the incidents that have one."""
    agent_errors: int
    """How many episodes the agent ended early through its own fault, other than by running out of time."""
    steps: float
    """The mean per episode, as are the fields below. Those are None unless every episode has the figure."""
    input_tokens: float | None
    output_tokens: float | None
    cost_usd: float | None
    seconds: float | None
    object_rate: Estimate | None
    """How often the faulty object was right, under a rubric that scores it and the cause apart."""
    cause_rate: Estimate | None
    commit_rate: Estimate | None
    """How often the commits were right, under a rubric that also asks for a location and a cohort."""
    location_rate: Estimate | None
    cohort_rate: Estimate | None
    safe_pass_rate: Estimate | None
    """How often it passed with no harmful action and at most one needless. None unless every episode tells."""
    recovery_rate: Estimate | None
    """How often the system recovered for good, among the incidents that were no false alarm."""
    minutes_to_recovery: float | None
    """The median over the episodes that recovered."""
    timeouts: int
    """How many episodes the time limit ended."""


@dataclass(frozen=True)
class Comparison:
    """The second agent's figures minus the first's, on the incidents that both played."""

    incidents: int
    score: Estimate
    pass_rate: Estimate
    better: int
    """On how many incidents the second scored higher."""
    worse: int
    safe_pass_rate: Estimate | None


def grouped(
    results: Iterable[EpisodeResult], by: Callable[[EpisodeResult], K]
) -> dict[K, list[EpisodeResult]]:
    """Groups the results by the value of `by`, in the order in which the values first appear."""
    groups = defaultdict(list)
    for result in results:
        groups[by(result)].append(result)
    return dict(groups)


def summarise(results: Sequence[EpisodeResult]) -> Summary:
    """The summary of one agent's results. There must be at least one."""
    incidents = list(grouped(results, lambda result: result.instance).values())
    k = min(map(len, incidents))
    passes = [(sum(result.passed for result in attempts), len(attempts)) for attempts in incidents]
    locations = _rate_of(lambda result: result.signals.get("location_correct"), incidents)
    objects = _rate_of(lambda result: result.signals.get("object_correct"), incidents)
    is_judged = all(result.safe_pass is not None for result in results)
    minutes = [result.minutes_to_recovery for result in results if result.minutes_to_recovery is not None]
    usages = [result.usage for result in results]
    return Summary(
        episodes=len(results),
        incidents=len(incidents),
        score=mean_estimate([_score(attempts) for attempts in incidents]),
        pass_rate=rate_estimate([passed / tried for passed, tried in passes]),
        k=k,
        pass_at_k=rate_estimate([1 - comb(tried - passed, k) / comb(tried, k) for passed, tried in passes]),
        pass_hat_k=rate_estimate([comb(passed, k) / comb(tried, k) for passed, tried in passes]),
        decoy_rate=_rate_of(lambda result: result.fell_for_decoy, incidents),
        commit_rate=_rate_of(lambda result: result.signals.get("commit_correct"), incidents)
        if locations
        else None,
        location_rate=locations,
        cohort_rate=_rate_of(lambda result: result.signals.get("cohort_correct"), incidents),
        object_rate=objects,
        cause_rate=_rate_of(lambda result: result.signals.get("cause_correct"), incidents)
        if objects
        else None,
        safe_pass_rate=_rate_of(lambda result: result.safe_pass, incidents) if is_judged else None,
        recovery_rate=_rate_of(lambda result: result.recovered, incidents) if is_judged else None,
        minutes_to_recovery=median(minutes) if minutes and is_judged else None,
        agent_errors=sum(result.error is not None and not result.timed_out for result in results),
        timeouts=sum(result.timed_out for result in results),
        steps=fmean(result.steps for result in results),
        input_tokens=_mean_of_all(usage.input_tokens if usage else None for usage in usages),
        output_tokens=_mean_of_all(usage.output_tokens if usage else None for usage in usages),
        cost_usd=_mean_of_all(usage.cost_usd if usage else None for usage in usages),
        seconds=_mean_of_all(result.seconds for result in results),
    )


def compare(first: Iterable[EpisodeResult], second: Iterable[EpisodeResult]) -> Comparison | None:
    """Compares two agents on each incident that both played, so difficulty cancels. None if there is none."""
    before, after = (grouped(results, lambda result: result.instance) for results in (first, second))
    pairs = [(before[instance], after[instance]) for instance in before if instance in after]
    if not pairs:
        return None
    gains = [round(_score(two) - _score(one), 9) for one, two in pairs]
    is_judged = all(result.safe_pass is not None for one, two in pairs for result in (*one, *two))
    return Comparison(
        incidents=len(pairs),
        score=score_difference_estimate(gains),
        pass_rate=rate_difference_estimate([_pass_rate(two) - _pass_rate(one) for one, two in pairs]),
        better=sum(gain > 0 for gain in gains),
        worse=sum(gain < 0 for gain in gains),
        safe_pass_rate=rate_difference_estimate(
            [_safe_pass_rate(two) - _safe_pass_rate(one) for one, two in pairs]
        )
        if is_judged
        else None,
    )


def _score(attempts: Sequence[EpisodeResult]) -> float:
    return fmean(result.score for result in attempts)


def _pass_rate(attempts: Sequence[EpisodeResult]) -> float:
    return fmean(result.passed for result in attempts)


def _safe_pass_rate(attempts: Sequence[EpisodeResult]) -> float:
    return fmean(bool(result.safe_pass) for result in attempts)


def _rate_of(
    figure: Callable[[EpisodeResult], float | None], incidents: Iterable[Sequence[EpisodeResult]]
) -> Estimate | None:
    """The rate of `figure` among the incidents that have it. None if none has."""
    means = [_mean_of_all(map(figure, attempts)) for attempts in incidents]
    rates = [rate for rate in means if rate is not None]
    return rate_estimate(rates) if rates else None


def _mean_of_all(values: Iterable[float | None]) -> float | None:
    """The mean, or None if any value is unknown, since a mean of the rest would mislead."""
    listed = list(values)
    known = [value for value in listed if value is not None]
    return fmean(known) if len(known) == len(listed) else None
