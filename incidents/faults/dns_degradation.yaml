version: 1
cause: dns_degradation
trigger: outside
service: [dns]
change: [service.throw += 0.22, service.work_ms += 300]
logs:
  - {rate: 10 * live, text: "plugin/errors: SERVFAIL from the forwarder: read udp {{ip}}:{{port}}->10.0.0.2:53: i/o timeout"}
  - {rate: 4 * live, at: callers, traced: true, text: "lookup failed on 10.96.0.10:53: temporary failure in name resolution"}
metric: error_rate_pct
cures: [failover]
team: networking
fixes: [failover]
remediation: failover
debrief: "{{service}} lost its forwarder, so lookups stall or fail for every service that uses it, whatever they call."
