"""The harmless things that happen in every incident, so that neither a diff nor a time gives the culprit away."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rca_mcp.lab.manifest import flags_of, manifest_of, settings_of
from rca_mcp.lab.runtime.changes import Drain, FlagSwitch, SettingChange, SystemChange
from rca_mcp.lab.runtime.workload import MixShift, TraitValue
from rca_mcp.lab.scenario.decoy_slips import DecoySlips, harmed_values, plan_decoy_slips
from rca_mcp.lab.scenario.plan import (
    DAY,
    HOUR,
    MINUTE,
    PlannedFault,
    Release,
    Setup,
    WishedCommit,
)
from rca_mcp.lab.scenario.triggers import somebody

_MOST_NEW_SHARE = 0.16


@dataclass
class Distractors:
    """What `plan_distractors` adds to a scenario."""

    decoys: DecoySlips
    honest: list[WishedCommit] = field(default_factory=list)
    changes: list[SystemChange] = field(default_factory=list)
    flags_off: list[str] = field(default_factory=list)
    shifts: list[MixShift] = field(default_factory=list)

    @property
    def commits(self) -> list[WishedCommit]:
        """All that the history must have."""
        return [*self.decoys.unreached, *self.decoys.harmless, *self.decoys.old_errors, *self.honest]


def plan_distractors(
    setup: Setup, faults: Sequence[PlannedFault], page: float, new_customers: int
) -> Distractors:
    """Slips that are not to blame, deploys and a flag near each onset, and shifts of traffic."""
    planned = Distractors(plan_decoy_slips(setup, faults))
    absent = planned.decoys.absent
    planned.shifts.append(MixShift(0, dict.fromkeys(absent, 0)))
    _add_honest_commits(setup, faults, planned)
    _add_changes(setup, faults, planned)
    fixed = {*absent, *harmed_values(faults), *planned.decoys.old_error_values}
    present = [value for value in _all_values(setup) if value not in fixed]
    minutes = [int(fault.onset // MINUTE) + setup.dice.between(-3, 3) for fault in faults]
    for minute in (*minutes, *(setup.dice.between(12, int(page // MINUTE)) for _ in range(3))):
        factors = {setup.dice.choice(present): setup.dice.choice((0.4, 1.8, 2.5))}
        planned.shifts.append(MixShift(minute, factors, volume=setup.dice.between(95, 106) / 100))
    planned.shifts += _harmless_arrivals(setup, faults, fixed, new_customers)
    return planned


def _harmless_arrivals(
    setup: Setup, faults: Sequence[PlannedFault], fixed: set[TraitValue], about: int
) -> list[MixShift]:
    """Kinds of customer who first come near an onset and are served well, so that being new gives no cohort away."""
    traits = setup.application.spec.traits
    linked = {one for name, trait in traits.items() if trait.follows for one in (name, trait.follows)}
    small = [
        (name, value)
        for name, trait in traits.items()
        for value, weight in trait.weights.items()
        if name not in linked and weight <= _MOST_NEW_SHARE * sum(trait.weights.values())
    ]
    arriving = setup.dice.shuffled([one for one in small if one not in fixed])[
        : setup.dice.between(about - 1, about + 1)
    ]
    return [
        MixShift(0, {one: 0}, until=setup.time_near(setup.dice.choice(faults)) / MINUTE) for one in arriving
    ]


def _all_values(setup: Setup) -> list[TraitValue]:
    return [(name, value) for name, trait in setup.application.spec.traits.items() for value in trait.weights]


def _add_honest_commits(setup: Setup, faults: Sequence[PlannedFault], planned: Distractors) -> None:
    """A rewrite of the function that raises, and some of other services, all deployed near an onset."""
    services = list(manifest_of(setup.application.files).services)
    for number, fault in enumerate(faults):
        frame = fault.found.raises_in if fault.found else None
        if frame and frame not in planned.decoys.taken and frame.startswith("services/") and "<" not in frame:
            at, release = setup.commit_time(fault), Release(setup.time_near(fault))
            planned.honest.append(WishedCommit(f"top frame {number}", at, release=release, near=frame))
        for service in setup.dice.shuffled(services)[:2]:
            release = Release(setup.time_near(fault), canary=setup.dice.chance(0.2))
            at = setup.commit_time(fault)
            planned.honest.append(WishedCommit(f"{service} {number}", at, release=release, service=service))


def _add_changes(setup: Setup, faults: Sequence[PlannedFault], planned: Distractors) -> None:
    files, dice = setup.application.files, setup.dice
    used = {fault.found.flag for fault in faults if fault.found}
    flags = [name for name, is_on in flags_of(files).items() if is_on and name not in used]
    if flags and dice.chance(0.7):
        flag = dice.choice(flags)
        planned.flags_off.append(flag)
        planned.changes.append(FlagSwitch(setup.time_near(dice.choice(faults)), flag, True, somebody(setup)))
    busy = {service for fault in faults for service in fault.services}
    others = [
        name for name, one in manifest_of(files).services.items() if one.instances > 1 and name not in busy
    ]
    if others and dice.chance(0.5):
        service, name = dice.choice(others), "clients.default.timeout_ms"
        drained = setup.before_onset(5 * HOUR, 3 * DAY)
        planned.changes += [
            Drain(drained, f"{service}-2"),
            SettingChange(
                drained + 20 * MINUTE, f"{service}-2", name, settings_of(files, service)[name] + 500
            ),
            Drain(setup.time_near(dice.choice(faults)), f"{service}-2", drained=False),
        ]
