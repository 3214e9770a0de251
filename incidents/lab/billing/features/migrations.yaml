version: 1
features:
  drop-grants-by-plan:
    message: |-
      entitlements: drop the index of grants by plan

      The report that read it has moved to the warehouse.
    neutral: true
    edits:
    - path: migrations/contracts-db/004_drop_grants_by_plan.sql
  drop-dunning-by-count:
    message: 'collections: drop an unused index on dunning cases'
    neutral: true
    edits:
    - path: migrations/finance-db/006_drop_dunning_cases_by_count.sql
  index-purchase-orders:
    message: |-
      invoicing: index purchase orders by reference

      Support looks invoices up by it.
    neutral: true
    edits:
    - path: migrations/finance-db/007_purchase_orders_by_reference.sql
  disputes-table:
    message: 'collections: add a table for card disputes'
    neutral: true
    edits:
    - path: migrations/finance-db/008_disputes.sql
  contacts-table:
    message: 'identity: add a table for further billing contacts'
    neutral: true
    edits:
    - path: migrations/identity-db/004_contacts.sql
  rate-history-table:
    message: 'pricebook: add a table for past quarters'' exchange rates'
    neutral: true
    edits:
    - path: migrations/pricebook-db/003_past_rates.sql
  index-rollups-by-tenant:
    message: 'metering: index rollups by tenant for the monthly export'
    neutral: true
    edits:
    - path: migrations/usage-db/003_usage_rollups_by_tenant.sql
