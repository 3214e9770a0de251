"""Shows that the harm needs the culprits and no other commit, and that the rest of the code is sound."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from rca_mcp.lab.application import Files, without_feature
from rca_mcp.lab.harm import ComparedRequest, HealthyOutcomes, who
from rca_mcp.lab.judging import without
from rca_mcp.lab.proof.impact import Impact
from rca_mcp.lab.proof.replay import Replayed, Replayer
from rca_mcp.lab.proof.runs import ScenarioRuns
from rca_mcp.lab.recovery import CHANCE_HARM
from rca_mcp.lab.runtime.changes import ProviderTrouble, SystemChange
from rca_mcp.lab.runtime.coverage import tracing
from rca_mcp.lab.runtime.records import is_sampled
from rca_mcp.lab.runtime.workload import Visit
from rca_mcp.lab.scenario.builder import LabScenario
from rca_mcp.lab.scenario.plan import PlannedFault, RejectedDrawError

_WITNESSES_TRIED, _EARLIER_VISITS = 6, 40
_CHECKED_VISITS, _MOST_FAILING_SHARE = 80, 0.04


@dataclass(frozen=True)
class BlameProof:
    """A witness, and how many other commits were taken out in turn without ending its harm."""

    witness: ComparedRequest
    visits: tuple[Visit, ...]
    """Played alone, they show the harm. The last is the witness's; one before it may fill a cache."""
    cleared: int
    contributing: tuple[str, ...] = ()
    """Commits that the harm needs too, but that can no longer be reverted. Naming them is right, and not asked."""


def prove_blame(
    scenario: LabScenario, fault: PlannedFault, impact: Impact, runs: ScenarioRuns, replayer: Replayer
) -> BlameProof:
    """Rejects the draw unless the witness is sound without each culprit, and harmed without any other commit."""
    history, culprits = scenario.history, scenario.shas(fault)
    # The latest come first, as they met the code that runs now, and among them those that have a trace.
    candidates = sorted(impact.shown, key=lambda one: (not is_sampled(one.outcome.trace_id), -one.outcome.at))
    if fault.slowness:
        # An overload needs the load, so no visit shows it alone. Its proof lies in the plans that fail.
        return BlameProof(candidates[0], (), 0)
    others = [one for one in scenario.faults if one is not fault]
    elsewhere = [sha for one in others for sha in scenario.shas(one)]
    own_cures, other_cures = _cures([fault]), _cures(others)

    def play(visits: Sequence[Visit], *shas: str, cures: Sequence[SystemChange] = ()) -> Replayed:
        return replayer.play(visits, without(history, [*elsewhere, *shas]), [*other_cures, *cures])

    every = list({one.who: one.outcome.visit for one in runs.compared if one.outcome.visit}.values())
    for attempt in _attempts(candidates[:_WITNESSES_TRIED], every):
        witness, visits = attempt
        healthy = play(visits, *culprits, cures=own_cures)
        if play(visits).differs_from(healthy):
            break
    else:
        raise RejectedDrawError("no harmed visit shows the harm when it is played alone")
    if culprits[1:] and any(play(visits, sha).harmed(healthy) for sha in culprits):
        raise RejectedDrawError("one commit of the pair harms alone")
    lines: set[tuple[str, int]] = set()
    with tracing(lambda path, line: lines.add((path, line))):
        play(visits)
    cleared = 0
    for sha in _commits_run(scenario, lines):
        if sha in (*culprits, *elsewhere):
            continue
        try:
            replayed = play(visits, sha)
        except (RejectedDrawError, ImportError, NameError):
            continue  # Later commits build on it, so there is no such version of the system.
        if not replayed.differs_from(healthy):
            raise RejectedDrawError("the harm also ends without a commit that is not a culprit")
        cleared += 1
    contributing = _contributing_features(
        scenario, fault, witness, lambda files: replayer.play(visits, lambda _: files)
    )
    return BlameProof(witness, tuple(visits), cleared, tuple(contributing))


