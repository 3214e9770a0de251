from services.tax.rates import rate_schedule, scheduled_rate

from tests.samples import LINE


def test_the_schedule_has_the_standard_rate():
    assert scheduled_rate(LINE, rate_schedule("US", "NY")) == 888
