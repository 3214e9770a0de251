"""The harmless things that happen in every incident, so that neither a diff nor a time gives the culprit away."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations

from rca_mcp.lab.manifest import flags_of, manifest_of, settings_of
from rca_mcp.lab.runtime.changes import Drain, FlagSwitch, SettingChange, SystemChange
from rca_mcp.lab.runtime.workload import MixShift, TraitValue
from rca_mcp.lab.scenario.plan import (
    DAY,
    HOUR,
    LONGEST_WAIT_FOR_DEPLOY,
    MINUTE,
    PlannedFault,
    Release,
    Setup,
    WishedCommit,
)
from rca_mcp.lab.scenario.triggers import somebody
from rca_mcp.lab.survey.findings import SurveyedSlip

_UNREACHED_SLIPS, _BESIDE_EACH_FAULT = 18, 6
_ABSENT_VALUES = 7
_MOST_ABSENT_SHARE = 0.4
_OLD_ERROR_SHARE, _SURE_SHARE = 0.015, 0.015


@dataclass
class Distractors:
    """What `plan_distractors` adds to a scenario."""

    unreached: list[WishedCommit] = field(default_factory=list)
    others: list[WishedCommit] = field(default_factory=list)
    """The old error's commit, and honest ones."""
    changes: list[SystemChange] = field(default_factory=list)
    flags_off: list[str] = field(default_factory=list)
    shifts: list[MixShift] = field(default_factory=list)
    old_errors: list[SurveyedSlip] = field(default_factory=list)

    @property
    def commits(self) -> list[WishedCommit]:
        """All that the history must have."""
        return [*self.unreached, *self.others]


