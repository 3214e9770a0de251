"""Runs a whole survey, on several processes where the system can fork."""

import gc
import multiprocessing
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

from rca_mcp.lab.customers import Dice
from rca_mcp.lab.slips import Slip, find_slips
from rca_mcp.lab.survey.findings import SurveyFindings, source_digest
from rca_mcp.lab.survey.harmless import candidates, stays_harmless
from rca_mcp.lab.survey.pairs import find_partners
from rca_mcp.lab.survey.sample import VisitSample
from rca_mcp.lab.survey.single_slips import try_slip

_MOST_OF_A_KIND, _MOST_IN_ALL = 2, 7
"""In one definition. A table of forty entries would otherwise fill the survey with one fault."""

_HARMLESS = ("harmless", "not reached")

_task: list[Callable[[int], Any]] = []


def survey(sample: VisitSample, jobs: int = 1) -> SurveyFindings:
    """Runs the slips of the sample's application, then pairs of the harmless ones, and then those on more visits."""
    sample.trace_lines()
    slips = _thinned(find_slips(sample.application.files))
    gc.freeze()  # Or each collection would go through the whole sample.
    fates = _each(lambda number: try_slip(sample, slips[number]), len(slips), jobs)
    harmless = {
        slip: fate.passes_on for slip, fate in zip(slips, fates, strict=True) if fate.name in _HARMLESS
    }
    firsts = [slip for slip, passes_on in harmless.items() if passes_on]
    partners = _each(
        lambda n: list(find_partners(sample, firsts[n], harmless[firsts[n]], list(harmless))),
        len(firsts),
        jobs,
    )
    # Where both halves pass other values on, each finds the other.
    pairs = list({frozenset((one.slip, one.with_slip)): one for found in partners for one in found}.values())
    likely = candidates(dict(zip(slips, fates, strict=True)), pairs)
    stays = _each(lambda number: stays_harmless(sample, likely[number], pairs), len(likely), jobs)
    return SurveyFindings(
        source=source_digest(sample.application),
        tried={**Counter(fate.name for fate in fates), "pairs": len(pairs)},
        retried_routes=sample.retried_routes,
        slips=(*(fate.found for fate in fates if fate.found), *pairs),
        harmless=tuple(compress(likely, stays)),
    )


def _thinned(slips: Sequence[Slip]) -> list[Slip]:
    seen: Counter[tuple[str, str]] = Counter()
    kept = set()
    for slip in sorted(slips, key=lambda one: Dice(one.id).random()):
        seen[slip.location, slip.kind] += 1
        if seen[slip.location, slip.kind] <= _MOST_OF_A_KIND and seen[slip.location, ""] < _MOST_IN_ALL:
            seen[slip.location, ""] += 1
            kept.add(slip)
    return [slip for slip in slips if slip in kept]


def _each(task: Callable[[int], Any], count: int, jobs: int) -> list[Any]:
    """The results of `task` for each number below `count`. Forked workers inherit the task with all that it holds."""
    if jobs == 1 or "fork" not in multiprocessing.get_all_start_methods():
        return [task(number) for number in range(count)]
    _task[:] = [task]
    with multiprocessing.get_context("fork").Pool(jobs) as pool:
        return pool.map(_run_task, range(count), chunksize=10)


def _run_task(number: int) -> Any:
    return _task[0](number)
