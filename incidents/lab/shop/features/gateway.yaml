version: 1
features:
  partner_decimals:
    message: 'gateway: give partners product prices as decimals'
    edits:
    - path: services/gateway/replies.py
      after: |2
            if client.platform == "partner":
                shown["price"] = as_decimal(product["price"], product["currency"])
                del shown["price_text"]
  session_cache:
    message: |-
      gateway: cache verified sessions

      Accounts was asked on every request.
    neutral: true
    edits:
    - path: services/gateway/sessions.py
      before: |2
            return await ctx.call("accounts", "POST", "/sessions/verify", {"tenant": tenant, "token": token})
      after: |2
            key = f"session:{tenant}:{token}"
            profile: Json | None = await ctx.cache.get(key)
            if profile is None:
                profile = await ctx.call("accounts", "POST", "/sessions/verify", {"tenant": tenant, "token": token})
                await ctx.cache.set(key, profile, ctx.setting("sessions.cache_seconds"))
            return profile
    - path: config/gateway.toml
      after: |
        cache_seconds = 600
