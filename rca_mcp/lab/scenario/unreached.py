"""Tries the slips that are meant to harm nobody on this draw's own customers and rows, before a history is built."""

from collections.abc import Sequence

from rca_mcp.lab.application import Application, Files
from rca_mcp.lab.harm import SIDE_EFFECTS, HealthyOutcomes
from rca_mcp.lab.runtime.records import Outcome
from rca_mcp.lab.runtime.run import Run, restore, save, seeded_state
from rca_mcp.lab.runtime.workload import LONGEST_VISIT_MINUTES, Visit, Workload
from rca_mcp.lab.slips import Slip

_MINUTES, _VISITS_PER_TRIAL = 5, 4


def harmful_after_all(
    application: Application, workload: Workload, slips: Sequence[Slip], minute: int
) -> list[Slip]:
    """The slips that harm one of the visits of the few minutes before `minute`, or give it a wrong side effect."""
    pristine = application.files
    state = seeded_state(application, pristine, workload)
    state.minute = minute - _MINUTES
    saved = save(state)

    def play(files: Files, visits: Sequence[Visit]) -> list[Outcome]:
        run = Run(application, lambda _: files, workload, restore(saved), visits=visits, watches=True)
        return run.until_idle(minute + LONGEST_VISIT_MINUTES)

    def guilty(some: Sequence[Slip], visits: Sequence[Visit]) -> list[Slip]:
        """A group that shows anything is halved until one slip is left."""
        compared = healthy.compare(play(_applied(pristine, some), visits))
        ids = {one.who for one in compared if one.harm in ("failed", "wrong") or one.differs_in(SIDE_EFFECTS)}
        if not (victims := [one for one in visits if one.customer.id in ids]):
            return []
        few, middle = victims[:: 1 + len(victims) // _VISITS_PER_TRIAL], len(some) // 2
        found = [*guilty(some[:middle], few), *guilty(some[middle:], few)] if middle else []
        # If neither half shows it, slips of both do so together.
        return found or list(some[middle:])

    every = [one for at in range(minute - _MINUTES, minute) for one in workload.visits(application, at)]
    healthy = HealthyOutcomes(play(pristine, every))
    return guilty(slips, every)


def _applied(files: Files, slips: Sequence[Slip]) -> Files:
    for slip in slips:
        files = slip.apply(files) if slip.fits(files) else files
    return files
