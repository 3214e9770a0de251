# Timeouts that climb from a database to the front end, worked in five of the optimal seven steps.
version: 1
incident: medium_cascading_timeout
steps:
  - note: The page is for web-frontend, but services below it alert too.
    tool: get_status
    expect: {alerts: [{service: web-frontend}, {service: order-service}]}

  - note: Follow the calls down. The trouble ends at postgres-primary.
    tool: check_dependencies
    expect: {edges: [{caller: order-service, callee: postgres-primary}]}

  - note: order-service runs out of connections, because the database scans a whole table.
    tool: check_logs
    arguments: {level: warn}
    expect: {contains: [QueuePool limit, Seq Scan on orders]}

  - note: The scans began when the latency did.
    tool: check_metrics
    arguments: {service: postgres-primary}
    expect: {contains: [seq_scans_per_s, latency_p99_ms]}

  - tool: diagnose
    arguments:
      service: postgres-primary
      root_cause: missing_index
      blast_radius: [order-service, api-gateway, web-frontend]

  - note: Index the query. More connections would only queue more scans.
    tool: remediate
    arguments: {action: add_index, service: postgres-primary}

  - note: The errors are gone, all the way up.
    tool: get_status
    expect:
      services:
        - {name: postgres-primary, status: healthy}
        - {name: order-service, error_rate: {max: 1}}
        - {name: web-frontend, error_rate: {max: 1}}

  - tool: grade
    expect: {passed: true, score: {min: 0.95}}
