"""Runs an audit: plays every instance, then trains shortcuts on other instances' answers and plays those."""

import multiprocessing
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from rca_mcp.audit.attempts import AnyGuess
from rca_mcp.audit.findings import MEMORISER, Audit, Training, summarise
from rca_mcp.audit.instance import InstanceName
from rca_mcp.audit.memoriser import Memoriser
from rca_mcp.audit.trained_shortcuts import TrainedShortcuts, TrainingCase
from rca_mcp.audit.trial import Trial, attempt_all, examine, study
from rca_mcp.catalogue import CatalogueEntry, instances
from rca_mcp.errors import InputError

T = TypeVar("T")

_DEFAULT_SEEDS = range(10)
_FOLDS = 5
_MOST_CASES_LEFT_OUT_SINGLY = 30


@dataclass(frozen=True)
class _Failure:
    name: InstanceName
    error: InputError


def instances_of(
    entries: Sequence[CatalogueEntry], seeds: range | None, folder: Path | None = None
) -> list[InstanceName]:
    """What `catalogue.instances` gives, by default on seeds 0:10. Their work is saved in `folder`.

    They come seed by seed, so that an audit that is stopped has done as much of one incident as of another.
    """
    found = [InstanceName(entry, seed, folder) for entry, seed in instances(entries, seeds, _DEFAULT_SEEDS)]
    return sorted(found, key=lambda name: (name.seed is None, name.seed or 0))


def audit(
    names: Sequence[InstanceName],
    practice: Sequence[InstanceName] = (),
    jobs: int = 1,
    progress: Callable[[int, int], None] = lambda *_: None,
) -> Audit:
    """Audits `names`. The memoriser learns from `practice`, or without any from the other instances of `names`.

    `progress` gets the work done and the work in all. The result does not depend on `jobs`.
    """
    _check_practice(names, practice)
    pool: Executor = ThreadPoolExecutor(1)
    if jobs > 1:
        pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"))
    done, total = 0.0, len(practice) + len(names) + len(names) // 5

    def counted(results: Iterable[T], work: float = 1) -> Iterator[T]:
        nonlocal done
        for result in results:
            done += work
            progress(int(done), total)
            yield result

    try:
        trials, failures = _sorted_out(counted(pool.map(partial(_or_failure, examine), names)))
        cases, unread = _sorted_out(counted(pool.map(partial(_or_failure, study), practice)))
        _raise_if_all_failed([one.name for one in trials], failures)
        if unread and not cases:
            raise unread[0].error
        guesses, training = _trained_guesses(trials, cases)
        arguments = ([one.name for one in trials], [one.case.key for one in trials])
        played = counted(pool.map(attempt_all, *arguments, [one.case.lab for one in trials], guesses), 0.2)
        trials = [
            replace(one, attempts={**one.attempts, **new}) for one, new in zip(trials, played, strict=True)
        ]
    finally:
        pool.shutdown(cancel_futures=True)
    groups: dict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        groups[_group_name(trial.name)].append(trial)
    return Audit(
        groups=[
            summarise(
                group,
                members,
                training,
                [f"{one.name}: {one.error}" for one in failures if _group_name(one.name) == group],
            )
            for group, members in groups.items()
        ]
    )


def _check_practice(names: Sequence[InstanceName], practice: Sequence[InstanceName]) -> None:
    if recorded := [one for one in practice if one.seed is None]:
        raise InputError(f"{recorded[0]} has no seeds to practise on; give simulated or lab incidents")
    audited = {(one.entry.name, one.seed) for one in names}
    if both := [one for one in practice if (one.entry.name, one.seed) in audited]:
        raise InputError(f"{both[0]} is both audited and practised on; give other practice seeds")


def _or_failure(work: Callable[[InstanceName], T], name: InstanceName) -> T | _Failure:
    """One seed that can't be drawn is a finding, and must not cost the work on all the others."""
    try:
        return work(name)
    except InputError as error:
        if name.seed is None:
            raise
        return _Failure(name, error)


def _sorted_out(results: Iterable[T | _Failure]) -> tuple[list[T], list[_Failure]]:
    listed = list(results)
    return [one for one in listed if not isinstance(one, _Failure)], [
        one for one in listed if isinstance(one, _Failure)
    ]


def _raise_if_all_failed(examined: Sequence[InstanceName], failures: Sequence[_Failure]) -> None:
    """An incident of which no seed opens is a mistake in the input."""
    for failure in failures:
        if all(one.entry != failure.name.entry for one in examined):
            raise failure.error


def _group_name(name: InstanceName) -> str:
    return name.entry.name if name.entry.seeded else name.entry.suite or "recorded incidents"


def _trained_guesses(
    trials: Sequence[Trial], practice: Sequence[TrainingCase]
) -> tuple[list[dict[str, AnyGuess]], Training]:
    """The trained shortcuts' guesses for each trial. By cross-validation, none was trained on that trial."""
    guesses: list[dict[str, AnyGuess]] = [{} for _ in trials]
    trained_on, memorised = [], []
    for tested, others in _folds(
        trials, len(trials) if len(trials) <= _MOST_CASES_LEFT_OUT_SINGLY else _FOLDS
    ):
        trained = TrainedShortcuts([trial.case for trial in others])
        trained_on.append(len(others))
        for index in tested:
            name, case = trials[index].name, trials[index].case
            peers = [other.case for other in others if _group_name(other.name) == _group_name(name)]
            guesses[index]["trained_on_commits"] = trained.from_commits(case)
            guesses[index]["trained_on_alerts"] = trained.from_alerts(case, peers)
    for tested, others in _folds(trials, 1 if practice else min(len(trials), _FOLDS)):
        cases = practice or [trial.case for trial in others if trial.case.telemetry]
        memoriser = Memoriser(cases)
        memorised.append(len(cases))
        for index in tested:
            if trials[index].case.telemetry:
                guesses[index][MEMORISER] = memoriser.guess(trials[index].case)
    applications = frozenset(case.application for case in practice or [trial.case for trial in trials])
    return guesses, Training(min(trained_on), min(memorised), applications)


def _folds(trials: Sequence[Trial], folds: int) -> Iterator[tuple[range, list[Trial]]]:
    """For each fold, the positions of its trials, and all the other trials."""
    for fold in range(folds):
        others = [trial for index, trial in enumerate(trials) if index % folds != fold]
        yield range(fold, len(trials), folds), others
