from kit import Context, Json, Request, Service
from shared.contracts import terms_of
from shared.party import Party, party_of

from services.tax.rules import (
    Levy,
    assess,
    is_exempt,
    is_reverse_charged,
    legal_note,
    levies_by_country,
    levies_from_table,
    registration,
)

service = Service()


def levies_for(ctx: Context, party: Party) -> list[Levy]:
    if is_exempt(party) or is_reverse_charged(party):
        return []
    region = party["region"].upper()
    if ctx.flag("levy_table"):
        return levies_from_table(party["country"], region)
    return levies_by_country(party["country"], region)


def quotes_inclusive(party: Party) -> bool:
    """North American prices never include tax, whatever the tenant prefers."""
    if party["country"] in ("US", "CA"):
        return False
    return terms_of(party["tenant"]).prices_include_tax


@service.route("POST", "/assessments")
async def create_assessment(ctx: Context, request: Request) -> Json:
    party, amount = party_of(ctx), request.body["amount"]
    inclusive = quotes_inclusive(party)
    taxes = assess(amount, levies_for(ctx, party), inclusive, party["country"])
    tax = sum(levy["amount"] for levy in taxes)
    rate = sum(levy["rate"] for levy in taxes)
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
        "taxes": taxes,
        "tax": tax,
        "inclusive": inclusive,
        "note": legal_note(party),
        "buyer": registration(party),
    }