def plan_distractors(setup: Setup, faults: Sequence[PlannedFault], page: float) -> Distractors:
    """Slips that no customer reaches, an old error, deploys and a flag near each onset, and shifts of traffic."""
    planned = Distractors()
    taken = {one.slip.location for fault in faults for one in fault.culprits if one.slip}
    taken |= {location for fault in faults for location in fault.locations}
    free = [one for one in setup.slips if _is_ordinary(one) and one.slip.location not in taken]
    needed = {(trait, value) for fault in faults if fault.found for trait, value in _values(fault.found)}
    absent = _absent_values(setup, faults, free, needed)
    planned.shifts.append(MixShift(0, dict.fromkeys(absent, 0)))
    unreached = [one for one in setup.dice.shuffled(free) if _is_unreached(one, absent)]
    _add_unreached_slips(setup, faults, unreached, taken, planned)
    _add_old_error(setup, [one for one in free if needed.isdisjoint(_values(one))], taken, planned)
    _add_honest_commits(setup, faults, taken, planned)
    _add_changes(setup, faults, planned)
    present = [value for value in _all_values(setup) if value not in absent and value not in needed]
    minutes = [int(fault.onset // MINUTE) + setup.dice.between(-3, 3) for fault in faults]
    for minute in (*minutes, *(setup.dice.between(12, int(page // MINUTE)) for _ in range(3))):
        factors = {setup.dice.choice(present): setup.dice.choice((0.4, 1.8, 2.5))}
        planned.shifts.append(MixShift(minute, factors, volume=setup.dice.between(95, 106) / 100))
    return planned


def _is_ordinary(found: SurveyedSlip) -> bool:
    return bool(found.cohort) and not (
        found.with_slip or found.with_feature or found.harm in ("leak", "slow")
    )


def _values(found: SurveyedSlip) -> list[TraitValue]:
    return [(trait, value) for trait, values in found.cohort.items() for value in values]


def _all_values(setup: Setup) -> list[TraitValue]:
    return [(name, value) for name, trait in setup.application.spec.traits.items() for value in trait.weights]


def _is_unreached(found: SurveyedSlip, absent: Sequence[TraitValue]) -> bool:
    """Only the trait that narrows its cohort most is relied on, and only if the survey saw enough of it."""
    trait, values = next(iter(found.cohort.items()))
    return found.share >= _SURE_SHARE and all((trait, value) in absent for value in values)


def _absent_values(
    setup: Setup, faults: Sequence[PlannedFault], free: Sequence[SurveyedSlip], needed: set[TraitValue]
) -> list[TraitValue]:
    """The kinds of customer who don't visit today. Those that hide many slips, near the faults, are preferred."""
    traits = setup.application.spec.traits
    near = {folder for fault in faults for folder in _near_folders(fault)}
    hidden: Counter[TraitValue] = Counter()
    for one in free:
        trait, values = next(iter(one.cohort.items()))
        if len(values) == 1:
            hidden[trait, values[0]] += 5 if _folder(one) in near else 1
    # Without the countries that pay in a currency, hardly anybody would; and the other way round.
    linked = {
        pair
        for name, trait in traits.items()
        for cause, effect in trait.usual.items()
        if (name, effect) in needed or (trait.follows, cause) in needed
        for pair in ((trait.follows, cause), (name, effect))
    }
    weights = {value: float(count) for value, count in hidden.items() if value not in needed | linked}
    absent: list[TraitValue] = []
    while weights and len(absent) < _ABSENT_VALUES:
        name, value = setup.dice.weighted(weights)
        del weights[name, value]
        own = traits[name].weights
        gone = sum(own.get(one, 0) for trait, one in (*absent, (name, value)) if trait == name)
        if gone <= _MOST_ABSENT_SHARE * sum(own.values()):
            absent.append((name, value))
    return absent + [
        other
        for name, trait in traits.items()
        for cause, effect in trait.usual.items()
        for one, other in permutations([(trait.follows or "", cause), (name, effect)])
        if one in absent and (other[0] != name or not trait.weights.get(effect))
    ]


def _folder(found: SurveyedSlip) -> str:
    """The service whose code or settings hold the slip, or `shared`."""
    top, name = found.slip.path.split("/")[:2]
    return top if top == "shared" or name == "defaults.toml" else name.removesuffix(".toml")


def _near_folders(fault: PlannedFault) -> set[str]:
    """Where a suspicious eye would look: at the fault's own code, and at the service that raises."""
    if fault.found is None:
        return set(fault.services)
    folder = _folder(fault.found)
    # Shared code goes out to every service, so the slips beside it must too.
    own = {"shared"} if folder in ("shared", "config") else {folder, *fault.services[:2]}
    return own | {fault.found.raises_service or folder}


def _add_unreached_slips(
    setup: Setup,
    faults: Sequence[PlannedFault],
    unreached: Sequence[SurveyedSlip],
    taken: set[str],
    planned: Distractors,
) -> None:
    """Some are committed and deployed just as each culprit is, in its service. The others are anywhere."""

    def add(found: SurveyedSlip, at: float, release: Release | None = None) -> None:
        taken.add(found.slip.location)
        planned.unreached.append(
            WishedCommit(f"unreached {len(planned.unreached)}", at, found.slip, release=release)
        )

    for fault in faults:
        near = _near_folders(fault)
        release = next((one.release for one in fault.culprits if one.release), None)
        count = 0
        for found in unreached:
            if _folder(found) in near and found.slip.location not in taken and count < _BESIDE_EACH_FAULT:
                count += 1
                if not release and setup.dice.chance(0.5):
                    add(found, setup.before_onset(2 * DAY, 28 * DAY))
                else:
                    add(found, fault.onset - _wait_for_deploy(setup), release or Release(_near(setup, fault)))
    for found in unreached:
        if found.slip.location not in taken and len(planned.unreached) < _UNREACHED_SLIPS:
            if setup.dice.chance(0.25) and found.slip.path.startswith("services/"):
                fault = setup.dice.choice(faults)
                add(found, fault.onset - _wait_for_deploy(setup), Release(_near(setup, fault)))
            else:
                add(found, setup.before_onset(3 * HOUR, 28 * DAY))


def _wait_for_deploy(setup: Setup) -> float:
    return setup.onset - setup.before_onset(25 * MINUTE, LONGEST_WAIT_FOR_DEPLOY)


def _near(setup: Setup, fault: PlannedFault) -> float:
    return fault.onset + setup.dice.between(-240, 100)


def _add_old_error(setup: Setup, free: Sequence[SurveyedSlip], taken: set[str], planned: Distractors) -> None:
    rare = [
        one
        for one in free
        if one.raises_in
        and not one.repair
        and one.share <= _OLD_ERROR_SHARE
        and one.slip.location not in taken
    ]
    if rare:
        found = setup.dice.choice(rare)
        taken.add(found.slip.location)
        planned.old_errors.append(found)
        planned.others.append(WishedCommit("old error", setup.before_onset(6 * DAY, 28 * DAY), found.slip))


def _add_honest_commits(
    setup: Setup, faults: Sequence[PlannedFault], taken: set[str], planned: Distractors
) -> None:
    """A rewrite of the function that raises, and some of other services, all deployed near an onset."""
    services = list(manifest_of(setup.application.files).services)
    for number, fault in enumerate(faults):
        frame = fault.found.raises_in if fault.found else None
        if frame and frame not in taken and frame.startswith("services/") and "<" not in frame:
            at, release = fault.onset - _wait_for_deploy(setup), Release(_near(setup, fault))
            planned.others.append(WishedCommit(f"top frame {number}", at, release=release, near=frame))
        for service in setup.dice.shuffled(services)[:2]:
            release = Release(_near(setup, fault), canary=setup.dice.chance(0.2))
            at = fault.onset - _wait_for_deploy(setup)
            planned.others.append(WishedCommit(f"{service} {number}", at, release=release, service=service))


def _add_changes(setup: Setup, faults: Sequence[PlannedFault], planned: Distractors) -> None:
    files, dice = setup.application.files, setup.dice
    used = {fault.found.flag for fault in faults if fault.found}
    flags = [name for name, is_on in flags_of(files).items() if is_on and name not in used]
    if flags and dice.chance(0.7):
        flag = dice.choice(flags)
        planned.flags_off.append(flag)
        planned.changes.append(FlagSwitch(_near(setup, dice.choice(faults)), flag, True, somebody(setup)))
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
            Drain(_near(setup, dice.choice(faults)), f"{service}-2", drained=False),
        ]
