"""The settings of a run, stored as `run.json`, and the check that a resumed run still has the same ones."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Literal

from pydantic import Field, JsonValue

from rca_mcp.evals.result import EpisodeId, EpisodeResult
from rca_mcp.files.documents import Document, is_unset
from rca_mcp.frozen_set import FrozenSet


class PlannedIncident(Document):
    """One incident of the suite."""

    seeded: bool
    """Whether it is simulated, and so has another instance for each seed."""
    digest: str | None = None
    """The SHA-256 of a user's incident YAML or answer key file. None for a built-in incident."""


class RunPlan(Document):
    """The agents, incidents, seeds and attempts of a run, and every other setting that affects its scores."""

    version: Literal[1] = 1
    suite: str
    incidents: dict[str, PlannedIncident]
    seeds: tuple[int, ...]
    fresh_seeds: bool = False
    attempts: int = Field(ge=1)
    agents: dict[str, dict[str, JsonValue]]
    """Each agent's settings, by its name in the results."""
    rubric: dict[str, JsonValue] | None = None
    """The rubric of `--rubric`, which replaces the incidents' own."""
    generator: int | None = None
    """The simulator's version, if any incident is simulated."""
    release: str
    episode_timeout_seconds: float | None = Field(default=None, gt=0, exclude_if=is_unset)
    frozen: FrozenSet | None = Field(default=None, exclude_if=is_unset)
    """The manifest, if the suite is a frozen set. Only its instances are played."""

    @property
    def size(self) -> int:
        """How many episodes there are."""
        instances = sum(len(self.seeds) if one.seeded else 1 for one in self.incidents.values())
        if self.frozen:
            seeds = {None, *self.seeds}
            instances = sum(one.seed in seeds for one in self.frozen.instances)
        return instances * self.attempts * len(self.agents)

    @property
    def set_digest(self) -> str | None:
        """That of the frozen set."""
        return self.frozen.digest if self.frozen else None

    def episodes(self) -> Iterator[EpisodeId]:
        """Every episode of the run, ordered so that a run cut short has covered all agents alike.

        An incident that isn't simulated is played once for each agent and attempt, however many seeds there
        are.
        """
        listed = {(one.incident, one.seed) for one in self.frozen.instances} if self.frozen else None
        for attempt, (index, seed) in product(range(1, self.attempts + 1), enumerate(self.seeds)):
            for (name, incident), agent in product(self.incidents.items(), self.agents):
                own_seed = seed if incident.seeded else None
                if (incident.seeded or index == 0) and (listed is None or (name, own_seed) in listed):
                    yield EpisodeId(agent, name, own_seed, attempt)

    def narrowed_to(self, scored: Sequence[EpisodeId]) -> "RunPlan":
        """This plan with only the agents, seeds and attempts in `scored`. The others may still change."""
        agents, seeds = {one.agent for one in scored}, {one.seed for one in scored}
        used = {
            "agents": {name: settings for name, settings in self.agents.items() if name in agents},
            "seeds": tuple(seed for seed in self.seeds if seed in seeds),
            "attempts": max(one.attempt for one in scored),
        }
        return self.model_copy(update=used)

    def conflict_with(self, earlier: "RunPlan") -> str | None:
        """Names the setting of `earlier` that this plan contradicts, or returns None.

        Adding agents, seeds or attempts contradicts nothing.
        """
        for agent, settings in earlier.agents.items():
            if agent not in self.agents:
                return f"the agent {agent}"
            now = self.agents[agent]
            if changed := sorted(name for name in {*settings, *now} if settings.get(name) != now.get(name)):
                return f"{agent} with different {' and '.join(changed)}"
        conflicts = {
            f"the suite {earlier.suite}": earlier.suite != self.suite,
            "another manifest": earlier.set_digest != self.set_digest,
            "other incidents, or other contents in their files": earlier.incidents != self.incidents,
            "fresh seeds" if earlier.fresh_seeds else "chosen seeds": earlier.fresh_seeds != self.fresh_seeds,
            "seeds that this command leaves out": not set(earlier.seeds) <= set(self.seeds),
            f"{earlier.attempts} attempts": earlier.attempts > self.attempts,
            "another rubric": earlier.rubric != self.rubric,
            f"version {earlier.generator} of the simulator": earlier.generator != self.generator,
            f"rca-mcp {earlier.release}": earlier.release != self.release,
        }
        return next((what for what, found in conflicts.items() if found), None)

    def time_conflict_with(self, earlier: "RunPlan", results: Sequence[EpisodeResult]) -> str | None:
        """Names what this plan's time limit would have changed in `results`, or returns None.

        So a run that met a hung agent can be resumed with a limit that none of its episodes has reached.
        """
        before, now = earlier.episode_timeout_seconds, self.episode_timeout_seconds
        if before == now:
            return None
        if before and any(result.timed_out for result in results):
            return f"episodes that --episode-timeout {before:g} has stopped"
        longest = max(result.seconds or 0 for result in results)
        return (
            f"episodes of up to {longest:g} s, over this --episode-timeout" if now and longest > now else None
        )
