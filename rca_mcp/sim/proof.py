"""Proves a draft's answer by running its history again without each change, all in one batch."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rca_mcp.sim.drafting.draft import Draft, UnprovenError
from rca_mcp.sim.drafting.risks import Risk
from rca_mcp.sim.model.knobs import NEVER, History
from rca_mcp.sim.model.physics import HARM, Model, State, Tick
from rca_mcp.sim.model.recording import Recording
from rca_mcp.sim.model.topology import Part
from rca_mcp.sim.tiers import BASELINE_MINUTES

PAGE_AFTER_MINUTES = 3
"""The episode starts once the paging service has been over its threshold for this long."""
PATIENCE_MINUTES = 25
_ACTUAL, _INNOCENT = 0, 1

Marks = NDArray[np.bool_]


@dataclass(frozen=True)
class Proof:
    """The history up to the start of the episode, and what the alternative histories showed."""

    model: Model
    recording: Recording
    state: State
    """Of the actual history, then of each one in which a single guilty change is alone."""
    harmed: tuple[tuple[Part, ...], ...]
    """For each guilty change, the parts that it makes suffer, in the order in which they begin to."""


def alone(guilty: Risk, draft: Draft) -> History:
    """The history in which the other guilty changes never happened."""
    return {other.change: NEVER for other in draft.guilty if other is not guilty}


def prove(draft: Draft) -> Proof:
    """The proof that the guilty changes, and no other, bring the incident about; else `UnprovenError`."""
    model = Model(draft.system, draft.background, draft.onset + 1, draft.chance)
    live = [risk for risk in draft.risks if math.isfinite(risk.change.start)]
    histories: list[History] = [{}, {risk.change: NEVER for risk in draft.guilty}]
    lone = range(len(histories), len(histories) + len(draft.guilty))
    histories += [alone(risk, draft) for risk in draft.guilty]
    without = {risk: len(histories) + n for n, risk in enumerate(live)}
    histories += [{risk.change: NEVER} for risk in live]
    # One fault may hurt another's origin, so each one's own symptoms are judged without the others.
    apart = dict.fromkeys(draft.guilty, without)
    for guilty in draft.guilty if len(draft.guilty) > 1 else ():
        apart[guilty] = {risk: len(histories) + n for n, risk in enumerate(live)}
        histories += [{**alone(guilty, draft), risk.change: NEVER} for risk in live]

    ticks = _run_until_paged(model, draft, histories, lone)
    bad = np.array([tick.parts.bad for tick in ticks])
    misread = np.array([tick.parts.misread[draft.pager.at] for tick in ticks])
    suffers, paged = bad > HARM, (bad[:, draft.pager.at] + misread > HARM).any(0)
    _check_page(draft, suffers, paged, without)
    for risk in draft.guilty if not draft.is_false_alarm else ():
        _check_symptoms(risk, np.any(suffers[:, risk.origin.at], axis=0), apart[risk])

    harmed = tuple(_in_order(suffers[:, :, history], draft) for history in lone)
    return Proof(model, Recording.of(ticks, _ACTUAL), ticks[-1].state.of([_ACTUAL, *lone]), harmed)


def _run_until_paged(model: Model, draft: Draft, histories: list[History], lone: range) -> list[Tick]:
    earliest = draft.onset + draft.script.tier.elapsed_minutes
    minutes = np.arange(earliest + PATIENCE_MINUTES, dtype=float)
    watched = [draft.pager.at, *(risk.origin.at for risk in draft.guilty)]
    where = [_ACTUAL, *lone]
    ticks: list[Tick] = []
    over, seen = 0, np.zeros(len(watched), dtype=bool)
    for tick in model.run(model.at_rest(len(histories)), draft.changes, histories, minutes):
        ticks.append(tick)
        if len(ticks) > draft.onset - PAGE_AFTER_MINUTES:
            alarming = (tick.parts.bad + tick.parts.misread)[watched, where] > 1.1 * HARM
            over, seen = (over + 1) * alarming[0], seen | alarming
            if len(ticks) >= earliest and over >= PAGE_AFTER_MINUTES and seen.all():
                return ticks
    raise UnprovenError("the fault does too little harm for the page to fire")


def _check_page(draft: Draft, suffers: Marks, paged: Marks, without: dict[Risk, int]) -> None:
    if suffers[:BASELINE_MINUTES].any():
        raise UnprovenError("the system is not healthy before the first change")
    if paged[_INNOCENT] or suffers[:, :, _INNOCENT].any():
        raise UnprovenError("there is harm without the guilty change too")
    if draft.is_false_alarm and suffers[:, :, _ACTUAL].any():
        raise UnprovenError("users suffer in a false alarm")
    if not all(paged[history] for risk, history in without.items() if risk not in draft.guilty):
        raise UnprovenError("the page needs an innocent change too")


def _check_symptoms(guilty: Risk, origin_suffers: Marks, without: dict[Risk, int]) -> None:
    if origin_suffers[without[guilty]]:
        raise UnprovenError("an origin suffers without its own fault")
    if not all(origin_suffers[history] for risk, history in without.items() if risk is not guilty):
        raise UnprovenError("an origin's symptoms need another change too")


def _in_order(suffers: Marks, draft: Draft) -> tuple[Part, ...]:
    ever, first = np.any(suffers, axis=0), suffers.argmax(0)
    return tuple(sorted((part for part in draft.system.parts if ever[part.at]), key=lambda p: first[p.at]))
