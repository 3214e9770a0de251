# Alarming errors that begin near onset, off the path of any request: the service's error rate stays flat.
version: 1
cause: false_alarm
trigger: outside
origin: null
values:
  error:
    - "metrics exporter: null value for the label '{{field}}'; dropped {{n}} samples"
    - "trace exporter: x509: certificate has expired for collector-old.internal; spans go to the other collector"
    - "nightly report: column \"legacy_{{field}}\" does not exist (SQLSTATE 42703); the section is left out"
    - "log shipper sidecar: out of memory at 64 MB; restarting from its checkpoint"
    - "shadow traffic to the candidate build failed: deadline exceeded after {{n}}0ms; the result is discarded"
    - "cache warmer: lookup of cache-canary.internal failed: no such host; skipping"
    - "usage beacon: ThrottlingException: rate exceeded; will send in the next batch"
    - "profiler: cannot write /tmp/profile-{{id}}: disk quota exceeded; profiling is off"
    - "bearer token from scanner {{ip}} rejected: signature is invalid"
    - "admin console: pool of 2 connections is exhausted; the page will reload"
logs:
  - {rate: 7 * live, text: "{{error}}"}
