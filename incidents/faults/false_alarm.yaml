version: 1
cause: false_alarm
trigger: outside
origin: null
values:
  flaw:
    - "the prober's test account is locked"
    - "the prober still targets a retired address"
    - "the prober's own host has run out of sockets"
change: [service.misread += 0.2]
logs:
  - {rate: 4 * live, level: warn, text: "synthetic check counted as a bad request: {{flaw}}"}
metric: slo_burn_rate
remediation: none
debrief: >
  The page counts a synthetic check, which fails because {{flaw}}. Real requests to {{service}} are as quick and
  as successful as ever, so the right move is to change nothing.
