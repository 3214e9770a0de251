version: 1
cause: poison_record
trigger: outside
service: [rabbitmq, kafka]
consumed: true
origin: consumer
alias: service
lead: 4
values:
  offset: [4418207, 9120554, 731906]
  flaw: [invalid UTF-8 at byte 212, unexpected end of input, "amount is NaN"]
change: [consumer.throw += 0.95]
logs:
  - {rate: 10 * live, at: consumer, text: "cannot process the message at offset {{offset}} of {{service}}: {{flaw}}; it will be redelivered"}
metric: queue_depth
cures: [purge_bad_data]
fixes: [purge_bad_data]
remediation: purge-bad-data
debrief: >
  One malformed message, at offset {{offset}}, fails in {{consumer}} again and again. Nothing behind it is
  consumed, {{service}} fills up, and publishing fails.
