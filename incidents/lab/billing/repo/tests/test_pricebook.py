from services.pricebook.pricing import (
    cycle_price,
    local_price,
    most_popular,
    seat_discount,
    subscription_price,
)

TEAM = {"code": "team", "price": 4900, "seat_price": 900, "included_seats": 2, "min_seats": 1}


def test_dollar_prices_are_list_prices():
    assert local_price(4900, "USD", 1_000_000) == 4900


def test_euro_prices_are_converted():
    assert local_price(1000, "EUR", 900_000) == 900


def test_a_year_costs_less_than_twelve_months():
    assert cycle_price(1000, "annual", "fernhost", "team") == 10_200


def test_small_teams_get_no_seat_discount():
    assert seat_discount(4, "fernhost") == 0


def test_marrow_has_its_own_seat_discount():
    assert seat_discount(60, "marrowlabs") == 2500


def test_extra_seats_are_charged():
    assert subscription_price(TEAM, 4, "monthly", "fernhost")["price"] == 6700


def test_most_popular_plan():
    demand = [
        {"plan": "team", "in_currency": 9, "of_tenant": 20, "overall": 90},
        {"plan": "starter", "in_currency": 4, "of_tenant": 10, "overall": 50},
    ]
    assert most_popular(demand, ["starter", "team"]) == "team"
