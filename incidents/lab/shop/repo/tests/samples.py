"""The common case, for tests to vary."""

from datetime import UTC, datetime

from shared.shopper import Shopper

SHOPPER = Shopper("fernhollow", "cus_1", "basic", "US", "USD")
NOON = datetime(2026, 3, 10, 16, 0, tzinfo=UTC)
LINE = {
    "sku": "HOM-01",
    "kind": "regular",
    "tax_class": "standard",
    "commodity": None,
    "grams": 800,
    "quantity": 2,
    "amount": 4000,
    "discount": 400,
    "tax": 320,
}
PRODUCT = {
    "sku": "HOM-01",
    "title": "Gray lamp",
    "kind": "regular",
    "tax_class": "standard",
    "grams": 907,
    "hazard": None,
    "base_price": 1950,
}
LABEL = {
    "name": "Ada Marsh",
    "kind": "street",
    "lines": ["12 Alder Road"],
    "city": "Albany",
    "region": "NY",
    "postcode": "12207",
    "country": "US",
    "phone": "+15185550100",
}
ORDER = {
    "id": "ord_00001234abcd",
    "tenant": "fernhollow",
    "plan": "basic",
    "country": "US",
    "currency": "USD",
    "status": "delivered",
    "subtotal": 4000,
    "discount": 400,
    "shipping": 495,
    "wrapping": 0,
    "tax": 364,
    "total": 4459,
    "tax_scheme": "sales_tax",
    "payment_method": "card",
    "details": "{}",
    "placed_at": "2026-03-01T15:00:00+00:00",
}
