version: 1
features:
  staff_coupons:
    message: |-
      pricing: don't stack coupons on the staff discount

      Free shipping codes still work.
    edits:
    - path: services/pricing/coupons.py
      after: |2
            if shopper.plan == "staff" and coupon["kind"] != "free_shipping":
                return "not_with_staff_discount"
  preorder_coupons:
    message: 'pricing: keep coupons on pre-orders for Plus members'
    edits:
    - path: services/pricing/coupons.py
      after: |2
            if line["kind"] == "preorder" and shopper.plan != "plus":
                return 0  # Only Plus members may use a coupon on a pre-order.
  coupon_cache:
    message: 'pricing: cache coupons for five minutes'
    neutral: true
    edits:
    - path: services/pricing/coupons.py
      before: |2
            return await ctx.db.one("SELECT * FROM coupons WHERE tenant = ? AND code = ?", tenant, code)
      after: |2
            key = f"coupon:{tenant}:{code}"
            coupon: Json | None = await ctx.cache.get(key)
            if coupon is None:
                coupon = await ctx.db.one("SELECT * FROM coupons WHERE tenant = ? AND code = ?", tenant, code)
                await ctx.cache.set(key, coupon, 300)
            return coupon
  rate_cards:
    message: |-
      pricing: work out plan rates once per cart

      Behind pricing_rate_cards.
    neutral: true
    edits:
    - path: services/pricing/standing.py
      before: |
        def standing_discounts(ctx: Context, lines: list[Json], shopper: Shopper) -> list[int]:
      after: |
        PLAN_RATES = {"staff": 2_000, "student": 1_000, "business": 700, "plus": 300}
        TENANT_RATES = {("voltnest", "staff"): 1_000}


        def rate_card(shopper: Shopper) -> dict[str, int]:
            """The shopper's rate for each group of goods, worked out once per cart."""
            usual = TENANT_RATES.get((shopper.tenant, shopper.plan), PLAN_RATES.get(shopper.plan, 0))
            card = {"goods": usual, "books": usual, "downloads": usual}
            if shopper.plan == "student":
                card["books"] = 1_500
            if shopper.plan == "business":
                card["downloads"] = 0
            return card


        def goods_group(line: Json) -> str:
            if line["kind"] == "digital":
                return "downloads"
            if line["tax_class"] == "books":
                return "books"
            return "goods"


        def standing_discounts(ctx: Context, lines: list[Json], shopper: Shopper) -> list[int]:
            if ctx.flag("pricing_rate_cards"):
                card = rate_card(shopper)
                return [line_discount(line, card[goods_group(line)], shopper) for line in lines]
    - path: config/flags.toml
      after: |+
        [pricing_rate_cards]
        on = true
        about = "Works out the plan's discount rates once per cart instead of for each line."

    - path: tests/test_pricing_rate_cards.py
  fewer_offers:
    message: 'pricing: remember fewer offers'
    neutral: true
    edits:
    - path: config/pricing.toml
      before: |
        remembered = 45
      after: |
        remembered = 30
  coupon_length:
    message: 'pricing: tighten the limit on coupon codes'
    neutral: true
    edits:
    - path: config/pricing.toml
      before: |
        max_length = 64
      after: |
        max_length = 32
