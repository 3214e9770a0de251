"""Parcelwing's test mode."""

import re
from hashlib import blake2b

from kit import Context, HttpError, Json, Request, Service

service = Service()
MOST_GRAMS = {"GROUND": 20_000, "AIR": 20_000, "BOX": 10_000, "PALLET": 500_000}
POSTCODES = {
    "US": r"\d{5}",
    "CA": r"[A-Z]\d[A-Z] \d[A-Z]\d",
    "GB": r"[A-Z]{1,2}\d{1,2} \d[A-Z]{2}",
    "DE": r"\d{5}",
    "CH": r"\d{4}",
    "JP": r"\d{3}-\d{4}",
    "AU": r"\d{4}",
}


def check_recipient(to: Json, product: str) -> None:
    if not (to.get("name") and to.get("lines") and to.get("city")):
        raise HttpError(422, "address_incomplete")
    pattern = POSTCODES.get(to.get("country", ""))
    if pattern and not re.fullmatch(pattern, to.get("postcode") or ""):
        raise HttpError(422, "postcode_invalid")
    if product in ("BOX", "PALLET") and not re.fullmatch(r"\+[1-9]\d{7,14}", to.get("phone") or ""):
        raise HttpError(422, "phone_invalid")


@service.route("POST", "/consignments")
async def book(ctx: Context, request: Request) -> Json:
    body = request.body
    product, to = body.get("product", ""), body.get("to", {})
    if product not in MOST_GRAMS:
        raise HttpError(422, "product_unknown")
    check_recipient(to, product)
    parcels = body.get("parcels")
    if not parcels or not all(
        isinstance(grams, int) and 0 < grams <= MOST_GRAMS[product] for grams in parcels
    ):
        raise HttpError(422, "weight_out_of_range")
    if body.get("origin") != to.get("country") and not body.get("customs"):
        raise HttpError(422, "customs_declaration_missing")
    if len(body.get("note") or "") > 60:
        raise HttpError(422, "note_too_long")
    if product == "BOX" and body.get("signature"):
        raise HttpError(422, "signature_not_available")
    digest = blake2b(str(body.get("reference")).encode(), digest_size=5)
    return {"tracking_code": f"PW{product[0]}{digest.hexdigest().upper()}"}
