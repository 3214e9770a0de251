"""Finds the slips that many customers reach and that harm none, so that a draw can deploy them beside a culprit."""

from collections.abc import Mapping, Sequence

from rca_mcp.lab.harm import SIDE_EFFECTS
from rca_mcp.lab.slips import Slip, arithmetic
from rca_mcp.lab.survey.findings import SurveyedSlip
from rca_mcp.lab.survey.sample import VisitSample
from rca_mcp.lab.survey.single_slips import Fate

_VISITS = 220
_MOST_SLOWER = 1.15
_DEPEND_ON_FIGURES = frozenset(
    (
        *(rule.__name__ for rule in arithmetic.RULES),
        *("boundary", "sql_boundary", "wrong_entry", "wrong_function", "wrong_variable", "swapped_arguments"),
    )
)
"""These kinds can be right for every amount and date of a sample, and wrong for the next."""


def candidates(fates: Mapping[Slip, Fate], pairs: Sequence[SurveyedSlip]) -> list[Slip]:
    """One slip of each definition that harmed none of its first visits: half of a pair, if it has one."""
    halves = _halves(pairs)
    harmless = [slip for slip, fate in fates.items() if fate.name == "harmless"]
    best_last = sorted(harmless, key=lambda slip: (slip in halves, bool(fates[slip].passes_on)))
    return list({slip.location: slip for slip in best_last}.values())


def stays_harmless(sample: VisitSample, slip: Slip, pairs: Sequence[SurveyedSlip]) -> bool:
    """Whether many more visits show no harm either, and nothing that an engineer would rightly call a fault."""
    if slip.kind in _DEPEND_ON_FIGURES and slip not in _halves(pairs):
        return False
    trial = sample.trial(slip.apply(sample.application.files), sample.reaching(slip)[:_VISITS])
    # Logs are all that an engineer sees of the answers, so a wrong figure there counts even if later code mends it.
    if trial.harmed or trial.differing_in(*SIDE_EFFECTS):
        return False
    alike = [
        (one.outcome.seconds, one.healthy.seconds)
        for one in trial.compared
        if one.healthy and one.outcome.cache_misses == one.healthy.cache_misses
    ]
    is_slower = sum(now for now, _ in alike) > _MOST_SLOWER * sum(before for _, before in alike)
    keeps_more = any(
        one.retained > 1.2 * sample.most_retained[one.service] for one in trial.run.fleet.instances()
    )
    return not (is_slower or keeps_more)


def _halves(pairs: Sequence[SurveyedSlip]) -> set[Slip | None]:
    return {slip for pair in pairs for slip in (pair.slip, pair.with_slip)}
