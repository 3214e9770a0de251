"""Computes a report's figures: each agent's summary, its breakdowns, and paired comparisons of agents."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from rca_mcp.catalogue import TIERS
from rca_mcp.errors import InputError
from rca_mcp.evals.comparability import SetStanding
from rca_mcp.evals.loading import LoadedResults
from rca_mcp.evals.result import EpisodeResult
from rca_mcp.evals.statistics import Comparison, Summary, compare, grouped, summarise

VERSION = 1

BREAKDOWNS: dict[str, Callable[[EpisodeResult], str]] = {
    "difficulty": lambda result: result.difficulty or "unknown",
    "cause": lambda result: "no code cause" if result.no_code_cause else "code",
    "fault": lambda result: "several at once" if "+" in (result.fault or "") else result.fault or "unknown",
    "incident": lambda result: result.incident,
}
USUAL_BREAKDOWNS = ("difficulty", "cause", "fault")


@dataclass(frozen=True)
class AgentSummary:
    """One agent's figures on one suite. Suites are never pooled, since their rubrics differ."""

    suite: str
    agent: str
    summary: Summary
    provider_failures: int
    """How many tries failed because of the model's provider. They count in no other figure."""


@dataclass(frozen=True)
class Breakdown:
    """One agent's figures on the episodes of a suite for which `by`, such as "difficulty", is `value`."""

    suite: str
    agent: str
    by: str
    value: str
    summary: Summary


@dataclass(frozen=True)
class AgentComparison:
    """The figures of `agent` minus those of `against`, on the incidents that both played."""

    suite: str
    agent: str
    against: str
    difference: Comparison


@dataclass(frozen=True)
class Report:
    """All the figures of a report. `agents` is ordered by suite, and then from the best score down."""

    agents: list[AgentSummary]
    groups: list[Breakdown]
    comparisons: list[AgentComparison]
    warnings: list[str]
    frozen_sets: list[SetStanding] = field(default_factory=list)

    def as_document(self) -> dict[str, Any]:
        """The report as JSON data, in which each row holds its names and its figures side by side."""

        def flat(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            row: dict[str, Any] = {
                name: round(value, 6) if isinstance(value, float) else value for name, value in pairs
            }
            figures = row.pop("summary", None) or row.pop("difference", {})
            return {**row, **figures}

        return {"version": VERSION, **asdict(self, dict_factory=flat)}


def build_report(
    results: LoadedResults, by: tuple[str, ...] = USUAL_BREAKDOWNS, against: str | None = None
) -> Report:
    """Summarises `results`, splits them by each name in `by`, and compares each agent with `against`.

    Without `against`, agents are compared only in a suite that has exactly two: the second with the first.
    """
    agents = list(dict.fromkeys(result.agent for result in results.episodes))
    if against is not None and against not in agents:
        raise InputError(f"no agent is called {against!r} in these results; they have {', '.join(agents)}")
    if unknown := [name for name in by if name not in BREAKDOWNS]:
        raise InputError(f"results can't be split by {unknown[0]!r}; choose from {', '.join(BREAKDOWNS)}")
    failed = Counter((one.suite, one.agent) for one in results.failures if one.cause == "provider")
    warnings = [*results.warnings, *_cut_prompt_warnings(results.episodes)]
    report = Report([], [], [], warnings, list(results.frozen_sets))
    for suite, episodes in grouped(results.episodes, lambda result: result.suite).items():
        played = grouped(episodes, lambda result: result.agent)
        agent_summaries = [
            AgentSummary(suite, name, summarise(own), failed[suite, name]) for name, own in played.items()
        ]
        agent_summaries.sort(
            key=lambda agent_summary: (-agent_summary.summary.score.mean, agent_summary.agent)
        )
        report.agents.extend(agent_summaries)
        for name in by:
            if len(set(map(BREAKDOWNS[name], episodes))) > 1:
                report.groups.extend(
                    _breakdowns(suite, {one.agent: played[one.agent] for one in agent_summaries}, name)
                )
        report.comparisons.extend(_comparisons(suite, played, against))
    return report


def _cut_prompt_warnings(episodes: Iterable[EpisodeResult]) -> list[str]:
    cut = Counter(one.agent for one in episodes if one.usage and one.usage.cut_prompts)
    return [
        f"In {count} of {agent}'s episodes, its server counted too few tokens to have read the whole prompt. If it "
        "cuts long prompts, those scores are unsound: give it a larger context, or set context_tokens."
        for agent, count in cut.items()
    ]


def _breakdowns(suite: str, played: dict[str, list[EpisodeResult]], by: str) -> list[Breakdown]:
    groups = [
        Breakdown(suite, agent, by, value, summarise(part))
        for agent, results in played.items()
        for value, part in grouped(results, BREAKDOWNS[by]).items()
    ]
    return sorted(groups, key=lambda one: ([*TIERS, one.value].index(one.value), one.value))


def _comparisons(
    suite: str, played: dict[str, list[EpisodeResult]], against: str | None
) -> Iterator[AgentComparison]:
    if against is None and len(played) == 2:
        against = next(iter(played))
    for agent, results in played.items():
        if against in played and agent != against and (difference := compare(played[against], results)):
            yield AgentComparison(suite, agent, against, difference)
