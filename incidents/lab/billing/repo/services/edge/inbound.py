"""Turns each API version's payloads into the current shape. See "API versions" in the README."""

from datetime import datetime

from kit import HttpError, Json
from shared.amounts import from_decimal

SEAT_FIELDS = {
    "2022-09": "licenses",
    "2024-01": "quantity",
    "2025-06": "quantity",
}
METHOD_NAMES = {
    "cc": "card",
    "dd": "direct_debit",
    "wire": "bank_transfer",
}
LEGACY_ADDRESS_FIELDS = {
    "street": "line",
    "town": "city",
    "zip": "postal_code",
}


def unwrap(body: Json, envelope: str, version: str) -> Json:
    if version == "2022-09":
        return dict(body.get(envelope, {}))
    return body


def seats_in(body: Json, version: str) -> int:
    field = SEAT_FIELDS.get(version, "seats")
    seats = int(body.get(field, 1))
    if seats < 1:
        raise HttpError(422, "invalid_seats")
    return seats


def coupon_in(body: Json, version: str) -> str | None:
    field = "promo" if version == "2024-01" else "coupon"
    code = body.get(field)
    if not code:
        return None
    return str(code).strip().upper()


def order_from(body: Json, version: str) -> Json:
    fields = unwrap(body, "subscription", version)
    order: Json = {"seats": seats_in(fields, version), "coupon": coupon_in(fields, version)}
    if "plan" in fields:
        order["plan"] = fields["plan"].lower()
    if "cycle" in fields:
        order["cycle"] = fields["cycle"]
    return order


def cancellation_from(body: Json, version: str) -> Json:
    """Without a word from the client, a subscription ends at once."""
    if version == "2024-01":
        when = "period_end" if body.get("at_period_end") else "now"
        return {"when": when}
    return {"when": body.get("when", "now")}


def event_time(value: int | str, version: str) -> int:
    """Seconds since the epoch."""
    if version == "2025-06":
        return int(value) // 1000
    if isinstance(value, int):
        return value
    return int(datetime.fromisoformat(value).timestamp())


def event_from_row(row: list[str | int]) -> Json:
    event_id, meter, quantity, unit, at = row
    return {"id": event_id, "meter": meter, "quantity": quantity, "unit": unit, "at": at}


def event_from(event: Json, version: str) -> Json:
    return {
        "id": event["id"],
        "meter": event["meter"].lower(),
        "quantity": int(event["quantity"]),
        "unit": event.get("unit", "each").lower(),
        "at": event_time(event["at"], version),
    }


def without_repeats(events: list[Json]) -> list[Json]:
    """Collectors resend an event when they are unsure that it arrived."""
    seen: dict[str, Json] = {}
    for event in events:
        if event["id"] in seen:
            continue
        seen[event["id"]] = event
    return events if len(seen) == len(events) else list(seen.values())


def events_from(body: Json, version: str) -> list[Json]:
    sent = body.get("events", [])
    if version == "2022-09":
        sent = [event_from_row(row) for row in body.get("rows", [])]
    if not sent:
        raise HttpError(422, "no_events")
    return without_repeats([event_from(event, version) for event in sent])


def instrument_in(fields: Json) -> str:
    """Banks print mandate numbers in groups."""
    typed: str = fields.get("instrument", "")
    return typed.replace(" ", "")


def payment_from(body: Json, version: str) -> Json:
    fields = unwrap(body, "payment", version)
    method = fields.get("method", "card")
    return {"method": METHOD_NAMES.get(method, method), "instrument": instrument_in(fields)}


def refund_from(body: Json, version: str, currency: str) -> Json:
    amount = body["amount"]
    if version in ("2022-09", "2024-01"):
        amount = from_decimal(amount, currency)
    return {"amount": amount, "reason": body.get("reason", "requested_by_customer")}


def details_from(body: Json, version: str) -> Json:
    fields = unwrap(body, "account", version)
    address = fields.get("address", {})
    if version == "2022-09":
        address = {new: fields[old] for old, new in LEGACY_ADDRESS_FIELDS.items()}
    return {
        "name": fields["name"],
        "email": fields["email"].strip().lower(),
        "tax_id": fields.get("tax_id"),
        "line": address["line"],
        "city": address["city"],
        "postal_code": address.get("postal_code", ""),
    }


def page_query(query: dict[str, str], version: str, largest: int) -> dict[str, str]:
    size_field, cursor_field = ("per_page", "after") if version < "2025-06" else ("limit", "cursor")
    limit = min(int(query.get(size_field, "10")), largest)
    forwarded = {"limit": str(limit)}
    if cursor_field in query:
        forwarded["cursor"] = query[cursor_field]
    return forwarded
