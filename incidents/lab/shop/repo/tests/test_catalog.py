from services.catalog.pages import is_offered, warranty_months, weight_text
from services.catalog.prices import list_price
from services.catalog.search import search_words

from tests.samples import PRODUCT, SHOPPER


def test_dollar_prices_end_in_99():
    assert list_price(PRODUCT, SHOPPER) == 1999


def test_ordinary_goods_are_offered():
    assert is_offered(PRODUCT, SHOPPER)


def test_americans_see_pounds():
    assert weight_text(PRODUCT, "US") == "2.0 lb"


def test_the_usual_warranty_is_a_year():
    assert warranty_months(PRODUCT, SHOPPER) == 12


def test_search_drops_plurals_and_stop_words():
    assert search_words("the gray lamps", "US") == ["gray", "lamp"]
