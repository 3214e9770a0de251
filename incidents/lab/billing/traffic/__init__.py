"""Quillmeter's customers: what they have when they arrive, and what their programs ask of the API."""

from calendar import monthrange
from collections.abc import Generator, Mapping
from datetime import date, datetime, timedelta
from hashlib import blake2b
from itertools import chain
from typing import Any

from rca_mcp.lab.customers import ClientRequest, Customer, Databases, Dice, Journey, Reply, Requests

Body = dict[str, Any]

DAY = 86_400
PAST_ACCOUNTS = 2_000
ROWS_PER_INSERT = 50
TENANTS = {
    "fernhost": ("FH", 100),
    "inkloom": ("INK", 80),
    "pelagio": ("PEL", 140),
    "brightkiln": ("BK", 110),
    "osterwave": ("OW", 120),
    "marrowlabs": ("ML", 170),
}
"""Each one's invoice prefix, and its prices as a percentage of those in `PLANS`."""
PLANS = {
    "starter": (1_900, 700, 1, 1),
    "team": (4_900, 900, 2, 1),
    "business": (12_900, 1_400, 3, 1),
    "scale": (29_900, 1_100, 3, 5),
    "enterprise": (74_900, 1_900, 5, 10),
    "legacy": (3_500, 500, 1, 1),
}
"""Cents a month, cents a seat, the seats included and the fewest seats."""
CURRENCIES = {
    "USD": (1_000_000, 2),
    "EUR": (921_400, 2),
    "GBP": (787_300, 2),
    "JPY": (151_270_000, 0),
    "CAD": (1_368_200, 2),
    "INR": (83_460_000, 2),
    "CHF": (884_900, 2),
    "BHD": (376_100, 3),
}
"""Millionths for a dollar, and decimals."""
TIERS = {
    "api_calls": ((20_000, 40_000), (100_000, 25_000), (None, 12_000)),
    "storage": ((10_000, 9_000), (None, 6_000)),
    "compute": ((5_000, 55_000), (None, 35_000)),
}
PLACES = {
    "US": (-5, "410 Alder Street", "Millbrook", "12545"),
    "DE": (1, "Lindenweg 14", "Kassel", "34117"),
    "GB": (0, "7 Tanner Row", "York", "yo16jb"),
    "JP": (9, "2-8-1 Sakae", "Nagoya", "4600008"),
    "CA": (-5, "88 Rue Laurier", "Aylmer", "j9h 3r2"),
    "IN": (5, "21 Lake Road", "Rampur", "560 034"),
    "CH": (1, "Seeweg 3", "Thun", "3600"),
    "BH": (3, "Building 52, Block 317", "Manama", ""),
}
"""Rough hours ahead of UTC, and an address as a customer types it."""
REGIONS = {
    "US": {"consumer": "NY", "business": "TX", "exempt": "WA"},
    "CA": {"consumer": "qc", "business": "on", "exempt": "AB"},
    "IN": {"consumer": "MH", "business": "KA", "exempt": "MH"},
}
SEATS = {"small": (3, 4), "medium": (14, 22), "large": (60, 90)}
PAST_INVOICES = {"small": 2, "medium": 7, "large": 26}
EVENTS = {"small": 3, "medium": 9, "large": 27}
CYCLE_MONTHS = {"monthly": 1, "calendar": 1, "month_end": 1, "quarterly": 3, "annual": 12}
COUPONS = {"percent_coupon": "WELCOME15", "fixed_coupon": "TAKE10", "expired_coupon": "LAUNCH25"}
INSTRUMENTS = {
    "card": "tok_card{}",
    "corporate_card": "tok_corp{}",
    "prepaid_card": "tok_empty{}",
    "wallet": "wal_{}",
    "direct_debit": "MD 4417 {}",
    "bank_transfer": "",
}
DECIMAL_VERSIONS = ("2022-09", "2024-01")


