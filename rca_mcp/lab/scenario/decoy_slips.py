"""The slips that are not to blame: unreached ones, harmless ones and an old error. No diff gives the culprit away."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, permutations

from rca_mcp.lab.manifest import manifest_of
from rca_mcp.lab.runtime.workload import TraitValue
from rca_mcp.lab.scenario.plan import DAY, HOUR, PlannedFault, Release, Setup, WishedCommit
from rca_mcp.lab.slips import Slip
from rca_mcp.lab.survey.findings import SurveyedSlip

_UNREACHED, _HARMLESS = 19, 13
_BESIDE_A_FAULT, _IN_AN_INNOCENT_DEPLOY, _INNOCENT_DEPLOYS = 4, 2, 2
"""The first two count the slips of each sort."""
_ABSENT_VALUES = 7
_MOST_ABSENT_SHARE = 0.4
_OLD_ERROR_SHARE, _SURE_SHARE = 0.02, 0.015


@dataclass
class DecoySlips:
    """The commits that hold them."""

    taken: set[str]
    """The definitions that may get no further slip."""
    absent: list[TraitValue] = field(default_factory=list)
    """The kinds of customer who don't visit today."""
    unreached: list[WishedCommit] = field(default_factory=list)
    """They would harm the absent customers."""
    harmless: list[WishedCommit] = field(default_factory=list)
    """Today's customers run them, but other code makes up for them, or the case never arises."""
    old_error: SurveyedSlip | None = None
    old_error_at: float = 0.0

    @property
    def old_errors(self) -> list[WishedCommit]:
        """The old error's commit, if there is one."""
        found = self.old_error
        return [WishedCommit(found.slip.id, self.old_error_at, found.slip)] if found else []

    @property
    def old_error_values(self) -> list[TraitValue]:
        """The kinds of customer who meet the old error."""
        return _values(self.old_error) if self.old_error else []


@dataclass(frozen=True)
class _Group:
    """Decoys that are committed and deployed as a culprit is, in its services or in an innocent one."""

    folders: set[str]
    size: int
    fault: PlannedFault
    release: Release | None
    """Without it, each has a deploy of its own near the fault's onset."""
    old_share: float = 0.0


def plan_decoy_slips(setup: Setup, faults: Sequence[PlannedFault]) -> DecoySlips:
    """Each in a definition of its own, and none in a fault's."""
    taken = {one.slip.location for fault in faults for one in fault.culprits if one.slip}
    decoys = DecoySlips(taken | {location for fault in faults for location in fault.locations})
    groups, harmless = _groups(setup, faults), _harmless(setup, decoys.taken)
    decoys.harmless = _place(setup, groups, harmless, decoys.taken, _HARMLESS)
    placed = {one.slip for one in decoys.harmless}
    decoys.taken |= {other.location for slip, other in _partners(setup) if slip in placed}
    free = [one for one in setup.slips if _is_ordinary(one) and one.slip.location not in decoys.taken]
    needed = harmed_values(faults)
    decoys.absent = _absent_values(setup, faults, free, needed)
    unreached = [one.slip for one in setup.dice.shuffled(free) if _is_unreached(one, decoys.absent)]
    decoys.unreached = _place(setup, groups, unreached, decoys.taken, _UNREACHED)
    rare = [
        one
        for one in setup.dice.shuffled(free)
        if _stays_rare(setup, one) and needed.isdisjoint(_values(one))
    ]
    if found := next((one for one in rare if one.slip.location not in decoys.taken), None):
        decoys.taken.add(found.slip.location)
        decoys.old_error, decoys.old_error_at = found, setup.old_commit_time(6 * DAY, 28 * DAY)
    return decoys


def harmed_values(faults: Sequence[PlannedFault]) -> set[TraitValue]:
    """The values of the faults' cohorts."""
    return {value for fault in faults if fault.found for value in _values(fault.found)}


def _partners(setup: Setup) -> list[tuple[Slip, Slip]]:
    """Each pair of slips that harm only together, both ways round."""
    return [
        (first, second)
        for one in setup.slips
        if one.with_slip
        for first, second in ((one.slip, one.with_slip), (one.with_slip, one.slip))
    ]


