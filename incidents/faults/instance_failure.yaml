version: 1
cause: instance_failure
trigger: outside
service: [database, cache, queue, storage, worker, service]
values:
  error:
    - "read failed on the data volume: Input/output error at block {{num}}"
    - "data volume: checksum mismatch in block {{num}}; the device returned other bytes than were written"
    - "data volume: the controller timed out after {{digit}} s and was reset"
change: [service.throw += 0.65]
logs:
  - {rate: 8 * live, text: "{{error}}"}
metric: error_rate_pct
cures: [failover, reschedule]
fixes: [failover]
remediation: failover
debrief: "The hardware under {{service}} is failing, and most requests to it fail with it."
