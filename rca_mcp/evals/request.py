"""Turns the options of `rca-mcp eval` into a run's plan, and the plan's episodes into tasks for workers."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from rca_mcp import catalogue
from rca_mcp.errors import InputError
from rca_mcp.evals.agent_registry import AgentSpec
from rca_mcp.evals.plan import PlannedIncident, RunPlan
from rca_mcp.evals.play import EpisodeTask
from rca_mcp.evals.result import EpisodeId
from rca_mcp.grading.formulas import load_rubric

_FRESH_SEEDS = 2**53
"""Random seeds are below this: too many to have been trained on, and each exact as a JSON number."""


@dataclass(frozen=True)
class RunRequest:
    """What the user asked for: each agent plays each incident of a suite, for each seed and attempt."""

    suite: str
    """A suite's name, an incident or a data set's folder."""
    agent_specs: Sequence[AgentSpec]
    seeds: Sequence[int] = ()
    """Without any, seed 0, or all the instances of a frozen set."""
    fresh_seeds: int = 0
    """How many seeds to draw at random, in place of `seeds`."""
    attempts: int = 1
    rubric: str | None = None
    max_cost_usd: float | None = None
    """The most that the run's models may cost, counting earlier commands. It is no part of the plan."""
    episode_timeout_seconds: float | None = None

    def plan(self, earlier: RunPlan | None = None) -> RunPlan:
        """The plan for this request. Random seeds that `earlier` drew are reused, so that a run can resume."""
        names = [agent_spec.name for agent_spec in self.agent_specs]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(
                f"two agents are called {twice[0]}; give each once, or name them in a models file"
            )
        frozen = catalogue.frozen_set(self.suite)
        if frozen and self.fresh_seeds:
            raise InputError(
                f"{self.suite} is a frozen set, which has its own seeds; leave out --fresh-seeds"
            )
        return RunPlan(
            suite=self._suite_name,
            incidents={
                name: PlannedIncident(seeded=entry.seeded, digest=_digest(entry))
                for name, entry in self._entries.items()
            },
            seeds=self._fresh_seeds(earlier) if self.fresh_seeds else self._chosen_seeds(),
            fresh_seeds=bool(self.fresh_seeds),
            attempts=self.attempts,
            agents={agent_spec.name: agent_spec.settings for agent_spec in self.agent_specs},
            rubric=load_rubric(self.rubric).model_dump(mode="json") if self.rubric else None,
            generator=_generator() if any(entry.seeded for entry in self._entries.values()) else None,
            release=version("rca-mcp"),
            episode_timeout_seconds=self.episode_timeout_seconds,
            frozen=frozen,
        )

    def task(self, episode: EpisodeId) -> EpisodeTask:
        """The task for one episode. Its paths are absolute, since a cluster's workers start elsewhere."""
        is_file = self.rubric and Path(self.rubric).is_file()
        rubric = str(Path(self.rubric).absolute()) if self.rubric and is_file else self.rubric
        agent_spec = next(agent_spec for agent_spec in self.agent_specs if agent_spec.name == episode.agent)
        return EpisodeTask(
            episode,
            self._suite_name,
            self.reference(episode.incident),
            agent_spec,
            rubric,
            self.episode_timeout_seconds,
        )

    def reference(self, incident: str) -> str:
        """What `open_episode` takes for one of the suite's incidents: a built-in name or an absolute path."""
        entry = self._entries[incident]
        return entry.reference if _is_built_in(entry) else str(Path(entry.reference).absolute())

    def is_built_in(self, incident: str) -> bool:
        """Whether the suite's incident of that name comes with rca-mcp."""
        return _is_built_in(self._entries[incident])

    @cached_property
    def _entries(self) -> dict[str, catalogue.CatalogueEntry]:
        entries: dict[str, catalogue.CatalogueEntry] = {}
        for entry in catalogue.suite(self.suite):
            if (other := entries.setdefault(entry.name, entry)) is not entry:
                raise InputError(f"{other.reference} and {entry.reference} have one name; rename or move one")
        return entries

    @cached_property
    def _suite_name(self) -> str:
        """The built-in suite's name, or for a user's incidents the name of their file or folder."""
        if manifest := catalogue.manifest_file(self.suite):
            return manifest.stem
        first = next(iter(self._entries.values()))
        if _is_built_in(first):
            return first.suite or first.name
        return Path(self.suite).expanduser().resolve().name.split(".")[0] or first.name

    def _chosen_seeds(self) -> tuple[int, ...]:
        entries = list(self._entries.values())
        if not entries[0].frozen_seeds:
            return tuple(self.seeds) or (0,)
        own = (seed for _, seed in catalogue.instances(entries, self.seeds) if seed is not None)
        return tuple(dict.fromkeys(own)) or (0,)

    def _fresh_seeds(self, earlier: RunPlan | None) -> tuple[int, ...]:
        seeds = dict.fromkeys(earlier.seeds[: self.fresh_seeds] if earlier and earlier.fresh_seeds else ())
        while len(seeds) < self.fresh_seeds:
            seeds[secrets.randbelow(_FRESH_SEEDS)] = None
        return tuple(seeds)


def _is_built_in(entry: catalogue.CatalogueEntry) -> bool:
    return entry in catalogue.entries()


def _digest(entry: catalogue.CatalogueEntry) -> str | None:
    """The SHA-256 of a user's incident YAML, or of the answer key beside a snapshot or exports."""
    path = Path(entry.reference)
    file = path if entry.seeded else catalogue.key_file(path)
    return (
        None if _is_built_in(entry) or not file.is_file() else hashlib.sha256(file.read_bytes()).hexdigest()
    )


def _generator() -> int:
    from rca_mcp.sim import VERSION

    return VERSION
