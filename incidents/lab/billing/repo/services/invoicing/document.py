"""The invoice as the customer sees it. It is drawn up once, when the invoice is issued."""

from datetime import date

from kit import Json
from shared.amounts import display
from shared.contracts import terms_of
from shared.documents import filled, load, require, whole

DATE_FORMATS = {
    "US": "%m/%d/%Y",
    "DE": "%d.%m.%Y",
    "CH": "%d.%m.%Y",
    "JP": "%Y/%m/%d",
    "CA": "%Y-%m-%d",
}
TITLES = {
    "DE": "Rechnung",
    "IN": "Tax invoice",
    "BH": "Tax invoice",
    "JP": "Qualified invoice",
}


def printed_date(day: str, country: str) -> str:
    layout = DATE_FORMATS.get(country, "%d/%m/%Y")
    return date.fromisoformat(day).strftime(layout)


def title_of(total: int, country: str) -> str:
    if total < 0:
        return "Credit note"
    return TITLES.get(country, "Invoice")


def adjustment_rows(totals: Json) -> list[Json]:
    rows = []
    if totals["discount"] > 0:
        rows.append({"text": "Discount", "amount": -totals["discount"]})
    if totals["rounding"] != 0:
        rows.append({"text": "Rounding", "amount": totals["rounding"]})
    if totals["credit"] > 0:
        rows.append({"text": "Paid from credit", "amount": -totals["credit"]})
    return rows


def tax_rows(assessment: Json) -> list[Json]:
    """Tax that the prices include is mentioned, and adds nothing."""
    rows = []
    for levy in assessment["taxes"]:
        text = f"{levy['name']} {levy['rate'] / 100:g}%"
        if assessment["inclusive"]:
            rows.append({"text": f"Includes {text}", "amount": 0})
        else:
            rows.append({"text": text, "amount": levy["amount"]})
    return rows


def invoice_document(facts: Json) -> Json:
    party, totals, assessment = facts["party"], facts["totals"], facts["assessment"]
    rows = [{"text": item["description"], "amount": item["amount"]} for item in facts["items"]]
    document = {
        "title": title_of(totals["total"], party["country"]),
        "seller": terms_of(party["tenant"]).trading_name,
        "rows": rows + tax_rows(assessment) + adjustment_rows(totals),
        "total_text": display(totals["total"], totals["currency"], party["country"]),
        "notes": [],
    }
    if totals["total"] > 0:
        document["pay_by"] = printed_date(facts["due_on"], party["country"])
    if assessment["note"] is not None:
        document["notes"] = [assessment["note"]]
    return document


def read_document(text: str, total: int) -> Json:
    document = load(text)
    rows = [{"text": filled(row, "text"), "amount": whole(row, "amount")} for row in document["rows"]]
    added = sum(whole(row, "amount") for row in rows)
    require(added == total, f"rows add up to {added}, and the total is {total}")
    return {
        "title": filled(document, "title"),
        "seller": filled(document, "seller"),
        "rows": rows,
        "total_text": filled(document, "total_text"),
        "pay_by": filled(document, "pay_by") if total > 0 else None,
        "notes": [note.strip() for note in document["notes"]],
    }
