version: 1
features:
  stairs_surcharge:
    message: 'shipping: charge for freight to apartments'
    edits:
    - path: services/shipping/rates.py
      after: |2
            if delivery == "freight" and address["kind"] == "apartment":
                cents += 1_500  # A second porter.
  mossberry_lockers:
    message: 'shipping: waive the locker base fee at Mossberry'
    edits:
    - path: services/shipping/rates.py
      after: |2
            if shopper.tenant == "mossberry" and delivery == "locker":
                return 0
  remote_days:
    message: 'shipping: allow two more days for remote postcodes'
    edits:
    - path: services/shipping/dates.py
      before: |
        from services.shipping.rates import has_kind
      after: |
        from services.shipping.rates import has_kind, is_remote
    - path: services/shipping/dates.py
      after: |2
            if is_remote(address):
                days += 2
  voltnest_signature:
    message: |-
      shipping: ask for a signature on Voltnest's parcels

      Lockers can't take one.
    neutral: true
    edits:
    - path: services/shipping/bookings.py
      after: |2
            if order["tenant"] == "voltnest" and shipment["delivery"] != "locker":
                body["signature"] = True
  promise_metric:
    message: 'shipping: measure how many days we promise'
    neutral: true
    edits:
    - path: services/shipping/app.py
      after: |2
            ctx.metrics.observe("promised_days", (arrives - ctx.now.date()).days, country=shopper.country)
  week_arithmetic:
    message: |-
      shipping: work out delivery dates by whole weeks

      Behind shipping_week_arithmetic.
    neutral: true
    edits:
    - path: services/shipping/dates.py
      after: |+
        def day_of_working_week(day: date, country: str) -> int:
            """0 for the first working day, which in Kuwait is Sunday."""
            if country == "KW":
                return (day.weekday() + 1) % 7
            return day.weekday()


        def skip_working_days(start: date, days: int, country: str) -> date:
            position = day_of_working_week(start, country)
            week_start = start - timedelta(days=position)
            weeks, rest = divmod(min(position, 5) + days, 5)
            return week_start + timedelta(days=weeks * 7 + rest)


    - path: services/shipping/dates.py
      after: |2
            if ctx.flag("shipping_week_arithmetic"):
                return skip_working_days(start, days, shopper.country)
    - path: config/flags.toml
      after: |+
        [shipping_week_arithmetic]
        on = true
        about = "Works out delivery dates by whole weeks instead of day by day."

    - path: tests/test_shipping_weeks.py
  shipping_trusts_delivery:
    message: |-
      shipping: remove the old delivery names

      Adapting to clients is the gateway's job.
    neutral: true
    edits:
    - path: services/shipping/rates.py
      before: |2
            old_names = {"normal": "standard", "next_day": "express", "box": "locker", "collect": "pickup"}
            wanted = old_names.get(wanted, wanted)
            require(wanted in ("standard", "express", "locker", "pickup"), "unknown_delivery")
      after: |2
            require(wanted in ("standard", "express", "locker", "pickup"), "unknown_delivery")
  drop_depot_index:
    message: |-
      shipping: drop the index on depots

      It slows the nightly load down.
    neutral: true
    edits:
    - path: migrations/fulfilment-db/003_drop_scans_by_depot.sql
  handover_hours:
    message: 'shipping: follow the second daily collection'
    neutral: true
    edits:
    - path: config/shipping.toml
      before: |
        after_hours = 18
      after: |
        after_hours = 12
  parcelwing_timeout:
    message: 'shipping: give up on Parcelwing sooner'
    neutral: true
    edits:
    - path: config/shipping.toml
      before: |
        timeout_ms = 5000
      after: |
        timeout_ms = 3000
