version: 1
features:
  japanese_names:
    message: 'accounts: put the family name first on Japanese labels'
    edits:
    - path: services/accounts/addresses.py
      after: |2
            if country == "JP":
                given, _, family = name.rpartition(" ")
                return f"{family} {given}".strip()
  paperlark_points:
    message: 'accounts: add Paperlark''s reading club bonus'
    edits:
    - path: services/accounts/loyalty.py
      after: |2
            if order["tenant"] == "paperlark" and points > 0:
                points += 25  # The reading club's bonus on every order.
  rename_plan:
    message: |-
      accounts: rename customers.tier to plan

      It kept being confused with the loyalty tier.
    neutral: true
    edits:
    - path: services/accounts/app.py
      before: |2
                "SELECT id, tier AS plan, country, currency FROM customers WHERE token = ? AND tenant = ?",
      after: |2
                "SELECT id, plan, country, currency FROM customers WHERE token = ? AND tenant = ?",
    - path: migrations/accounts-db/005_customer_plan.sql
  contact_ttl:
    message: 'accounts: keep contacts cached for ten minutes'
    neutral: true
    edits:
    - path: config/accounts.toml
      before: |
        cache_seconds = 120
      after: |
        cache_seconds = 600
  consents_table:
    message: |-
      accounts: add a table for marketing consents

      Nothing writes to it yet.
    neutral: true
    edits:
    - path: migrations/accounts-db/004_consents.sql
