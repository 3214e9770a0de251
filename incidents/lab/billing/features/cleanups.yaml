version: 1
features:
  edge-trusts-tax-status:
    message: 'edge: forward the tax status as identity gives it'
    neutral: true
    edits:
    - path: services/edge/admission.py
      before: |2
            forwarded["tax_status"] = profile["tax_status"] or "consumer"
            return forwarded
      after: |2
            return forwarded
  edge-passes-cycle:
    message: 'edge: leave the cycle''s spelling to subscriptions'
    neutral: true
    edits:
    - path: services/edge/inbound.py
      before: |2
                order["cycle"] = fields["cycle"].lower()
      after: |2
                order["cycle"] = fields["cycle"]
  edge-passes-postal-code:
    message: |-
      edge: leave postal codes to identity

      It knows each country's form.
    neutral: true
    edits:
    - path: services/edge/inbound.py
      before: |2
                "postal_code": address.get("postal_code", "").strip().upper(),
      after: |2
                "postal_code": address.get("postal_code", ""),
  identity-trusts-email:
    message: |-
      identity: store the email address as it arrives

      The edge has already normalised it.
    neutral: true
    edits:
    - path: services/identity/app.py
      before: |2
            account["email"] = details["email"].strip().lower()
      after: |2
            account["email"] = details["email"]
  subscriptions-trusts-when:
    message: |-
      subscriptions: drop the default for a cancellation's time

      The edge always sends one.
    neutral: true
    edits:
    - path: services/subscriptions/app.py
      before: |2
            when = request.body.get("when") or "now"
      after: |2
            when = request.body["when"]
  metering-trusts-units:
    message: 'metering: look units up directly'
    neutral: true
    edits:
    - path: services/metering/intake.py
      before: |2
            factor = UNIT_FACTORS[meter].get(unit.lower())
      after: |2
            factor = UNIT_FACTORS[meter].get(unit)
  ledger-trusts-invoices:
    message: |-
      ledger: drop the check for empty invoices

      Invoicing doesn't publish them.
    neutral: true
    edits:
    - path: services/ledger/app.py
      before: |2
            if message["totals"]["subtotal"] == 0:
                return
            await post(ctx, "invoice", message["invoice"]["id"], message)
      after: |2
            await post(ctx, "invoice", message["invoice"]["id"], message)
