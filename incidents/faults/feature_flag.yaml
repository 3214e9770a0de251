version: 1
cause: feature_flag
trigger: flag
routed: true
values:
  error:
    - "no rate table is loaded for variant b"
    - "the renderer for variant b returned an empty document"
    - "variant b produced totals that don't add up"
change: [service.throw += 0.8 * share * pressure]
logs:
  - {rate: 9 * active, traced: true, text: "POST {{route}} failed: {{error}}"}
metric: error_rate_pct
fixes: [feature_flag_disable]
remediation: feature-flag-disable
debrief: >
  Turning on {{flag}} sent requests to {{route}} on {{service}} down a path that doesn't work. No deploy was involved.
