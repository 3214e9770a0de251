"""The shop's customers: the rows that exist before they come, and what each does on a visit."""

import json
import sqlite3
from collections.abc import Generator, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from rca_mcp.lab.customers import ClientRequest, Customer, Databases, Dice, Journey, Reply, Requests

Json = dict[str, Any]


class Category(NamedTuple):
    """Sixteen products of one kind. Weights are in grams, and prices in US cents."""

    prefix: str
    kind: str
    tax_class: str
    grams: tuple[int, int] | None
    cents: tuple[int, int]
    nouns: tuple[str, ...]
    hazard: str | None = None
    """Of the last two products, which no visit buys."""


CATEGORIES = {
    "home": Category(
        "HOM", "regular", "standard", (300, 1800), (1500, 7000), ("lamp", "vase", "rug", "clock")
    ),
    "kitchen": Category(
        "KIT", "regular", "standard", (200, 1500), (1200, 6000), ("kettle", "pan", "bowl", "slicer"), "blade"
    ),
    "outdoors": Category(
        "OUT",
        "regular",
        "standard",
        (200, 2200),
        (1500, 8000),
        ("flashlight", "flask", "tent", "planter"),
        "seeds",
    ),
    "books": Category(
        "BOK", "regular", "books", (200, 900), (900, 3500), ("novel", "cookbook", "journal", "guide")
    ),
    "pantry": Category(
        "PAN", "regular", "food", (150, 900), (600, 2400), ("tea", "honey", "coffee", "cordial"), "alcohol"
    ),
    "downloads": Category(
        "DIG", "digital", "standard", None, (900, 4000), ("album", "course", "font", "game")
    ),
    "furniture": Category(
        "FUR", "bulky", "standard", (14000, 38000), (14000, 48000), ("desk", "shelf", "bench", "sofa")
    ),
    "upcoming": Category(
        "PRE", "preorder", "standard", (300, 1500), (3000, 9000), ("radio", "camera", "puzzle", "speaker")
    ),
}
COLOURS = ("gray", "amber", "midnight blue", "weathered green")
TENANTS = ("fernhollow", "brightkiln", "oxbowgear", "paperlark", "voltnest", "mossberry")
BASKET_CATEGORIES = {
    "books": "books",
    "groceries": "pantry",
    "digital": "downloads",
    "furniture": "furniture",
    "preorder": "upcoming",
}
COUPONS = {
    "percent": "WELCOME15",
    "fixed": "TENOFF",
    "free_shipping": "SHIPFREE",
    "multibuy": "PAIRUP",
    "expired": "SUMMER24",
}
PAST_ROWS = 2000
PAST_ORDERS = {"new": (0, 0), "small": (2, 6), "medium": (8, 22), "large": (23, 40)}
"""For each size of account, how many orders it has and how many days old the latest is."""
MINOR_UNITS_PER_DOLLAR = {
    "USD": 100,
    "EUR": 92,
    "GBP": 79,
    "JPY": 151,
    "CAD": 136,
    "AUD": 152,
    "CHF": 90,
    "KWD": 310,
}
PLACES = {
    "US": (
        ("Albany", "NY", "12207"),
        ("Fresno", "ca", "93650"),
        ("Waco", "TX", "76701"),
        ("Nome", "AK", "99762"),
    ),
    "CA": (
        ("Guelph", "on", "n1h 3a4"),
        ("Nelson", "bc", "v1l 4e9"),
        ("Guelph", "ON", "N1H 3A4"),
        ("Dawson", "YT", "y0b 1g0"),
    ),
    "GB": (
        ("Leeds", None, "ls1 4ap"),
        ("Bath", None, "ba1 1lz"),
        ("York", None, "YO1 7HH"),
        ("Lerwick", None, "ze1 0ll"),
    ),
    "DE": (
        ("Kassel", None, "34117"),
        ("Jena", None, "07743"),
        ("Ulm", None, "89073"),
        ("Helgoland", None, "27498"),
    ),
    "CH": (("Bern", None, "3011"), ("Basel", None, "4051"), ("Zug", None, "6300"), ("Zermatt", None, "3920")),
    "JP": (
        ("Kobe", None, "6500001"),
        ("Nara", None, "6308213"),
        ("Sendai", None, "980-0811"),
        ("Naha", None, "9000015"),
    ),
    "AU": (
        ("Geelong", "VIC", "3220"),
        ("Dubbo", "nsw", "2830"),
        ("Cairns", "QLD", "4870"),
        ("Katherine", "NT", "0850"),
    ),
    "KW": (("Hawalli", None, None), ("Salmiya", None, None), ("Sharq", None, "15300"), ("Wafra", None, None)),
}
"""Each country's cities, with their region and postcode as customers type them."""
PLACE_OF_ADDRESS_TYPE = {"street": 0, "apartment": 1, "company": 2, "po_box": 2, "remote": 3}
NAMES = ("Ada Marsh", "Ben Okafor", "Carla Lindt", "Dai Morita", "Elif Sand", "Farid Noor")
SEARCHES = {
    "GB": "grey torch",
    "AU": "grey billy",
    "DE": "Lampe grau",
    "CH": "Lampe",
    "JP": "\uff4c\uff41\uff4d\uff50",
}
GIFT_MESSAGE = "Many happy returns from all of us, and we hope to see you again before the summer is over"


