# A batch job at low priority: CPU soars, and requests don't notice.
version: 1
cause: false_alarm
trigger: outside
origin: null
metric: cpu_pct
values: {job: [rollup, reindex, compaction, backfill]}
change: [service.burn += 0.76 * beat]
logs:
  - {rate: 1.5 * live * beat, level: info, text: "scheduled job {{entity}}_{{job}}: processed {{num}} rows"}
  - {rate: began, level: info, second: 1, reason: SuccessfulCreate, text: "CronJob {{entity}}-{{job}} started on schedule"}
