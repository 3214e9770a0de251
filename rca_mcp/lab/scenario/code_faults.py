"""The mechanisms in which a commit is to blame. Each picks a slip from the survey, and says how it strikes."""

from dataclasses import replace

from rca_mcp.domain.actions import Remediation
from rca_mcp.lab.application import Application, without_feature
from rca_mcp.lab.history import colliding_slips
from rca_mcp.lab.manifest import flags_of, manifest_of
from rca_mcp.lab.scenario.plan import DAY, HOUR, MINUTE, PlannedFault, Release, Setup, WishedCommit
from rca_mcp.lab.scenario.triggers import (
    ENOUGH_SHARE,
    by_deploy,
    by_deploy_or_flag,
    by_new_customers,
    is_common_enough,
    more_of_its_customers,
    rare_trait,
    revert,
    with_new_customers,
)
from rca_mcp.lab.survey.findings import SurveyedSlip

_SMALL_SHARE = 0.12
_BOTH_OLD = 0.5
_LEAK_HEAD_START = 12 * MINUTE


def crash(setup: Setup) -> PlannedFault:
    """Many requests fail, with an exception to follow."""
    found = setup.pick(lambda one: _is_plain(one) and one.raises_in and 0.06 <= one.share <= 0.5)
    return by_deploy(setup, "crash", found)


def leak(setup: Setup) -> PlannedFault:
    """A service keeps what it should evict, slows down, and is killed."""
    found = setup.pick(lambda one: one.harm == "leak")
    return by_deploy(replace(setup, onset=setup.onset - _LEAK_HEAD_START), "leak", found)


def slow_query(setup: Setup) -> PlannedFault:
    """Requests take several times as long."""
    found = setup.pick(lambda one: _is_plain(one) and one.harm == "slow" and one.share >= ENOUGH_SHARE)
    return by_deploy(setup, "slow_query", found)


def cohort(setup: Setup) -> PlannedFault:
    """A few customers' requests fail, away from the slip."""
    found = setup.pick(lambda one: _is_plain(one) and one.harm == "failed" and _is_hidden(one))
    return by_deploy_or_flag(setup, "cohort", found)


def wrong_answers(setup: Setup) -> PlannedFault:
    """A few customers get wrong answers, and nothing fails."""
    found = setup.pick(lambda one: _is_plain(one) and one.harm == "wrong" and _is_hidden(one))
    return by_deploy_or_flag(setup, "wrong_answers", found)


def canary(setup: Setup) -> PlannedFault:
    """Only one instance has the slip."""
    services = manifest_of(setup.application.files).services

    def fits(one: SurveyedSlip) -> bool:
        is_local = one.slip.path.startswith("services/") and services[one.services[0]].instances > 1
        return _is_plain(one) and is_local and 0.12 <= one.share <= 0.4 and one.raises_in != one.slip.location

    fault = by_deploy(setup, "canary", setup.pick(fits), Release(setup.onset, canary=True))
    return replace(fault, story="It struck on the one instance that got it as a canary.")


def new_traffic(setup: Setup) -> PlannedFault:
    """Old code meets a new kind of customer."""
    found = setup.pick(lambda one: _is_plain(one) and _is_hidden(one) and rare_trait(one))
    return by_new_customers(setup, "new_traffic", found)


def bad_rows(setup: Setup) -> PlannedFault:
    """A quiet writer stores rows that a reader fails on."""
    found = setup.pick(
        lambda one: one.repair and not one.with_feature and is_common_enough(one) and one.share < 0.3
    )
    return by_deploy_or_flag(setup, "bad_rows", found)


