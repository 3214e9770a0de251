"""An account's month of usage, added up by meter.

Storage counts by its peak, but by its mean (rounded up) for Pelagio. Brightkiln counts each build's compute
in started minutes, and Pelagio and Osterwave leave out the half minute that each job takes to start. Fernhost
counts calls in started hundreds. Inkloom and Marrow leave out the ten calls that a collector makes for each
report. Everything else is a plain sum.
"""

from kit import Context, Json
from shared.amounts import divide_up
from shared.contracts import terms_of
from shared.documents import dump, filled, load, require, whole

BASE_UNITS = {
    "api_calls": "each",
    "storage": "mb",
    "compute": "s",
}


def meter_total(meter: str, quantities: list[int], tenant: str) -> int:
    if meter == "storage" and tenant == "pelagio":
        return divide_up(sum(quantities), len(quantities))
    if meter == "storage":
        return max(quantities)
    if meter == "compute" and tenant == "brightkiln":
        return sum(divide_up(seconds, 60) * 60 for seconds in quantities)
    if meter == "compute" and tenant in ("pelagio", "osterwave"):
        return max(sum(seconds - 30 for seconds in quantities), 0)
    if meter == "api_calls" and tenant == "fernhost":
        return divide_up(sum(quantities), 100) * 100
    if meter == "api_calls" and tenant in ("inkloom", "marrowlabs"):
        return max(sum(calls - 10 for calls in quantities), 0)
    return sum(quantities)


async def totals_from_events(ctx: Context, account: str, month: str, tenant: str) -> dict[str, int]:
    rows = await ctx.db.all(
        "SELECT meter, quantity FROM usage_events WHERE account_id = ? AND month = ?",
        account,
        month,
    )
    by_meter: dict[str, list[int]] = {}
    for row in rows:
        by_meter.setdefault(row["meter"], []).append(row["quantity"])
    return {meter: meter_total(meter, quantities, tenant) for meter, quantities in by_meter.items()}


def storage_aggregate(row: Json, tenant: str) -> int:
    if tenant == "pelagio":
        return divide_up(row["added"], row["events"])
    return int(row["peak"])


def compute_aggregate(row: Json, tenant: str) -> int:
    if tenant == "brightkiln":
        return int(row["minutes"] * 60)
    starting = 30 * row["events"] if tenant in ("pelagio", "osterwave") else 0
    return max(int(row["added"] - starting), 0)


def calls_aggregate(row: Json, tenant: str) -> int:
    if tenant == "fernhost":
        return divide_up(row["added"], 100) * 100
    own_calls = 10 * row["events"] if tenant in ("inkloom", "marrowlabs") else 0
    return max(int(row["added"] - own_calls), 0)


def chosen_aggregate(row: Json, tenant: str) -> int:
    if row["meter"] == "storage":
        return storage_aggregate(row, tenant)
    if row["meter"] == "compute":
        return compute_aggregate(row, tenant)
    return calls_aggregate(row, tenant)


async def totals_from_sql(ctx: Context, account: str, month: str, tenant: str) -> dict[str, int]:
    rows = await ctx.db.all(
        """SELECT meter, COUNT(*) AS events, SUM(quantity) AS added, MAX(quantity) AS peak,
                  SUM((quantity + 59) / 60) AS minutes
           FROM usage_events
           WHERE account_id = ? AND month = ?
           GROUP BY meter""",
        account,
        month,
    )
    return {row["meter"]: chosen_aggregate(row, tenant) for row in rows}


def contract_quantity(meter: str, total: int, tenant: str) -> int:
    step = terms_of(tenant).storage_block_mb if meter == "storage" else 1
    return total + -total % step


def rollup_document(totals: dict[str, int], tenant: str) -> Json:
    """Inkloom does not meter compute, though its SDK reports it."""
    meters = []
    for meter in sorted(totals):
        if meter == "compute" and tenant == "inkloom":
            continue
        meters.append(
            {
                "meter": meter,
                "quantity": contract_quantity(meter, totals[meter], tenant),
                "unit": BASE_UNITS[meter],
            }
        )
    return {"meters": meters}


async def write_rollup(ctx: Context, account: str, month: str, tenant: str, now: int) -> None:
    if ctx.flag("sql_rollups"):
        totals = await totals_from_sql(ctx, account, month, tenant)
    else:
        totals = await totals_from_events(ctx, account, month, tenant)
    await ctx.db.execute(
        "INSERT OR REPLACE INTO usage_rollups (account_id, month, tenant, document, updated_at) VALUES (?, ?, ?, ?, ?)",
        account,
        month,
        tenant,
        dump(rollup_document(totals, tenant)),
        now,
    )


def read_rollup(text: str, tenant: str) -> dict[str, int]:
    totals = {}
    for entry in load(text)["meters"]:
        meter, quantity = filled(entry, "meter"), whole(entry, "quantity")
        require(entry["unit"] == BASE_UNITS[meter], f"{meter} is not in its base unit")
        if meter == "compute":
            require(tenant != "inkloom", "compute is not metered for this tenant")
            require(tenant != "brightkiln" or quantity % 60 == 0, f"{quantity} s is not whole minutes")
        totals[meter] = quantity
    return totals
