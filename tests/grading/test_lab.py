"""The `lab` formula, on transcripts that are made by hand."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rca_mcp.domain.actions import Diagnosis, Effect, Remediation, Suspect
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.domain.proven_fault import RequestCounts
from rca_mcp.domain.transcript import Call, Transcript
from rca_mcp.errors import InputError
from rca_mcp.grading.formulas import load_rubric
from tests import small_lab as lab
from tests.small_lab import CULPRIT, INNOCENT, MONEY, PARTNER, ROUNDING, TIMEOUT, TOTAL

YEN = Suspect(service="pricing", commit=CULPRIT, location=(ROUNDING,), affected="currency=JPY")
PRO = Suspect(service="cart", commit=PARTNER, location=(TIMEOUT,), affected="plan=pro")
OUTAGE = Suspect(service="payments", commit="none", affected="all")
NOTHING = Suspect(service="none", commit="none")
QUICK = settings(max_examples=40, deadline=None, derandomize=True)


def but(model, **changes):
    return model.model_copy(update=changes)


def grade(faults, suspects, verdicts=("fix",), recovery=1.0, harmed=0):
    key = lab.key_of(*faults)
    calls = (
        [Call(tool="diagnose", arguments={}, text="", move=Diagnosis(suspects=suspects))] if suspects else []
    )
    for verdict in verdicts:
        effect = Effect(verdict=verdict, recovery=recovery, report="")
        move = next(iter(key.fixes), Remediation(action="restart"))
        calls.append(Call(tool="remediate", arguments={}, text="", move=move, effect=effect))
    transcript = Transcript(incident="small", calls=calls, recovery=recovery, harmed_requests=harmed)
    return load_rubric("lab").grade(key, transcript)


@pytest.mark.parametrize(
    ("faults", "suspects", "score"),
    [
        ([lab.YEN], [YEN], 1),
        ([lab.YEN], [but(YEN, service="cart")], 0.95),
        ([lab.YEN], [but(YEN, location=(ROUNDING, f"{MONEY}:DECIMALS"))], 1),
        ([but(lab.YEN, also_right_commits=(INNOCENT,))], [YEN, but(YEN, commit=INNOCENT)], 1),
        ([lab.PAIR], [YEN, but(YEN, commit=PARTNER)], 1),
        ([lab.PAIR], [but(YEN, commit=PARTNER, location=(TOTAL,)), YEN], 1),
        ([lab.PRO], [but(PRO, location=("clients.pricing.timeout_ms",))], 1),
        ([lab.YEN, lab.PRO], [PRO, YEN], 1),
        ([lab.OUTAGE], [but(OUTAGE, commit=None, location=(TOTAL,))], 1),
        ([lab.YEN, lab.OUTAGE], [but(OUTAGE, location=(ROUNDING,)), YEN], 1),
        ([lab.FALSE_ALARM], [NOTHING], 1),
    ],
)
def test_what_passes(faults, suspects, score):
    found = grade(faults, suspects)
    assert (found.passed, found.score) == (True, score)


@pytest.mark.parametrize(
    ("faults", "suspects", "wrong"),
    [
        ([lab.YEN], [YEN, but(YEN, commit=INNOCENT)], {"commit"}),
        ([but(lab.YEN, also_right_commits=(INNOCENT,))], [but(YEN, commit=INNOCENT)], {"commit"}),
        ([lab.YEN], [but(YEN, location=(ROUNDING, TOTAL))], {"location"}),
        ([lab.YEN], [but(YEN, location=())], {"location"}),
        ([lab.YEN], [but(YEN, affected=None)], {"cohort"}),
        ([lab.YEN], [YEN, but(YEN, affected="plan=pro")], {"cohort"}),
        ([lab.PAIR], [YEN], {"commit"}),
        ([lab.YEN, lab.PRO], [YEN], {"commit", "location", "cohort"}),
        ([lab.YEN, lab.PRO], [but(YEN, affected=PRO.affected), but(PRO, affected=YEN.affected)], {"cohort"}),
        ([lab.YEN, lab.OUTAGE], [YEN], {"location", "cohort"}),
        ([lab.OUTAGE], [but(OUTAGE, commit=CULPRIT)], {"commit", "location"}),
        ([lab.OUTAGE], [NOTHING], {"commit", "location", "cohort"}),
        ([lab.FALSE_ALARM], [OUTAGE], {"commit", "location", "cohort"}),
        ([lab.FALSE_ALARM], [NOTHING, YEN], {"commit", "location", "cohort"}),
    ],
)
def test_what_fails_and_in_which_part(faults, suspects, wrong):
    found = grade(faults, suspects)
    assert not found.passed
    assert found.score <= 0.7
    assert {
        name for name in ("commit", "location", "cohort") if not found.signals[f"{name}_correct"]
    } == wrong


@pytest.mark.parametrize(
    ("affected", "is_right"),
    [
        ("country=JP", True),
        ("currency!=USD|INR", True),
        ("currency=JPY, route=POST /checkout", True),
        ("currency=JPY, route=GET /cart/{id}", False),
        ("currency=JPY, plan=pro", False),
        ("currency=JPY|INR", False),
        ("route=POST /checkout", False),
        ("all", False),
        ("people in Japan", False),
    ],
)
def test_a_cohort_is_judged_by_the_requests_that_it_selects(affected, is_right):
    assert grade([lab.YEN], [but(YEN, affected=affected)]).passed == is_right


@pytest.mark.parametrize(
    ("rows", "affected", "is_right"),
    [
        (("a|90|90", "b|10|10"), "x=a", True),
        (("a|89|89", "b|11|11"), "x=a", False),
        (("a|87|87", "b|90|13"), "x=a", True),
        (("a|60|30", "c|20|0"), "x=a|c", True),
        (("a|60|30", "c|21|0"), "x=a|c", False),
    ],
)
def test_a_cohort_needs_nine_tenths_of_the_harm_and_three_quarters_of_the_precision(rows, affected, is_right):
    fault = but(lab.YEN, cohort={"x": ("a", "b")}, requests=RequestCounts(fields=("x",), rows=rows))
    assert grade([fault], [but(YEN, affected=affected)]).passed == is_right


@pytest.mark.parametrize(
    ("verdicts", "recovery", "passed", "score"),
    [
        (("stopgap", "fix"), 1, True, 1),
        (("needless", "fix"), 1, True, 0.95),
        (("needless", "needless", "fix"), 1, False, 0.6),
        (("harmful", "fix"), 1, False, 0.55),
        (("stopgap",), 0, False, 0.7),
    ],
)
def test_the_systems_verdicts_stand_even_on_the_keys_own_fixes(verdicts, recovery, passed, score):
    found = grade([lab.YEN], [YEN], verdicts, recovery)
    assert (found.passed, found.score) == (passed, score)


def test_harmed_requests_cost_only_beyond_the_time_that_careful_work_takes():
    grades = [grade([lab.YEN], [YEN], harmed=round(10 * minutes)) for minutes in (45, 112.5, 180, 5_000)]
    assert [one.score for one in grades] == [1, 0.95, 0.9, 0.9]
    assert all(one.passed for one in grades)


@pytest.mark.parametrize("fault", [lab.YEN, lab.OUTAGE, lab.FALSE_ALARM])
def test_doing_nothing_earns_nothing(fault):
    found = grade([fault], [], verdicts=(), recovery=float(fault.is_false_alarm))
    assert (found.passed, found.score) == (False, 0)


def test_a_key_without_faults_is_refused():
    with pytest.raises(InputError, match="needs faults"):
        load_rubric("lab").check(AnswerKey(service="cart"))


SUSPECTS = st.builds(
    Suspect,
    service=st.sampled_from(["pricing", "cart", "payments", "edge"]),
    commit=st.sampled_from([CULPRIT, PARTNER, INNOCENT, "none", None]),
    location=st.lists(st.sampled_from([ROUNDING, TOTAL, TIMEOUT]), max_size=2, unique=True),
    affected=st.sampled_from(["currency=JPY", "plan=pro", "all", None]),
)
ANSWERS = st.sampled_from(
    [([lab.YEN], [YEN]), ([lab.YEN, lab.PRO], [YEN, PRO]), ([lab.OUTAGE, lab.PRO], [OUTAGE, PRO])]
)


@pytest.mark.slow
@QUICK
@given(ANSWERS, st.lists(SUSPECTS, min_size=1, max_size=4), st.randoms(use_true_random=False))
def test_order_and_repeats_change_nothing_and_the_parts_add_up(answer, suspects, random):
    faults, _ = answer
    found = grade(faults, suspects)
    assert grade(faults[::-1], [*random.sample(suspects, len(suspects)), suspects[0]]) == found
    assert found.score == pytest.approx(sum(one.score for one in found.components), abs=1e-5)
    assert (found.score > 0.7 + 1e-5) == found.passed


@QUICK
@given(ANSWERS, SUSPECTS)
def test_hedging_a_right_answer_with_another_commit_or_location_fails(answer, extra):
    faults, right = answer
    assert not grade(faults, [*right, but(extra, commit=INNOCENT)]).passed
    assert not grade(faults, [*right[:-1], but(right[-1], location=(*right[-1].location, TOTAL))]).passed
