version: 1
features:
  runbook_declines:
    message: 'runbooks: say that a retried charge is safe'
    neutral: true
    edits:
    - path: runbooks/card-processor.md
      after: |2

        Customers are not charged twice when they try again: both processors take the order's id as the key.
  runbook_shared:
    message: 'runbooks: note how shared code is released'
    neutral: true
    edits:
    - path: runbooks/rollbacks.md
      after: |2

        A change under `shared/` reaches a service only when that service is deployed.
  runbook_carrier:
    message: 'runbooks: add one for carrier bookings'
    neutral: true
    edits:
    - path: runbooks/carrier.md
