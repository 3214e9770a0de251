version: 1
cause: traffic_surge
trigger: outside
values: {source: [push-campaign, partner-feed, tv-spot, newsletter]}
background: [service.busy = 0.7]
change: [service.demand += rps]
logs:
  - {rate: 5 * live, level: info, text: "new session on the public endpoint from 203.0.113.{{n}}, referred by {{source}}"}
metric: requests_per_s
cures: [rate_limit]
fixes: [scale]
remediation: scale
debrief: >
  Outside traffic to {{service}} doubled, sent by a {{source}}. Each request costs what it always did;
  there are just more than its replicas can take.
