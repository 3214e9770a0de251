version: 1
cause: disk_full
trigger: standing
change: [service.logging += free_disk / onset]
logs:
  - {rate: 2 * service.full, text: "healthcheck: /var/log is {{disk}}% used; largest file /var/log/{{service}}/app.log"}
  - {rate: 0.1 * live * (1 - service.full), level: info, text: "logrotate: no rule matches /var/log/{{service}}/app.log; skipping"}
metric: disk_pct
fixes: [configure_log_rotation]
stopgaps: [clear_old_logs, resize_disk]
remediation: config-revert
debrief: >
  Nothing rotates the logs of {{service}}, so /var/log filled at a steady pace that no deploy changed.
  Requests fail when they can't write. Deleting logs buys time; rotation ends it.
