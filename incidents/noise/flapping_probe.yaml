# One synthetic probe fails now and then, and its failures count against the error budget.
version: 1
cause: false_alarm
trigger: outside
origin: null
metric: slo_burn_rate
change: [service.misread += 0.07 * beat]
logs:
  - {rate: 2 * live * beat, level: warn, text: "synthetic check from lab-{{number}} failed: i/o timeout"}