def seed(databases: Databases, dice: Dice, now: datetime) -> None:
    """Inserts the range, its sales and stock, the coupons, and the rows of customers who won't visit."""
    products = [_product(name, number, dice) for name in CATEGORIES for number in range(16)]
    catalog = databases["catalog-db"]
    _insert(catalog, "products", products)
    _insert(catalog, "keywords", [(word, row[0]) for row in products for word in row[2].lower().split()])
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
    _insert(databases["fulfilment-db"], "stock", stock)
    _insert(databases["payments-db"], "coupons", [row for tenant in TENANTS for row in _coupons(tenant, now)])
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


def arrive(databases: Databases, customer: Customer, dice: Dice) -> None:
    """Inserts the customer's account, address, gift card and past orders."""
    traits, who = customer.traits, f"cus_{customer.id}"
    is_business = traits["plan"] == "business"
    email = f"Purchasing.{customer.id}@Firm.example" if is_business else f"{customer.id}@post.example"
    vat_id = f"{traits['country']}{int(customer.id, 16) % 10**9:09}" if is_business else None
    account = (
        traits["tenant"],
        f"tok_{customer.id}",
        email,
        traits["plan"],
        traits["country"],
        traits["currency"],
    )
    _insert(databases["accounts-db"], "customers", [(who, *account, vat_id)])
    typed = _address(customer, dice)
    kind = "street" if traits["address_type"] == "remote" else traits["address_type"]
    street = typed.get("box") or typed["street"]
    place = (typed.get(name) for name in ("unit", "company", "city", "region", "postcode"))
    saved = _stamp(customer.arrived - timedelta(days=400))
    address = (who, typed["name"], kind, street, *place, traits["country"], typed["phone"], None, saved)
    _insert(databases["accounts-db"], "addresses", [address])
    if traits["payment_method"] == "gift_card":
        cents = 200_000 if traits["account_size"] in ("medium", "large") else 500
        _insert(databases["payments-db"], "gift_card_entries", [(who, "top-up", cents)])
    if traits["account_size"] != "new":
        _insert_past_orders(databases, customer, dice)


def _insert_past_orders(databases: Databases, customer: Customer, dice: Dice) -> None:
    traits, who = customer.traits, f"cus_{customer.id}"
    count, latest_age = PAST_ORDERS[traits["account_size"]]
    category = CATEGORIES[BASKET_CATEGORIES.get(traits["basket"], "home")]
    method = "card" if traits["payment_method"] == "prepaid_card" else traits["payment_method"]
    buyer = (who, traits["tenant"], traits["plan"], traits["country"], traits["currency"])
    details = json.dumps({"contact": {"email": f"{customer.id}@post.example"}, "delivery": "standard"})
    quantity = 1 if category.kind == "digital" else 3
    orders, lines, points = [], [], []
    for number in range(count):
        order_id = f"ord_{number:04x}{int(customer.id, 16) ^ number * 0x9E3779:08x}"
        placed = _stamp(customer.arrived - timedelta(days=latest_age + 9 * number, minutes=97))
        dollars = dice.between(3, 12) * 10
        amount = dollars * MINOR_UNITS_PER_DOLLAR[traits["currency"]]
        tax = amount // 100 * 10
        figures = (amount, 0, 0, 0, tax, amount + tax)
        orders.append((order_id, *buyer, "delivered", *figures, "vat", method, details, None, placed))
        lines.append(
            (
                order_id,
                f"{category.prefix}-01",
                category.kind,
                category.tax_class,
                600,
                quantity,
                amount,
                0,
                tax,
            )
        )
        points.append((who, order_id, dollars, placed))
        if number == 0:
            paid = (method, amount + tax, _outcome(method, amount + tax), None, 1, placed)
            _insert(databases["payments-db"], "payments", [(order_id, traits["tenant"], *buyer[3:], *paid)])
    _insert(databases["orders-db"], "orders", orders)
    _insert(databases["orders-db"], "order_lines", lines)
    _insert(databases["accounts-db"], "points", points)


