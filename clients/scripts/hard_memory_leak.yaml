# A leak that kills two services, worked in the optimal ten steps. `rca-mcp demo` plays this script.
version: 1
incident: hard_memory_leak
steps:
  - note: Read the page. Several services alert at once.
    tool: get_status
    expect: {alerts: [{service: payment-service}]}

  - note: What changed first? Memory in payment-service. The CPU of analytics-worker came later.
    tool: check_metrics
    expect: {contains: ["First to change: payment-service", analytics-worker cpu_pct]}

  - note: notification-service has the most errors, but they are about its calls to payment-service.
    tool: check_logs
    expect: {contains: [call to payment-service, /webhooks/, scheduled job]}

  - note: So it is a victim. analytics-worker has no link to either, and only runs a scheduled job.
    tool: check_dependencies
    arguments: {service: payment-service}
    expect: {contains: notification-service, lacks: analytics-worker}

  - note: Memory climbs until the process is killed, and then climbs again. That is a leak.
    tool: check_metrics
    arguments: {service: payment-service, metric: memory}
    expect: {series: [{metric: memory_pct, shape: sawtooth, peak: {min: 95}}]}

  - note: The heap warnings in the logs named a webhook route. What shipped there before the climb?
    tool: query_commits
    arguments: {service: payment-service, path: webhooks/receive}
    keep: {suspect: commits.0.sha}

  - note: Read its diff. It keeps something from every request, and never lets go.
    tool: query_commits
    arguments: {sha: $suspect}
    expect: {contains: diff --git}

  - note: Say what is wrong. The reply doesn't say whether that is right.
    tool: diagnose
    arguments: {service: payment-service, root_cause: memory_leak, commit: $suspect, blast_radius: [notification-service]}

  - note: Stop the kills for now.
    tool: remediate
    arguments: {action: increase_memory_limit, service: payment-service}

  - note: Then end the leak. A restart or more memory alone would wear off.
    tool: remediate
    arguments: {action: fix_memory_leak, service: payment-service, target: $suspect}

  - note: Memory is back down, and stays there.
    tool: check_metrics
    arguments: {service: payment-service, metric: memory}
    expect: {series: [{metric: memory_pct, now: {max: 45}}]}

  - note: The grader lets the system run on for hours, to see that the recovery lasts.
    tool: grade
    expect: {passed: true, score: {min: 0.95}}
