"""The account that a request is made for. The edge verifies it, and it travels in headers from there on."""

from typing import TypedDict

from kit import Context, Json


class Party(TypedDict):
    account: str
    tenant: str
    country: str
    region: str
    currency: str
    tax_status: str
    tax_id: str
    segment: str


def country_in(headers: dict[str, str]) -> str:
    sent = headers["qm-country"]
    return "GB" if sent == "UK" else sent


def party_of(ctx: Context) -> Party:
    headers = ctx.headers
    return {
        "account": headers["qm-account"],
        "tenant": headers["qm-tenant"],
        "country": country_in(headers),
        "region": headers.get("qm-region", ""),
        "currency": headers["qm-currency"],
        "tax_status": headers["qm-tax-status"],
        "tax_id": headers.get("qm-tax-id", ""),
        "segment": headers.get("qm-segment", "standard"),
    }


def act_for(ctx: Context, profile: Json) -> None:
    """Makes the calls that follow on behalf of this account. Empty fields are not sent."""
    for field in Party.__annotations__:
        header = "qm-" + field.replace("_", "-")
        ctx.headers.pop(header, None)
        if profile.get(field):
            ctx.headers[header] = profile[field]
