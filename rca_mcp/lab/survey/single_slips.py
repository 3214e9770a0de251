"""Runs one slip, and works out whom it harms and what ends the harm."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rca_mcp.errors import InputError
from rca_mcp.lab.application import Files, without_feature
from rca_mcp.lab.cohort import find_cohort, selects
from rca_mcp.lab.harm import SIDE_EFFECTS, ComparedRequest, first_per_customer
from rca_mcp.lab.manifest import flags_of
from rca_mcp.lab.runtime.changes import Deploy, JobRun
from rca_mcp.lab.runtime.loader import ROOT, Build
from rca_mcp.lab.runtime.run import Run, restore
from rca_mcp.lab.runtime.workload import Visit
from rca_mcp.lab.slips import Slip
from rca_mcp.lab.survey.findings import SurveyedSlip
from rca_mcp.lab.survey.sample import PRISTINE, TrialResult, VisitSample

_FIRST_VISITS, _MOST_VISITS, _ENOUGH_HARMED, _LEAST_HARMED = 24, 130, 13, 6
_LEAK_VISITS, _LEAST_REACHING, _WIDEST_SHARE = 300, 14, 0.55
_MOST_SPILLED = 0.1
_FRAME = re.compile(rf'File "{ROOT}((?:services|shared)/[^"]+)", line \d+, in (\S+)')


@dataclass(frozen=True)
class Fate:
    """What became of a slip: a word for the survey's counts, and the findings if it is of use."""

    name: str
    found: SurveyedSlip | None = None
    passes_on: tuple[Visit, ...] = ()
    """For a harmless slip, visits in which services exchange other values than they did."""


def try_slip(sample: VisitSample, slip: Slip) -> Fate:
    """Runs the unit tests, and then the visits that reach the slip."""
    files = slip.apply(sample.application.files)
    if any(Build(files).failing_tests()):
        return Fate("fails a unit test")
    reaching = sample.reaching(slip)
    if len(reaching) < _LEAST_REACHING:
        return Fate("too rare" if reaching else "not reached")
    if slip.kind == "dropped_eviction":
        return _leak(sample, slip, files, reaching)
    played = reaching[:_FIRST_VISITS]
    trial = sample.trial(files, played)
    if (
        len({one.who for one in trial.harmed}) / len(played) * len(reaching) / len(sample.visits)
        > _WIDEST_SHARE
    ):
        return Fate("harms most visits")
    if trial.harmed:
        return describe_harm(sample, slip, files, reaching, trial)
    if trial.differing_in("sent_out"):
        return Fate("harms unseen")
    changed = trial.differing_in("exchanged", "stored")
    return Fate("harmless", passes_on=tuple(one for one in played if one.customer.id in changed))


