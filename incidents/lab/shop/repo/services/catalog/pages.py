"""What a shopper is shown of a product."""

from kit import Json
from shared.money import divide_half_up, format_money
from shared.shopper import Shopper

from services.catalog.prices import list_price

# Goods that our carrier may not take into a country.
BARRED_HAZARDS = {"AU": ("seeds",), "KW": ("alcohol",), "JP": ("blade",)}
WARRANTY_MONTHS = {"DE": 24, "CH": 24, "GB": 24}
# Headings of the customs tariff.
COMMODITY_CODES = {"books": "4901", "food": "2106"}
# Working days for shops that finish their goods by hand.
WORKSHOP_DAYS = {"brightkiln": 2, "mossberry": 1}


def is_offered(product: Json, shopper: Shopper) -> bool:
    if product["hazard"] is None:
        return True
    if shopper.tenant == "paperlark":
        return False  # It sells to schools, so it lists no restricted goods.
    return product["hazard"] not in BARRED_HAZARDS.get(shopper.country, ())


def weight_text(product: Json, country: str) -> str | None:
    if product["kind"] == "digital":
        return None
    grams = product["grams"]
    if country == "US":
        return f"{grams / 453.6:.1f} lb"
    if product["kind"] == "bulky":
        return f"{grams / 1000:.1f} kg"
    return f"{grams} g"


def is_durable(product: Json) -> bool:
    return bool(product["kind"] != "digital" and product["tax_class"] != "food")


def warranty_months(product: Json, shopper: Shopper) -> int:
    """A year, or the legal two. Food and downloads have none."""
    if not is_durable(product):
        return 0
    months = WARRANTY_MONTHS.get(shopper.country, 12)
    if shopper.tenant == "voltnest":
        months = max(months, 36)
    return months


def product_card(product: Json, shopper: Shopper) -> Json:
    price = list_price(product, shopper)
    return {
        "sku": product["sku"],
        "title": product["title"],
        "price": price,
        "currency": shopper.currency,
        "price_text": format_money(price, shopper.currency, shopper.country),
    }


def product_page(product: Json, shopper: Shopper) -> Json:
    page = product_card(product, shopper)
    page["kind"] = product["kind"]
    page["weight"] = weight_text(product, shopper.country)
    page["warranty_months"] = warranty_months(product, shopper)
    if product["tax_class"] == "food":
        per_kilo = divide_half_up(page["price"] * 1000, product["grams"])
        page["per_kilo"] = format_money(per_kilo, shopper.currency, shopper.country)
    return page


def order_limit(product: Json) -> int | None:
    """How many one customer may buy, where the supplier restricts that."""
    if product["kind"] == "digital":
        return 1
    return None


def lead_days(product: Json, tenant: str) -> int:
    """Suppliers deliver announced products within three working weeks."""
    if product["kind"] == "preorder":
        return 15
    return WORKSHOP_DAYS.get(tenant, 0)


def sellable(product: Json, shopper: Shopper) -> Json:
    """What the cart needs to know."""
    return {
        "sku": product["sku"],
        "kind": product["kind"],
        "tax_class": product["tax_class"],
        "grams": product["grams"] or 0,
        "limit": order_limit(product),
        "lead_days": lead_days(product, shopper.tenant),
        "commodity": COMMODITY_CODES.get(product["tax_class"]),
        "unit_price": list_price(product, shopper),
    }
