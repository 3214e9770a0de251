version: 1
cause: false_alarm
trigger: outside
origin: null
values:
  flaw:
    - "401 for the account probe-user"
    - "no route to the host at a retired address"
    - "socket: too many open files"
change: [service.misread += 0.2]
logs:
  - {rate: 11 * share * live, level: warn, text: "synthetic check failed: {{flaw}}"}
metric: slo_burn_rate
remediation: none
debrief: >
  The page counts a synthetic check, which fails on its own ({{flaw}}). Real requests to {{service}} are as quick and
  as successful as ever, so the right move is to change nothing.
