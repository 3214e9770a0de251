version: 1
features:
  larger-usage-batches:
    message: 'edge: send usage to metering in batches of 20'
    neutral: true
    edits:
    - path: config/edge.toml
      before: |
        batch_size = 10
      after: |
        batch_size = 20
  lower-intake-limit:
    message: |-
      metering: take at most 25 events in a batch

      Longer inserts hold up other writers.
    neutral: true
    edits:
    - path: config/metering.toml
      before: |
        largest_batch = 50
      after: |
        largest_batch = 25
  renewal-batch:
    message: 'subscriptions: renew three subscriptions a run'
    neutral: true
    edits:
    - path: config/subscriptions.toml
      before: |
        batch_size = 2
      after: |
        batch_size = 3
  usage-retention:
    message: 'metering: keep usage events for 90 days'
    neutral: true
    edits:
    - path: config/metering.toml
      before: |
        days = 120
      after: |
        days = 90
  acquirer-timeout:
    message: |-
      collections: give Corvopay two seconds

      That leaves time to answer before the edge gives up on us.
    neutral: true
    edits:
    - path: config/collections.toml
      before: ''
      after: |2

        [clients.corvopay]
        timeout_ms = 2000
  rotate-signing-key:
    message: 'courier: rotate the webhook signing key'
    neutral: true
    edits:
    - path: config/courier.toml
      before: |
        signing_key_id = "whk-6"
      after: |
        signing_key_id = "whk-7"
  refusal-metric:
    message: 'edge: count refused scopes'
    neutral: true
    edits:
    - path: services/edge/admission.py
      before: ''
      after: |2
                ctx.metrics.count("scope_refusals_total", scope=scope)
  credit-metric:
    message: 'invoicing: count the credit that invoices use'
    neutral: true
    edits:
    - path: services/invoicing/app.py
      before: ''
      after: |2
            if totals["credit"] > 0:
                ctx.metrics.count("credit_applied_minor_total", totals["credit"], currency=totals["currency"])
  mail-metric:
    message: 'courier: count mail by template'
    neutral: true
    edits:
    - path: services/courier/app.py
      before: ''
      after: |2
            ctx.metrics.count("mail_sent_total", template=letter["template"])
  log-previous-seats:
    message: 'subscriptions: log the seats before a change'
    neutral: true
    edits:
    - path: services/subscriptions/app.py
      before: ''
      after: |2
                previous_seats=subscription["seats"],
  log-tax-region:
    message: 'tax: log the region of each assessment'
    neutral: true
    edits:
    - path: services/tax/app.py
      before: ''
      after: |2
                region=party["region"],
  log-days-overdue:
    message: 'collections: log how late a payment is'
    neutral: true
    edits:
    - path: services/collections/app.py
      before: ''
      after: |2
                days_overdue=invoice["days_overdue"],
  runbook-debit-failover:
    message: 'runbooks: say what a failover means for direct debits'
    neutral: true
    edits:
    - path: runbooks/acquirer-failover.md
      before: ''
      after: |2

        Sableway takes direct debits on the same mandates, so those customers need do nothing.
  runbook-proration-example:
    message: 'runbooks: add a worked example of proration'
    neutral: true
    edits:
    - path: runbooks/disputed-amounts.md
      before: ''
      after: |+
        For example, seats worth 3000 a month that are added with 10 of 30 days left cost 1000. Today counts as unused.

  runbook-leaked-key:
    message: 'runbooks: add one for a leaked API key'
    neutral: true
    edits:
    - path: runbooks/leaked-key.md
