version: 1
cause: region_impairment
trigger: outside
service: [region]
change: [service.throw += 0.35, service.work_ms += 260]
logs:
  - {rate: 3 * live, level: warn, text: "cross-zone check in {{service}}: {{n}}% of packets lost, round trip {{ms}}ms"}
  - {rate: 4 * live, at: callers, level: warn, text: "replication link to the standby zone reset; storage round trip {{ms}}ms"}
metric: error_rate_pct
cures: [failover, escalate_upstream]
team: cloud-support
fixes: [failover]
remediation: failover
debrief: "The network of {{service}} is impaired. All the managed stores in it slowed and failed in the same minute."
