"""How a call waits for slow work: it reports progress, and gives up before its client would."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from math import inf

import anyio

from rca_mcp.domain.step import Step
from rca_mcp.errors import ToolError

POLL_SECONDS = 0.02
PROGRESS_INTERVAL_SECONDS = 1.0

ReportProgress = Callable[[float, str], Awaitable[None]]
"""Tells a caller how many seconds its call has waited, and for what."""


class PendingError(ToolError):
    """The work goes on in the background, and the same call again gets its result."""


@dataclass(frozen=True)
class PendingStep(Step):
    """The refusal that a `PendingError` becomes."""


@dataclass
class CallWait:
    """The time that one call may wait in all, counted from when this is made."""

    limit_seconds: float = inf
    report: ReportProgress | None = None
    _began: float = field(default_factory=time.monotonic)
    _reports: int = 0

    async def until(self, is_done: Callable[[], bool], what: str, pending: str | None = None) -> None:
        """Returns once `is_done()`, and meanwhile reports `what`.

        If `pending` is given, the limit applies, and past it a `PendingError` has that text.
        """
        while not is_done():
            if pending and time.monotonic() - self._began >= self.limit_seconds:
                raise PendingError(pending)
            await self.pause(what)

    async def pause(self, what: str) -> None:
        """Sleeps for a moment, after reporting `what` if a report is due."""
        waited = time.monotonic() - self._began
        if self.report and waited >= (self._reports + 0.5) * PROGRESS_INTERVAL_SECONDS:
            self._reports = int(waited / PROGRESS_INTERVAL_SECONDS + 0.5)
            await self.report(round(waited, 3), what)
        await anyio.sleep(POLL_SECONDS)
