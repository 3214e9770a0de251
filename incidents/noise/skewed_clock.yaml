# A service stamps its logs and spans too early, and so seems to fail first.
version: 1
cause: false_alarm
trigger: standing
origin: null
values: {seconds: [250, 310, 370, 430]}
gauges:
  - {metric: clock_offset_s, value: 0 - seconds, exact: true}
logs:
  - {rate: 0.25, level: warn, text: "chronyd: no reachable time source; system clock is {{seconds}} seconds slow"}
