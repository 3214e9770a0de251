"""What the console remembers about an episode that a person plays or follows."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from rca_mcp.domain.step import Step
from rca_mcp.episode import Episode
from rca_mcp.serve.console.samples import with_samples

MAX_REMEMBERED_CALLS = 8

Player = Literal["a person", "an agent", "a person and an agent"]


@dataclass
class WatchedEpisode:
    """An episode's dealings with the console."""

    episode: Episode
    started_by_hand: bool = False
    calls_by_hand: int = 0
    _calls: OrderedDict[str, asyncio.Task[Step]] = field(default_factory=OrderedDict)

    @property
    def player(self) -> Player:
        """Who has made its calls or, before the first, who started it. An exam's one episode is open to all."""
        if len(self.episode.transcript.calls) > self.calls_by_hand:
            return "a person and an agent" if self.calls_by_hand else "an agent"
        return "a person" if self.calls_by_hand or self.started_by_hand else "an agent"

    @property
    def may_peek(self) -> bool:
        """Whether queries may be made for free: in an agent's practice episode, or where nothing is graded.

        Otherwise a person could follow their own episode in another tab, and save their steps.
        """
        is_graded = self.episode.incident.key is not None
        return not self.episode.exam and not (is_graded and self.started_by_hand)

    async def call_once(self, request_id: str, call: Callable[[], Coroutine[Any, Any, Step]]) -> Step:
        """The result of `call`. A request that is sent again, because its reply was lost, gets the first result."""
        if request_id not in self._calls:
            self.calls_by_hand += 1
            self._calls[request_id] = asyncio.create_task(call())
        task = self._calls[request_id]
        if len(self._calls) > MAX_REMEMBERED_CALLS:
            self._calls.popitem(last=False)
        return await asyncio.shield(task)

    def charted(self, tool: str, data: dict[str, Any]) -> dict[str, Any]:
        """A result's data with the samples for its charts. Call it in the episode's turn, while that is open.

        In an exam a page gets no more than an agent does, so no samples.
        """
        if self.episode.exam or tool != "check_metrics" or not data.get("series"):
            return data
        return self.episode.analyse(partial(with_samples, data))
