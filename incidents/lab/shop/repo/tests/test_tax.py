from services.tax.rates import line_rate, tax_on, tax_scheme

from tests.samples import LINE


def test_new_york():
    assert line_rate(LINE, "US", "NY") == 888


def test_germany():
    assert line_rate(LINE, "DE", "") == 1900


def test_consumers_pay_vat():
    assert tax_scheme("DE", "basic", None) == "vat"


def test_tax_on_a_line():
    assert tax_on(1000, 1900, "DE") == 190
