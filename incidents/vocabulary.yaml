# The public words for `diagnose root_cause` and `remediate action`, the same for every incident.
# Case, spaces and hyphens don't matter. Agents are shown names and `about`, never aliases.
version: 1

causes:
  memory_leak:
    about: memory grows until the process is killed
    aliases: [memory_leak_webhook_handler, leak, leaks memory, heap leak]
  missing_index:
    about: a query scans a table that has no suitable index
    aliases: [slow_query_missing_index, sequential scan, no index]
  disk_full:
    about: a volume filled up because nothing rotates its logs
    aliases: [disk_full_var_log, disk is full, full disk, no space left, missing log rotation]
  false_alarm:
    about: the alert is wrong and users see no harm
    aliases: [none, no fault, false positive]

actions:
  restart:
    about: restart the service's processes
    aliases: [restart_service, reboot]
  rollback:
    about: redeploy the version from before a commit
    aliases: [roll back deploy, revert]
    target: commit
  clear_old_logs:
    about: delete old log files
    aliases: [truncate_logs, delete_old_logs]
  configure_log_rotation:
    about: rotate and cap log files from now on
    aliases: [add_log_rotation]
  add_index:
    about: add the index that a commit's query needs
    aliases: [add_index_orders_status_created, create_index]
    applies_to: [database]
    target: commit
  increase_connection_pool:
    about: allow more database connections
    aliases: [increase_max_connections]
  fix_memory_leak:
    about: patch the leak that a commit brought in
    aliases: [fix_webhook_handler_memory_leak]
    target: commit
  increase_memory_limit:
    about: raise the memory limit
    aliases: [increase_memory, increase_heap_size]
