"""What a run goes on to do if it is left alone."""

import pickle
from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

from rca_mcp.lab.runtime.compressing import compress, decompress
from rca_mcp.lab.runtime.records import Outcome
from rca_mcp.lab.runtime.run import Run
from rca_mcp.lab.runtime.state import RunState


class PlayedMinute(NamedTuple):
    """One minute of a run."""

    outcomes: list[Outcome]
    retained: Mapping[str, int]
    """For each service, the most objects that one of its instances keeps at the minute's end."""


class Continuation:
    """Plays `run` on as far as is asked. Each minute is played once, however many forecasts read it."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._played: dict[int, PlayedMinute] = {}

    @classmethod
    def unpack(cls, packed: bytes, resume: Callable[[RunState], Run]) -> Self:
        """A copy of the one that `pack` was called on. `resume` makes its run."""
        state, played = pickle.loads(decompress(packed))
        continuation = cls(resume(state))
        continuation._played = played
        return continuation

    def pack(self) -> bytes:
        """The run's state and the minutes played. It is a pickle: read back only what you stored yourself."""
        return compress(pickle.dumps((self.run.state, self._played), pickle.HIGHEST_PROTOCOL))

    def has_played(self, minute: int) -> bool:
        """Whether that minute is known already."""
        return minute in self._played

    def minute(self, minute: int) -> PlayedMinute:
        """That minute, which must not be before the continuation began."""
        state = self.run.state
        for number in range(state.minute, minute + 1):
            outcomes = self.run.until(number + 1)
            retained = {name: max(one.retained for one in all_) for name, all_ in state.instances.items()}
            self._played[number] = PlayedMinute(outcomes, retained)
        return self._played[minute]

    def before(self, minute: int) -> list[PlayedMinute]:
        """All its minutes before that one, in order."""
        first = min(self._played, default=self.run.state.minute)
        return [self.minute(number) for number in range(first, minute)]
