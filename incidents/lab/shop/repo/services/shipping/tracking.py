"""The tracking page is laid out when the shipment is booked, since customers reload it often."""

import json
from datetime import date, timedelta

from kit import Json
from shared.checks import check_fields
from shared.clock import format_date
from shared.tenants import shop_name

HOLD_DAYS = {"locker": 3, "pickup": 7}
TRACKING_FIELDS: dict[str, type] = {
    "code": str,
    "destination": str,
    "arrives": str,
    "steps": list,
    "parcels": int,
    "service": str,
}
HANDOVER_FIELDS: dict[str, type] = {"where": str, "attempts": int}
DUTY_FIELDS: dict[str, type] = {"paid_by": str, "form": str}
SERVICE_NAMES = {
    "standard": "Parcelwing Ground",
    "express": "Parcelwing Air",
    "locker": "Parcelwing Box",
    "freight": "Parcelwing Pallet",
    "pickup": "Click and collect",
}
STEP_NAMES = {
    "packed": "Packed",
    "customs": "Through customs",
    "call": "We ring to agree a time",
    "ready": "Ready to collect",
    "delivered": "Delivered",
}


def city_line(address: Json) -> str:
    country = address["country"]
    if country in ("DE", "CH", "JP"):
        return f"{address['postcode']} {address['city']}"
    if country in ("US", "CA", "AU"):
        return f"{address['city']} {address['region']} {address['postcode']}"
    return f"{address['city']} {address['postcode']}".strip()


def destination(shipment: Json) -> str:
    address = shipment["address"]
    if shipment["delivery"] == "pickup":
        return f"{shop_name(shipment['tenant'])} counter, {address['city']}"
    if shipment["delivery"] == "locker":
        return f"Locker near {city_line(address)}"
    return ", ".join([address["name"], *address["lines"], city_line(address)])


def journey_steps(shipment: Json) -> list[str]:
    steps = ["packed"]
    if shipment["origin"] != shipment["address"]["country"]:
        steps.append("customs")
    if shipment["delivery"] == "freight":
        steps.append("call")
    steps.append("ready" if shipment["delivery"] in HOLD_DAYS else "delivered")
    return steps


def handover(kind: str) -> Json:
    """Where the driver leaves a parcel, and how often they try."""
    if kind == "apartment":
        return {"where": "At your door, or with a neighbour", "attempts": 2}
    if kind == "company":
        return {"where": "At reception", "attempts": 3}
    return {"where": "At your address", "attempts": 1}


def duty_terms(country: str) -> Json:
    if country in ("KW", "AU"):
        return {"paid_by": "recipient", "form": "CN23"}
    return {"paid_by": "shop", "form": "CN22"}


def last_digits(phone: str) -> str:
    if len(phone) > 4:
        return phone[-4:]
    return phone


def texted_number(shipment: Json) -> str:
    return last_digits(shipment["address"]["phone"]) if shipment["delivery"] == "locker" else ""


def build_tracking(shipment: Json) -> Json:
    tracking = {
        "code": shipment["code"] or "",
        "destination": destination(shipment),
        "arrives": shipment["arrives"],
        "steps": journey_steps(shipment),
        "parcels": len(shipment["parcels"]),
        "service": SERVICE_NAMES.get(shipment["delivery"]),
        "handover": handover(shipment["address"]["kind"]),
        "duties": duty_terms(shipment["address"]["country"]),
        "texted": texted_number(shipment),
    }
    if shipment["delivery"] in HOLD_DAYS:
        last_day = date.fromisoformat(shipment["arrives"]) + timedelta(days=HOLD_DAYS[shipment["delivery"]])
        tracking["collect_by"] = last_day.isoformat()
    return tracking


def redacted(text: str) -> str:
    """Tracking links get forwarded, so the page shows nobody's full number."""
    return text[-4:] if text.startswith("+") else text


def tracking_view(stored: str, country: str) -> Json:
    tracking = check_fields(json.loads(stored), TRACKING_FIELDS)
    view = {**tracking, "steps": [STEP_NAMES[step] for step in tracking["steps"]]}
    view["arrives"] = format_date(date.fromisoformat(tracking["arrives"]), country)
    view["handover"] = check_fields(tracking["handover"], HANDOVER_FIELDS)["where"]
    view["duties"] = check_fields(tracking["duties"], DUTY_FIELDS)["paid_by"]
    view["texted"] = redacted(tracking["texted"])
    if "ready" in tracking["steps"]:
        view["collect_by"] = format_date(date.fromisoformat(tracking["collect_by"]), country)
    return view
