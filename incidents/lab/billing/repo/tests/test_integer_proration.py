from datetime import date

from services.subscriptions.proration import prorate, prorate_in_integers


def test_both_prorations_agree():
    case = (3000, date(2026, 4, 21), date(2026, 4, 1), date(2026, 5, 1), "monthly", "fernhost")
    assert prorate_in_integers(*case) == prorate(*case)
