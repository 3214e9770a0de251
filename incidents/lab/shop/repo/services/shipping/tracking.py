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


def build_tracking(shipment: Json) -> Json:
    tracking = {
        "code": shipment["code"] or "",
        "destination": destination(shipment),
        "arrives": shipment["arrives"],
        "steps": journey_steps(shipment),
        "parcels": len(shipment["parcels"]),
    }
    if shipment["delivery"] in HOLD_DAYS:
        last_day = date.fromisoformat(shipment["arrives"]) + timedelta(days=HOLD_DAYS[shipment["delivery"]])
        tracking["collect_by"] = last_day.isoformat()
    return tracking


def tracking_view(stored: str, country: str) -> Json:
    tracking = check_fields(json.loads(stored), TRACKING_FIELDS)
    view = {**tracking, "steps": [STEP_NAMES[step] for step in tracking["steps"]]}
    view["arrives"] = format_date(date.fromisoformat(tracking["arrives"]), country)
    if "ready" in tracking["steps"]:
        view["collect_by"] = format_date(date.fromisoformat(tracking["collect_by"]), country)
    return view
