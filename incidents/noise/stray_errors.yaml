# Alarming errors that begin near onset, off the path of any request: the service's error rate stays flat.
version: 1
cause: false_alarm
trigger: outside
origin: null
values:
  error:
    - "NullPointerException in LabelMapper: the value of '{{field}}' is null"
    - "export to collector-{{number}}.internal: x509: certificate has expired or is not yet valid"
    - "report query failed: column \"legacy_{{field}}\" does not exist (SQLSTATE 42703)"
    - "sidecar log-shipper exited with code 137 (out of memory)"
    - "mirrored call to {{service}}-candidate: deadline exceeded after {{n}}0ms"
    - "lookup of warm-{{number}}.internal failed: temporary failure in name resolution"
    - "PutRecord on usage-stream failed: ThrottlingException: rate exceeded"
    - "write /tmp/profile-{{id}}: no space left on device"
    - "bearer token of client {{id}} rejected with 401: signature is invalid"
    - "pool 'admin' is exhausted: timed out acquiring a connection (2 of 2 in use)"
    - "ConcurrentModificationException in StatsCollector.snapshot"
    - "cannot decode the audit message at offset {{num}}: unknown field '{{field}}'"
    - "refresh of the geo table failed: 503 Service Unavailable from the mirror"
    - "index stats request failed with 400: no mapping found for [{{field}}_old]"
    - "lease renewal abandoned: version conflict, and no attempts are left"
    - "no handler is registered for the signal config.reload"
logs:
  - {rate: 7 * live, text: "{{error}}"}
