"""How a slip that lies in the code comes to strike: with a deploy, a flag, or a new kind of customer."""

from dataclasses import replace

from rca_mcp.domain.actions import Remediation
from rca_mcp.lab.runtime.changes import FlagSwitch
from rca_mcp.lab.runtime.workload import MixShift
from rca_mcp.lab.scenario.plan import (
    DAY,
    LONGEST_WAIT_FOR_DEPLOY,
    MINUTE,
    Plan,
    PlannedFault,
    Release,
    Setup,
    WishedCommit,
)
from rca_mcp.lab.survey.findings import SurveyedSlip

ENOUGH_SHARE = 0.06
"""Of all visits, those that a fault should harm for its recovery to show within minutes."""
LEAST_SHARE = ENOUGH_SHARE / 4
"""A rarer slip's customers can't be made common enough."""


def revert(label: str) -> Remediation:
    """The action that reverts a wished commit."""
    return Remediation(action="revert", target=label)


def by_deploy(
    setup: Setup, mechanism: str, found: SurveyedSlip, release: Release | None = None
) -> PlannedFault:
    """The slip is committed up to a day before, and strikes when it is deployed."""
    at = setup.before_onset(25 * MINUTE, LONGEST_WAIT_FOR_DEPLOY)
    culprit = WishedCommit(setup.label, at, found.slip, release=release or Release(setup.onset))
    return _fault(setup, mechanism, found, culprit, "It struck when it was deployed.")


def by_flag(setup: Setup, mechanism: str, found: SurveyedSlip) -> PlannedFault:
    """The slip has been running for days, on a path that a flag now opens."""
    assert found.flag
    culprit = WishedCommit(setup.label, setup.old_commit_time(2 * DAY, 12 * DAY), found.slip)
    story = f"It had been deployed for days, and struck when the flag {found.flag} was turned on."
    switch = FlagSwitch(setup.onset, found.flag, True, somebody(setup))
    return replace(
        _fault(setup, mechanism, found, culprit, story), changes=(switch,), flags_off=(found.flag,)
    )


def by_new_customers(setup: Setup, mechanism: str, found: SurveyedSlip) -> PlannedFault:
    """The slip has been running for weeks, and its customers arrive only now."""
    culprit = WishedCommit(setup.label, setup.old_commit_time(8 * DAY, 28 * DAY), found.slip)
    return with_new_customers(_fault(setup, mechanism, found, culprit, "It had been deployed for weeks."))


def with_new_customers(fault: PlannedFault) -> PlannedFault:
    """`fault`, with none of its customers before the onset."""
    assert fault.found
    trait = rare_trait(fault.found)
    assert trait
    values = fault.found.cohort[trait]
    absent = MixShift(0, {(trait, value): 0 for value in values}, until=fault.onset / MINUTE)
    story = f"The harm began when customers with {trait} {' or '.join(values)} began to arrive."
    return replace(fault, story=f"{fault.story} {story}", shifts=(*fault.shifts, absent))


def by_deploy_or_flag(setup: Setup, mechanism: str, found: SurveyedSlip) -> PlannedFault:
    """Either, where both can be."""
    return (by_flag if found.flag and setup.dice.chance(0.5) else by_deploy)(setup, mechanism, found)


def rare_trait(found: SurveyedSlip) -> str | None:
    """A trait of which the slip harms only one or two values. Without those customers, it harms nobody."""
    return next(
        (trait for trait, values in found.cohort.items() if len(values) <= 2 and not found.spills), None
    )


def is_common_enough(found: SurveyedSlip) -> bool:
    """Whether it harms enough visits, or would if its customers were more common."""
    return found.share >= (LEAST_SHARE if found.cohort else ENOUGH_SHARE)


def more_of_its_customers(found: SurveyedSlip, wanted: float = ENOUGH_SHARE) -> tuple[MixShift, ...]:
    """Makes the slip's cohort common enough, from the start."""
    if found.share >= wanted or not found.cohort:
        return ()
    factor = (1.3 * wanted / found.share) ** (1 / len(found.cohort))
    factors = {(trait, value): round(factor, 2) for trait, values in found.cohort.items() for value in values}
    return (MixShift(0, factors),)


def somebody(setup: Setup) -> str:
    """One of the company's engineers."""
    return setup.dice.choice(setup.application.spec.engineers)


def _fault(
    setup: Setup, mechanism: str, found: SurveyedSlip, culprit: WishedCommit, story: str
) -> PlannedFault:
    fix: Plan = (revert(culprit.label),)
    futile: tuple[Plan, ...] = ()
    if found.repair:
        repair = (Remediation(action="wait", value="4"), Remediation(action="run_job", target=found.repair))
        fix, futile = (*fix, *repair), (fix,)
        story += f" The rows that it wrote outlived it, until the job {found.repair} mended them."
    return PlannedFault(
        mechanism,
        setup.onset,
        found.services,
        story,
        found,
        (culprit,),
        shifts=more_of_its_customers(found),
        fix=fix,
        futile=futile,
    )
