from services.courier.envelopes import invoice_mail, language_of, reminder_mail, webhook

from tests.parties import party


def test_webhook_is_signed():
    assert webhook("invoice.issued", {}, party(), "k")["signature"].startswith("sha256=")


def test_english_by_default():
    assert language_of(party()) == "en"


def test_invoice_mail_shows_the_amount():
    invoice = {"number": "FH-1", "total": 1250, "currency": "USD"}
    assert invoice_mail(invoice, party())["fields"]["amount"] == "$12.50"


def test_a_decline_is_mailed_first():
    assert reminder_mail("inv_1", 0, party())["template"] == "payment-declined"
