"""Webhooks go to the tenant, and mail to the tenant's customer."""

import hmac
import json

from kit import Json
from shared.amounts import display, to_decimal

ENDPOINTS = {
    "fernhost": "https://hooks.fernhost.example/billing",
    "inkloom": "https://api.inkloom.example/quillmeter",
    "pelagio": "https://events.pelagio.example/v1/billing",
    "brightkiln": "https://brightkiln.example/webhooks/billing",
    "osterwave": "https://erp.osterwave.example/inbound",
    "marrowlabs": "https://finance.marrowlabs.example/hooks",
}
LANGUAGES = {
    "DE": "de",
    "CH": "de",
    "JP": "ja",
    "BH": "ar",
}
REMINDER_TEMPLATES = ("payment-declined", "first-reminder", "second-reminder", "final-notice")


def wants(tenant: str, event: str) -> bool:
    if tenant == "brightkiln" and event == "invoice.issued":
        # They poll for invoices, and asked us to stop.
        return False
    return tenant in ENDPOINTS


def event_name(event: str, tenant: str) -> str:
    """Osterwave's ERP knows only names like INVOICE_ISSUED."""
    if tenant == "osterwave":
        return event.replace(".", "_").upper()
    return event


def event_data(data: Json, tenant: str, currency: str) -> Json:
    """Marrow takes amounts as decimal text."""
    if tenant != "marrowlabs":
        return data
    converted = dict(data)
    for field in ("amount", "total", "price"):
        if field in converted:
            converted[field] = to_decimal(converted[field], currency)
    return converted


def signature(body: str, tenant: str, key_id: str) -> str:
    algorithm = "sha512" if tenant == "pelagio" else "sha256"
    signed = hmac.digest(f"{key_id}:{tenant}".encode(), body.encode(), algorithm)
    return f"{algorithm}={signed.hex()}"


def webhook(event: str, data: Json, party: Json, key_id: str) -> Json:
    tenant = party["tenant"]
    payload = {
        "type": event_name(event, tenant),
        "account": party["account"],
        "data": event_data(data, tenant, party["currency"]),
    }
    body = json.dumps(payload, sort_keys=True)
    return {"url": ENDPOINTS[tenant], "body": body, "signature": signature(body, tenant, key_id)}


def language_of(party: Json) -> str:
    if party["country"] == "CA" and party["region"].upper() == "QC":
        return "fr"
    return LANGUAGES.get(party["country"], "en")


def mail(template: str, party: Json, fields: Json) -> Json:
    return {
        "template": template,
        "recipient": party["account"],
        "language": language_of(party),
        "fields": fields,
    }


def invoice_mail(invoice: Json, party: Json) -> Json:
    template = "credit-note" if invoice["total"] < 0 else "invoice"
    amount = display(abs(invoice["total"]), invoice["currency"], party["country"])
    return mail(template, party, {"number": invoice["number"], "amount": amount})


def reminder_mail(invoice_id: str, reminder: int, party: Json) -> Json:
    step = min(reminder, len(REMINDER_TEMPLATES) - 1)
    return mail(REMINDER_TEMPLATES[step], party, {"invoice": invoice_id})
