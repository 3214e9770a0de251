"""Turns current replies into what each API version promised."""

from typing import Any

from kit import Json
from shared.amounts import to_decimal

MONEY_FIELDS = (
    "amount",
    "price",
    "seat_price",
    "subtotal",
    "discount",
    "tax",
    "rounding",
    "credit",
    "total",
    "surcharge",
    "late_fee",
    "refundable",
    "balance",
)
FIRST_STATUS_NAMES = {
    "trialing": "trial",
    "cancelled": "canceled",
    "open": "unpaid",
    "awaiting_transfer": "pending",
}


def older_value(field: str, value: Any, version: str, currency: str) -> Any:
    if isinstance(value, dict):
        return older_shape(value, version, currency)
    if isinstance(value, list):
        return [older_value(field, item, version, currency) for item in value]
    if field in MONEY_FIELDS:
        return to_decimal(value, currency)
    if field == "status" and version == "2022-09":
        return FIRST_STATUS_NAMES.get(value, value)
    return value


def older_shape(body: Json, version: str, currency: str) -> Json:
    return {field: older_value(field, value, version, currency) for field, value in body.items()}


def with_seat_alias(body: Json) -> Json:
    if "seats" not in body:
        return body
    aliased = dict(body)
    aliased["quantity"] = body["seats"]
    return aliased


def shaped(body: Json, version: str, currency: str) -> Json:
    if version == "2026-03":
        return body
    if version == "2025-06" and "next_cursor" in body:
        return {**body, "has_more": body["next_cursor"] is not None}
    aliased = with_seat_alias(body)
    if version == "2025-06":
        return aliased
    return older_shape(aliased, version, currency)
