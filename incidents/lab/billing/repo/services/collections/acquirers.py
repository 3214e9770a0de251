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
    """Acquirers take 22 characters, and half a word looks like fraud to a cardholder."""
    if len(descriptor) > 22:
        return descriptor[:22].rpartition(" ")[0]
    return descriptor


def purchase_details(invoice: Json) -> Json:
    details: Json = invoice["expense_data"] or {"order": invoice["number"], "tax": invoice["tax"]}
    return details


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
        charge["purchase"] = purchase_details(invoice)
    if country == "IN" and RAILS[method] == "card":
        # Recurring card payments there need a mandate with a ceiling.
        charge["mandate_ceiling"] = payment["amount"] * 2
    return charge


def card_fields(payment: Json, invoice: Json, country: str) -> Json:
    fields: Json = {"rail": "card"}
    if payment["method"] == "corporate_card":
        fields["purchase"] = purchase_details(invoice)
    if country == "IN":
        fields["mandate_ceiling"] = 2 * payment["amount"]
    return fields


def debit_fields(currency: str) -> Json:
    return {"rail": "debit", "scheme": DEBIT_SCHEMES.get(currency, "local")}


def rail_fields(payment: Json, invoice: Json, country: str) -> Json:
    if payment["method"] == "wallet":
        return {"rail": "wallet"}
    if payment["method"] == "direct_debit":
        return debit_fields(payment["currency"])
    return card_fields(payment, invoice, country)


def charge_by_rail(payment: Json, invoice: Json, country: str) -> Json:
    return {
        **rail_fields(payment, invoice, country),
        **{field: payment[field] for field in ("amount", "currency")},
        "reference": payment["id"],
        "source": payment["instrument"],
        "country": country,
        "descriptor": short_descriptor(invoice["descriptor"]),
    }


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
    if ctx.flag("rail_charges"):
        body = charge_by_rail(payment, invoice, country)
    else:
        body = corvopay_charge(payment, invoice, country)
    charge = await ctx.call("corvopay", "POST", "/v3/charges", body)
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
