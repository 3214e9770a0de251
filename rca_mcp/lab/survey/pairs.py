"""Finds two slips that harm customers only together, as when both drop the same safeguard."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rca_mcp.lab.application import Files
from rca_mcp.lab.runtime.loader import Build
from rca_mcp.lab.runtime.workload import Visit
from rca_mcp.lab.slips import Slip
from rca_mcp.lab.survey.findings import SurveyedSlip
from rca_mcp.lab.survey.sample import VisitSample
from rca_mcp.lab.survey.single_slips import describe_harm, services_of

_VISITS = 3
_MOST_PARTNERS, _MOST_PER_DEFINITION = 2, 4


def find_partners(
    sample: VisitSample, first: Slip, passes_on: Sequence[Visit], harmless: Sequence[Slip]
) -> Iterator[SurveyedSlip]:
    """The pairs of a harmless slip, given the visits in which it passes other values on.

    It is tried with whole groups of the others, and a group that harms is halved until one is left.
    """
    visits, partners = passes_on[:_VISITS], 0
    files = first.apply(sample.application.files)
    ids = {visit.customer.id for visit in visits}
    near = [one for one in harmless if one.location != first.location and ids & sample.customers_near(one)]
    for group in _groups(near):
        second = _partner(sample, files, group, visits)
        if second and (found := _described(sample, first, second, visits)):
            yield found
            if (partners := partners + 1) == _MOST_PARTNERS:
                return


def _service(slip: Slip) -> str:
    return slip.path.split("/")[1].removesuffix(".toml")


def _groups(slips: Sequence[Slip]) -> list[list[Slip]]:
    """Each service's slips, split so that no two of a group are in one definition."""
    groups: dict[tuple[str, int], list[Slip]] = defaultdict(list)
    seen: dict[str, int] = defaultdict(int)
    for slip in slips:
        groups[_service(slip), seen[slip.location]].append(slip)
        seen[slip.location] += 1
    return [group for (_, rank), group in groups.items() if rank < _MOST_PER_DEFINITION]


def _partner(
    sample: VisitSample, files: Files, group: Sequence[Slip], visits: Sequence[Visit]
) -> Slip | None:
    together = files
    for slip in group:
        together = slip.apply(together) if slip.fits(together) else together
    if not sample.trial(together, visits).harmed:
        return None
    if len(group) == 1:
        return group[0]
    middle = len(group) // 2
    return _partner(sample, files, group[:middle], visits) or _partner(sample, files, group[middle:], visits)


def _described(
    sample: VisitSample, first: Slip, second: Slip, visits: Sequence[Visit]
) -> SurveyedSlip | None:
    pristine = sample.application.files
    files = second.apply(first.apply(pristine))
    if any(Build(files).failing_tests()) or sample.trial(second.apply(pristine), visits).harmed:
        return None
    reaching = sample.reaching(first)
    trial = sample.trial(files, reaching[:40])
    if not trial.harmed:
        return None
    # The first half may store or log other values for anybody, and the second exposes that for some.
    found = describe_harm(sample, first, files, reaching, trial, ("sent_out",)).found
    if found is None or found.with_feature or found.repair:
        return None
    if any(sample.trial(one.apply(pristine), reaching[:60]).harmed for one in (first, second)):
        return None
    services = tuple(dict.fromkeys((*found.services, *services_of(trial.harmed, second))))
    return found.model_copy(update={"with_slip": second, "services": services})
