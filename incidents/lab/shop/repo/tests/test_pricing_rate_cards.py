from services.pricing.standing import goods_group, rate_card

from tests.samples import LINE, SHOPPER


def test_the_basic_plans_card_is_empty():
    assert rate_card(SHOPPER)[goods_group(LINE)] == 0
