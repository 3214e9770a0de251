version: 1
name: culprit
revision: 1
formula: culprit
ask: >-
  Record with diagnose: commit (the sha that caused the incident, or "none" if no commit did), service (the
  one that failed first), blast_radius (the other services that suffered) and remediation (one of rollback,
  roll-forward, config-revert, scale, feature-flag-disable, failover, rotate-cert, reschedule, purge-bad-data,
  escalate-upstream). Then call grade. The commit decides the pass.
partial_credit: 0.5
weights:
  service: 0.5
  blast_radius: 0.3
  remediation: 0.2
