from services.accounts.addresses import address_kind, international_phone, label_lines
from services.accounts.loyalty import points_for, points_to_next_tier, tier_of

from tests.samples import ORDER


def test_a_plain_address_is_a_street_address():
    assert address_kind({"street": "12 Alder Road"}) == "street"


def test_a_street_address_has_one_line():
    assert label_lines({"kind": "street", "street": "12 Alder Road", "country": "US"}) == ["12 Alder Road"]


def test_phones_get_their_dialling_code():
    assert international_phone("5185550100", "US") == "+15185550100"


def test_a_point_for_each_dollar():
    assert points_for({**ORDER, "rewardable": 3600}) == 36


def test_tiers():
    assert [tier_of(10), tier_of(700)] == ["member", "silver"]


def test_the_way_to_the_next_tier():
    assert points_to_next_tier(1200) == 800
