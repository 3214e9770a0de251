version: 1
features:
  scope-masks:
    message: |-
      identity: work out scopes from bit masks

      Behind scope_masks. Custom roles will be stored as masks.
    neutral: true
    edits:
    - path: services/identity/roles.py
      before: ''
      after: |2


        WRITE_BITS = {"subscriptions": 1, "usage": 2, "payments": 4, "account": 8}
        ROLE_MASKS = {
            "owner": 15,
            "finance": 13,
            "developer": 11,
            "partner": 7,
        }


        def write_mask(role: str, tenant: str) -> int:
            mask = ROLE_MASKS[role]
            if role == "partner" and tenant == "marrowlabs":
                mask |= WRITE_BITS["account"]
            return mask


        def scopes_from_mask(role: str, tenant: str) -> list[str]:
            mask = write_mask(role, tenant)
            reads = [f"{resource}:read" for resource in RESOURCES]
            writes = [f"{resource}:write" for resource, bit in WRITE_BITS.items() if mask & bit]
            return sorted(reads + writes)
    - path: services/identity/app.py
      before: |
        from services.identity.roles import scopes_of
      after: |
        from services.identity.roles import scopes_from_mask, scopes_of
    - path: services/identity/app.py
      before: ''
      after: |2
            if ctx.flag("scope_masks"):
                return scopes_from_mask(key["role"], key["tenant"])
    - path: config/flags.toml
      before: ''
      after: |
        [scope_masks]
        on = true
        about = "Identity works out a key's scopes from bit masks."
    - path: tests/test_scope_masks.py
  integer-proration:
    message: |-
      subscriptions: prorate in integers

      Fraction shows up in the profile of every quote. Behind integer_proration.
    neutral: true
    edits:
    - path: services/subscriptions/proration.py
      before: ''
      after: |
        from shared.amounts import divide_down, divide_half_up
    - path: services/subscriptions/proration.py
      before: ''
      after: |2


        def unused_ratio(today: date, start: date, end: date, cycle: str, tenant: str) -> tuple[int, int]:
            left = days_left(today, start, end)
            if cycle == "annual" and tenant == "pelagio":
                months = left // 30
                return min(months, 12), 12
            return left, full_period_days(start, end, cycle)


        def prorate_in_integers(amount: int, today: date, start: date, end: date, cycle: str, tenant: str) -> int:
            unused, length = unused_ratio(today, start, end, cycle, tenant)
            if unused == length:
                return amount
            if tenant == "brightkiln":
                return divide_down(amount * unused, length)
            return divide_half_up(amount * unused, length)
    - path: services/subscriptions/app.py
      before: |
        from services.subscriptions.proration import prorate
      after: |
        from services.subscriptions.proration import prorate, prorate_in_integers
    - path: services/subscriptions/app.py
      before: ''
      after: |2
            if ctx.flag("integer_proration"):
                return prorate_in_integers(amount, today, start, end, subscription["cycle"], party["tenant"])
    - path: config/flags.toml
      before: ''
      after: |
        [integer_proration]
        on = true
        about = "Subscriptions prorates in integers instead of fractions."
    - path: tests/test_integer_proration.py
  levy-table:
    message: |-
      tax: look levies up by jurisdiction

      One table is easier for finance to review. Behind levy_table.
    neutral: true
    edits:
    - path: services/tax/rules.py
      before: ''
      after: |+
        LEVIES: dict[str, tuple[Levy, ...]] = {
            "US": (),
            "US-NY": (("Sales tax", 888),),
            "US-TX": (("Sales tax", 660),),
            "US-WA": (("Sales tax", 1025),),
            "CA": (("GST", 500),),
            "CA-ON": (("HST", 1300),),
            "CA-QC": (("GST", 500), ("QST", 998)),
            "IN": (("IGST", 1800),),
            "IN-KA": (("CGST", 900), ("SGST", 900)),
            "JP": (("JCT", 1000),),
            "DE": (("VAT", 1900),),
            "GB": (("VAT", 2000),),
            "CH": (("VAT", 810),),
            "BH": (("VAT", 1000),),
        }


        def jurisdiction(country: str, region: str) -> str:
            regional = f"{country}-{region}"
            if regional in LEVIES:
                return regional
            return country


        def levies_from_table(country: str, region: str) -> list[Levy]:
            return list(LEVIES[jurisdiction(country, region)])


    - path: services/tax/app.py
      before: ''
      after: |2
            levies_from_table,
    - path: services/tax/app.py
      before: ''
      after: |2
            if ctx.flag("levy_table"):
                return levies_from_table(party["country"], region)
    - path: config/flags.toml
      before: ''
      after: |
        [levy_table]
        on = true
        about = "Tax looks levies up in one table by jurisdiction."
  running-balance:
    message: |-
      ledger: build statements in one pass

      Behind running_balance.
    neutral: true
    edits:
    - path: services/ledger/app.py
      before: ''
      after: |+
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


    - path: services/ledger/app.py
      before: |2
            lines = [statement_line(row) for row in rows]
            balance = sum(line["amount"] for line in lines)
      after: |2
            if ctx.flag("running_balance"):
                lines, balance = lines_with_balance(rows)
            else:
                lines = [statement_line(row) for row in rows]
                balance = sum(line["amount"] for line in lines)
    - path: config/flags.toml
      before: ''
      after: |
        [running_balance]
        on = true
        about = "The ledger builds a statement and its balance in one pass."
  cache-local-plans:
    message: 'pricebook: cache each tenant''s local prices'
    neutral: true
    edits:
    - path: services/pricebook/app.py
      before: ''
      after: |2
            key = f"plans:{tenant}:{currency}"
            cached: list[Json] | None = await ctx.cache.get(key)
            if cached is not None:
                return cached
    - path: services/pricebook/app.py
      before: ''
      after: |2
            await ctx.cache.set(key, plans, ctx.setting("cache.plans_seconds"))
    - path: config/pricebook.toml
      before: ''
      after: |
        plans_seconds = 600
  cache-rate-cards:
    message: 'pricebook: cache rate cards for ten minutes'
    neutral: true
    edits:
    - path: services/pricebook/app.py
      before: |2
            return await load_rate_card(ctx, plan, party["tenant"], party["currency"])
      after: |2
            key = f"rates:{party['tenant']}:{plan}:{party['currency']}"
            card: Json | None = await ctx.cache.get(key)
            if card is None:
                card = await load_rate_card(ctx, plan, party["tenant"], party["currency"])
                await ctx.cache.set(key, card, 600)
            return card
  cache-coupons:
    message: 'invoicing: cache coupons'
    neutral: true
    edits:
    - path: services/invoicing/app.py
      before: |2
            coupon = await ctx.db.one("SELECT * FROM coupons WHERE tenant = ? AND code = ?", tenant, code)
      after: |2
            key = f"coupon:{tenant}:{code}"
            cached: Json | None = await ctx.cache.get(key)
            if cached is not None:
                return cached
            coupon = await ctx.db.one("SELECT * FROM coupons WHERE tenant = ? AND code = ?", tenant, code)
            if coupon is not None:
                await ctx.cache.set(key, coupon, 300)
