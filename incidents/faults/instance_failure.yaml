version: 1
cause: instance_failure
trigger: outside
service: [database, cache, queue, storage, worker, service]
values:
  error:
    - "kernel: blk_update_request: I/O error, dev nvme1n1, sector {{num}}"
    - "kernel: EDAC MC0: uncorrectable memory error on DIMM {{digit}}"
    - "kernel: ena eth0: transmit queue {{digit}} timed out; resetting the device"
change: [service.throw += 0.65]
logs:
  - {rate: 8 * live, text: "{{error}}"}
metric: error_rate_pct
cures: [failover, reschedule]
fixes: [failover]
remediation: failover
debrief: "The hardware under {{service}} is failing, and most requests to it fail with it."
