"""The journal, and each account's statement from it."""

from kit import Context, Json, Request, Service
from shared.amounts import display
from shared.documents import dump, load
from shared.party import party_of
from shared.periods import epoch, hours_ago

from services.ledger.postings import book_total, entry_document, read_postings

service = Service()


async def post(ctx: Context, kind: str, source_id: str, event: Json) -> None:
    """An entry has its source's id, so an event that comes twice is booked once."""
    await ctx.db.execute(
        "INSERT OR IGNORE INTO journal (id, account_id, kind, event, entry, posted_at) VALUES (?, ?, ?, ?, ?, ?)",
        source_id,
        event["party"]["account"],
        kind,
        dump(event),
        dump(entry_document(kind, event)),
        epoch(ctx.now),
    )
    ctx.metrics.count("journal_entries_total", kind=kind)


@service.consumer("invoice.issued")
async def book_invoice(ctx: Context, message: Json) -> None:
    await post(ctx, "invoice", message["invoice"]["id"], message)


@service.consumer("payment.settled")
async def book_payment(ctx: Context, message: Json) -> None:
    await post(ctx, "payment", message["payment"]["id"], message)


@service.consumer("payment.refunded")
async def book_refund(ctx: Context, message: Json) -> None:
    await post(ctx, "refund", message["refund"]["id"], message)


def statement_line(row: Json) -> Json:
    postings = read_postings(row["entry"])
    return {"id": row["id"], "kind": row["kind"], "amount": book_total(postings, "receivable")}


def receivable_movement(row: Json) -> int:
    """A refund leaves what the customer owes as it was."""
    postings = read_postings(row["entry"])
    if row["kind"] == "refund":
        return 0
    return book_total(postings, "receivable")


def lines_with_balance(rows: list[Json]) -> tuple[list[Json], int]:
    lines = []
    balance = 0
    for row in rows:
        amount = receivable_movement(row)
        balance += amount
        lines.append({"id": row["id"], "kind": row["kind"], "amount": amount})
    return lines, balance


def balance_label(balance: int, currency: str, country: str) -> str:
    if balance < 0:
        return f"{display(-balance, currency, country)} in your favour"
    return f"{display(balance, currency, country)} due"


@service.route("GET", "/statement")
async def statement(ctx: Context, request: Request) -> Json:
    party = party_of(ctx)
    rows = await ctx.db.all(
        "SELECT id, kind, entry FROM journal WHERE account_id = ? ORDER BY posted_at, kind, id",
        party["account"],
    )
    if ctx.flag("running_balance"):
        lines, balance = lines_with_balance(rows)
    else:
        lines = [statement_line(row) for row in rows]
        balance = sum(line["amount"] for line in lines)
    label = balance_label(balance, party["currency"], party["country"])
    lines = lines[-ctx.setting("statement.shown_entries") :]
    ctx.log.info(
        "statement served", account=party["account"], entries=len(lines), balance=balance, label=label
    )
    ctx.metrics.observe("statement_balance_minor", balance, currency=party["currency"])
    return {"currency": party["currency"], "entries": lines, "balance": balance, "label": label}


@service.job("check-journal")
async def check_journal(ctx: Context) -> None:
    """Reads the newest entries as a statement would, and so fails on one that does not balance."""
    rows = await ctx.db.all(
        "SELECT entry FROM journal ORDER BY posted_at DESC LIMIT ?", ctx.setting("check.entries")
    )
    postings = sum(len(read_postings(row["entry"])) for row in rows)
    ctx.log.info("journal checked", entries=len(rows), postings=postings)


@service.job("repost-journal")
async def repost_journal(ctx: Context) -> None:
    since = hours_ago(ctx.now, ctx.setting("rebuild.hours"))
    rows = await ctx.db.all(
        "SELECT id, kind, event FROM journal WHERE posted_at >= ? AND event IS NOT NULL", since
    )
    for row in rows:
        entry = entry_document(row["kind"], load(row["event"]))
        await ctx.db.execute("UPDATE journal SET entry = ? WHERE id = ?", dump(entry), row["id"])
    ctx.log.info("journal reposted", entries=len(rows))
