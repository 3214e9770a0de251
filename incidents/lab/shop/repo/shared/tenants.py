"""The shops on the platform, and the terms of their contracts that several services need."""

SHOP_NAMES = {
    "fernhollow": "Fernhollow",
    "brightkiln": "Brightkiln",
    "oxbowgear": "Oxbowgear Outfitters and Supply",
    "paperlark": "Paperlark",
    "voltnest": "Voltnest",
    "mossberry": "Mossberry & Daughters",
}
ORDER_PREFIXES = {"oxbowgear": "OXG", "paperlark": "PLK", "voltnest": "VN"}


def shop_name(tenant: str) -> str:
    return SHOP_NAMES[tenant]


def order_number(tenant: str, order_id: str) -> str:
    """What customers and carriers call an order: the shop's prefix, a hyphen and eight characters."""
    prefix = ORDER_PREFIXES.get(tenant, "TW")
    return f"{prefix}-{order_id[-8:].upper()}"
