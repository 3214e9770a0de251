version: 1
features:
  plus_wrapping:
    message: 'cart: make gift wrapping free for Plus members'
    edits:
    - path: services/cart/quotes.py
      after: |2
            if shopper.plan == "plus":
                return 0
  rename_cart_qty:
    message: 'cart: spell out the quantity column'
    neutral: true
    edits:
    - path: services/cart/items.py
      before: |2
                "INSERT OR REPLACE INTO cart_items (customer_id, sku, qty, updated_at) VALUES (?, ?, ?, ?)",
      after: |2
                "INSERT OR REPLACE INTO cart_items (customer_id, sku, quantity, updated_at) VALUES (?, ?, ?, ?)",
    - path: services/cart/items.py
      before: |2
                "SELECT sku, qty AS quantity FROM cart_items WHERE customer_id = ? ORDER BY sku", customer_id
      after: |2
                "SELECT sku, quantity FROM cart_items WHERE customer_id = ? ORDER BY sku", customer_id
    - path: migrations/orders-db/006_cart_quantity.sql
  cart_trusts_skus:
    message: 'cart: take SKUs as the gateway sends them'
    neutral: true
    edits:
    - path: services/cart/items.py
      before: |2
            sku = sent["sku"].strip().upper()
      after: |2
            sku = sent["sku"]
  cart_trusts_merge:
    message: |-
      cart: drop the second pass over items

      The gateway merges repeated SKUs.
    neutral: true
    edits:
    - path: services/cart/app.py
      before: |
        from services.cart.items import (
            cart_summary,
            load_items,
            priced_lines,
            save_item,
            wanted_item,
            without_repeats,
        )
      after: |
        from services.cart.items import cart_summary, load_items, priced_lines, save_item, wanted_item
    - path: services/cart/app.py
      before: |2
            items = without_repeats(items)
            require(items, "no_items")
      after: |2
            require(items, "no_items")
    - path: services/cart/items.py
      before: |2


        def without_repeats(items: list[Json]) -> list[Json]:
            quantities: dict[str, int] = {}
            for item in items:
                quantities[item["sku"]] = quantities.get(item["sku"], 0) + item["quantity"]
            return [{"sku": sku, "quantity": quantity} for sku, quantity in quantities.items()]


        async def save_item(ctx: Context, customer_id: str, item: Json) -> None:
      after: |2


        async def save_item(ctx: Context, customer_id: str, item: Json) -> None:
  cart_batches:
    message: 'cart: look products up in smaller batches'
    neutral: true
    edits:
    - path: config/cart.toml
      before: |
        batch_size = 20
      after: |
        batch_size = 8
  cart_keep:
    message: 'cart: keep carts for three weeks'
    neutral: true
    edits:
    - path: config/cart.toml
      before: |
        keep_days = 14
      after: |
        keep_days = 21
