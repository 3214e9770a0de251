"""Checks that an application keeps the lab's rules, before any slip is put in it."""

from collections.abc import Iterator

from rca_mcp.errors import InputError
from rca_mcp.lab.application import Application, Files, without_feature
from rca_mcp.lab.runtime.loader import Build
from rca_mcp.lab.runtime.records import Outcome
from rca_mcp.lab.runtime.run import Run, seeded_state
from rca_mcp.lab.runtime.workload import LONGEST_VISIT_MINUTES
from rca_mcp.lab.survey.sample import VisitSample

_VISITS = 120


def problems(sample: VisitSample) -> Iterator[str]:
    """A line for each thing that is wrong."""
    application = sample.application
    yield from (f"{test} fails" for test in Build(application.files).failing_tests())
    yield from dict.fromkeys(_failure(one) for one in sample.outcomes if one.failed)
    for one in sample.trial(application.files, sample.visits[-_VISITS::2]).harmed[:3]:
        yield f"the answer to {one.outcome.request.name} depends on other visits: it is {one.harm} without them"
    whole = _run(sample, application.files, with_jobs=True)
    yield from dict.fromkeys(_failure(one) for one in whole if one.failed and not one.visit)
    for other in sample.healthy.harmed(one for one in whole if one.visit)[:3]:
        yield f"a scheduled job changes the answer to {other.outcome.request.name}"
    yield from _feature_problems(sample, application)


def _feature_problems(sample: VisitSample, application: Application) -> Iterator[str]:
    oldest: Files = application.files
    for name, feature in application.features.items():
        try:
            older, oldest = without_feature(application.files, feature), without_feature(oldest, feature)
        except InputError as error:
            yield f"the feature {name} can't be undone: {error}"
            continue
        yield from (f"without the feature {name}, {test} fails" for test in Build(older).failing_tests())
        if feature.neutral:
            changed = [one for one in sample.healthy.harmed(_run(sample, older)) if one.harm != "slow"]
            if changed:
                yield f"the feature {name} is not neutral: it changes {changed[0].outcome.request.name}"
    yield from (f"without any feature, {test} fails" for test in Build(oldest).failing_tests())


def _run(sample: VisitSample, files: Files, *, with_jobs: bool = False) -> list[Outcome]:
    application, workload = sample.application, sample.workload
    state = seeded_state(application, files, workload)
    visits = None if with_jobs else sample.visits[:_VISITS]
    run = Run(application, lambda _: files, workload, state, visits=visits, watches=True)
    return run.until(40) if with_jobs else run.until_idle(LONGEST_VISIT_MINUTES + 5)


def _failure(outcome: Outcome) -> str:
    exceptions = outcome.effects.exceptions if outcome.effects else []
    cause = "\n".join(exceptions[0][1].splitlines()[-3:]) if exceptions else outcome.body
    return f"{outcome.route} fails with {outcome.status} on the pristine code: {cause}"
