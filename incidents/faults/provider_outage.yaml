version: 1
cause: provider_outage
trigger: outside
service: [external]
values: {status: [502 Bad Gateway, 503 Service Unavailable, 504 Gateway Timeout]}
change: [service.throw += 0.7]
logs:
  - {rate: 10 * live, traced: true, text: "egress: the provider's edge answered {{status}} to POST https://{{service}}/v2/requests"}
metric: error_rate_pct
cures: [failover, escalate_upstream]
team: vendor-support
fixes: [failover]
remediation: failover
debrief: "{{service}}, an outside provider, fails most requests. Nothing of ours changed how it is called."
