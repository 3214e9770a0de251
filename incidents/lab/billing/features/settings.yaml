version: 1
features:
  higher-rate-limit:
    message: |-
      edge: allow 120 requests a minute

      Partners' nightly syncs ran into the limit.
    neutral: true
    edits:
    - path: config/edge.toml
      before: |
        per_minute = 90
      after: |
        per_minute = 120
  fewer-remembered-keys:
    message: 'identity: remember the last 40 keys'
    neutral: true
    edits:
    - path: config/identity.toml
      before: |
        remembered = 48
      after: |
        remembered = 40
  longer-address-lines:
    message: 'identity: take address lines of 80 characters'
    neutral: true
    edits:
    - path: config/identity.toml
      before: |
        longest_line = 60
      after: |
        longest_line = 80
  wider-journal-check:
    message: 'ledger: check the newest 40 entries on each run'
    neutral: true
    edits:
    - path: config/ledger.toml
      before: |
        entries = 24
      after: |
        entries = 40
  shorter-remembered-quotes:
    message: 'subscriptions: keep only the last 20 quotes'
    neutral: true
    edits:
    - path: config/subscriptions.toml
      before: |
        remembered = 45
      after: |
        remembered = 20
  larger-self-service-teams:
    message: 'subscriptions: sell up to 120 seats without sales'
    neutral: true
    edits:
    - path: config/subscriptions.toml
      before: |
        most_seats = 100
      after: |
        most_seats = 120
  shorter-coupon-codes:
    message: |-
      invoicing: refuse coupon codes over 32 characters

      The longer ones are all pasted links.
    neutral: true
    edits:
    - path: config/invoicing.toml
      before: |
        longest_code = 255
      after: |
        longest_code = 32
  filing-timeout:
    message: 'invoicing: wait 1.8 s for Fiscora'
    neutral: true
    edits:
    - path: config/invoicing.toml
      before: |
        timeout_ms = 2200
      after: |
        timeout_ms = 1800
  lower-largest-quantity:
    message: 'metering: refuse events of over 150,000 units'
    neutral: true
    edits:
    - path: config/metering.toml
      before: |
        largest_quantity = 1000000
      after: |
        largest_quantity = 150000
  more-remembered-attempts:
    message: 'collections: remember 25 payment attempts'
    neutral: true
    edits:
    - path: config/collections.toml
      before: |
        remembered = 10
      after: |
        remembered = 25
