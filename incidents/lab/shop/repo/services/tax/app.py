"""Sales tax and VAT, on each line's price after discounts."""

from kit import Context, Json, Request, Service
from shared.money import to_usd
from shared.shopper import shopper_of

from services.tax.rates import UNTAXED_SCHEMES, line_rates, rate_class, rate_on_fees, tax_on, tax_scheme

service = Service()


@service.route("POST", "/assess")
async def assess(ctx: Context, request: Request) -> Json:
    shopper = shopper_of(ctx)
    sale = request.body
    region = sale["region"]
    scheme = tax_scheme(shopper.country, shopper.plan, sale.get("vat_id"))
    if sale["export"]:
        scheme = "none"
    if scheme in UNTAXED_SCHEMES:
        rates, fee_rate = [0 for _ in sale["lines"]], 0
    else:
        classed = [{"kind": line["kind"], "tax_class": rate_class(line)} for line in sale["lines"]]
        rates = line_rates(ctx, classed, shopper.country, region)
        fee_rate = rate_on_fees(rates, shopper.country, region)
    taxes = [
        tax_on(line["net"], rate, shopper.country) for line, rate in zip(sale["lines"], rates, strict=True)
    ]
    fee_tax = tax_on(sale["fees"], fee_rate, shopper.country)
    ctx.log.info(
        "tax assessed",
        customer_id=shopper.customer_id,
        scheme=scheme,
        region=region,
        net=sum(line["net"] for line in sale["lines"]),
        rate=max(rates),
        on_goods=sum(taxes),
        on_fees=fee_tax,
    )
    ctx.metrics.observe(
        "tax_usd", to_usd(sum(taxes) + fee_tax, shopper.currency) / 100, country=shopper.country
    )
    return {"lines": taxes, "fees": fee_tax, "scheme": scheme}
