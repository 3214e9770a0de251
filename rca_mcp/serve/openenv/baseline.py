"""The built-in analyst's score on each task, as a floor to compare an agent with."""

import logging

import anyio
from anyio.to_thread import run_sync

from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.catalogue import lab_file, open_episode
from rca_mcp.errors import RcaError, ToolError
from rca_mcp.serve.openenv.environment import FIXED_TASK
from rca_mcp.serve.registry import EXAM_HAS_ONE_EPISODE, Registry

SEED = 1

logger = logging.getLogger(__name__)


class Baseline:
    """Computes the analyst's scores. It plays each task once for the life of the server, and keeps the result."""

    def __init__(self, registry: Registry) -> None:
        self._settings = settings = registry.settings
        # Drawing and judging the lab's incidents would keep the request waiting for minutes.
        self._references = {one.name: one.reference for one in registry.offered.choices if not one.in_lab}
        if settings.incident is not None and not lab_file(settings.incident):
            self._references = {FIXED_TASK: settings.incident}
        self._scores: dict[str, float | None] = {}
        self._playing = anyio.Lock()

    async def scores(self) -> dict[str, float]:
        """The score by exam rules on each task that has an answer key, the lab's aside."""
        if self._settings.exam:
            raise ToolError(f"{EXAM_HAS_ONE_EPISODE} There is no baseline.")
        async with self._playing:
            for task, reference in self._references.items():
                if task not in self._scores:
                    self._scores[task] = await run_sync(self._play, reference)
        return {task: score for task, score in self._scores.items() if score is not None}

    def _play(self, reference: str) -> float | None:
        from rca_mcp.agents import analyst  # Few servers are ever asked.

        seed = SEED if self._settings.seed is None else self._settings.seed
        try:
            with open_episode(reference, seed, exam=True, rubric=self._settings.rubric) as episode:
                if episode.incident.key is not None:
                    analyst.play(Toolbox(episode))
                    episode.call("grade")
        except RcaError as error:
            logger.error("no baseline for %s: %s", reference, error)
            return None
        return episode.transcript.grade.score if episode.transcript.grade else None
