"""Says whether an agent's scores on a frozen set are complete, and can be compared with other people's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from rca_mcp.evals.result import EpisodeResult
from rca_mcp.evals.statistics import grouped
from rca_mcp.frozen_set import FrozenInstance, FrozenSet, built_in_sets, load_frozen_set
from rca_mcp.text import count, names

MOST_NAMED = 3
"""How many instances a warning names."""


@dataclass(frozen=True)
class SetStanding:
    """How one agent's results stand against the manifest of the set that it played."""

    suite: str
    agent: str
    digest: str
    """`FrozenSet.digest`."""
    instances: int
    played: int
    """How many of the instances have a score for every attempt."""
    complete: bool
    comparable: bool
    reasons: tuple[str, ...]
    """Why it is not comparable."""

    @property
    def sentence(self) -> str:
        """The verdict, with its reasons."""
        head = f"{self.suite} (set {self.digest}): the run of {self.agent} is"
        if self.comparable:
            return f"{head} complete and comparable, on {count(self.instances, 'instance')}."
        return f"{head} {'complete but ' if self.complete else ''}not comparable: {'; '.join(self.reasons)}."


@dataclass(frozen=True)
class SetRun:
    """What is known of a run beside its results."""

    frozen: FrozenSet | None = None
    """The manifest that it was planned on. Without one, a suite is held to the built-in set of its name."""
    attempts: int = 1
    has_other_rubric: bool = False


def standings(episodes: Sequence[EpisodeResult], run: SetRun) -> Iterator[SetStanding]:
    """The standing of each agent of one run, on each suite that is a frozen set."""
    for suite, results in grouped(episodes, lambda result: result.suite).items():
        shipped = load_frozen_set(path) if (path := built_in_sets().get(suite)) else None
        if (frozen := run.frozen or shipped) is None:
            continue
        shared = ["--rubric replaced the set's own rubric"] if run.has_other_rubric else []
        if shipped and shipped.digest != frozen.digest:
            shared.append(f"its manifest is not that of the built-in {suite}")
        for agent, own in grouped(results, lambda result: result.agent).items():
            lacking = _lacking(frozen, own, run.attempts)
            reasons = (*_gaps(frozen, lacking), *_differences(frozen, own), *shared)
            total = len(frozen.instances)
            yield SetStanding(
                suite, agent, frozen.digest, total, total - len(lacking), not lacking, not reasons, reasons
            )


def label_of(one: FrozenInstance | EpisodeResult) -> str:
    """An instance's incident and seed, in words."""
    return one.incident if one.seed is None else f"{one.incident} (seed {one.seed})"


def _lacking(frozen: FrozenSet, results: Sequence[EpisodeResult], attempts: int) -> list[FrozenInstance]:
    """The instances with fewer scores than were planned, or than another instance has."""
    played = grouped(results, lambda result: (result.incident, result.seed))
    most = max(attempts, *map(len, played.values()))
    return [one for one in frozen.instances if len(played.get((one.incident, one.seed), ())) < most]


def _gaps(frozen: FrozenSet, lacking: Sequence[FrozenInstance]) -> Iterator[str]:
    if lacking:
        listed = names(list(map(label_of, lacking)), MOST_NAMED)
        yield f"a score is missing for {len(lacking)} of its {len(frozen.instances)} instances ({listed})"


_CHECKS: dict[str, Callable[[EpisodeResult, FrozenInstance], bool]] = {
    "had another content hash than the set's": lambda got, was: got.content_hash != was.content_hash,
    "had no exam rules": lambda got, _: got.mode != "exam",
    "had another rubric or revision than the set's": lambda got, was: (
        (got.rubric, got.rubric_revision) != (was.rubric, was.rubric_revision)
    ),
    "had another step limit than the set's": lambda got, was: got.max_steps != was.max_steps,
}


def _differences(frozen: FrozenSet, results: Sequence[EpisodeResult]) -> Iterator[str]:
    listed = {(one.incident, one.seed): one for one in frozen.instances}
    pairs = [(result, listed.get((result.incident, result.seed))) for result in results]
    found = {"had no place in the set": [result for result, was in pairs if was is None]}
    for what, differs in _CHECKS.items():
        found[what] = [result for result, was in pairs if was and differs(result, was)]
    for what, differing in found.items():
        if labels := list(dict.fromkeys(map(label_of, differing))):
            yield f"{count(len(labels), 'instance')} {what} ({names(labels, MOST_NAMED)})"
