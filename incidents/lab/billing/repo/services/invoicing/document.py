"""The invoice as the customer sees it. It is drawn up once, when the invoice is issued."""

from datetime import date

from kit import Json
from shared.amounts import display
from shared.contracts import terms_of
from shared.documents import filled, load, require, whole
from shared.party import Party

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


def is_printed(item: Json) -> bool:
    """Seats that the plan includes get no row."""
    if item["kind"] == "seats":
        return bool(item["amount"] > 0)
    return True


def item_row(item: Json, tenant: str) -> Json:
    text = item["description"]
    if terms_of(tenant).prints_in_capitals:
        text = text.upper()
    return {"text": text, "amount": item["amount"]}


def printed_levies(assessment: Json) -> list[Json]:
    levies: list[Json] = assessment["taxes"]
    if assessment["tax"] == 0:
        return []
    return levies


def tax_rows(assessment: Json) -> list[Json]:
    """Tax that the prices include is mentioned, and adds nothing."""
    rows = []
    for levy in printed_levies(assessment):
        text = f"{levy['name']} {levy['rate'] / 100:g}%"
        if assessment["inclusive"]:
            rows.append({"text": f"Includes {text}", "amount": 0})
        else:
            rows.append({"text": text, "amount": levy["amount"]})
    return rows


def footnotes(assessment: Json, party: Party) -> list[str]:
    """Auditors want a reason wherever no tax is charged."""
    if assessment["note"] is not None:
        return [assessment["note"]]
    is_waived = assessment["rate"] == 0 and party["tax_status"] == "exempt"
    return ["Exempt: certificate on file"] if is_waived else []


def buyer_block(party: Party) -> Json:
    if party["country"] in ("US", "CA"):
        return {"label": "Business no.", "number": party["tax_id"][2:]}
    return {"label": "Tax no.", "number": party["tax_id"]}


def invoice_document(facts: Json) -> Json:
    party, totals, assessment = facts["party"], facts["totals"], facts["assessment"]
    rows = [item_row(item, party["tenant"]) for item in facts["items"] if is_printed(item)]
    document: Json = {
        "title": title_of(totals["total"], party["country"]),
        "seller": terms_of(party["tenant"]).trading_name,
        "rows": rows + tax_rows(assessment) + adjustment_rows(totals),
        "total_text": display(totals["total"], totals["currency"], party["country"]),
        "notes": footnotes(assessment, party),
    }
    if totals["total"] > 0:
        document["pay_by"] = printed_date(facts["due_on"], party["country"])
    if party["tax_status"] == "business":
        document["buyer"] = buyer_block(party)
    return document


def read_buyer(document: Json, party: Party) -> str | None:
    """A business can't reclaim tax on an invoice that lacks its number."""
    if party["tax_status"] != "business":
        return None
    return f"{filled(document['buyer'], 'label')} {filled(document['buyer'], 'number')}"


def read_document(text: str, total: int, party: Party) -> Json:
    document = load(text)
    rows = [{"text": filled(row, "text"), "amount": whole(row, "amount")} for row in document["rows"]]
    added = sum(whole(row, "amount") for row in rows)
    require(added == total, f"rows add up to {added}, and the total is {total}")
    return {
        "title": filled(document, "title"),
        "seller": filled(document, "seller"),
        "buyer": read_buyer(document, party),
        "rows": rows,
        "total_text": filled(document, "total_text"),
        "pay_by": filled(document, "pay_by") if total > 0 else None,
        "notes": [note.strip() for note in document["notes"]],
    }
