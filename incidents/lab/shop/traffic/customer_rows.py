"""A customer's own rows, from before the visit."""

import json
from datetime import datetime, timedelta

from rca_mcp.lab.customers import Customer, Databases, Dice

from .addresses import typed_address
from .inserting import insert_rows
from .products import BASKET_CATEGORIES, CATEGORIES

PAST_ORDERS = {"new": (0, 0), "small": (2, 6), "medium": (8, 22), "large": (23, 40)}
"""For each size of account, how many orders it has and how many days old the latest is."""
MINOR_UNITS_PER_DOLLAR = {
    "USD": 100,
    "EUR": 92,
    "GBP": 79,
    "JPY": 151,
    "CAD": 136,
    "AUD": 152,
    "CHF": 90,
    "KWD": 310,
}


def arrive(databases: Databases, customer: Customer, dice: Dice) -> None:
    """Inserts the customer's account, address, gift card and past orders."""
    traits, who = customer.traits, f"cus_{customer.id}"
    is_business = traits["plan"] == "business"
    email = f"Purchasing.{customer.id}@Firm.example" if is_business else f"{customer.id}@post.example"
    # Plus members in Germany and Britain were once on the business plan.
    has_vat_id = is_business or (traits["plan"] == "plus" and traits["country"] in ("DE", "GB"))
    vat_id = f"{traits['country']}{int(customer.id, 16) % 10**9:09}" if has_vat_id else None
    account = (
        traits["tenant"],
        f"tok_{customer.id}",
        email,
        traits["plan"],
        traits["country"],
        traits["currency"],
    )
    insert_rows(databases["accounts-db"], "customers", [(who, *account, vat_id)])
    typed = typed_address(customer, dice)
    kind = "street" if traits["address_type"] == "remote" else traits["address_type"]
    street = typed.get("box") or typed["street"]
    place = (typed.get(name) for name in ("unit", "company", "city", "region", "postcode"))
    saved = _stamp(customer.arrived - timedelta(days=400))
    address = (who, typed["name"], kind, street, *place, traits["country"], typed["phone"], None, saved)
    insert_rows(databases["accounts-db"], "addresses", [address])
    if traits["payment_method"] == "gift_card":
        cents = 200_000 if traits["account_size"] in ("medium", "large") else 500
        insert_rows(databases["payments-db"], "gift_card_entries", [(who, "top-up", cents)])
    if traits["account_size"] != "new":
        _insert_past_orders(databases, customer, dice)


def _insert_past_orders(databases: Databases, customer: Customer, dice: Dice) -> None:
    traits, who = customer.traits, f"cus_{customer.id}"
    count, latest_age = PAST_ORDERS[traits["account_size"]]
    category = CATEGORIES[BASKET_CATEGORIES.get(traits["basket"], "home")]
    method = "card" if traits["payment_method"] == "prepaid_card" else traits["payment_method"]
    buyer = (who, traits["tenant"], traits["plan"], traits["country"], traits["currency"])
    details = json.dumps({"contact": {"email": f"{customer.id}@post.example"}, "delivery": "standard"})
    quantity = 1 if category.kind == "digital" else 3
    orders, lines, points = [], [], []
    for number in range(count):
        order_id = f"ord_{number:04x}{int(customer.id, 16) ^ number * 0x9E3779:08x}"
        placed = _stamp(customer.arrived - timedelta(days=latest_age + 9 * number, minutes=97))
        dollars = dice.between(3, 12) * 10
        amount = dollars * MINOR_UNITS_PER_DOLLAR[traits["currency"]]
        tax = amount // 100 * 10
        figures = (amount, 0, 0, 0, tax, amount + tax)
        orders.append((order_id, *buyer, "delivered", *figures, "vat", method, details, None, placed))
        lines.append(
            (
                order_id,
                f"{category.prefix}-01",
                category.kind,
                category.tax_class,
                600,
                quantity,
                amount,
                0,
                tax,
            )
        )
        points.append((who, order_id, dollars, placed))
        if number == 0:
            paid = (method, amount + tax, _outcome(method, amount + tax), None, 1, placed)
            insert_rows(
                databases["payments-db"], "payments", [(order_id, traits["tenant"], *buyer[3:], *paid)]
            )
    insert_rows(databases["orders-db"], "orders", orders)
    insert_rows(databases["orders-db"], "order_lines", lines)
    insert_rows(databases["accounts-db"], "points", points)


def _outcome(method: str, total: int) -> str:
    part = total // 100 * 10
    if method == "gift_card":
        return json.dumps({"charged": total - part, "from_gift_card": part})
    if method == "instalments":
        return json.dumps({"charged": total - 2 * part, "later": [part, part]})
    return json.dumps({"charged": total})


def _stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")
