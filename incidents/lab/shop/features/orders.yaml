version: 1
features:
  voltnest_recycling:
    message: 'orders: add the take-back notice to Voltnest''s receipts'
    edits:
    - path: services/orders/receipts.py
      after: |2
            if order["tenant"] == "voltnest" and order["country"] in ("DE", "GB"):
                notes.append("We take back old electrical goods free of charge")
  plus_returns:
    message: 'orders: give Plus members 60 days for returns'
    edits:
    - path: services/orders/returns.py
      after: |2
            if order["plan"] == "plus":
                days = max(days, 60)
  business_restocking:
    message: 'orders: charge businesses a restocking fee'
    edits:
    - path: services/orders/returns.py
      after: |2
            if order["plan"] == "business":
                return apply_rate(value, 1_000)
  order_log_lines:
    message: 'orders: log the line count and the delivery of an order'
    neutral: true
    edits:
    - path: services/orders/checkout.py
      after: |2
                lines=len(lines),
                delivery=quote["delivery"],
  history_counts:
    message: |-
      orders: count a history page's units in one query

      Behind orders_batched_history.
    neutral: true
    edits:
    - path: services/orders/history.py
      after: |
        from shared.paging import placeholders
    - path: services/orders/history.py
      before: |
        async def history_entries(ctx: Context, orders: list[Json], shopper: Shopper) -> list[Json]:
      after: |
        async def unit_counts(ctx: Context, order_ids: list[str]) -> dict[str, int]:
            if not order_ids:
                return {}
            rows = await ctx.db.all(
                "SELECT order_id, SUM(quantity) AS units FROM order_lines "
                f"WHERE order_id IN ({placeholders(len(order_ids))}) GROUP BY order_id",
                *order_ids,
            )
            return {row["order_id"]: row["units"] for row in rows}


        async def history_entries(ctx: Context, orders: list[Json], shopper: Shopper) -> list[Json]:
            if ctx.flag("orders_batched_history"):
                counts = await unit_counts(ctx, [order["id"] for order in orders])
                return [history_entry(order, counts.get(order["id"], 0), shopper, ctx.now) for order in orders]
    - path: config/flags.toml
      after: |+
        [orders_batched_history]
        on = true
        about = "Counts the units on a page of order history in one query."

  drop_reason_index:
    message: |-
      orders: drop the index on return reasons

      The report that used it has moved to the data warehouse.
    neutral: true
    edits:
    - path: migrations/orders-db/004_drop_returns_by_reason.sql
  returns_time_index:
    message: 'orders: index returns by time for the nightly export'
    neutral: true
    edits:
    - path: migrations/orders-db/005_returns_by_time.sql
  payments_timeout:
    message: 'orders: wait a little longer for payments'
    neutral: true
    edits:
    - path: config/orders.toml
      before: |
        timeout_ms = 2500
      after: |
        timeout_ms = 2600
