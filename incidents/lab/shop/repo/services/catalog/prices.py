"""A list price is the base price with the shop's markup, converted, and given a price ending. It is net of tax."""

from kit import Json
from shared.money import apply_rate, divide_up, from_usd
from shared.shopper import Shopper

MARKUPS = {"brightkiln": 1_200, "oxbowgear": 500, "voltnest": -300, "mossberry": 800}
# What cross-border handling adds to goods that are shipped there.
IMPORT_UPLIFTS = {"CH": 600, "AU": 400, "KW": 900}


def markup(product: Json, shopper: Shopper) -> int:
    """The law fixes the price of books in Germany and Japan, so no shop marks them up or down."""
    if product["tax_class"] == "books" and shopper.country in ("DE", "JP"):
        return 0
    rate = MARKUPS.get(shopper.tenant, 0)
    if product["kind"] != "digital":
        rate += IMPORT_UPLIFTS.get(shopper.country, 0)
    return rate


def with_ending(amount: int, currency: str, tenant: str) -> int:
    """Up to the next 10 yen, 50 fils or 10 rappen. Other prices end in .99, but Brightkiln's are whole."""
    if currency == "JPY":
        return divide_up(amount, 10) * 10
    if currency == "KWD":
        return divide_up(amount, 50) * 50
    if currency == "CHF":
        return divide_up(amount, 10) * 10
    if tenant == "brightkiln":
        return divide_up(amount, 100) * 100
    return amount // 100 * 100 + 99


def list_price(product: Json, shopper: Shopper) -> int:
    cents = product["base_price"] + apply_rate(product["base_price"], markup(product, shopper))
    return with_ending(from_usd(cents, shopper.currency), shopper.currency, shopper.tenant)