def seed(databases: Databases, dice: Dice, now: datetime) -> None:
    """Inserts the price book and the coupons, and the past of accounts that make no visit."""
    _seed_pricebook(databases, dice)
    _seed_past(databases, now)
    coupons = (
        ("WELCOME15", 1_500, None, None),
        ("TAKE10", None, 10, int(now.timestamp()) + 200 * DAY),
        ("LAUNCH25", 2_500, None, int(now.timestamp()) - 40 * DAY),
    )
    rows = [(tenant, *coupon) for tenant in TENANTS for coupon in coupons]
    _insert(databases, "finance-db", "coupons", rows)


def _insert(databases: Databases, database: str, table: str, rows: list[Any]) -> None:
    marks = f"({', '.join('?' * len(rows[0]))})"
    for start in range(0, len(rows), ROWS_PER_INSERT):
        batch = rows[start : start + ROWS_PER_INSERT]
        statement = f"INSERT INTO {table} VALUES {', '.join([marks] * len(batch))}"
        databases[database].execute(statement, list(chain.from_iterable(batch)))


def _seed_pricebook(databases: Databases, dice: Dice) -> None:
    plans = [
        (tenant, code, position, base * level // 100, seat * level // 100, included, fewest)
        for tenant, (_, level) in TENANTS.items()
        for position, (code, (base, seat, included, fewest)) in enumerate(PLANS.items())
    ]
    tiers = [
        (plan, meter, position, up_to, micros * (20 - rank) // 20)
        for rank, plan in enumerate(PLANS)
        for meter, steps in TIERS.items()
        for position, (up_to, micros) in enumerate(steps)
    ]
    signups = [
        (tenant, currency, plan, month, usual + month * 7 % 11)
        for tenant in TENANTS
        for currency in CURRENCIES
        for plan in PLANS
        for usual in (dice.between(5, 90),)
        for month in range(12)
    ]
    _insert(databases, "pricebook-db", "plans", plans)
    _insert(
        databases, "pricebook-db", "exchange_rates", [(name, rate) for name, (rate, _) in CURRENCIES.items()]
    )
    _insert(databases, "pricebook-db", "meter_tiers", tiers)
    _insert(databases, "pricebook-db", "signup_counts", signups)


def _seed_past(databases: Databases, now: datetime) -> None:
    """These accounts have only the commonest traits, so that the jobs reach no rare branch on their own."""
    at = int(now.timestamp())
    days = [(now.date() + timedelta(days=offset)).isoformat() for offset in range(-40, 41)]
    accounts, keys, subscriptions, invoices, entries, events, cases = [], [], [], [], [], [], []
    entry = _opening_entry(6_315)
    for number in range(PAST_ACCOUNTS):
        tag = f"{number:05x}"
        account, invoice = f"acct_{tag}", f"inv_{tag}"
        ahead = number * 900
        day = 40 + ahead // DAY
        past = at - 30 * DAY + ahead
        profile = ("US", "NY", "USD", "consumer", None, "standard")
        accounts.append((account, "fernhost", tag, f"{tag}@mail.example", *profile, *[None] * 4, past))
        keys.append((f"{number:014x}", account, "owner", at + ahead if number % 3 == 0 else None, 0))
        period = (days[day - 30], days[day], at + ahead)
        subscriptions.append((f"sub_{tag}", account, "team", "monthly", 3, "active", 5_800, *period))
        status = "open" if number % 10 == 0 else "paid"
        invoices.append(
            (invoice, account, f"FH-{tag}", status, "USD", 6_315, 515, past, days[day - 16], None, None)
        )
        entries.append((invoice, account, "invoice", None, entry, past))
        used_at = at - 90 * DAY + ahead
        events.append((account, f"e{tag}", days[0][:7], "api_calls", 100 + number % 900, used_at))
        if status == "open":
            cases.append((invoice, account, number % 3, at + ahead // 8))
    _insert(databases, "identity-db", "accounts", accounts)
    _insert(databases, "identity-db", "api_keys", keys)
    _insert(databases, "contracts-db", "subscriptions", subscriptions)
    _insert(databases, "finance-db", "invoices", invoices)
    _insert(databases, "finance-db", "journal", entries)
    _insert(databases, "finance-db", "dunning_cases", cases)
    _insert(databases, "usage-db", "usage_events", events)


def _opening_entry(total: int) -> str:
    return f'{{"postings":[{{"book":"receivable","amount":{total}}},{{"book":"revenue","amount":{-total}}}]}}'


def arrive(databases: Databases, customer: Customer, dice: Dice) -> None:
    """Inserts the customer's account, key, subscription and invoices. The newest invoice is unpaid."""
    traits, account = customer.traits, _account(customer)
    at = int(customer.arrived.timestamp())
    today = (customer.arrived + timedelta(hours=PLACES[traits["country"]][0])).date()
    digest = blake2b(_token(customer).encode(), digest_size=7).hexdigest()
    expires = at + 60 * DAY if traits["key_role"] in ("developer", "partner") else None
    _insert(databases, "identity-db", "accounts", [_account_row(customer, at)])
    _insert(databases, "identity-db", "api_keys", [(digest, account, traits["key_role"], expires, 0)])
    start, end = _period(today, traits["cycle"], dice)
    seats = _seats(customer)
    price = _price(traits, seats)
    period = (start.isoformat(), end.isoformat(), at + (end - today).days * DAY + DAY)
    row = (_subscription(customer), account, traits["plan"], traits["cycle"], seats, "active", price, *period)
    _insert(databases, "contracts-db", "subscriptions", [row])
    _arrive_invoices(databases, customer, price, today, dice)
    if traits["offer"] == "credit":
        _insert(
            databases,
            "finance-db",
            "credit_balances",
            [(account, _minor(500, traits["currency"]) // 100 * 100)],
        )


def _account_row(customer: Customer, at: int) -> tuple[Any, ...]:
    traits = customer.traits
    country, status = traits["country"], traits["tax_status"]
    # Osterwave's and Pelagio's accounts came from other billing systems, with those systems' habits.
    currency = traits["currency"].lower() if traits["tenant"] == "osterwave" else traits["currency"]
    stored_status = None if traits["tenant"] == "pelagio" and status == "consumer" else status
    return (
        _account(customer),
        traits["tenant"],
        f"Customer {customer.id}",
        f"{customer.id}@mail.example",
        country,
        REGIONS.get(country, {}).get(status),
        currency,
        stored_status,
        _tax_id(customer),
        "nonprofit" if traits["offer"] == "nonprofit" else "standard",
        None,
        None,
        None,
        None,
        at - 50 * DAY,
    )


def _arrive_invoices(databases: Databases, customer: Customer, price: int, today: date, dice: Dice) -> None:
    traits, account = customer.traits, _account(customer)
    at = int(customer.arrived.timestamp())
    total = (price + price // 10) // 10 * 10
    # Businesses pay late.
    due = today + timedelta(days=-dice.between(33, 55) if traits["tax_status"] == "business" else 6)
    prefix = TENANTS[traits["tenant"]][0]
    invoices = [
        (
            f"inv_{customer.id}{age:02}",
            account,
            f"{prefix}-{customer.id.upper()}{age:02}",
            "open" if age == 0 else "void" if age == 4 else "paid",
            traits["currency"],
            total,
            price // 10,
            at - (60 + 30 * age) * DAY if due < today else at - (8 + 30 * age) * DAY,
            (due - timedelta(days=30 * age)).isoformat(),
            None,
            None,
        )
        for age in range(PAST_INVOICES[traits["account_size"]])
    ]
    _insert(databases, "finance-db", "invoices", invoices)
    newest = invoices[0]
    _insert(
        databases,
        "finance-db",
        "journal",
        [(newest[0], account, "invoice", None, _opening_entry(total), newest[7])],
    )
    if traits["plan"] == "enterprise":
        _insert(
            databases, "finance-db", "purchase_orders", [(row[0], f"PO-{row[2][-6:]}") for row in invoices]
        )


def _shifted(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def _period(today: date, cycle: str, dice: Dice) -> tuple[date, date]:
    if cycle == "weekly":
        start = today - timedelta(days=dice.between(2, 4))
        return start, start + timedelta(days=7)
    if cycle == "calendar":
        return today.replace(day=1), _shifted(today.replace(day=1), 1)
    if cycle == "month_end":
        first = (today + timedelta(days=1)).replace(day=1)
        return first - timedelta(days=1), _shifted(first, 1) - timedelta(days=1)
    start = today - timedelta(days=dice.between(3, 22) * CYCLE_MONTHS[cycle])
    return start, _shifted(start, CYCLE_MONTHS[cycle])


def _minor(cents: int, currency: str) -> int:
    rate, decimals = CURRENCIES[currency]
    return int(cents * rate * 10**decimals // 100_000_000)


def _price(traits: Mapping[str, str], seats: int) -> int:
    """What the subscription was sold for. It is near today's price, which the application works out."""
    base, seat, included, _ = PLANS[traits["plan"]]
    tenant, cycle, plan = traits["tenant"], traits["cycle"], traits["plan"]
    seat_share = (
        75 if tenant == "marrowlabs" and seats >= 10 else 80 if seats >= 50 else 90 if seats >= 10 else 100
    )
    cents = (base + max(seats - included, 0) * seat * seat_share // 100) * TENANTS[tenant][1] // 100
    cents = cents * {"INR": 60, "CHF": 110}.get(traits["currency"], 100) // 100
    if cycle == "weekly":
        return _minor(cents * 12 // 52, traits["currency"])
    annual = {"inkloom": 80, "marrowlabs": 90}.get(tenant, 85)
    paid = 100 if plan == "legacy" else {"annual": annual, "quarterly": 95}.get(cycle, 100)
    return _minor(cents * CYCLE_MONTHS[cycle] * paid // 100, traits["currency"])


def _account(customer: Customer) -> str:
    return f"acct_{customer.id}"


def _subscription(customer: Customer) -> str:
    return f"sub_{customer.id}"


def _token(customer: Customer) -> str:
    return f"qm_{customer.id}"


def _tax_id(customer: Customer) -> str | None:
    if customer.traits["tax_status"] != "business":
        return None
    digits = f"{int(customer.id, 16) % 10**9:09}"
    return f"{customer.traits['country'].lower()} {digits[:3]} {digits[3:]}"


def _wanted_seats(customer: Customer) -> int:
    low, high = SEATS[customer.traits["account_size"]]
    return low + int(customer.id, 16) % (high - low + 1)


def _seats(customer: Customer) -> int:
    return max(_wanted_seats(customer), PLANS[customer.traits["plan"]][3])


def headers(customer: Customer) -> dict[str, str]:
    """The key, as the customer's version of the SDK sends it."""
    version = customer.traits["client_version"]
    if version == "2022-09":
        sent = {"x-api-key": _token(customer)}
    else:
        scheme = "Token" if version == "2024-01" else "Bearer"
        sent = {"authorization": f"{scheme} {_token(customer)}", "quillmeter-version": version}
    if customer.traits["key_role"] == "partner":
        sent["on-behalf-of"] = _account(customer)
    return sent


def _payload(customer: Customer, envelope: str | None, fields: Body, key: str) -> Body:
    if customer.traits["client_version"] == "2022-09":
        return {envelope: fields} if envelope else fields
    return {**fields, "idempotency_key": f"{key}-{customer.id}"}


def _order(
    customer: Customer, key: str, seats: int | None, plan: str | None, cycle: str | None = None
) -> Body:
    version = customer.traits["client_version"]
    fields: Body = {}
    if seats is not None:
        fields[{"2022-09": "licenses", "2026-03": "seats"}.get(version, "quantity")] = seats
    if plan:
        fields["plan"] = plan.upper() if version == "2024-01" else plan
    if cycle:
        fields["cycle"] = cycle.capitalize() if version == "2022-09" else cycle
    if coupon := COUPONS.get(customer.traits["offer"]):
        fields["promo" if version == "2024-01" else "coupon"] = (
            f"{coupon.lower()} " if version in DECIMAL_VERSIONS else coupon
        )
    return _payload(customer, "subscription", fields, key)


def _new_order(customer: Customer, key: str) -> Body:
    plan = customer.traits["plan"]
    seats = None if plan == "starter" else _wanted_seats(customer)
    return _order(customer, key, seats, plan, customer.traits["cycle"])


def _plans(
    customer: Customer, name: str = "plans", cycle: str | None = None, after: float = 3
) -> ClientRequest:
    query = {"cycle": cycle or customer.traits["cycle"]}
    return ClientRequest(name, "GET", "/v1/plans", query=query, after=after, doing="looking at the prices")


def _read(name: str, path: str, doing: str, after: float) -> ClientRequest:
    """A look at something that was stored earlier in the visit."""
    return ClientRequest(name, "GET", path, after=after, doing=doing, insists=True)


def _entitlements(subscription: str, dice: Dice) -> ClientRequest:
    path = f"/v1/subscriptions/{subscription}/entitlements"
    return _read("entitlements", path, "signing in to the product that we pay for", dice.between(30, 150))


def _statement(dice: Dice) -> ClientRequest:
    return _read("statement", "/v1/statement", "checking our balance", dice.between(30, 240))


def _invoice(invoice: str, dice: Dice) -> ClientRequest:
    return _read("invoice", f"/v1/invoices/{invoice}", "opening our invoice", dice.between(10, 120))


def _pay(customer: Customer, invoice: str, dice: Dice) -> Generator[ClientRequest, Reply, Reply]:
    method = customer.traits["payment_method"]
    instrument = INSTRUMENTS[method].format(dice.between(1000, 9999))
    if customer.traits["client_version"] == "2022-09":
        method = {"card": "cc", "direct_debit": "dd", "bank_transfer": "wire"}.get(method, method)
    body = _payload(customer, "payment", {"method": method, "instrument": instrument}, "pay")
    return (
        yield ClientRequest(
            "pay", "POST", f"/v1/invoices/{invoice}/payments", body, after=12, doing="paying an invoice"
        )
    )


def compare_prices(customer: Customer, dice: Dice) -> Requests:
    """Looks at the prices twice, and asks for a quote in between."""
    if (yield _plans(customer)).status != 200:
        return
    yield ClientRequest(
        "quote", "POST", "/v1/quotes", _new_order(customer, "quote"), after=9, doing="getting a quote"
    )
    yield _plans(customer, "monthly plans", "monthly", dice.between(5, 40))


def sign_up(customer: Customer, dice: Dice) -> Requests:
    """Takes a further subscription, reads and pays its invoice, and starts to use it."""
    yield _plans(customer)
    order = _new_order(customer, "signup")
    started = yield ClientRequest(
        "subscribe", "POST", "/v1/subscriptions", order, after=20, doing="subscribing"
    )
    invoice = started.body.get("invoice")
    if not invoice:
        return
    yield _invoice(invoice["id"], dice)
    if invoice["status"] in ("open", "unpaid"):
        yield from _pay(customer, invoice["id"], dice)
    else:
        yield _statement(dice)
    yield _entitlements(started.body["id"], dice)


def add_seats(customer: Customer, dice: Dice) -> Requests:
    """Grows the team. Those on the legacy plan move to Team as they do."""
    yield _plans(customer)
    plan = "team" if customer.traits["plan"] == "legacy" else None
    order = _order(customer, "grow", _seats(customer) + dice.between(3, 4), plan)
    path = f"/v1/subscriptions/{_subscription(customer)}/changes"
    changed = yield ClientRequest("add seats", "POST", path, order, after=15, doing="adding seats")
    if changed.status != 200:
        return
    if invoice := changed.body.get("invoice"):
        yield _invoice(invoice["id"], dice)
    yield _entitlements(_subscription(customer), dice)
    yield _statement(dice)


def drop_seat(customer: Customer, dice: Dice) -> Requests:
    """Gives up a seat, and looks for the credit."""
    path = f"/v1/subscriptions/{_subscription(customer)}"
    yield _plans(customer)
    yield ClientRequest("subscription", "GET", path, doing="looking at our subscription")
    order = _order(customer, "shrink", _seats(customer) - 1, None)
    changed = yield ClientRequest(
        "drop seat", "POST", f"{path}/changes", order, after=10, doing="removing a seat"
    )
    if changed.status == 200:
        yield _statement(dice)


def cancel(customer: Customer, dice: Dice) -> Requests:
    """Cancels at once, except that a large account serves out its period."""
    path = f"/v1/subscriptions/{_subscription(customer)}"
    yield ClientRequest("subscription", "GET", path, doing="looking at our subscription")
    waits = customer.traits["account_size"] == "large"
    version = customer.traits["client_version"]
    wish: Body = {"when": "period_end" if waits else "now"}
    if version == "2024-01":
        wish = {"at_period_end": waits}
    elif version == "2022-09" and not waits:
        wish = {}
    body = _payload(customer, None, wish, "cancel")
    ended = yield ClientRequest("cancel", "POST", f"{path}/cancellation", body, after=25, doing="cancelling")
    if ended.status != 200:
        return
    if invoice := ended.body.get("invoice"):
        yield _invoice(invoice["id"], dice)
    yield _entitlements(_subscription(customer), dice)


def _usage_event(customer: Customer, number: int, dice: Dice) -> Body:
    traits, version = customer.traits, customer.traits["client_version"]
    meter = ("api_calls", "storage", "compute")[number % 3]
    if meter == "api_calls":
        quantity, unit = (
            (dice.between(22, 30), "thousand")
            if traits["plan"] == "scale"
            else (dice.between(22_000, 30_000), "each")
        )
    elif meter == "storage":
        unit = {"fernhost": "gb", "marrowlabs": "gib"}.get(traits["tenant"], "mb")
        quantity = dice.between(16_000, 40_000) if unit == "mb" else dice.between(16, 40)
    else:
        unit = {"brightkiln": "ms", "osterwave": "min"}.get(traits["tenant"], "s")
        quantity = dice.between(1_500_000, 3_000_000) // {"ms": 1, "s": 1_000, "min": 60_000}[unit]
    moment = customer.arrived.replace(microsecond=0) - timedelta(seconds=number)
    seconds = int(moment.timestamp())
    at = {"2026-03": moment.isoformat(), "2025-06": seconds * 1000}.get(version, seconds)
    name = meter.upper() if version == "2025-06" else meter
    return {"id": f"ev{number}-{customer.id}", "meter": name, "quantity": quantity, "unit": unit, "at": at}


def report_usage(customer: Customer, dice: Dice) -> Requests:
    """Sends usage, and later asks what it costs. A medium account's collector sends one event twice."""
    size = customer.traits["account_size"]
    events = [_usage_event(customer, number, dice) for number in range(EVENTS[size])]
    if size == "medium":
        events.insert(1, events[0])
    body: Body = {"events": events}
    if customer.traits["client_version"] == "2022-09":
        body = {
            "rows": [
                [one["id"], one["meter"], one["quantity"], one["unit"].upper(), one["at"]] for one in events
            ]
        }
    sent = yield ClientRequest("report usage", "POST", "/v1/usage", body, doing="reporting usage")
    if sent.status != 200:
        return
    yield _read("usage", "/v1/usage", "checking what our usage costs", dice.between(20, 200))
    yield _plans(customer)


def _list_invoices(customer: Customer) -> Generator[ClientRequest, Reply, Reply]:
    old = customer.traits["client_version"] in DECIMAL_VERSIONS
    query = {"per_page" if old else "limit": "100"} if customer.traits["account_size"] == "large" else {}
    doing = "going through our invoices"
    first = yield ClientRequest("invoices", "GET", "/v1/invoices", query=query, doing=doing)
    if cursor := first.body.get("next_cursor"):
        query = {**query, "after" if old else "cursor": cursor}
        yield ClientRequest("invoices page 2", "GET", "/v1/invoices", query=query, doing=doing)
    return first


def _refund(customer: Customer, payment: str, dice: Dice) -> ClientRequest:
    currency, version = customer.traits["currency"], customer.traits["client_version"]
    amount = _minor(dice.between(60, 150), currency)
    decimals = CURRENCIES[currency][1]
    fields: Body = {
        "amount": f"{amount / 10**decimals:.{decimals}f}" if version in DECIMAL_VERSIONS else amount
    }
    if version != "2022-09":
        fields["reason"] = "service_issue"
    body = _payload(customer, None, fields, "refund")
    return ClientRequest(
        "refund", "POST", f"/v1/payments/{payment}/refunds", body, after=40, doing="getting a refund"
    )


def _settle(customer: Customer, dice: Dice, refunds: bool) -> Requests:
    listed = yield from _list_invoices(customer)
    if not listed.body.get("invoices"):
        return
    paid = yield from _pay(customer, listed.body["invoices"][0]["id"], dice)
    if "id" not in paid.body:
        return
    yield _read("receipt", f"/v1/payments/{paid.body['id']}", "downloading our receipt", dice.between(10, 90))
    if refunds and paid.body.get("status") == "settled":
        yield _refund(customer, paid.body["id"], dice)
    yield _statement(dice)


def pay_invoice(customer: Customer, dice: Dice) -> Requests:
    """Finds the unpaid invoice, pays it, and checks the receipt and the balance."""
    yield from _settle(customer, dice, refunds=False)


def get_refund(customer: Customer, dice: Dice) -> Requests:
    """Pays, and then gets a part of it back."""
    yield from _settle(customer, dice, refunds=True)


def update_details(customer: Customer, dice: Dice) -> Requests:
    """Saves a billing address, and reads it back."""
    version = customer.traits["client_version"]
    _, line, city, code = PLACES[customer.traits["country"]]
    email = (
        f" Billing.{customer.id}@Mail.example"
        if version == "2024-01"
        else f"billing.{customer.id}@mail.example"
    )
    fields: Body = {"name": f"Customer {customer.id}", "email": email}
    if tax_id := _tax_id(customer):
        fields["tax_id"] = tax_id
    if version == "2022-09":
        fields |= {"street": line, "town": city, "zip": code}
    else:
        fields["address"] = {"line": line, "city": city} | ({"postal_code": code} if code else {})
    body = _payload(customer, "account", fields, "details")
    saved = yield ClientRequest(
        "save details", "PUT", "/v1/account", body, doing="changing our billing address"
    )
    if saved.status != 200:
        return
    yield _read("details", "/v1/account", "checking our billing address", dice.between(10, 180))
    yield _plans(customer)


JOURNEYS = (
    Journey("compare prices", 17, compare_prices),
    Journey("sign up", 19, sign_up),
    Journey("add seats", 12, add_seats),
    Journey("drop a seat", 6, drop_seat),
    Journey("cancel", 7, cancel),
    Journey("report usage", 15, report_usage),
    Journey("pay an invoice", 9, pay_invoice),
    Journey("get a refund", 7, get_refund),
    Journey("update details", 8, update_details),
)
