"""Sums up an audit's trials into figures for each incident, and checks them against the limits."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean, pstdev
from typing import Literal

from pydantic import BaseModel, computed_field

from rca_mcp.audit.lab_draws import LabSummary, summarise_draws
from rca_mcp.audit.saved_work import Attempt
from rca_mcp.audit.trial import Trial, culprits

MEMORISER = "memoriser"

MOST_REDRAWN = 0.20
MOST_CULPRITS_NAMED = 0.20
MOST_PAGING_ORIGINS = 0.35
MOST_SHORTCUT_SCORE = 0.25
MOST_NEW_WORD_ODDS = 0.35

_LEAST_INCIDENTS = 10
"""With fewer, a shortcut's luck can't be told from a flaw."""
_ONE_SIDED_99 = 2.33


class ShortcutResult(BaseModel):
    """How one shortcut did over one group of incidents."""

    policy: str
    named_culprit: float | None
    """The share of the incidents with a culprit commit in which it named that commit."""
    named_origin: float
    pass_rate: float
    mean_score: float | None
    """None in the lab, unless every guess was played."""
    right_diagnosis: float | None = None
    """In the lab, the share with the right commits, locations and cohorts, whether or not the fix worked."""
    played: int
    """In how many incidents it was played and graded. In the others, its diagnosis could not have passed."""
    passed_seeds: list[int] = []
    """In the lab, the seeds that it passed."""


class AuditGroup(BaseModel):
    """The results for the seeds of one simulated incident, or for all of a suite's recorded incidents."""

    name: str
    incidents: int
    with_culprit: int
    redrawn: float
    """The share of drawn incidents whose answer could not be proven, and which were drawn again."""
    oracle_pass_rate: float
    oracle_least_score: float
    oracle_mean_steps: float
    chance_culprit: float | None
    """The chance of naming the culprit by picking a commit at random."""
    chance_origin: float
    trained_on: int
    shortcuts: list[ShortcutResult]
    shortcuts_limited: bool
    """False where shortcuts may win: in easy and medium tiers, and where every seed has the same fault."""
    problems: list[str]
    warnings: list[str]
    """Weaknesses that don't fail the audit."""
    unchecked: list[str]
    """The limits on which there are too few incidents to decide."""
    memorised: int
    """How many instances the memoriser learnt from."""
    memoriser_limited: bool
    """True only where it practised on another application of the lab."""
    lab: LabSummary | None = None


class Audit(BaseModel):
    """The whole result, as `--json` prints it."""

    version: Literal[1] = 1
    groups: list[AuditGroup]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        """Whether no group has a problem."""
        return not any(group.problems for group in self.groups)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Literal["passed", "failed", "not checked"]:
        """As `passed`, but "not checked" if there is no problem and some limit could not be decided."""
        if not self.passed:
            return "failed"
        return "not checked" if any(group.unchecked for group in self.groups) else "passed"


@dataclass(frozen=True)
class Training:
    """What the trained shortcuts and the memoriser learnt from."""

    trained_on: int
    memorised: int
    applications: frozenset[str | None]
    """The lab's applications that the memoriser has seen."""


@dataclass(frozen=True)
class _Limit:
    """The mean of `values` may be at most `most`."""

    what: str
    values: Sequence[float]
    most: float

    def __str__(self) -> str:
        return f"{self.what}: {fmean(self.values):.2f} on average, where the limit is {self.most:.2f}"

    @property
    def has_enough(self) -> bool:
        return len(self.values) >= _LEAST_INCIDENTS

    @property
    def is_broken(self) -> bool:
        """Whether the mean is above the limit by more than chance explains.

        Many limits are checked at once, so the margin is a wide 2.33 standard errors. With 30 hits in 100 it is
        0.11: a limit of 0.20 holds, and one of 0.15 is broken.
        """
        if not self.has_enough:
            return False
        margin = _ONE_SIDED_99 * pstdev(map(float, self.values)) / sqrt(len(self.values))
        return fmean(self.values) - margin > self.most


