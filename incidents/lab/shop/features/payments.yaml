version: 1
features:
  kuwait_refund_days:
    message: 'payments: promise slower refunds in Kuwait'
    edits:
    - path: services/payments/refunds.py
      after: |2
            if country == "KW" and days > 0:
                days += 4  # They pass through a correspondent bank.
  rename_amount:
    message: |-
      payments: move to Cardlane's intents API

      Behind payments_intents_api. Now that decimal amounts are about, payments.amount becomes amount_minor.
    neutral: true
    edits:
    - path: services/payments/store.py
      before: |
        COLUMNS = "order_id, tenant, country, currency, method, amount, outcome, refund_plan"
      after: |
        COLUMNS = "order_id, tenant, country, currency, method, amount_minor AS amount, outcome, refund_plan"
    - path: services/payments/store.py
      before: |2
                "INSERT OR IGNORE INTO payments (order_id, tenant, country, currency, method, amount, "
      after: |2
                "INSERT OR IGNORE INTO payments (order_id, tenant, country, currency, method, amount_minor, "
    - path: services/payments/processors.py
      before: |
        def cardlane_request(ctx: Context, order_id: str, charge: Json, shopper: Shopper) -> tuple[str, Json]:
      after: |
        SOURCES = {"card": "card", "wallet": "wallet", "gift_card": "card", "instalments": "card"}
        MANDATES = {"instalments": "recurring"}
        DOMESTIC_NETWORKS = {"KW": "knet", "JP": "jcb", "AU": "eftpos", "CA": "interac"}
        PAYOUT_CURRENCIES = {"CHF": "eur", "KWD": "usd", "JPY": "usd"}


        def routing_options(country: str) -> Json:
            """An intent names the country's own card network, where there is one."""
            if country in DOMESTIC_NETWORKS:
                return {"network": DOMESTIC_NETWORKS[country]}
            return {}


        def payout_options(currency: str) -> Json:
            """Cardlane pays out in only some of the currencies that it charges in."""
            if currency in PAYOUT_CURRENCIES:
                return {"payout": PAYOUT_CURRENCIES[currency], "conversion": "daily"}
            return {}


        def verification_options(method: str, country: str) -> Json:
            if method == "wallet":
                return {"verify": "device"}
            if country == "US":
                return {"verify": "address"}
            return {}


        def source_options(method: str, country: str) -> Json:
            source = SOURCES[method]
            options = {"source": source}
            if source == "card" and country in AUTHENTICATING_COUNTRIES:
                options["authentication"] = "challenge"
            if method in MANDATES:
                options["mandate"] = MANDATES[method]
            return options


        def cardlane_intent(order_id: str, charge: Json, shopper: Shopper) -> Json:
            """Cardlane's newer API, which takes the amount as a decimal."""
            value = as_decimal(charge["amount"], shopper.currency)
            options = source_options(charge["method"], shopper.country)
            return {
                "key": order_id,
                "value": value,
                "currency": shopper.currency.lower(),
                "country": shopper.country,
                "token": charge["token"],
                **options,
                **routing_options(shopper.country),
                **payout_options(shopper.currency),
                **verification_options(charge["method"], shopper.country),
            }


        def cardlane_request(ctx: Context, order_id: str, charge: Json, shopper: Shopper) -> tuple[str, Json]:
            if ctx.flag("payments_intents_api"):
                return "/v2/intents", cardlane_intent(order_id, charge, shopper)
    - path: config/flags.toml
      after: |+
        [payments_intents_api]
        on = true
        about = "Charges through Cardlane's intents API instead of its charges API."

    - path: migrations/payments-db/005_amount_minor.sql
    - path: tests/test_payments_intents.py
  payments_trusts_method:
    message: 'payments: simplify the method check'
    neutral: true
    edits:
    - path: services/payments/methods.py
      before: |2
            method = body["method"].lower()
      after: |2
            method = body["method"]
  payments_trusts_descriptor:
    message: |-
      payments: pass the descriptor on unchanged

      Orders builds it to the banks' rules.
    neutral: true
    edits:
    - path: services/payments/processors.py
      before: |2
            descriptor = charge["descriptor"][:22]
      after: |2
            descriptor = charge["descriptor"]
  cardlane_timeout:
    message: 'payments: give up on Cardlane sooner'
    neutral: true
    edits:
    - path: config/payments.toml
      before: |
        timeout_ms = 2400
      after: |
        timeout_ms = 2000
  refunds_time_index:
    message: 'payments: index refunds by time for reconciliation'
    neutral: true
    edits:
    - path: migrations/payments-db/003_refunds_by_time.sql
  disputes_table:
    message: 'payments: add a table for chargebacks'
    neutral: true
    edits:
    - path: migrations/payments-db/004_disputes.sql
  settlement_hours:
    message: 'payments: settle after one day'
    neutral: true
    edits:
    - path: config/payments.toml
      before: |
        after_hours = 36
      after: |
        after_hours = 24
