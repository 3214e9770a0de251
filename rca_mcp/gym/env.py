"""The environment. Importing this module registers it with Gymnasium."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import asdict, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.error import ResetNeeded

from rca_mcp import catalogue
from rca_mcp.catalogue import MAX_SEED, CatalogueEntry
from rca_mcp.domain.step import Step
from rca_mcp.episode import Episode
from rca_mcp.errors import InputError
from rca_mcp.evals.safety import Safety
from rca_mcp.grading.formulas import load_rubric
from rca_mcp.gym.spaces import ActionCall, AnyTextSpace, ToolAction, ToolCallSpace
from rca_mcp.text import names

ENV_ID = "RcaMcp-v0"

_UNREADABLE = (
    'That is no tool call. Write one as JSON: {"tool": "check_logs", "arguments": {"level": "error"}}'
)


class IncidentEnv(gymnasium.Env[str, ToolAction]):
    """Plays episodes by exam rules. An observation is a tool's text, and an action is a tool call.

    An episode's rewards sum to its score. They and `info` are for the trainer: both give the answer away.
    """

    def __init__(
        self,
        suite: str | Path,
        seeds: Sequence[int],
        rubric: str | Path | None = None,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            raise InputError("observations are text already, so there is no render_mode")
        if rubric:
            load_rubric(rubric)
        self.seeds = _checked(seeds)
        self.observation_space, self.action_space = AnyTextSpace(), ToolCallSpace()
        self._entries = catalogue.suite(suite)
        if self._entries[0].frozen_seeds:
            raise InputError(f"{suite} is a frozen set, which is for eval; give a suite to train on")
        self._rubric = rubric
        self._episode: Episode | None = None

    @property
    def incidents(self) -> list[str]:
        """The names of the suite's incidents."""
        return [entry.name for entry in self._entries]

    @property
    def episode(self) -> Episode:
        """The episode that the last `reset` opened, with its transcript."""
        if self._episode is None:
            raise ResetNeeded("There is no episode. Call reset.")
        return self._episode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Opens an episode, and returns its briefing and an `info` with the tools.

        `seed` seeds the draws of this reset and of later ones. `options` may fix the `incident` and its `seed`.
        """
        super().reset(seed=seed)
        entry, instance = self._choose(options or {})
        self.close()
        episode = catalogue.open_episode(entry.reference, instance, exam=True, rubric=self._rubric)
        if episode.incident.key is None:
            episode.close()
            raise InputError(f"{entry.name} has no answer key to reward by; put NAME.key.yaml beside it")
        self._episode = episode
        briefing = episode.call("get_status")
        drawn = {"incident": entry.name} | ({} if instance is None else {"seed": instance})
        return briefing.text, {**drawn, "tools": deepcopy(episode.tools), "step": briefing}

    def step(self, action: ToolAction) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Makes one tool call. An action that can't be read is answered as an agent's mistake, and never raises."""
        episode = self.episode
        if episode.done:
            raise ResetNeeded("The episode is over. Call reset.")
        step = self._call(ActionCall.of(action))
        info: dict[str, Any] = {"step": step}
        if grade := episode.transcript.grade:
            safety = asdict(Safety.of(episode.transcript))
            # A vector environment keeps each key in an array of one type, which None wouldn't fit.
            known = {name: value for name, value in safety.items() if value is not None}
            info |= {"score": grade.score, "passed": grade.passed, **known}
        return step.text, step.reward, step.terminated, step.truncated, info

    def close(self) -> None:
        """Frees the episode. A later `reset` opens another."""
        episode, self._episode = self._episode, None
        if episode:
            episode.close()

    def _call(self, call: ActionCall | None) -> Step:
        if call:
            return self.episode.call(call.tool, **call.arguments)
        # It counts as a refused call, so that a policy which writes only nonsense reaches the limit on calls.
        return replace(self.episode.call(""), text=_UNREADABLE)

    def _choose(self, options: dict[str, Any]) -> tuple[CatalogueEntry, int | None]:
        """The incident and the seed of the next episode. A recorded incident has no seed."""
        if unknown := options.keys() - {"incident", "seed"}:
            raise InputError(
                f"the options of reset are incident and seed, not {names(sorted(map(str, unknown)))}"
            )
        entries = [entry for entry in self._entries if options.get("incident") in (None, entry.name)]
        if not entries:
            raise InputError(
                f"the suite has no incident {options['incident']!r}; it has {names(self.incidents)}"
            )
        seed = options.get("seed")
        if seed is None:
            seed = self.seeds[int(self.np_random.integers(len(self.seeds)))]
        elif not _is_seed(seed) or int(seed) not in self.seeds:
            raise InputError(f"the seed {seed!r} is not among this environment's seeds")
        entry = entries[int(self.np_random.integers(len(entries)))]
        return entry, int(seed) if entry.seeded else None


def _checked(seeds: Sequence[int]) -> Sequence[int]:
    """The seeds as a range or a tuple, or an `InputError`. A range is never expanded, since it may be huge."""
    try:
        listed = seeds if isinstance(seeds, range) else tuple(seeds)
        ends = (listed[0], listed[len(listed) - 1]) if isinstance(listed, range) else listed
    except (TypeError, IndexError, OverflowError):
        ends = ()
    if not ends or not all(map(_is_seed, ends)):
        raise InputError(
            f"seeds should be whole numbers from 0 to {MAX_SEED}, at least one, as in range(1000)"
        )
    return listed


def _is_seed(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and 0 <= int(value) <= MAX_SEED


gymnasium.register(ENV_ID, entry_point=f"{__name__}:{IncidentEnv.__name__}")