def _contributing_features(
    scenario: LabScenario, fault: PlannedFault, witness: ComparedRequest, play: Callable[[Files], Replayed]
) -> Iterator[str]:
    """The commits of features without which the slips spare the witness, as when one removed a second safeguard.

    This is tried on the pristine source, where a feature can be undone whatever was committed after it.
    """
    application, slips = scenario.application, [one.slip for one in fault.culprits if one.slip]
    if not slips or (fault.found and fault.found.harm == "leak"):
        return
    healthy = play(application.files)

    def harms_witness(files: Files) -> bool:
        for slip in slips:
            files = slip.apply(files)
        harmed = {(one.who, one.outcome.request.name, one.harm) for one in play(files).harmed(healthy)}
        return (witness.who, witness.outcome.request.name, witness.harm) in harmed

    if not harms_witness(application.files):
        return  # A slow query may harm only under load. Then every feature would seem to be needed.
    for name, feature in application.features.items():
        sha = scenario.history.feature_commits[name]
        if (
            not feature.neutral
            or sha in scenario.shas(fault)
            or any(one.path.endswith(".sql") for one in feature.edits)
        ):
            continue
        files = without_feature(application.files, feature)
        if all(slip.fits(files) for slip in slips) and not harms_witness(files):
            yield sha


def prove_rest_sound(scenario: LabScenario, runs: ScenarioRuns, replayer: Replayer) -> None:
    """Raises `RejectedDrawError` if, old errors aside, the healthy run answers otherwise than the pristine source does.

    That would mean that a rewrite changed behaviour, or that a slip is reached which was meant not to be.
    """
    outcomes = [*runs.early, *runs.healthy_outcomes]
    files = scenario.application.files
    if known := scenario.distractors.decoys.old_error:
        files = known.slip.apply(files)
    visits = list({who(one): one.visit for one in outcomes if one.visit}.values())
    failing = {who(one) for one in outcomes if one.failed and one.visit}
    if len(failing) > _MOST_FAILING_SHARE * len(visits):
        raise RejectedDrawError("many requests fail in the healthy run")
    if any(one.failed and not one.visit for one in outcomes):
        raise RejectedDrawError("a job fails in the healthy run")
    ids = failing | {one.customer.id for one in visits[:: max(1, len(visits) // _CHECKED_VISITS)]}
    checked = [one for one in visits if one.customer.id in ids]
    pristine = replayer.play(checked, lambda _: files, _cures(scenario.faults))
    differing = HealthyOutcomes(pristine.outcomes).harmed(one for one in outcomes if who(one) in ids)
    if len({one.who for one in differing if one.harm != "slow"}) > CHANCE_HARM:
        raise RejectedDrawError("the healthy run differs from the pristine source")


def _cures(faults: Sequence[PlannedFault]) -> list[SystemChange]:
    """What undoes, in a replay, the causes that are no commits."""
    troubles = [one for fault in faults for one in fault.causes if isinstance(one, ProviderTrouble)]
    return [*(one for fault in faults for one in fault.cures), *(replace(one, share=0) for one in troubles)]


def _attempts(
    candidates: Sequence[ComparedRequest], every: Sequence[Visit]
) -> list[tuple[ComparedRequest, list[Visit]]]:
    """Each candidate's visit alone, and then the first one's after each of the visits before it."""
    alone = [(one, [one.outcome.visit]) for one in candidates if one.outcome.visit]
    witness, (visit,) = alone[0]
    earlier = [one for one in every if one.at < visit.at][-_EARLIER_VISITS:]
    return alone + [(witness, [one, visit]) for one in reversed(earlier)]


def _commits_run(scenario: LabScenario, lines: set[tuple[str, int]]) -> list[str]:
    """The commits with a line among `lines`, or in the settings of a service that those lines belong to."""
    history = scenario.history
    head, paths = history.commits[-1].files, {path for path, _ in lines}
    settings = {"config/defaults.toml", *(f"config/{path.split('/')[1]}.toml" for path in paths)}
    return [
        commit.sha
        for commit in history.commits[1:]
        if not settings.isdisjoint(changed := history.changed(commit.sha))
        or (
            not paths.isdisjoint(changed)
            and any(
                (path, line) in lines
                for path, own in history.lines_of(commit.sha, head).items()
                for line in own
            )
        )
    ]
