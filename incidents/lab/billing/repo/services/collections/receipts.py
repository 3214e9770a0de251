"""The receipt is drawn up when a payment is taken, and shown unchanged ever after."""

from kit import Json
from shared.amounts import display
from shared.documents import day_in, filled, load, require, whole

from services.collections.fees import creditor_reference

METHOD_LABELS = {
    "card": "Card",
    "corporate_card": "Corporate card",
    "prepaid_card": "Prepaid card",
    "wallet": "Wallet",
    "direct_debit": "Direct debit",
    "bank_transfer": "Bank transfer",
}


def paid_with(method: str, instrument: str) -> str:
    label = METHOD_LABELS[method]
    if method in ("wallet", "bank_transfer"):
        return label
    return f"{label} ending {instrument[-4:]}"


def receipt_parts(payment: Json) -> list[Json]:
    principal = payment["amount"] - payment["surcharge"] - payment["late_fee"]
    parts = [{"text": f"Invoice {payment['invoice_number']}", "amount": principal}]
    if payment["surcharge"] > 0:
        parts.append({"text": "Payment surcharge", "amount": payment["surcharge"]})
    if payment["late_fee"] > 0:
        parts.append({"text": "Late fee", "amount": payment["late_fee"]})
    return parts


def mandate_hint(instrument: str) -> str:
    """Enough for the payer to recognise it."""
    return f"****{instrument[-4:]}" if len(instrument) > 4 else instrument


def debit_details(payment: Json) -> Json:
    return {"mandate": mandate_hint(payment["instrument"]), "collected_on": payment["value_date"]}


def receipt_document(payment: Json) -> Json:
    document = {
        "paid_with": paid_with(payment["method"], payment["instrument"]),
        "parts": receipt_parts(payment),
        "amount_text": display(payment["amount"], payment["currency"], payment["country"]),
    }
    if payment["method"] == "bank_transfer":
        document["reference"] = creditor_reference(payment["invoice_number"])
    if payment["method"] == "direct_debit":
        document.update(debit_details(payment))
    return document


def dated(document: Json, payment: Json) -> Json:
    """Our first receipts had no day on them."""
    return {"collected_on": payment["value_date"], **document}


def redacted(text: str) -> str:
    """Every role can read receipts, so they show no bank details."""
    if text.isalnum():
        return text[-4:].rjust(8, "*")
    return text


def read_receipt(payment: Json) -> Json:
    document = load(payment["receipt"])
    added = sum(whole(part, "amount") for part in document["parts"])
    require(added == payment["amount"], f"parts add up to {added}, and {payment['amount']} was paid")
    receipt = {
        "paid_with": filled(document, "paid_with"),
        "parts": document["parts"],
        "amount_text": filled(document, "amount_text"),
    }
    if payment["method"] == "bank_transfer":
        receipt["reference"] = filled(document, "reference")
    if payment["method"] == "direct_debit":
        receipt["collected_on"] = day_in(dated(document, payment), "collected_on").isoformat()
        receipt["mandate"] = redacted(filled(document, "mandate"))
    return receipt
