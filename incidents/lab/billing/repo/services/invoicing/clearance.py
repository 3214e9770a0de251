"""Some tax authorities must see an invoice before its customer does. Fiscora files it for us."""

from kit import Context, Json
from shared.amounts import to_decimal
from shared.party import Party

SCHEMES = {
    "IN": "in-irn",
    "BH": "bh-vat",
    "DE": "de-b2b",
}


def needs_clearance(party: Party, subtotal: int) -> bool:
    """Every sale in Bahrain, and sales to businesses in India and Germany."""
    if subtotal == 0 or party["country"] not in SCHEMES:
        return False
    return party["country"] == "BH" or party["tax_status"] == "business"


def net_of_tax(totals: Json, inclusive: bool) -> int:
    net = int(totals["subtotal"] - totals["discount"])
    if inclusive:
        net -= totals["tax"]
    return net


def counterparty(assessment: Json, party: Party) -> str:
    number: str = assessment["buyer"] or party["tax_id"]
    return number


def filing(number: str, totals: Json, assessment: Json, party: Party) -> Json:
    """Credit notes are filed with positive figures."""
    currency = totals["currency"]
    gross = totals["total"] + totals["credit"] - totals["rounding"]
    form = {
        "scheme": SCHEMES[party["country"]],
        "number": number,
        "kind": "credit_note" if totals["subtotal"] < 0 else "invoice",
        "currency": currency,
        "net": to_decimal(abs(net_of_tax(totals, assessment["inclusive"])), currency),
        "tax": to_decimal(abs(totals["tax"]), currency),
        "gross": to_decimal(abs(gross), currency),
    }
    if party["tax_status"] == "business":
        form["buyer"] = counterparty(assessment, party)
    return form


async def clear(ctx: Context, number: str, totals: Json, assessment: Json, party: Party) -> None:
    if not needs_clearance(party, totals["subtotal"]):
        return
    await ctx.call("fiscora", "POST", "/v2/filings", filing(number, totals, assessment, party))
    ctx.metrics.count("invoices_cleared_total", country=party["country"])
