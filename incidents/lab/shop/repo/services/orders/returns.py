"""Who may cancel or return what, and what they get back. See runbooks/refunds.md."""

import json
from datetime import date, datetime, timedelta

from kit import Json
from shared.checks import require
from shared.clock import local_date, local_time
from shared.money import apply_rate, divide_half_up, from_usd

RETURN_DAYS = {"oxbowgear": 90, "voltnest": 14, "brightkiln": 45}
RETURN_REASONS = ("unwanted", "damaged", "wrong_item")
LABEL_CENTS = {"US": 595, "CA": 795, "AU": 995, "KW": 1_495}
CANCEL_MINUTES = {"express": 15, "pickup": 240}


def return_days(order: Json) -> int:
    """30 days from the order, unless the shop has its own term. Plus members have at least 60."""
    days = RETURN_DAYS.get(order["tenant"], 30)
    if order["plan"] == "plus":
        days = max(days, 60)
    return days


def is_in_window(order: Json, now: datetime) -> bool:
    placed = local_date(order["placed_at"], order["country"])
    today = local_time(now, order["country"]).date()
    return (today - placed).days <= return_days(order)


def check_returnable(order: Json, line: Json, quantity: int, reason: str, now: datetime) -> None:
    require(reason in RETURN_REASONS, "unknown_reason")
    require(order["status"] == "delivered", "not_delivered", 409)
    require(0 < quantity <= line["quantity"], "bad_quantity")
    require(is_in_window(order, now), "return_window_closed", 409)
    if line["kind"] == "digital" or line["tax_class"] == "food":
        require(reason != "unwanted", "not_returnable", 409)


def returned_value(line: Json, quantity: int) -> int:
    """What was paid for those units, with their share of the discount and the tax."""
    paid = line["amount"] - line["discount"] + line["tax"]
    return divide_half_up(paid * quantity, line["quantity"])


def label_fee(order: Json) -> int:
    if order["plan"] in ("plus", "staff"):
        return 0
    return from_usd(LABEL_CENTS.get(order["country"], 0), order["currency"])


def restocking_fee(order: Json, line: Json, value: int) -> int:
    """15% on furniture, and 10% on whatever else a business sends back."""
    if line["kind"] == "bulky":
        return apply_rate(value, 1_500)
    if order["plan"] == "business":
        return apply_rate(value, 1_000)
    return 0


def return_fee(order: Json, line: Json, value: int, reason: str) -> int:
    """Our own mistakes cost the customer nothing, and fees never take more than half."""
    if reason != "unwanted":
        return 0
    fee = label_fee(order) + restocking_fee(order, line, value)
    return min(fee, value // 2)


def send_back_by(order: Json, now: datetime) -> date:
    days = 28 if order["country"] in ("AU", "KW") else 14
    return local_time(now, order["country"]).date() + timedelta(days=days)


def check_cancellable(order: Json, lines: list[Json], now: datetime) -> None:
    """An order can be cancelled until it is picked, which is mostly after an hour. A pre-order always can."""
    require(order["status"] != "delivered", "already_delivered", 409)
    if any(line["kind"] == "preorder" for line in lines):
        return
    minutes = CANCEL_MINUTES.get(json.loads(order["details"])["delivery"], 60)
    age = now - datetime.fromisoformat(order["placed_at"])
    require(age.total_seconds() <= minutes * 60, "already_picked", 409)
