version: 1
features:
  sql-rollups:
    message: |-
      metering: add up usage in the database

      Behind sql_rollups. Also renames usage_events.qty to quantity, as the API calls it.
    neutral: true
    edits:
    - path: services/metering/rollups.py
      before: |2
                "SELECT meter, qty AS quantity FROM usage_events WHERE account_id = ? AND month = ?",
      after: |2
                "SELECT meter, quantity FROM usage_events WHERE account_id = ? AND month = ?",
    - path: services/metering/rollups.py
      before: ''
      after: |2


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
    - path: services/metering/rollups.py
      before: |2
            totals = await totals_from_events(ctx, account, month, tenant)
      after: |2
            if ctx.flag("sql_rollups"):
                totals = await totals_from_sql(ctx, account, month, tenant)
            else:
                totals = await totals_from_events(ctx, account, month, tenant)
    - path: services/metering/app.py
      before: |2
                f"INSERT OR IGNORE INTO usage_events (account_id, id, month, meter, qty, at) VALUES {rows}",
      after: |2
                f"INSERT OR IGNORE INTO usage_events (account_id, id, month, meter, quantity, at) VALUES {rows}",
    - path: config/flags.toml
      before: ''
      after: |
        [sql_rollups]
        on = true
        about = "Metering lets the database add up a month's events."
    - path: migrations/usage-db/002_quantity.sql
  keyset-pages:
    message: |-
      invoicing: page invoices by key

      Large accounts loaded their whole history for each page. Behind keyset_pages. Also renames invoices.due to due_on.
    neutral: true
    edits:
    - path: services/invoicing/store.py
      before: |
        SUMMARY = "id, number, status, currency, total, issued_at, due AS due_on"
      after: |
        SUMMARY = "id, number, status, currency, total, issued_at, due_on"
    - path: services/invoicing/store.py
      before: |2
                       (id, account_id, number, status, currency, total, tax, issued_at, due, facts, document)
      after: |2
                       (id, account_id, number, status, currency, total, tax, issued_at, due_on, facts, document)
    - path: services/invoicing/store.py
      before: ''
      after: |+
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


    - path: services/invoicing/store.py
      before: ''
      after: |2
            if ctx.flag("keyset_pages"):
                return await page_by_key(ctx, account, tenant, cursor, limit)
    - path: config/flags.toml
      before: ''
      after: |
        [keyset_pages]
        on = true
        about = "Invoicing reads one page of invoices instead of the account's whole list."
    - path: migrations/finance-db/004_due_on.sql
  rename-key-digest:
    message: |-
      identity: rename api_keys.secret to token_digest

      It has never held the secret, and the name alarms every auditor.
    neutral: true
    edits:
    - path: services/identity/app.py
      before: |2
                   WHERE k.secret = ? AND k.revoked = 0""",
      after: |2
                   WHERE k.token_digest = ? AND k.revoked = 0""",
    - path: migrations/identity-db/003_token_digest.sql
  rename-seats:
    message: 'subscriptions: rename the qty column to seats'
    neutral: true
    edits:
    - path: services/subscriptions/store.py
      before: |
        COLUMNS = "id, account_id, plan, cycle, qty AS seats, status, price, period_start, period_end"
      after: |
        COLUMNS = "id, account_id, plan, cycle, seats, status, price, period_start, period_end"
    - path: services/subscriptions/store.py
      before: |2
                       (id, account_id, plan, cycle, qty, status, price, period_start, period_end, renews_at)
      after: |2
                       (id, account_id, plan, cycle, seats, status, price, period_start, period_end, renews_at)
    - path: migrations/contracts-db/003_seats.sql
  rename-acquirer-ref:
    message: |-
      collections: build charges rail by rail

      Each new rail added a branch to one function. Behind rail_charges. Also renames payments.ref to acquirer_ref.
    neutral: true
    edits:
    - path: services/collections/app.py
      before: |2
                     amount, surcharge, late_fee, value_date, ref AS acquirer_ref, receipt"""
      after: |2
                     amount, surcharge, late_fee, value_date, acquirer_ref, receipt"""
    - path: services/collections/app.py
      before: |2
                        amount, surcharge, late_fee, value_date, ref, receipt, created_at)
      after: |2
                        amount, surcharge, late_fee, value_date, acquirer_ref, receipt, created_at)
    - path: services/collections/acquirers.py
      before: ''
      after: |+
        def card_fields(payment: Json, invoice: Json, country: str) -> Json:
            fields: Json = {"rail": "card"}
            if payment["method"] == "corporate_card":
                fields["purchase"] = purchase_details(invoice)
            if country == "IN":
                fields["mandate_ceiling"] = 2 * payment["amount"]
            return fields


        def debit_fields(currency: str) -> Json:
            return {"rail": "debit", "scheme": DEBIT_SCHEMES.get(currency, "local")}


        def rail_fields(payment: Json, invoice: Json, country: str) -> Json:
            if payment["method"] == "wallet":
                return {"rail": "wallet"}
            if payment["method"] == "direct_debit":
                return debit_fields(payment["currency"])
            return card_fields(payment, invoice, country)


        def charge_by_rail(payment: Json, invoice: Json, country: str) -> Json:
            return {
                **rail_fields(payment, invoice, country),
                **{field: payment[field] for field in ("amount", "currency")},
                "reference": payment["id"],
                "source": payment["instrument"],
                "country": country,
                "descriptor": short_descriptor(invoice["descriptor"]),
            }


    - path: services/collections/acquirers.py
      before: |2
            body = corvopay_charge(payment, invoice, country)
      after: |2
            if ctx.flag("rail_charges"):
                body = charge_by_rail(payment, invoice, country)
            else:
                body = corvopay_charge(payment, invoice, country)
    - path: config/flags.toml
      before: ''
      after: |
        [rail_charges]
        on = true
        about = "Collections puts a charge together from the fields of its rail."
    - path: migrations/finance-db/005_acquirer_ref.sql
