"""A refund plan is fixed when the payment is taken. It says where money goes back to, and in which order."""

import json

from kit import Json
from shared.checks import check_fields

PROCESSED_TARGETS = ("card", "wallet")
REFUND_DAYS = {"card": 5, "wallet": 2, "gift_card": 5, "instalments": 5, "bank_transfer": 7, "invoice": 0}
REFUND_TARGETS = {
    "card": "card",
    "wallet": "wallet",
    "bank_transfer": "bank_account",
    "invoice": "credit_note",
}
PLAN_FIELDS: dict[str, type] = {"sources": list, "days": int}
SOURCE_FIELDS: dict[str, type] = {"to": str, "most": int}


def refund_sources(method: str, amount: int, outcome: Json) -> list[Json]:
    """Store credit replaces a gift card, and open instalments are waived, before any money is paid back."""
    if method == "gift_card":
        return [
            {"to": "store_credit", "most": outcome.get("from_gift_card")},
            {"to": "card", "most": outcome["charged"]},
        ]
    if method == "instalments":
        return [{"to": "waived", "most": sum(outcome["later"])}, {"to": "card", "most": outcome["charged"]}]
    return [{"to": REFUND_TARGETS.get(method), "most": amount}]


def refund_days(method: str, country: str) -> int:
    days = REFUND_DAYS[method]
    if country == "KW" and days > 0:
        days += 4  # They pass through a correspondent bank.
    return days


def build_refund_plan(payment: Json) -> Json:
    sources = refund_sources(payment["method"], payment["amount"], json.loads(payment["outcome"]))
    return {"sources": sources, "days": refund_days(payment["method"], payment["country"])}


def parse_refund_plan(stored: str) -> Json:
    plan = check_fields(json.loads(stored), PLAN_FIELDS)
    for source in plan["sources"]:
        check_fields(source, SOURCE_FIELDS)
    return plan


def split_refund(plan: Json, amount: int, refunded_before: int) -> list[Json]:
    """No source gets back more than it paid."""
    parts = []
    for source in plan["sources"]:
        used = min(refunded_before, source["most"])
        refunded_before -= used
        share = min(amount, source["most"] - used)
        if share > 0:
            parts.append({"to": source["to"], "amount": share})
            amount -= share
    return parts
