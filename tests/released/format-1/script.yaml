# A full disk, worked in the optimal four steps. get_status and grade are free.
version: 1
incident: easy_disk_full
steps:
  - note: Read the page.
    tool: get_status
    expect: {alerts: [{service: api-server}], services: [{name: api-server, disk: {min: 90}}]}

  - note: The logs say which disk, and what fills it.
    tool: check_logs
    arguments: {service: api-server}
    expect: {contains: [No space left on device, /var/log]}

  - tool: diagnose
    arguments: {service: api-server, root_cause: disk_full, commit: none}

  - note: Make room now.
    tool: remediate
    arguments: {action: clear_old_logs, service: api-server}

  - note: Keep it from filling again.
    tool: remediate
    arguments: {action: configure_log_rotation, service: api-server}

  - note: The disk has room, and requests succeed.
    tool: get_status
    expect: {alerts: [], services: [{name: api-server, status: healthy, disk: {max: 70}, error_rate: {max: 1}}]}

  - tool: grade
    expect: {passed: true, score: {min: 0.95}}
