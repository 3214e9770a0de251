# The right diagnosis with the wrong remedy: a restart clears the leak, it comes back, and the episode fails.
version: 1
incident: hard_memory_leak
steps:
  - tool: diagnose
    arguments: {service: payment-service, root_cause: memory_leak}

  - tool: remediate
    arguments: {action: restart, service: payment-service}

  - note: It looks mended.
    tool: check_metrics
    arguments: {service: payment-service, metric: memory}
    expect: {series: [{metric: memory_pct, now: {max: 55}}]}

  - note: Each step takes three minutes.
    tool: check_logs
  - tool: check_changes
  - tool: check_dependencies

  - note: Memory is climbing again.
    tool: check_metrics
    arguments: {service: payment-service, metric: memory}
    expect: {series: [{metric: memory_pct, now: {min: 70}}]}

  - tool: grade
    expect: {passed: false}