def describe_harm(
    sample: VisitSample,
    slip: Slip,
    files: Files,
    reaching: Sequence[Visit],
    trial: TrialResult,
    effects: Sequence[str] = SIDE_EFFECTS,
) -> Fate:
    """Plays enough of `reaching` to tell who is harmed, given a first trial of the earliest of them."""
    played = reaching[: len({one.who for one in trial.compared})]
    harmed = first_per_customer(trial.harmed)
    if len(harmed) < _ENOUGH_HARMED and len(reaching) > len(played):
        played = reaching[: min(_MOST_VISITS, len(played) * _ENOUGH_HARMED // len(harmed) + 10)]
        trial = sample.trial(files, played)
        harmed = first_per_customer(trial.harmed)
    if len(harmed) < _LEAST_HARMED:
        return Fate("too rare")
    ((kind, _),) = Counter(one.harm for one in harmed).most_common(1)
    ids = {one.who for one in harmed}
    if kind == "wrong" and len(ids & trial.differing_in("logged")) < 0.8 * len(ids):
        return Fate("harms unseen")
    repair = None
    if trial.run.state.agenda and (repair := _repair(sample, trial)) == "":
        return Fate("can't be repaired")
    routes = {one.outcome.route for one in harmed}
    exposed = {
        one.visit.customer.id: one.visit.customer.traits
        for one in sample.outcomes
        if one.visit and one.route in routes and one.visit.at <= played[-1].at
    }
    requests = [(traits, who in ids) for who, traits in exposed.items()]
    cohort = find_cohort(requests, list(sample.application.spec.traits))
    outside = {one.customer.id for one in played if not selects(cohort, one.customer.traits)}
    spilled = outside & (ids | trial.differing_in(*effects))
    # A card that is never charged harms more customers than those who notice, so their cohort is no true answer.
    if len(spilled) > _MOST_SPILLED * len(ids):
        return Fate("harms unseen")
    victims = [one for one in played if one.customer.id in ids]
    # A slip in a cache's key needs the visits that fill the cache.
    few = victims[:3] if sample.trial(files, victims[:3]).harmed else played
    service, frame = _top_frame(trial.harmed)
    found = SurveyedSlip(
        slip=slip,
        harm=kind,
        share=round(len(harmed) / len(played) * len(reaching) / len(sample.visits), 4),
        cohort=cohort,
        spills=bool(spilled),
        routes=tuple(sorted(routes)),
        services=services_of(harmed, slip),
        raises_in=frame,
        raises_service=service,
        flag=_hiding_flag(sample, files, few),
        with_feature=_needed_feature(sample, slip, files, few),
        repair=repair,
    )
    return Fate(f"{kind} requests", found)


def _leak(sample: VisitSample, slip: Slip, files: Files, reaching: Sequence[Visit]) -> Fate:
    trial = sample.trial(files, reaching[:_LEAK_VISITS])
    fullest = max(trial.run.fleet.instances(), key=lambda one: one.retained)
    (healthy,) = sample.trial(sample.application.files, reaching[:_LEAK_VISITS]).run.fleet.instances(
        fullest.name
    )
    if fullest.retained < 1.5 * healthy.retained or any(one.harm != "slow" for one in trial.harmed):
        return Fate("harms unseen")
    share = round(len(reaching) / len(sample.visits), 4)
    return Fate("leaks", SurveyedSlip(slip=slip, harm="leak", share=share, services=(fullest.service,)))


def _repair(sample: VisitSample, trial: TrialResult) -> str | None:
    """The job that lets the customers who still insist through, once the slip is gone.

    None if they need no job, and empty if none helps.
    """
    run, fleet = trial.run, trial.run.fleet
    now = run.state.minute * 60.0
    run.plan(Deploy(now, service, PRISTINE, at_once=True) for service in fleet.manifest.services)
    saved = run.save()
    by_hand = [name for name, job in fleet.manifest.jobs.items() if not job.every_minutes]
    for job in (None, *by_hand):
        mended = Run(sample.application, fleet.versions, sample.workload, restore(saved), visits=())
        mended.plan([JobRun(now + 0.001, job)] if job else [])
        # A job that locks the customers out ends their errors too, but a refusal is no better.
        if not any(
            one.harm == "failed" for one in sample.healthy.compare(mended.until(run.state.minute + 6))
        ):
            return job
    return ""


def services_of(harmed: Sequence[ComparedRequest], slip: Slip) -> tuple[str, ...]:
    """The slip's own service. For shared code and settings, all that the harmed requests pass through."""
    folder, name = slip.path.split("/")[:2]
    passed = {instance.rpartition("-")[0] for one in harmed for instance, _ in one.outcome.served_by}
    return (name,) if folder == "services" else tuple(sorted(passed))


def _top_frame(harmed: Sequence[ComparedRequest]) -> tuple[str | None, str | None]:
    frames: Counter[tuple[str, str]] = Counter()
    for one in harmed:
        for service, trace in one.outcome.effects.exceptions[:1] if one.outcome.effects else ():
            frames.update((service, f"{path}:{name}") for path, name in _FRAME.findall(trace)[-1:])
    return frames.most_common(1)[0][0] if frames else (None, None)


def _hiding_flag(sample: VisitSample, files: Files, visits: Sequence[Visit]) -> str | None:
    on = [name for name, is_on in flags_of(files).items() if is_on]
    if sample.trial(files, visits, dict.fromkeys(on, False)).harmed:
        return None
    return next((name for name in on if not sample.trial(files, visits, {name: False}).harmed), None)


def _needed_feature(sample: VisitSample, slip: Slip, files: Files, visits: Sequence[Visit]) -> str | None:
    """A neutral feature elsewhere in the code, without which the slip is harmless."""
    undone: dict[str, Files] = {}
    all_undone = files
    for name, feature in sample.application.features.items():
        paths = [edit.path for edit in feature.edits]
        if feature.neutral and slip.path not in paths and not any(one.endswith(".sql") for one in paths):
            try:
                undone[name], all_undone = (
                    without_feature(files, feature),
                    without_feature(all_undone, feature),
                )
            except InputError:
                continue
    if sample.trial(all_undone, visits).harmed:
        return None
    return next((name for name, older in undone.items() if not sample.trial(older, visits).harmed), None)
