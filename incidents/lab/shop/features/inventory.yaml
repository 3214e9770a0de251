version: 1
features:
  rename_stock:
    message: |-
      inventory: route orders by table

      Behind inventory_routing_table. Also renames stock.level to on_hand, as the warehouses call it.
    neutral: true
    edits:
    - path: services/inventory/app.py
      before: |2
                f"SELECT sku, level AS on_hand FROM stock WHERE warehouse = ? AND sku IN ({placeholders(len(skus))})",
      after: |2
                f"SELECT sku, on_hand FROM stock WHERE warehouse = ? AND sku IN ({placeholders(len(skus))})",
    - path: services/inventory/warehouses.py
      before: |
        def choose_warehouse(ctx: Context, kind: str, shopper: Shopper) -> str:
      after: |
        KIND_ROUTES = {
            "preorder": {"saxony": "ohio", "midlands": "ohio", "kansai": "ohio"},
            "bulky": {"midlands": "saxony"},
        }
        TENANT_ROUTES = {
            "mossberry": {"saxony": "midlands"},
            "brightkiln": {"ohio": "midlands", "saxony": "midlands", "midlands": "midlands", "kansai": "midlands"},
            "voltnest": {"saxony": "saxony", "midlands": "saxony", "kansai": "saxony"},
        }
        AIR_HUBS = {"KW": "midlands", "AU": "ohio"}


        def diversions(kind: str, tenant: str) -> dict[str, str]:
            """The routes of the kind of goods come before the shop's own."""
            if kind in KIND_ROUTES:
                return KIND_ROUTES[kind]
            return TENANT_ROUTES.get(tenant, {})


        def picking_site(home: str, shopper: Shopper) -> str:
            if shopper.plan == "business":
                return "ohio"
            return AIR_HUBS.get(shopper.country, home)


        def undiverted(kind: str, home: str, shopper: Shopper) -> str:
            if kind in KIND_ROUTES:
                return home
            return picking_site(home, shopper)


        def routed_warehouse(kind: str, shopper: Shopper) -> str:
            home = HOME_WAREHOUSES[shopper.country]
            routes = diversions(kind, shopper.tenant)
            return routes.get(home) or undiverted(kind, home, shopper)


        def choose_warehouse(ctx: Context, kind: str, shopper: Shopper) -> str:
            if ctx.flag("inventory_routing_table"):
                return routed_warehouse(kind, shopper)
    - path: config/flags.toml
      after: |+
        [inventory_routing_table]
        on = true
        about = "Chooses the warehouse from the routing tables."

    - path: migrations/fulfilment-db/004_stock_on_hand.sql
    - path: tests/test_inventory_routes.py
  hold_hours:
    message: 'inventory: hold reservations over a long weekend'
    neutral: true
    edits:
    - path: config/inventory.toml
      before: |
        hold_hours = 72
      after: |
        hold_hours = 96
  safety_units:
    message: 'inventory: keep more units back for open carts'
    neutral: true
    edits:
    - path: config/inventory.toml
      before: |
        safety_units = 40
      after: |
        safety_units = 100
