version: 1
features:
  japan_rounding:
    message: |-
      tax: round consumption tax down

      Finance files it that way, and receipts were a yen over at times.
    edits:
    - path: services/tax/rates.py
      after: |2
            if country == "JP":
                return net * rate // 10_000  # Consumption tax is rounded down.
  tax_log_region:
    message: 'tax: log the region'
    neutral: true
    edits:
    - path: services/tax/app.py
      after: |2
                region=region,
  tax_schedules:
    message: |-
      tax: look rates up in one schedule per place

      Behind tax_rate_schedules. A first step towards loading them from Finance's sheet.
    neutral: true
    edits:
    - path: services/tax/rates.py
      before: |
        def line_rates(ctx: Context, lines: list[Json], country: str, region: str) -> list[int]:
      after: |
        def regional_schedule(country: str, region: str) -> dict[str, int]:
            if country == "CA":
                return {"standard": PROVINCE_RATES[region], "food": 0, "books": FEDERAL_RATE}
            schedule = {"standard": STATE_RATES[region], "food": 0}
            if region == "CA":
                schedule["digital"] = 0
            return schedule


        def rate_schedule(country: str, region: str) -> dict[str, int]:
            """Every rate of one place, so that a cart needs one look-up."""
            if country in ("US", "CA"):
                return regional_schedule(country, region)
            schedule = dict(REDUCED_RATES[country])
            schedule["standard"] = STANDARD_RATES[country]
            return schedule


        def scheduled_rate(line: Json, schedule: dict[str, int]) -> int:
            if line["kind"] == "digital" and "digital" in schedule:
                return schedule["digital"]
            return schedule.get(line["tax_class"], schedule["standard"])


        def line_rates(ctx: Context, lines: list[Json], country: str, region: str) -> list[int]:
            if ctx.flag("tax_rate_schedules"):
                schedule = rate_schedule(country, region)
                return [scheduled_rate(line, schedule) for line in lines]
    - path: config/flags.toml
      after: |+
        [tax_rate_schedules]
        on = true
        about = "Looks tax rates up in one schedule for each place."

    - path: tests/test_tax_schedules.py
  tax_trusts_region:
    message: 'tax: use the label''s region as it is'
    neutral: true
    edits:
    - path: services/tax/app.py
      before: |2
            region = sale["region"].upper()
      after: |2
            region = sale["region"]
