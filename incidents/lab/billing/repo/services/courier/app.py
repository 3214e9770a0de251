from kit import Context, Json, Service

from services.courier.envelopes import invoice_mail, reminder_mail, wants, webhook

service = Service()


async def send_webhook(ctx: Context, event: str, data: Json, party: Json) -> None:
    if not wants(party["tenant"], event):
        return
    envelope = webhook(event, data, party, ctx.setting("webhooks.signing_key_id"))
    await ctx.call("relaymoth", "POST", "/v1/webhooks", envelope)
    ctx.metrics.count("webhooks_sent_total", tenant=party["tenant"])


async def send_mail(ctx: Context, letter: Json) -> None:
    await ctx.call("relaymoth", "POST", "/v1/mail", letter)
    ctx.log.info(
        "mail sent", account=letter["recipient"], template=letter["template"], language=letter["language"]
    )
    ctx.metrics.count("mail_sent_total", template=letter["template"])


@service.consumer("subscription.changed")
async def on_subscription_changed(ctx: Context, message: Json) -> None:
    await send_webhook(ctx, "subscription.changed", message["subscription"], message["party"])


@service.consumer("invoice.issued")
async def on_invoice_issued(ctx: Context, message: Json) -> None:
    await send_webhook(ctx, "invoice.issued", message["invoice"], message["party"])
    await send_mail(ctx, invoice_mail(message["invoice"], message["party"]))


@service.consumer("payment.settled")
async def on_payment_settled(ctx: Context, message: Json) -> None:
    await send_webhook(ctx, "payment.settled", message["payment"], message["party"])


@service.consumer("payment.overdue")
async def on_payment_overdue(ctx: Context, message: Json) -> None:
    await send_mail(ctx, reminder_mail(message["invoice"], message["reminder"], message["party"]))
