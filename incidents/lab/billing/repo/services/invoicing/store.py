from kit import Context, HttpError, Json
from shared.cursors import rows_after
from shared.documents import dump
from shared.keys import placeholders

SUMMARY = "id, number, status, currency, total, issued_at, due_on"


async def find_invoice(ctx: Context, invoice_id: str, account: str) -> Json | None:
    return await ctx.db.one(
        f"SELECT {SUMMARY}, tax, facts, document FROM invoices WHERE id = ? AND account_id = ?",
        invoice_id,
        account,
    )


async def load_invoice(ctx: Context, invoice_id: str, account: str) -> Json:
    invoice = await find_invoice(ctx, invoice_id, account)
    if invoice is None:
        raise HttpError(404, "no_such_invoice")
    return invoice


async def insert_invoice(ctx: Context, invoice: Json, facts: Json, document: Json) -> int:
    return await ctx.db.execute(
        """INSERT OR IGNORE INTO invoices
               (id, account_id, number, status, currency, total, tax, issued_at, due_on, facts, document)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        invoice["id"],
        facts["party"]["account"],
        invoice["number"],
        invoice["status"],
        invoice["currency"],
        invoice["total"],
        facts["totals"]["tax"],
        invoice["issued_at"],
        invoice["due_on"],
        dump(facts),
        dump(document),
    )


async def available_credit(ctx: Context, account: str) -> int:
    row = await ctx.db.one("SELECT amount FROM credit_balances WHERE account_id = ?", account)
    if row is None:
        return 0
    return int(row["amount"])


async def spend_credit(ctx: Context, account: str, amount: int) -> None:
    spent = await ctx.db.execute(
        "UPDATE credit_balances SET amount = amount - ? WHERE account_id = ? AND amount >= ?",
        amount,
        account,
        amount,
    )
    if spent == 0:
        raise HttpError(409, "credit_already_spent")


def is_shown(invoice: Json, tenant: str) -> bool:
    """Void invoices are hidden, except from Marrow's customers, whose auditors want unbroken numbers."""
    return invoice["status"] != "void" or tenant == "marrowlabs"


async def page_by_scan(ctx: Context, account: str, tenant: str, cursor: str | None, limit: int) -> list[Json]:
    rows = await ctx.db.all(
        f"SELECT {SUMMARY} FROM invoices WHERE account_id = ? ORDER BY issued_at DESC, id DESC", account
    )
    shown = [row for row in rows_after(rows, cursor) if is_shown(row, tenant)]
    return shown[: limit + 1]


def shown_statuses(tenant: str) -> list[str]:
    statuses = ["open", "paid", "credited"]
    if tenant == "marrowlabs":
        statuses.append("void")
    return statuses


async def page_by_key(ctx: Context, account: str, tenant: str, cursor: str | None, limit: int) -> list[Json]:
    statuses = shown_statuses(tenant)
    conditions = f"account_id = ? AND status IN ({placeholders(len(statuses))})"
    parameters = [account, *statuses]
    if cursor is not None:
        conditions += " AND (issued_at, id) < (SELECT issued_at, id FROM invoices WHERE id = ?)"
        parameters.append(cursor)
    return await ctx.db.all(
        f"SELECT {SUMMARY} FROM invoices WHERE {conditions} ORDER BY issued_at DESC, id DESC LIMIT ?",
        *parameters,
        limit + 1,
    )


async def purchase_orders(ctx: Context, invoice_ids: list[str]) -> dict[str, str]:
    if not invoice_ids:
        return {}
    rows = await ctx.db.all(
        f"SELECT invoice_id, reference FROM purchase_orders WHERE invoice_id IN ({placeholders(len(invoice_ids))})",
        *invoice_ids,
    )
    return {row["invoice_id"]: row["reference"] for row in rows}


async def invoice_rows(ctx: Context, account: str, tenant: str, cursor: str | None, limit: int) -> list[Json]:
    """Newest first, with one row more than the page if there is one."""
    if ctx.flag("keyset_pages"):
        return await page_by_key(ctx, account, tenant, cursor, limit)
    return await page_by_scan(ctx, account, tenant, cursor, limit)
