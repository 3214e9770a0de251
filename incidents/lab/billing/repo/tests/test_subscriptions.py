from datetime import date

from services.subscriptions.lifecycle import (
    cancellation_date,
    cycle_in,
    first_period,
    gets_unused_time_back,
    plan_code,
    setup_fee,
    trial_days,
)
from services.subscriptions.proration import prorate

from tests.parties import party

START, END = date(2026, 4, 1), date(2026, 5, 1)


def test_a_third_of_the_month():
    assert prorate(3000, date(2026, 4, 21), START, END, "monthly", "fernhost") == 1000


def test_a_whole_month():
    assert prorate(3000, START, START, END, "monthly", "fernhost") == 3000


def test_a_change_keeps_the_plan():
    assert plan_code({}, "team") == "team"


def test_monthly_is_the_default_cycle():
    assert cycle_in({}) == "monthly"


def test_team_has_no_trial():
    assert trial_days("fernhost", "team", "monthly") == 0


def test_fernhost_starter_has_a_trial():
    assert trial_days("fernhost", "starter", "monthly") == 30


def test_first_period_is_active():
    assert first_period(START, "fernhost", "team", "monthly") == ("active", END)


def test_no_setup_fee():
    assert setup_fee("fernhost", "team", 4900, "monthly") == 0


def test_unused_time_is_credited():
    assert gets_unused_time_back(party(), "monthly")


def test_cancelling_now_ends_today():
    subscription = {"plan": "team", "cycle": "monthly", "period_end": "2026-05-01"}
    assert cancellation_date("now", subscription, START) == START
