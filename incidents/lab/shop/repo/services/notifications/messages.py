"""The wording of messages. Subjects are translated, and bodies are not yet."""

from datetime import date

from kit import Json
from shared.clock import format_date
from shared.money import format_money
from shared.tenants import order_number

LANGUAGES = {"DE": "de", "CH": "de", "JP": "ja"}
SUBJECTS = {
    "en": {
        "placed": "Your order",
        "shipped": "On its way",
        "cancelled": "Cancelled",
        "returned": "Your return",
    },
    "de": {
        "placed": "Ihre Bestellung",
        "shipped": "Unterwegs",
        "cancelled": "Storniert",
        "returned": "Ihre Retoure",
    },
    "ja": {"placed": "ご注文", "shipped": "発送のお知らせ", "cancelled": "キャンセル", "returned": "返品"},
}
OWN_SENDERS = {"brightkiln": "studio@brightkiln.example", "paperlark": "post@paperlark.example"}


def reader_language(event: Json) -> str:
    return event.get("language") or LANGUAGES.get(event["country"], "en")


def subject_line(kind: str, event: Json) -> str:
    language = reader_language(event)
    return f"{SUBJECTS[language][kind]}: {order_number(event['tenant'], event['id'])}"


def wants_email(kind: str, event: Json) -> bool:
    if kind == "shipped" and event["plan"] == "business":
        return False  # Buyers asked for fewer emails. It is still in their inbox.
    return bool(event["email"])


def addressee(event: Json) -> str:
    """Postwren takes no capitals."""
    written: str = event["email"]
    return written.casefold()


def envelope(event: Json) -> Json:
    sender = OWN_SENDERS.get(event["tenant"], f"{event['tenant']}@mail.tarnwick.example")
    return {"from": sender, "to": addressee(event), "language": reader_language(event)}


def shown_date(iso: str, country: str) -> str:
    return format_date(date.fromisoformat(iso), country)


def payment_sentence(order: Json) -> str:
    payment, currency, country = order["payment"], order["currency"], order["country"]
    total = format_money(order["total"], currency, country)
    if payment["method"] == "bank_transfer":
        return (
            f"Please send {total} by {shown_date(payment['due'], country)}, quoting {payment['reference']}."
        )
    if payment["method"] == "invoice":
        return f"{total} is due on {shown_date(payment['due'], country)}."
    if payment["method"] == "instalments":
        first = format_money(payment["charged"], currency, country)
        return f"You paid {first} of {total}, and {len(payment['later'])} payments follow."
    return f"You paid {total}."


def placed_text(order: Json) -> str:
    if order["delivery"] == "download":
        return f"{payment_sentence(order)} Your downloads are in your account."
    return f"{payment_sentence(order)} Expect it on {shown_date(order['arrives'], order['country'])}."


def shipped_text(shipment: Json) -> str:
    day = shown_date(shipment["arrives"], shipment["country"])
    if shipment["delivery"] == "pickup":
        return f"You can collect it from {day}."
    if shipment["delivery"] == "locker":
        return f"Parcel {shipment['code']} reaches the locker on {day}. We will text you its code."
    return f"Parcel {shipment['code']} arrives on {day}."


def refund_text(order: Json) -> str:
    refund = order["refund"]
    amount = format_money(refund["amount"], order["currency"], order["country"])
    if refund["days"] == 0:
        return f"We have credited {amount} to your account."
    return f"{amount} will be back with you within {refund['days']} days."
