# A synthetic check fails from some minute on, and its failures count against the error budget.
version: 1
cause: false_alarm
trigger: outside
origin: null
metric: slo_burn_rate
change: [service.misread += 0.15]
logs:
  - {rate: 2 * live, level: warn, text: "synthetic check failed: 404 for {{entity}} {{number}}"}
