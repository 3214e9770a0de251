"""What counts as harm that lasts, and which fault it is held against."""

from types import SimpleNamespace

import pytest

from rca_mcp.lab.harm import ComparedRequest
from rca_mcp.lab.recovery import FaultSigns, Forecast, lasting_harm, share_recovered

SETTLED, PAY = 70, frozenset({"POST /pay"})
YEN, GIFTS = (
    FaultSigns(PAY, {name: (value,)}, stands_out=True) for name, value in (("pays", "JPY"), ("buys", "gift"))
)


def harmed(count, harm, pays="EUR", buys="book", minute=SETTLED + 1):
    def request(number):
        customer = SimpleNamespace(id=f"{pays}{buys}{number}", traits={"pays": pays, "buys": buys})
        visit = SimpleNamespace(at=minute * 60, customer=customer)
        return ComparedRequest(SimpleNamespace(visit=visit, at=minute * 60, route="POST /pay"), None, harm)

    return [request(number) for number in range(count)]


@pytest.mark.parametrize(
    ("requests", "slowed_by_fault", "lasting"),
    [
        (harmed(5, "slow"), 0, 0),
        (harmed(30, "slow"), 0, 30),
        (harmed(5, "slow"), 20, 5),
        (harmed(2, "slow"), 439, 0),
        (harmed(15, "slow"), 439, 15),
        (harmed(5, "failed"), 0, 5),
        (harmed(5, "failed", minute=SETTLED - 1), 0, 0),
    ],
)
def test_a_few_slow_answers_are_chance_unless_the_fault_slowed_few_more(requests, slowed_by_fault, lasting):
    assert (
        len(lasting_harm(requests, SETTLED, [FaultSigns(PAY, {}, slowed_by_fault)], visitors=240)) == lasting
    )


def test_customers_in_both_cohorts_do_not_count_against_the_fault_that_was_fixed():
    yen_left = harmed(9, "wrong", pays="JPY") + harmed(3, "wrong", pays="JPY", buys="gift")
    both_left = yen_left + harmed(9, "wrong", buys="gift")
    shares = [
        share_recovered(Forecast(left, left, False), [YEN, GIFTS]) for left in ([], yen_left, both_left)
    ]
    assert shares == [1, 0.5, 0]


def test_a_fault_inside_the_others_cohort_is_not_taken_for_fixed():
    left = harmed(9, "failed") + harmed(3, "failed", pays="JPY")
    signs = [FaultSigns(PAY, {}, stands_out=True), FaultSigns(PAY, YEN.cohort)]
    assert share_recovered(Forecast(left, left, False), signs) == 0
