"""Corvopay takes our payments. Sableway is the stand-by: see `runbooks/acquirer-failover.md`."""

from kit import Context, Json
from shared.amounts import to_decimal

RAILS = {
    "card": "card",
    "corporate_card": "card",
    "prepaid_card": "card",
    "wallet": "wallet",
    "direct_debit": "debit",
}
DEBIT_SCHEMES = {
    "EUR": "sepa",
    "GBP": "bacs",
    "USD": "ach",
    "CAD": "pad",
}


def short_descriptor(descriptor: str) -> str:
    return descriptor[:22].strip()


def corvopay_charge(payment: Json, invoice: Json, country: str) -> Json:
    method = payment["method"]
    charge = {
        "reference": payment["id"],
        "rail": RAILS[method],
        "source": payment["instrument"],
        "amount": payment["amount"],
        "currency": payment["currency"],
        "country": country,
        "descriptor": short_descriptor(invoice["descriptor"]),
    }
    if method == "direct_debit":
        charge["scheme"] = DEBIT_SCHEMES.get(payment["currency"], "local")
    if method == "corporate_card":
        charge["purchase"] = {"order": invoice["number"], "tax": invoice["tax"]}
    if country == "IN" and RAILS[method] == "card":
        # Recurring card payments there need a mandate with a ceiling.
        charge["mandate_ceiling"] = payment["amount"] * 2
    return charge


def sableway_sale(payment: Json, invoice: Json) -> Json:
    return {
        "merchant_ref": payment["id"],
        "token": payment["instrument"],
        "value": to_decimal(payment["amount"], payment["currency"]),
        "ccy": payment["currency"].lower(),
        "narrative": short_descriptor(invoice["descriptor"]),
    }


async def take_payment(ctx: Context, payment: Json, invoice: Json, country: str) -> tuple[str, str | None]:
    """The acquirer's reference, and the reason if it declined. Both acquirers ignore a repeated reference."""
    if ctx.flag("standby_acquirer"):
        sale = await ctx.call("sableway", "POST", "/api/sales", sableway_sale(payment, invoice))
        return sale["sale_id"], None if sale["result"] == "OK" else sale["result"].lower()
    charge = await ctx.call("corvopay", "POST", "/v3/charges", corvopay_charge(payment, invoice, country))
    return charge["id"], charge.get("decline_code")


async def give_back(ctx: Context, refund_id: str, payment: Json, amount: int, reason: str) -> None:
    """Payments sit in one token vault, so either acquirer can refund any of them."""
    currency = payment["currency"]
    if ctx.flag("standby_acquirer"):
        credit = {"merchant_ref": refund_id, "value": to_decimal(amount, currency), "ccy": currency.lower()}
        await ctx.call("sableway", "POST", "/api/credits", credit)
        return
    refund = {
        "reference": refund_id,
        "charge": payment["acquirer_ref"],
        "amount": amount,
        "currency": currency,
        "reason": reason,
    }
    await ctx.call("corvopay", "POST", "/v3/refunds", refund)