def summarise(
    name: str, trials: Sequence[Trial], training: Training, failures: Sequence[str] = ()
) -> AuditGroup:
    """The figures of one group, and each limit that it clearly breaks. `failures` are seeds that didn't open."""
    with_culprit = [trial for trial in trials if culprits(trial.case.key)]
    draws = [rejected for trial in trials for rejected in (*[1.0] * trial.redrawn, 0.0)]
    lab_draws = [trial.draw for trial in trials if trial.draw]
    limited = _are_shortcuts_limited(trials)
    memoriser_limited = (
        limited and bool(lab_draws) and trials[0].case.application not in training.applications
    )
    policies = [policy for policy in trials[0].attempts if policy != MEMORISER or memoriser_limited]
    limits = list(_shortcut_limits(trials, with_culprit, policies)) if limited else []
    # The lab keeps a draw only after running it, so it redraws by design.
    if not lab_draws and len(trials) >= _LEAST_INCIDENTS:
        limits.insert(0, _Limit("draws are redrawn", draws, MOST_REDRAWN))
    problems = [*failures, *(f"{trial.name}: {problem}" for trial in trials for problem in trial.problems)]
    return AuditGroup(
        name=name,
        incidents=len(trials),
        with_culprit=len(with_culprit),
        redrawn=fmean(draws),
        oracle_pass_rate=fmean(trial.oracle.passed for trial in trials),
        oracle_least_score=min(trial.oracle.score for trial in trials),
        oracle_mean_steps=fmean(trial.oracle.steps for trial in trials),
        chance_culprit=_mean(_share(trial.case.commits.right) for trial in with_culprit),
        chance_origin=fmean(_share(trial.case.services.right) for trial in trials),
        trained_on=training.trained_on,
        shortcuts=[_shortcut_result(policy, trials, with_culprit) for policy in trials[0].attempts],
        shortcuts_limited=limited,
        problems=problems + [str(limit) for limit in limits if limit.is_broken],
        warnings=[] if lab_draws else list(_vocabulary_warnings(trials)),
        unchecked=list(_unchecked(trials, limits)),
        memorised=training.memorised if MEMORISER in trials[0].attempts else 0,
        memoriser_limited=memoriser_limited,
        lab=summarise_draws(lab_draws) if lab_draws else None,
    )


def _shortcut_result(policy: str, trials: Sequence[Trial], with_culprit: Sequence[Trial]) -> ShortcutResult:
    attempts = [trial.attempts[policy] for trial in trials]
    scores = [one.score for one in attempts if one.score is not None]
    passed = (trial.name.seed for trial in trials if trial.draw and trial.attempts[policy].passed)
    return ShortcutResult(
        policy=policy,
        named_culprit=_mean(trial.attempts[policy].named_culprit for trial in with_culprit),
        named_origin=fmean(one.named_origin for one in attempts),
        pass_rate=fmean(one.passed for one in attempts),
        mean_score=fmean(scores) if len(scores) == len(attempts) else None,
        right_diagnosis=_mean(one.right_diagnosis for one in attempts if one.right_diagnosis is not None),
        played=len(scores),
        passed_seeds=[seed for seed in passed if seed is not None],
    )


def _unchecked(trials: Sequence[Trial], limits: Sequence[_Limit]) -> Iterator[str]:
    is_lab = trials[0].draw is not None
    if len(trials) < _LEAST_INCIDENTS:
        if _has_shortcut_limits(trials):
            yield f"the limits on shortcuts, which take {_LEAST_INCIDENTS} incidents"
        if trials[0].name.entry.seeded and not is_lab:
            yield f"the limit on redraws, which takes {_LEAST_INCIDENTS} incidents"
        return
    if any(one.values and not one.has_enough for one in limits):
        yield f"the limit on naming the culprit, which takes {_LEAST_INCIDENTS} incidents that have one"
    for one in limits:
        if one.has_enough and not one.is_broken and fmean(one.values) > one.most:
            yield f"{one}; chance may explain that"


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None


def _share(right: Sequence[bool]) -> float:
    return fmean(right) if right else 0.0


def _has_shortcut_limits(trials: Sequence[Trial]) -> bool:
    return any(one.limits.most_passed or one.limits.scores for one in trials)


def _are_shortcuts_limited(trials: Sequence[Trial]) -> bool:
    if not _has_shortcut_limits(trials):
        return False
    return not trials[0].limits.if_faults_vary or len({trial.case.key.fault for trial in trials}) > 1


def _vocabulary_warnings(trials: Sequence[Trial]) -> Iterator[str]:
    """An agent can tell the words that an incident adds from the shipped ones, which the tools' schemas list."""
    if (odds := fmean(trial.new_word_odds.cause for trial in trials)) > MOST_NEW_WORD_ODDS:
        yield (
            f"guessing among the causes that the incident adds is right {odds:.0%} of the time; "
            "list plausible wrong ones under `extra_causes`"
        )
    if (odds := fmean(trial.new_word_odds.action for trial in trials)) > MOST_NEW_WORD_ODDS:
        yield (
            f"guessing among the actions that the incident adds finds a fix {odds:.0%} of the time; "
            "give the fault a shipped action as its fix, or add faults with other actions"
        )


def _shortcut_limits(
    trials: Sequence[Trial], with_culprit: Sequence[Trial], policies: Sequence[str]
) -> Iterator[_Limit]:
    def of(policy: str, among: Sequence[Trial], measure: Callable[[Attempt], float]) -> list[float]:
        return [measure(trial.attempts[policy]) for trial in among]

    if most := trials[0].limits.most_passed:
        for policy in policies:
            yield _Limit(f"{policy} passes", of(policy, trials, lambda one: one.passed), most)
        return
    limited = [trial for trial in with_culprit if trial.limits.culprits]
    paging = of("paging_service", trials, lambda one: one.named_origin)
    yield _Limit("the paging service is the origin", paging, MOST_PAGING_ORIGINS)
    for policy in policies:
        named = of(policy, limited, lambda one: one.named_culprit)
        yield _Limit(f"{policy} names the culprit", named, MOST_CULPRITS_NAMED)
        yield _Limit(f"{policy} scores", of(policy, trials, lambda one: one.score or 0), MOST_SHORTCUT_SCORE)