def _outcome(method: str, total: int) -> str:
    part = total // 100 * 10
    if method == "gift_card":
        return json.dumps({"charged": total - part, "from_gift_card": part})
    if method == "instalments":
        return json.dumps({"charged": total - 2 * part, "later": [part, part]})
    return json.dumps({"charged": total})


def _insert(database: sqlite3.Connection, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
    """One statement for all rows, since each statement is a transaction of its own."""
    marks = ", ".join([f"({', '.join('?' * len(rows[0]))})"] * len(rows))
    database.execute(f"INSERT INTO {table} VALUES {marks}", [value for row in rows for value in row])


def _stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")


def _address(customer: Customer, dice: Dice) -> Json:
    country, kind = customer.traits["country"], customer.traits["address_type"]
    city, region, postcode = PLACES[country][PLACE_OF_ADDRESS_TYPE[kind]]
    trunk = "" if country in ("US", "CA", "KW") else "0"
    address = {"name": dice.choice(NAMES), "city": city, "region": region, "postcode": postcode}
    address["phone"] = f"{trunk}{dice.between(200, 899)} 555 01{dice.between(10, 99)}"
    if kind == "po_box":
        return {**address, "box": str(dice.between(100, 999))}
    address["street"] = f"{dice.between(1, 180)} {dice.choice(('Alder Road', 'Mill Lane', 'Lindenweg'))}"
    if kind == "apartment":
        address["unit"] = str(dice.between(1, 40))
    if kind == "company":
        address["company"] = "Larkfield Works"
    return address


def headers(customer: Customer) -> dict[str, str]:
    """The headers that the customer's client sends."""
    tenant, client = customer.traits["tenant"], customer.traits["client_version"]
    token = f"tok_{customer.id}"
    if client == "partner-1.0":
        currency = customer.traits["currency"].lower()
        return {
            "x-client": client,
            "x-shop": tenant.capitalize(),
            "x-api-key": token,
            "x-display-currency": currency,
        }
    shop = {"host": f"{tenant}.shops.example"} if client in ("web-5.2", "web-4.9") else {"x-shop": tenant}
    return {"x-client": client, "authorization": f"Bearer {token}", **shop}


def _category(customer: Customer, dice: Dice) -> str:
    return BASKET_CATEGORIES.get(customer.traits["basket"]) or dice.choice(("home", "kitchen", "outdoors"))


def _page(customer: Customer, page: int) -> dict[str, str]:
    return {"p": str(page - 1)} if customer.traits["client_version"] == "android-3.9" else {"page": str(page)}


def _listing(customer: Customer, category: str, page: int = 1) -> ClientRequest:
    path = f"/v1/categories/{category}/products"
    return ClientRequest(
        f"category page {page}",
        "GET",
        path,
        query=_page(customer, page),
        after=8,
        doing="looking through a category",
    )


def _product_page(sku: str) -> ClientRequest:
    return ClientRequest("product", "GET", f"/v1/products/{sku}", after=10, doing="looking at a product")


def _item(customer: Customer, sku: str, quantity: int) -> Json:
    client = customer.traits["client_version"]
    if client == "android-3.9":
        return {"product": sku, "qty": str(quantity)}
    if client == "web-4.9" and quantity == 1:
        return {"sku": sku}
    return {"sku": sku.lower() if client == "partner-1.0" else sku, "quantity": quantity}


def _fill_cart(customer: Customer, dice: Dice, category: str) -> ClientRequest:
    quantities = [30, 20, 10, *[1] * 9] if customer.traits["basket"] == "bulk" else [1, dice.between(2, 3)]
    first = dice.between(0, 13)
    skus = [f"{CATEGORIES[category].prefix}-{(first + n) % 14:02}" for n in range(len(quantities))]
    items = [_item(customer, sku, quantity) for sku, quantity in zip(skus, quantities, strict=True)]
    if customer.traits["client_version"] == "partner-1.0":
        items.append(_item(customer, skus[-1], 1))
    return ClientRequest(
        "fill cart", "PUT", "/v1/cart/items", {"items": items}, after=12, doing="adding to my cart"
    )


def _options(customer: Customer) -> Json:
    client, delivery = customer.traits["client_version"], customer.traits["delivery"]
    coupon = COUPONS.get(customer.traits["promotion"])
    if client == "android-3.9":
        delivery = {"standard": "normal", "express": "next_day", "locker": "box", "pickup": "collect"}[
            delivery
        ]
        coupon = coupon and f"{coupon.lower()} "
    options: Json = {"delivery": delivery, "gift_wrap": customer.traits["basket"] == "gift"}
    if coupon:
        options["voucher" if client == "web-4.9" else "coupon"] = coupon
    return options


def _quote(customer: Customer, name: str = "quote", insists: bool = False) -> ClientRequest:
    return ClientRequest(
        name,
        "POST",
        "/v1/cart/quote",
        _options(customer),
        after=6,
        doing="checking my total",
        insists=insists,
    )


def _checkout(customer: Customer, name: str, declined: bool = False) -> ClientRequest:
    client, method = customer.traits["client_version"], customer.traits["payment_method"]
    if method == "prepaid_card" or (method, customer.traits["plan"]) == ("invoice", "student"):
        method = "card"
    token = f"{'wallet' if method == 'wallet' else 'card'}_{customer.id}{'_declined' if declined else ''}"
    payment: Json = {} if method in ("invoice", "bank_transfer") else {"token": token}
    if method == "instalments" and client == "web-5.2":
        payment["instalments"] = 4
    if client == "ios-4.8":
        method = {"wallet": "devicePay", "gift_card": "giftCard", "bank_transfer": "bankTransfer"}.get(
            method, method
        )
    body = _options(customer)
    if client == "web-4.9":
        body |= {"key": customer.id, "pay_with": method, "pay_token": payment.get("token")}
    elif client == "partner-1.0":
        body |= {"purchase_order": f"PO-{customer.id}", "payment": {**payment, "method": method.upper()}}
    else:
        body |= {"key": customer.id, "payment": {**payment, "method": method}}
    if customer.traits["basket"] == "gift":
        body["gift_message"] = GIFT_MESSAGE
    return ClientRequest(name, "POST", "/v1/checkout", body, after=20, doing="paying for my order")


def _pay(customer: Customer) -> Generator[ClientRequest, Reply, str | None]:
    """Checks out, and returns the order's id if there is one. A prepaid card is declined, and another is used."""
    if customer.traits["payment_method"] == "prepaid_card":
        yield _checkout(customer, "checkout with prepaid card", declined=True)
    reply = yield _checkout(customer, "checkout")
    return reply.body.get("id") if reply.status == 200 else None


def _track(customer: Customer, order_id: str) -> Requests:
    if customer.traits["basket"] != "digital":
        path = f"/v1/orders/{order_id}/tracking"
        yield ClientRequest("tracking", "GET", path, after=120, doing="tracking my parcel", insists=True)


def _inbox() -> ClientRequest:
    return ClientRequest("inbox", "GET", "/v1/account/inbox", after=60, doing="reading my messages")


def _loyalty(after: float) -> ClientRequest:
    return ClientRequest(
        "loyalty", "GET", "/v1/account/loyalty", after=after, doing="checking my points", insists=True
    )


def _history(customer: Customer, page: int) -> ClientRequest:
    size = "200" if customer.traits["client_version"] == "partner-1.0" else "8"
    query = {**_page(customer, page), "size": size}
    return ClientRequest(
        f"history page {page}", "GET", "/v1/orders", query=query, doing="looking at my past orders"
    )


def browse(customer: Customer, dice: Dice) -> Requests:
    """Two pages of a category, and one product."""
    category = _category(customer, dice)
    reply = yield _listing(customer, category)
    if reply.body.get("next_page"):
        reply = yield _listing(customer, category, 2)
    if reply.body.get("products"):
        yield _product_page(dice.choice(reply.body["products"])["sku"])


def search_and_compare(customer: Customer, dice: Dice) -> Requests:
    """Searches, fills a cart and leaves at the total."""
    text = SEARCHES.get(customer.traits["country"], "the gray lamps")
    query = (
        {"keywords": text.replace(" ", "+")}
        if customer.traits["client_version"] == "web-4.9"
        else {"q": text}
    )
    reply = yield ClientRequest("search", "GET", "/v1/search", query=query, doing="searching for a product")
    if reply.body.get("products"):
        yield _product_page(dice.choice(reply.body["products"])["sku"])
    if (yield _fill_cart(customer, dice, _category(customer, dice))).status == 200:
        yield _quote(customer)


def buy(customer: Customer, dice: Dice) -> Requests:
    """Buys, and then reads the receipt and the tracking page."""
    category = _category(customer, dice)
    yield _listing(customer, category)
    if (yield _fill_cart(customer, dice, category)).status != 200:
        return
    yield _quote(customer)
    if order_id := (yield from _pay(customer)):
        yield ClientRequest(
            "receipt", "GET", f"/v1/orders/{order_id}", after=45, doing="opening my receipt", insists=True
        )
        yield from _track(customer, order_id)


def buy_for_new_address(customer: Customer, dice: Dice) -> Requests:
    """Sees a total, changes the address and buys."""
    if (yield _fill_cart(customer, dice, _category(customer, dice))).status != 200:
        return
    yield _quote(customer)
    address = {**_address(customer, dice), "name": "Robin Ashgrove"}
    if customer.traits["client_version"] == "web-4.9":
        old_names = {"postcode": "zip", "region": "state", "city": "town"}
        address = {old_names.get(name, name): value for name, value in address.items()}
    if customer.traits["client_version"] == "ios-4.8":
        address["given_name"], address["family_name"] = address.pop("name").split()
    yield ClientRequest(
        "address", "PUT", "/v1/account/address", address, after=30, doing="changing my address"
    )
    yield _quote(customer, "quote again", insists=True)
    if order_id := (yield from _pay(customer)):
        yield from _track(customer, order_id)


def buy_and_cancel(customer: Customer, dice: Dice) -> Requests:
    """Buys, and cancels a few minutes later."""
    if (yield _fill_cart(customer, dice, _category(customer, dice))).status != 200:
        return
    if order_id := (yield from _pay(customer)):
        path = f"/v1/orders/{order_id}/cancel"
        yield ClientRequest("cancel", "POST", path, after=150, doing="cancelling my order", insists=True)
        yield _inbox()


def buy_for_points(customer: Customer, dice: Dice) -> Requests:
    """Buys and checks the points. Android 3 sends its checkout twice."""
    category = _category(customer, dice)
    yield _listing(customer, category)
    if (yield _fill_cart(customer, dice, category)).status != 200 or not (yield from _pay(customer)):
        return
    if customer.traits["client_version"] == "android-3.9":
        yield _checkout(customer, "checkout again")
    yield _loyalty(90)
    yield _inbox()


def review_account(customer: Customer, dice: Dice) -> Requests:
    """Pages through the order history, and checks the points."""
    for page in (1, 2, 3):
        if not (yield _history(customer, page)).body.get("next_page"):
            break
    yield _loyalty(10)


def send_back(customer: Customer, dice: Dice) -> Requests:
    """Returns one unit of the latest order. The reason goes with the way of delivery, so that a trait decides it."""
    orders = (yield _history(customer, 1)).body.get("orders")
    if not orders:
        return
    reason = {"express": "damaged", "locker": "wrong_item"}.get(customer.traits["delivery"], "unwanted")
    if customer.traits["client_version"] == "ios-4.8":
        reason = reason.capitalize()
    prefix = CATEGORIES[BASKET_CATEGORIES.get(customer.traits["basket"], "home")].prefix
    body = {"item": _item(customer, f"{prefix}-01", 1), "reason": reason}
    path = f"/v1/orders/{orders[0]['id']}/returns"
    if (yield ClientRequest("return", "POST", path, body, after=25, doing="returning an item")).status == 200:
        yield _inbox()


JOURNEYS = (
    Journey("browse", 35, browse),
    Journey("search and compare", 7, search_and_compare),
    Journey("buy", 20, buy),
    Journey("buy for a new address", 7, buy_for_new_address),
    Journey("buy and cancel", 8, buy_and_cancel),
    Journey("buy for points", 9, buy_for_points),
    Journey("review account", 6, review_account),
    Journey("send back", 9, send_back),
)
