version: 1
features:
  australian_words:
    message: 'catalog: understand Australian search words'
    edits:
    - path: services/catalog/search.py
      after: |2
            "AU": {"grey": "gray", "torch": "flashlight", "billy": "kettle"},
  whole_prices:
    message: |-
      catalog: round Brightkiln's prices to whole amounts

      They don't want .99 endings on handmade goods.
    edits:
    - path: services/catalog/prices.py
      after: |2
            if tenant == "brightkiln":
                return divide_up(amount, 100) * 100
  paperlark_range:
    message: 'catalog: hide restricted goods at Paperlark'
    edits:
    - path: services/catalog/pages.py
      after: |2
            if shopper.tenant == "paperlark":
                return False  # It sells to schools, so it lists no restricted goods.
  voltnest_warranty:
    message: 'catalog: show Voltnest''s three-year warranty'
    edits:
    - path: services/catalog/pages.py
      after: |2
            if shopper.tenant == "voltnest":
                months = max(months, 36)
  price_per_kilo:
    message: 'catalog: show the price per kilo on food'
    edits:
    - path: services/catalog/pages.py
      before: |
        from shared.money import format_money
      after: |
        from shared.money import divide_half_up, format_money
    - path: services/catalog/pages.py
      after: |2
            if product["tax_class"] == "food":
                per_kilo = divide_half_up(page["price"] * 1000, product["grams"])
                page["per_kilo"] = format_money(per_kilo, shopper.currency, shopper.country)
  rename_price:
    message: 'catalog: rename products.price to base_price'
    neutral: true
    edits:
    - path: services/catalog/products.py
      before: |
        COLUMNS = "p.sku, p.title, p.kind, p.tax_class, p.grams, p.hazard, p.price AS base_price"
      after: |
        COLUMNS = "p.sku, p.title, p.kind, p.tax_class, p.grams, p.hazard, p.base_price"
    - path: migrations/catalog-db/003_base_price.sql
  product_ttl:
    message: 'catalog: keep product pages cached for five minutes'
    neutral: true
    edits:
    - path: config/catalog.toml
      before: |
        cache_seconds = 60
      after: |
        cache_seconds = 300
  lookup_limit:
    message: 'catalog: allow larger look-ups'
    neutral: true
    edits:
    - path: config/catalog.toml
      before: |
        max_skus = 60
      after: |
        max_skus = 100
  fewer_impressions:
    message: 'catalog: remember fewer impressions'
    neutral: true
    edits:
    - path: config/catalog.toml
      before: |
        remembered = 50
      after: |
        remembered = 40
