version: 1
features:
  swiss-grouping:
    message: 'shared: group Swiss amounts with apostrophes'
    edits:
    - path: shared/amounts.py
      before: ''
      after: |2
            "CH": ("'", "."),
  lakh-grouping:
    message: 'shared: write Indian amounts in lakhs and crores'
    edits:
    - path: shared/amounts.py
      before: ''
      after: |2
                if country == "IN":
                    # Lakhs and crores: 12,34,567.
                    width = 2
    - path: tests/test_shared.py
      before: ''
      after: |+
        def test_display_groups_lakhs():
            assert display(12_345_600, "INR", "IN") == "₹1,23,456.00"


  has-more:
    message: |-
      edge: add has_more to lists for 2025-06

      That SDK's iterator stops after one page without it.
    edits:
    - path: services/edge/outbound.py
      before: ''
      after: |2
            if version == "2025-06" and "next_cursor" in body:
                return {**body, "has_more": body["next_cursor"] is not None}
  japanese-address:
    message: 'identity: print Japanese addresses from the postal code down'
    edits:
    - path: services/identity/addresses.py
      before: ''
      after: |2
            if account["country"] == "JP":
                # From the largest unit to the smallest, and the name last.
                lines = [f"〒{account['postal_code']}", account["city"], account["line"], account["name"]]
  swiss-market-factor:
    message: |-
      pricebook: raise franc prices by a tenth

      Agreed with all tenants at the quarterly price review.
    edits:
    - path: services/pricebook/pricing.py
      before: ''
      after: |2
            "CHF": 11000,
  marrow-seat-discount:
    message: 'pricebook: give Marrow its contract''s seat discount'
    edits:
    - path: services/pricebook/pricing.py
      before: ''
      after: |2
            if tenant == "marrowlabs" and seats >= 10:
                # Their contract has one rate for every team of ten or more.
                return 2500
    - path: tests/test_pricebook.py
      before: ''
      after: |+
        def test_marrow_has_its_own_seat_discount():
            assert seat_discount(60, "marrowlabs") == 2500


  fernhost-starter-trial:
    message: 'subscriptions: start Fernhost''s Starter plan with a 30-day trial'
    edits:
    - path: services/subscriptions/lifecycle.py
      before: ''
      after: |2
            if tenant == "fernhost" and plan == "starter":
                days = 30
    - path: tests/test_subscriptions.py
      before: ''
      after: |+
        def test_fernhost_starter_has_a_trial():
            assert trial_days("fernhost", "starter", "monthly") == 30


  pelagio-sso:
    message: 'entitlements: include SSO in all of Pelagio''s plans'
    edits:
    - path: services/entitlements/grants.py
      before: ''
      after: |2
            if terms["tenant"] == "pelagio" and "sso" not in features:
                features.append("sso")
  osterwave-seat-allowance:
    message: 'metering: add Osterwave''s call allowance per seat'
    edits:
    - path: services/metering/rating.py
      before: ''
      after: |2
            if tenant == "osterwave" and meter == "api_calls":
                # Osterwave adds a hundred calls for each seat.
                included += seats * 100
  japan-rounds-down:
    message: |-
      tax: drop fractions of Japanese consumption tax

      Customers' own books round down, and our invoices were a yen off.
    edits:
    - path: services/tax/rules.py
      before: |
        from shared.amounts import BASIS, divide_half_up
      after: |
        from shared.amounts import BASIS, divide_down, divide_half_up
    - path: services/tax/rules.py
      before: ''
      after: |2
            if country == "JP":
                # Fractions of consumption tax are dropped.
                return divide_down(amount * rate, divisor)
  whole-rupees:
    message: 'invoicing: round totals to whole rupees'
    edits:
    - path: services/invoicing/totals.py
      before: ''
      after: |2
            "INR": 100,
  japan-month-end-terms:
    message: 'invoicing: let Japanese businesses pay at the end of the month'
    edits:
    - path: services/invoicing/totals.py
      before: |
        from shared.periods import next_business_day
      after: |
        from shared.periods import last_of_month, next_business_day
    - path: services/invoicing/totals.py
      before: ''
      after: |2
            if party["country"] == "JP" and party["tax_status"] == "business":
                # Japanese companies pay at the end of the month.
                due = last_of_month(due)
  indian-fiscal-year:
    message: 'invoicing: number Indian invoices by fiscal year'
    edits:
    - path: services/invoicing/totals.py
      before: ''
      after: |2
            if country == "IN":
                # It runs from April to March.
                first = issued.year if issued.month >= 4 else issued.year - 1
                return f"{first % 100}{(first + 1) % 100}"
    - path: tests/test_invoicing.py
      before: ''
      after: |+
        def test_indian_number_has_the_fiscal_year():
            assert invoice_number("inv_00abc123", date(2026, 6, 3), 100, party(country="IN")) == "FH-2627-ABC123"


  qualified-invoice-title:
    message: 'invoicing: title Japanese invoices as qualified invoices'
    edits:
    - path: services/invoicing/document.py
      before: ''
      after: |2
            "JP": "Qualified invoice",
  wallet-surcharge:
    message: 'collections: pass on the 1% wallet fee'
    edits:
    - path: services/collections/fees.py
      before: ''
      after: |2
            "wallet": 100,
  arabic-mail:
    message: 'courier: send mail to Bahrain in Arabic'
    neutral: true
    edits:
    - path: services/courier/envelopes.py
      before: ''
      after: |2
            "BH": "ar",
  quebec-french:
    message: 'courier: send mail to Quebec in French'
    neutral: true
    edits:
    - path: services/courier/envelopes.py
      before: ''
      after: |2
            if party["country"] == "CA" and party["region"].upper() == "QC":
                return "fr"
  brightkiln-skips-invoices:
    message: 'courier: stop invoice webhooks for Brightkiln'
    neutral: true
    edits:
    - path: services/courier/envelopes.py
      before: ''
      after: |2
            if tenant == "brightkiln" and event == "invoice.issued":
                # They poll for invoices, and asked us to stop.
                return False
