from services.gateway.clients import Client, cart_items, coupon_code, parse_client, payment_details
from services.gateway.sessions import tenant_of, token_of

WEB = Client("web", 5, 2)


def test_the_client_header_is_parsed():
    assert parse_client("web-5.2") == WEB


def test_a_browser_is_on_the_shops_host():
    assert tenant_of({"host": "fernhollow.shops.example"}, WEB) == "fernhollow"


def test_the_bearer_token_is_read():
    assert token_of({"authorization": "Bearer abc"}, WEB) == "abc"


def test_items_pass_through():
    items = [{"sku": "HOM-01", "quantity": 2}]
    assert cart_items({"items": items}, WEB, 24) == items


def test_an_empty_coupon_is_none():
    assert coupon_code({"coupon": ""}, WEB) is None


def test_a_card_payment_passes_through():
    payment = {"method": "card", "token": "card_1"}
    assert payment_details({"payment": payment}, WEB) == payment
