"""A receipt is drawn up once, at checkout, so that it stays as it was issued. Its rows add up to the total."""

import json
from datetime import date

from kit import Json
from shared.checks import check_fields
from shared.clock import format_date, local_date
from shared.money import format_money

TAX_LABELS = {"vat": "VAT", "sales_tax": "Sales tax", "gst": "GST", "consumption_tax": "Consumption tax"}
TENDER_LABELS = {
    "card": "Card",
    "wallet": "Wallet",
    "invoice": "On account",
    "bank_transfer": "Bank transfer",
}
RECEIPT_FIELDS: dict[str, type] = {"title": str, "issued": str, "rows": list, "tenders": list, "notes": list}
BUYER_FIELDS: dict[str, type] = {"role": str, "account": str}
ROW_FIELDS: dict[str, type] = {"label": str, "amount": int}


def receipt_title(order: Json) -> str:
    if order["payment_method"] == "bank_transfer":
        return "Pro forma invoice"
    if order["plan"] == "business" or order["country"] == "AU":
        return "Tax invoice"
    return "Receipt"


def goods_row(line: Json) -> Json:
    if line["kind"] == "digital":
        return {"label": f"{line['sku']} (licence)", "amount": line["amount"]}
    return {"label": f"{line['quantity']} x {line['sku']}", "amount": line["amount"]}


def charge_rows(order: Json) -> list[Json]:
    rows = []
    if order["discount"]:
        label = "Staff discount" if order["plan"] == "staff" else "Discount"
        rows.append({"label": label, "amount": -order["discount"]})
    if order["shipping"]:
        rows.append({"label": "Shipping", "amount": order["shipping"]})
    if order["wrapping"]:
        rows.append({"label": "Gift wrapping", "amount": order["wrapping"]})
    return rows


def tax_rows(order: Json) -> list[Json]:
    if order["tax_scheme"] in ("none", "reverse_charge"):
        return []
    return [{"label": TAX_LABELS.get(order["tax_scheme"]), "amount": order["tax"]}]


def rounding_rows(order: Json) -> list[Json]:
    exact = order["subtotal"] - order["discount"] + order["shipping"] + order["wrapping"] + order["tax"]
    if order["total"] == exact:
        return []
    return [{"label": "Rounding", "amount": order["total"] - exact}]


def receipt_notes(order: Json) -> list[str]:
    details = json.loads(order["details"])
    notes = []
    if order["tax_scheme"] == "reverse_charge":
        notes.append(f"Reverse charge: VAT is due from {details['contact']['vat_id']}")
    if order["payment_method"] in ("invoice", "bank_transfer"):
        notes.append(f"Payable by {details['payment']['due']}")
    if order["tenant"] == "voltnest" and order["country"] in ("DE", "GB"):
        notes.append("We take back old electrical goods free of charge")
    return notes


def tender_rows(order: Json) -> list[Json]:
    """How the total is paid."""
    method = order["payment_method"]
    if method not in ("gift_card", "instalments"):
        return [{"label": TENDER_LABELS.get(method), "amount": order["total"]}]
    now = json.loads(order["details"])["payment"]["charged"]
    return [{"label": "Card", "amount": now}, remainder_row(method, order["total"] - now)]


def remainder_row(method: str, amount: int) -> Json:
    if method == "gift_card":
        return {"label": "Gift card", "amount": amount}
    return {"label": "Later instalments", "amount": amount}


def buyer_block(order: Json) -> Json:
    if order["plan"] == "business":
        return {"role": "Trade customer", "account": order["customer_id"]}
    return {"role": "Customer", "account": ""}


def goods_notice(line: Json) -> str | None:
    if line["kind"] == "digital":
        return "Downloads can't be returned unless faulty"
    return "Food can't be returned unless faulty" if line["tax_class"] == "food" else None


def goods_notices(lines: list[Json]) -> list[str]:
    notices: list[str] = []
    for notice in filter(None, map(goods_notice, lines)):
        if notice in notices:
            continue
        notices.append(notice)
    return notices


def build_receipt(order: Json, lines: list[Json]) -> Json:
    rows = [goods_row(line) for line in lines] + charge_rows(order) + tax_rows(order) + rounding_rows(order)
    issued = local_date(order["placed_at"], order["country"])
    return {
        "title": receipt_title(order),
        "issued": issued.isoformat(),
        "rows": rows,
        "tenders": tender_rows(order),
        "buyer": buyer_block(order),
        "notes": receipt_notes(order) + goods_notices(lines),
    }


def parse_receipt(stored: str) -> Json:
    receipt = check_fields(json.loads(stored), RECEIPT_FIELDS)
    check_fields(receipt["buyer"], BUYER_FIELDS)
    for row in (*receipt["rows"], *receipt["tenders"]):
        check_fields(row, ROW_FIELDS)
    return receipt


def small_print(notes: list[str]) -> list[str]:
    return list(dict.fromkeys(notes)) if len(notes) > 1 else notes


def receipt_view(receipt: Json, order: Json) -> Json:
    currency, country = order["currency"], order["country"]
    added = sum(row["amount"] for row in receipt["rows"])
    if added != order["total"]:
        raise ValueError(f"receipt rows add up to {added}, and the order to {order['total']}")
    return {
        "title": receipt["title"],
        "status": order["status"],
        "issued": format_date(date.fromisoformat(receipt["issued"]), country),
        "rows": [[row["label"], format_money(row["amount"], currency, country)] for row in receipt["rows"]],
        "paid_with": [row["label"] for row in receipt["tenders"]],
        "buyer": receipt["buyer"]["role"],
        "notes": small_print(receipt["notes"]),
        "total": order["total"],
        "total_text": format_money(order["total"], currency, country),
        "currency": currency,
    }