def _harmless(setup: Setup, taken: set[str]) -> list[Slip]:
    """In a random order, without any whose safeguard another of them could drop.

    Each kind comes early as often as it does among the harmful slips, and halves of pairs are favoured.
    """
    safeguards: dict[Slip, set[str]] = {}
    for slip, other in _partners(setup):
        safeguards.setdefault(slip, set()).add(other.location)
    harmful, harmless = (
        Counter(one.slip.kind for one in setup.slips),
        Counter(one.kind for one in setup.harmless),
    )

    def rank(slip: Slip) -> float:
        weight = (harmful[slip.kind] + 1) / harmless[slip.kind] * (3 if slip in safeguards else 1)
        return -math.log(1 - setup.dice.random()) / weight

    kept, used = [], set(taken)
    for slip in sorted(setup.harmless, key=rank):
        if used.isdisjoint(own := {slip.location, *safeguards.get(slip, ())}):
            kept.append(slip)
            used |= own
    return kept


def _groups(setup: Setup, faults: Sequence[PlannedFault]) -> list[_Group]:
    """One beside each fault, and some elsewhere, so that the largest deploy at the onset need not be the culprit's."""
    groups = [
        _Group(
            _near_folders(fault),
            _BESIDE_A_FAULT,
            fault,
            next((one.release for one in fault.culprits if one.release), None),
            old_share=sum(not one.release for one in fault.culprits) / (len(fault.culprits) + 1),
        )
        for fault in faults
    ]
    near = {folder for group in groups for folder in group.folders}
    innocent = [name for name in manifest_of(setup.application.files).services if name not in near]
    for service in setup.dice.shuffled(innocent)[:_INNOCENT_DEPLOYS]:
        fault = setup.dice.choice(faults)
        groups.append(_Group({service}, _IN_AN_INNOCENT_DEPLOY, fault, Release(setup.time_near(fault))))
    return groups


def _place(
    setup: Setup, groups: Sequence[_Group], slips: Sequence[Slip], taken: set[str], in_all: int
) -> list[WishedCommit]:
    """Fills the groups from `slips`, in their order. The others are anywhere in the last four weeks."""
    commits = []
    for group in groups:
        own = [slip for slip in slips if _folder(slip) in group.folders]
        for slip in islice(_claimed(own, taken), group.size):
            if setup.dice.chance(group.old_share):
                commits.append(WishedCommit(slip.id, setup.old_commit_time(2 * DAY, 28 * DAY), slip))
            else:
                release = group.release or Release(setup.time_near(group.fault))
                commits.append(WishedCommit(slip.id, setup.commit_time(group.fault), slip, release=release))
    return commits + [
        WishedCommit(slip.id, setup.old_commit_time(3 * HOUR, 28 * DAY), slip)
        for slip in islice(_claimed(slips, taken), in_all - len(commits))
    ]


def _claimed(slips: Sequence[Slip], taken: set[str]) -> Iterator[Slip]:
    """Those whose definitions are free. Each one that is drawn from this adds its own to `taken`."""
    for slip in slips:
        if slip.location not in taken:
            taken.add(slip.location)
            yield slip


def _stays_rare(setup: Setup, found: SurveyedSlip) -> bool:
    """Whether it fails few requests. Where customers keep trying, their failures would pile up like a new fault's."""
    is_retried = bool(found.repair) or not set(found.routes).isdisjoint(setup.retried_routes)
    return bool(found.raises_in) and found.share <= _OLD_ERROR_SHARE and not is_retried


def _is_ordinary(found: SurveyedSlip) -> bool:
    return bool(found.cohort) and not (
        found.spills or found.with_slip or found.with_feature or found.harm in ("leak", "slow")
    )


def _values(found: SurveyedSlip) -> list[TraitValue]:
    return [(trait, value) for trait, values in found.cohort.items() for value in values]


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
            hidden[trait, values[0]] += 5 if _folder(one.slip) in near else 1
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


def _folder(slip: Slip) -> str:
    """The service whose code or settings hold the slip, or `shared`."""
    top, name = slip.path.split("/")[:2]
    return top if top == "shared" or name == "defaults.toml" else name.removesuffix(".toml")


def _near_folders(fault: PlannedFault) -> set[str]:
    """Where an engineer would look: at the fault's own code, and at the service that raises."""
    if fault.found is None:
        return set(fault.services)
    # Shared code goes out to every service, so the slips beside it must too.
    is_shared = (folder := _folder(fault.found.slip)) in ("shared", "config")
    own = {"shared"} if is_shared else {folder, *fault.services[:2]}
    return own | {fault.found.raises_service or folder}
