"""The rows of a cart. Prices are not stored: the catalog is asked each time."""

from kit import Context, Json
from shared.checks import found, require
from shared.clock import stamp
from shared.money import format_money
from shared.paging import batches
from shared.shopper import Shopper


def wanted_item(sent: Json, most: int) -> Json:
    sku = sent["sku"]
    require(sku, "missing_sku")
    wanted = sent.get("quantity", 1)
    quantity = min(wanted, most)
    require(quantity >= 0, "bad_quantity")
    return {"sku": sku, "quantity": quantity}


async def save_item(ctx: Context, customer_id: str, item: Json) -> None:
    if item["quantity"] == 0:
        await ctx.db.execute(
            "DELETE FROM cart_items WHERE customer_id = ? AND sku = ?", customer_id, item["sku"]
        )
        return
    await ctx.db.execute(
        "INSERT OR REPLACE INTO cart_items (customer_id, sku, quantity, updated_at) VALUES (?, ?, ?, ?)",
        customer_id,
        item["sku"],
        item["quantity"],
        stamp(ctx.now),
    )


async def load_items(ctx: Context, customer_id: str) -> list[Json]:
    return await ctx.db.all(
        "SELECT sku, quantity FROM cart_items WHERE customer_id = ? ORDER BY sku", customer_id
    )


async def priced_lines(ctx: Context, items: list[Json]) -> list[Json]:
    products: dict[str, Json] = {}
    for batch in batches([item["sku"] for item in items], ctx.setting("catalog.batch_size")):
        answer = await ctx.call("catalog", "POST", "/products/lookup", {"skus": batch})
        products.update({product["sku"]: product for product in answer["products"]})
    return [cart_line(item, found(products.get(item["sku"]), "no_such_product")) for item in items]


def units_sold(asked: int, kind: str) -> int:
    """A download is licensed once per customer, whatever quantity was asked for."""
    if kind == "digital" and asked:
        return 1
    return asked


def cart_line(item: Json, product: Json) -> Json:
    quantity = units_sold(item["quantity"], product["kind"])
    quantity = min(quantity, product.get("limit") or quantity)
    return {**product, "quantity": quantity, "amount": product["unit_price"] * quantity}


def cart_summary(lines: list[Json], shopper: Shopper) -> Json:
    subtotal = sum(line["amount"] for line in lines)
    return {
        "items": [
            {"sku": line["sku"], "quantity": line["quantity"], "amount": line["amount"]} for line in lines
        ],
        "units": sum(line["quantity"] for line in lines),
        "subtotal": subtotal,
        "subtotal_text": format_money(subtotal, shopper.currency, shopper.country),
    }
