"""What the lab drew: which commits hold slips, how varied the faults are, and why draws were rejected."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean

from pydantic import BaseModel

from rca_mcp.agents.shortcuts.lab_rules import LabKnowledge
from rca_mcp.audit.attempts import cohort_bar
from rca_mcp.domain.proven_fault import ProvenFault
from rca_mcp.grading.fault_accuracy import is_right_cohort
from rca_mcp.lab.survey.findings import load_findings
from rca_mcp.lab.system import LabSystem


@dataclass(frozen=True)
class LabDraw:
    """One instance of a lab incident."""

    faults: tuple[str, ...]
    """Each as `fault_name` gives it."""
    mechanisms: tuple[str, ...]
    rejected: tuple[str, ...]
    service_shown: bool
    """Whether the service that the tools rank first is an origin."""
    cohort_shown: bool
    """Whether the shortcuts' first cohort is right for a fault."""


class LabSummary(BaseModel):
    """The draws of one lab incident. Each count is sorted, the commonest first."""

    distinct_faults: int
    faults: dict[str, int]
    mechanisms: dict[str, int]
    rejections: dict[str, int]
    """By mechanism and reason."""
    service_shown: float
    cohort_shown: float


def slip_commits(system: LabSystem) -> dict[str, str]:
    """The location of every slip in the history, harmful or not, by its commit's sha."""
    history = system.history
    return {history.by_label[label]: place.locations[0] for label, place in history.slip_places.items()}


def describe_draw(system: LabSystem, known: LabKnowledge) -> LabDraw:
    """What `summarise_draws` needs of one instance."""
    key, surveyed = system.proven.key, load_findings(system.application).slips
    pristine = {slip.location for one in surveyed for slip in (one.slip, one.with_slip) if slip}
    affected, first = known.symptoms[0].affected, known.telemetry.ranked[:1]
    return LabDraw(
        faults=tuple(fault_name(fault, pristine) for fault in key.faults),
        mechanisms=tuple(fault.mechanism for fault in key.faults),
        rejected=system.proven.rejected,
        service_shown=any(name in fault.services for name in first for fault in key.faults),
        cohort_shown=any(is_right_cohort(affected, fault, cohort_bar(key)) for fault in key.faults),
    )


def fault_name(fault: ProvenFault, pristine: Collection[str]) -> str:
    """Each slip's function and kind; without a slip, the mechanism and its place.

    A function has its name among the `pristine` locations, so that renaming it doesn't make a fault seem new.
    """
    places = [next((one for one in group if one in pristine), group[0]) for group in fault.locations]
    slips = sorted(f"{place} {kind}" for place, kind in zip(places, fault.slip, strict=False))
    return " + ".join(slips) or f"{(places or fault.services)[0]} {fault.mechanism}"


def summarise_draws(draws: Sequence[LabDraw]) -> LabSummary:
    """The counts over all seeds."""
    faults = Counter(name for draw in draws for name in draw.faults)
    return LabSummary(
        distinct_faults=len(faults),
        faults=dict(faults.most_common()),
        mechanisms=dict(Counter(name for draw in draws for name in draw.mechanisms).most_common()),
        rejections=dict(Counter(reason for draw in draws for reason in draw.rejected).most_common()),
        service_shown=fmean(draw.service_shown for draw in draws),
        cohort_shown=fmean(draw.cohort_shown for draw in draws),
    )