def two_changes(setup: Setup) -> PlannedFault:
    """Two commits, days apart, are each harmless alone."""
    found = setup.pick(
        lambda one: (
            (one.with_slip or one.with_feature)
            and not one.repair
            and is_common_enough(one)
            and one.share < 0.3
        )
    )
    labels = f"{setup.label} early", f"{setup.label} late"
    # A feature always comes second, or the slip's commit would be to blame alone in anybody's eyes.
    first, second = found.slip, found.with_slip
    if second and setup.dice.chance(0.5):
        first, second = second, first
    are_both_old = bool(second and rare_trait(found)) and setup.dice.chance(_BOTH_OLD)
    if are_both_old:
        at, release, story = (
            setup.old_commit_time(3 * DAY, 12 * DAY),
            None,
            "Both had been deployed for days.",
        )
    else:
        at, release = setup.before_onset(25 * MINUTE, 12 * HOUR), Release(setup.onset)
        story = "The harm began when the second was deployed."
    age = setup.onset - at
    early = WishedCommit(labels[0], setup.old_commit_time(age + 2 * DAY, age + 14 * DAY), first)
    fault = PlannedFault(
        "two_changes",
        setup.onset,
        found.services,
        f"Each commit is harmless alone. {story}",
        found,
        (early, WishedCommit(labels[1], at, second, found.with_feature, release)),
        shifts=more_of_its_customers(found),
        fix=(revert(labels[1]),),
    )
    return with_new_customers(fault) if are_both_old else fault


def unsafe_rollback(setup: Setup) -> PlannedFault:
    """The slip goes out with a migration that older code can't run on."""
    application = setup.application
    renames = _renames(application)
    flagged = {
        flag: name
        for name in renames
        for flag in flags_of(application.files)
        if flag not in flags_of(without_feature(application.files, application.features[name]))
    }

    def fits(one: SurveyedSlip) -> bool:
        is_near = one.slip.path.startswith("services/") and one.services[0] in renames.values()
        return _is_plain(one) and is_near and is_common_enough(one) and one.share < 0.3

    slips = [one.slip for one in setup.slips]
    colliding = {name: colliding_slips(application, [name], slips) for name in renames}

    def migrations_beside(one: SurveyedSlip) -> list[str]:
        own = (name for name, service in renames.items() if fits(one) and service == one.services[0])
        return [name for name in own if one.slip not in colliding[name]]

    def is_inside(one: SurveyedSlip) -> bool:
        if not (fits(one) and one.flag in flagged):
            return False
        edits = application.features[flagged[one.flag]].edits
        return any(
            edit.path == one.slip.path and one.slip.before in (edit.after or one.slip.before)
            for edit in edits
        )

    # Each way is as likely as it has functions, or the few that lie inside a migration's commit would keep recurring.
    inside, beside = (
        len({one.slip.location for one in setup.slips if way(one)}) for way in (is_inside, migrations_beside)
    )
    is_one_commit = bool(inside) and setup.dice.chance(inside / (inside + beside))
    found = setup.pick(is_inside if is_one_commit else migrations_beside)
    release = Release(setup.onset, at_once=True)
    fault = by_deploy(setup, "unsafe_rollback", found, release)
    (culprit,) = fault.culprits
    if is_one_commit:
        return replace(
            fault,
            story="It came with a migration, so reverting it breaks the service. Its flag turns it off safely.",
            culprits=(replace(culprit, feature=flagged[found.flag or ""]),),
            fix=(Remediation(action="set_flag", target=found.flag, value="off"),),
            unsafe=revert(culprit.label),
        )
    feature = setup.dice.choice(migrations_beside(found))
    migration = WishedCommit(f"{setup.label} migration", culprit.at - HOUR, feature=feature, release=release)
    return replace(
        fault,
        story="It was deployed together with a migration, so rolling the service back breaks it. A revert is safe.",
        bystanders=(migration,),
        unsafe=Remediation(action="rollback", service=found.services[0]),
    )


def _renames(application: Application) -> dict[str, str]:
    """The neutral features that rename a column, each with the service whose code it changes."""
    renames = {}
    for name, feature in application.features.items():
        paths = [edit.path for edit in feature.edits]
        scripts = [application.files[path].upper() for path in paths if path.endswith(".sql")]
        services = [path.split("/")[1] for path in paths if path.startswith("services/")]
        if feature.neutral and services and any("RENAME COLUMN" in script for script in scripts):
            renames[name] = services[0]
    return renames


def _is_plain(found: SurveyedSlip) -> bool:
    """Whether the slip harms alone, and its harm ends with it."""
    return not (found.with_feature or found.with_slip or found.repair or found.harm == "leak")


def _is_hidden(found: SurveyedSlip) -> bool:
    """Whether it harms only a small cohort, and no stack trace ends in it."""
    is_small = bool(found.cohort) and is_common_enough(found) and found.share <= _SMALL_SHARE
    return is_small and found.raises_in != found.slip.location
