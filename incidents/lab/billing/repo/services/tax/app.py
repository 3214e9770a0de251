from kit import Context, HttpError, Json, Request, Service
from shared.party import Party, party_of

from services.tax.rules import (
    Levy,
    assess,
    is_exempt,
    is_reverse_charged,
    legal_note,
    levies_by_country,
    levies_from_table,
    owed,
    reported_number,
    taxing_region,
)

service = Service()


def levies_for(ctx: Context, place: str, party: Party) -> list[Levy]:
    if is_exempt(party) or is_reverse_charged(party):
        return []
    region = place.upper()
    if ctx.flag("levy_table"):
        return levies_from_table(party["country"], region)
    return levies_by_country(party["country"], region)


def quotes_inclusive(basis: str, party: Party) -> bool:
    """North American prices never include tax, whatever the tenant prefers."""
    if party["country"] in ("US", "CA"):
        return False
    return basis == "gross"


def check_rate(rate: int, highest: int) -> None:
    """A mistyped rate must not reach an invoice."""
    if rate > highest:
        raise HttpError(422, "implausible_tax_rate")


@service.route("POST", "/assessments")
async def create_assessment(ctx: Context, request: Request) -> Json:
    party, amount = party_of(ctx), request.body["amount"]
    inclusive = quotes_inclusive(request.body["basis"], party)
    levies = levies_for(ctx, taxing_region(request.body, party), party)
    taxes = assess(amount, levies, inclusive, party["country"])
    tax = sum(levy["amount"] for levy in taxes)
    rate = sum(levy["rate"] for levy in taxes)
    check_rate(rate, ctx.setting("rates.highest_bps"))
    ctx.log.info(
        "tax assessed",
        account=party["account"],
        taxable=amount,
        levies="+".join(levy["name"] for levy in taxes),
        rate_bps=rate,
        tax=tax,
        region=party["region"],
        inclusive=inclusive,
    )
    ctx.metrics.observe("tax_rate_bps", rate, country=party["country"])
    return {
        "taxes": owed(taxes, amount),
        "rate": rate,
        "tax": tax,
        "inclusive": inclusive,
        "note": legal_note(party),
        "buyer": reported_number(party),
    }
