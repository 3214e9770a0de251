from dataclasses import replace
from types import SimpleNamespace

import pytest

from rca_mcp.audit.expectations import MOST_LAB_PASSED, NewWordOdds, ShortcutLimits
from rca_mcp.audit.findings import Audit, Training, summarise
from rca_mcp.audit.instance import InstanceName
from rca_mcp.audit.lab_draws import LabDraw
from rca_mcp.audit.ranker import RankingExample
from rca_mcp.audit.saved_work import Attempt, OracleResult
from rca_mcp.audit.trial import Trial
from rca_mcp.catalogue import CatalogueEntry
from tests.small_lab import YEN, key_of

WON = Attempt(score=1, passed=True, named_culprit=True, named_origin=True, right_diagnosis=True)
NOT_PLAYED = Attempt(score=None, passed=False, named_culprit=False, named_origin=True, right_diagnosis=False)
ONE_OF_TWO = RankingExample([(), ()], [True, False])


def lab_trials(count, wins, policy="top_frame"):
    """Seeds of a hard incident on billing, each redrawn once, of which `policy` passes the first `wins`."""
    return [
        Trial(
            InstanceName(CatalogueEntry("lab_hard", "lab_hard", seeded=True), seed),
            redrawn=1,
            oracle=OracleResult(score=1, passed=True, steps=5, problems=()),
            problems=(),
            case=SimpleNamespace(
                key=key_of(YEN), commits=ONE_OF_TWO, services=ONE_OF_TWO, application="billing"
            ),
            attempts={policy: WON if seed < wins else NOT_PLAYED},
            limits=ShortcutLimits(MOST_LAB_PASSED),
            new_word_odds=NewWordOdds(0, 1),
            draw=LabDraw((f"fault {min(seed, 7)}",), ("cohort",), ("cohort: too few",), True, seed < 5),
        )
        for seed in range(count)
    ]


def audit_of(trials, practised_on="billing"):
    return Audit(groups=[summarise("lab_hard", trials, Training(9, 200, frozenset([practised_on])))])


@pytest.mark.parametrize(
    ("count", "wins", "verdict"),
    [
        (9, 0, "not checked"),
        (9, 9, "not checked"),
        (20, 3, "passed"),
        (20, 4, "not checked"),
        (20, 10, "failed"),
    ],
)
def test_the_verdict_is_passed_only_where_every_limit_was_seen_to_hold(count, wins, verdict):
    found = audit_of(lab_trials(count, wins))
    assert (found.verdict, found.passed) == (verdict, verdict != "failed")


def test_a_tier_without_limits_needs_no_number_of_seeds():
    assert audit_of([replace(one, limits=ShortcutLimits()) for one in lab_trials(2, 2)]).verdict == "passed"


def test_the_memoriser_is_limited_only_after_practice_on_another_application():
    trials = lab_trials(20, 20, "memoriser")
    assert [audit_of(trials, practice).verdict for practice in ("billing", "shop")] == ["passed", "failed"]


def test_a_lab_group_counts_its_faults_and_gives_no_score_that_was_not_computed():
    (group,) = audit_of(lab_trials(10, 1)).groups
    (result,) = group.shortcuts
    assert (result.mean_score, result.played, result.passed_seeds, result.pass_rate) == (None, 1, [0], 0.1)
    assert (group.lab.distinct_faults, next(iter(group.lab.faults.items()))) == (8, ("fault 7", 3))
    assert (group.lab.mechanisms, group.lab.rejections) == ({"cohort": 10}, {"cohort: too few": 10})
    assert (group.redrawn, group.lab.cohort_shown, group.problems) == (0.5, 0.5, [])
