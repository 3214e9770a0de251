"""The rows that exist before any customer comes."""

import json
from datetime import datetime, timedelta
from typing import Any

from rca_mcp.lab.customers import Databases, Dice

from .inserting import insert_rows
from .products import CATEGORIES, COLOURS

TENANTS = ("fernhollow", "brightkiln", "oxbowgear", "paperlark", "voltnest", "mossberry")
PAST_ROWS = 2000


def seed(databases: Databases, dice: Dice, now: datetime) -> None:
    """Inserts the range, its sales and stock, the coupons, and the rows of customers who won't visit."""
    products = [_product(name, number, dice) for name in CATEGORIES for number in range(16)]
    catalog = databases["catalog-db"]
    insert_rows(catalog, "products", products)
    insert_rows(catalog, "keywords", [(word, row[0]) for row in products for word in row[2].lower().split()])
    catalog.execute(
        """
        WITH RECURSIVE days(age) AS (SELECT 0 UNION ALL SELECT age + 1 FROM days WHERE age < 27)
        INSERT INTO daily_sales
        SELECT sku, shop.value, age, 1 + (products.rowid * (37 + shop.key * 6) + ?) % 23 + age % 3, age % 2
        FROM products CROSS JOIN json_each(?) AS shop CROSS JOIN days
        """,
        (dice.between(0, 22), json.dumps(sorted(TENANTS))),
    )
    stock = [
        (warehouse, row[0], 0 if row[3] == "preorder" else dice.between(400, 900))
        for warehouse in ("ohio", "saxony", "midlands", "kansai")
        for row in products
        if row[3] != "digital"
    ]
    insert_rows(databases["fulfilment-db"], "stock", stock)
    insert_rows(
        databases["payments-db"], "coupons", [row for tenant in TENANTS for row in _coupons(tenant, now)]
    )
    _seed_past(databases, now)


def _product(name: str, number: int, dice: Dice) -> tuple[Any, ...]:
    category = CATEGORIES[name]
    title = f"{COLOURS[number % 4]} {category.nouns[number // 4]}".capitalize()
    grams = dice.between(*category.grams) if category.grams else None
    hazard = category.hazard if number >= 14 else None
    sku = f"{category.prefix}-{number:02}"
    return sku, name, title, category.kind, category.tax_class, grams, hazard, dice.between(*category.cents)


def _coupons(tenant: str, now: datetime) -> list[tuple[Any, ...]]:
    last_day, place = (now + timedelta(days=60)).date().isoformat(), TENANTS.index(tenant)
    return [
        (tenant, "WELCOME15", "percent", 1500, 2000 + 500 * place if place % 2 else None, last_day),
        (tenant, "TENOFF", "fixed", 1000 + 100 * place, None, last_day),
        (tenant, "SHIPFREE", "free_shipping", 0, None, last_day),
        (tenant, "PAIRUP", "multibuy", 0, None, last_day),
        (tenant, "SUMMER24", "percent", 2000, None, "2024-08-31"),
    ]


def _seed_past(databases: Databases, now: datetime) -> None:
    """Rows for past orders, half an hour apart. `who` is the customer, `ord` the order and `at` its time."""
    rows = (
        (
            "accounts-db",
            "customers",
            "who, 'fernhollow', 'tok_' || who, who || '@post.example', 'basic', 'US', 'USD', NULL",
        ),
        ("accounts-db", "points", "who, ord, 40, at"),
        ("accounts-db", "inbox", "who, 'placed', ord, 'Your order', 'You paid $48.50.', at"),
        ("orders-db", "cart_items", "who, 'HOM-01', 1, at"),
        (
            "orders-db",
            "orders",
            "ord, who, 'fernhollow', 'basic', 'US', 'USD', 'delivered', 4000, 0, 495, 0, 355, 4850, "
            "'sales_tax', 'card', '{}', NULL, at",
        ),
        ("orders-db", "order_lines", "ord, 'HOM-02', 'regular', 'standard', 700, 1, 4000, 0, 355"),
        ("payments-db", "payments", "ord, 'fernhollow', 'US', 'USD', 'card', 4850, '{}', NULL, 1, at"),
        ("fulfilment-db", "reservations", "ord, 'HOM-02', 'ohio', 1, at"),
        ("payments-db", "coupon_bars", "who, 'SUMMER24', at"),
        ("fulfilment-db", "scans", "ord, 'Columbus', at"),
        ("fulfilment-db", "shipments", "ord, who, 'delivered', '{}', '{}', at"),
    )
    for database, table, columns in rows:
        databases[database].execute(
            f"""
            WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
            INSERT INTO {table}
            SELECT {columns} FROM (
                SELECT printf('cus_%09x', n) AS who, printf('ord_%013x', n) AS ord,
                       strftime('%Y-%m-%dT%H:%M:%S+00:00', ? - n * 1800, 'unixepoch') AS at
                FROM numbers
            )
            """,
            (PAST_ROWS, int(now.timestamp()) - 2 * 86400),
        )
