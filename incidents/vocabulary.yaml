# The public words for `diagnose root_cause` and `remediate action`, the same for every incident.
# Case, spaces and hyphens don't matter. Agents are shown names and `about`, never aliases.
version: 1

causes:
  memory_leak:
    about: memory is never freed, and climbs until a kill
    aliases: [memory_leak_webhook_handler, leak, leaks memory, leaking memory, heap leak, unbounded cache]
  n_plus_one_queries:
    about: one query per item instead of one per request
    aliases: [n+1, n+1 query, n+1 queries, n plus one, n plus one query, n plus 1, query in a loop]
  missing_index:
    about: a query scans a table that has no suitable index
    aliases: [slow_query_missing_index, sequential scan, seq scan, full table scan, no index, unindexed query]
  unbounded_query:
    about: a query with no limit loads too many rows
    aliases: [missing limit, no limit, missing pagination, unbounded result set, unpaginated query]
  null_dereference:
    about: code reads a field that some requests lack
    aliases: [nil dereference, nil deref, null deref, null pointer, nil pointer, null pointer exception,
      npe, null reference, nonetype, missing null check, missing nil check]
  race_condition:
    about: concurrent requests corrupt shared state
    aliases: [race, data race, concurrent modification, concurrent map writes, missing lock, thread safety]
  missing_migration:
    about: code uses a column that the database lacks
    aliases: [missing column, missing table, unapplied migration, migration not run, schema drift]
  incompatible_schema:
    about: a producer's new messages break their consumer
    aliases: [incompatible message schema, message schema, schema mismatch, schema change, breaking schema change]
  bad_dependency:
    about: a library bump crashes the process at start
    aliases: [dependency bump, dependency upgrade, library upgrade, incompatible dependency, version conflict]
  removed_initialisation:
    about: start-up skips a step that requests need
    aliases: [removed initialization, missing initialisation, missing initialization, missing registration,
      removed init, uninitialized, uninitialised]
  broken_token_validation:
    about: valid tokens are rejected
    aliases: [token validation, jwt validation, auth regression, broken auth, broken authentication]
  search_mapping_change:
    about: an index's new mapping breaks its searches
    aliases: [search mapping, mapping change, index mapping, mapping conflict, elasticsearch mapping]
  removed_batching:
    about: single writes exceed a store's write quota
    aliases: [write quota, write quota exceeded, quota exceeded, unbatched writes, write throttling]
  pool_too_small:
    about: a connection pool was cut below its need
    aliases: [connection pool too small, pool exhaustion, connection pool exhaustion, pool exhausted,
      connection pool exhausted, pool size, small pool]
  deadline_too_tight:
    about: a timeout was set below a healthy call's latency
    aliases: [timeout too low, timeout too short, timeout too tight, tight deadline, tight timeout]
  retry_budget_too_low:
    about: too few retries for a call's usual conflicts
    aliases: [retry budget, too few retries, retries too low, insufficient retries]
  retry_storm:
    about: eager retries overload the callee
    aliases: [retry amplification, too many retries, aggressive retries, no backoff]
  cache_stampede:
    about: a shorter TTL sends cached reads to the database
    aliases: [cache ttl stampede, cache ttl, stampede, ttl too short, ttl too low, thundering herd]
  debug_logging:
    about: a commit's verbose logging fills a disk
    aliases: [debug logs, verbose logging, excessive logging, log level, debug logging disk full]
  feature_flag:
    about: a flag flip, not a commit, turned on a broken path
    aliases: [flag, flag flip, bad flag, feature flag flip, feature toggle]
  provider_outage:
    about: an outside API is failing
    aliases: [third party outage, upstream outage, vendor outage, external outage, upstream provider outage]
  region_impairment:
    about: the cloud region is degraded
    aliases: [region outage, regional outage, cloud outage, zone outage, az outage, region degradation]
  dns_degradation:
    about: the resolver is slow or failing
    aliases: [dns, dns failure, dns outage, dns resolver degradation, resolver degradation]
  traffic_surge:
    about: more outside traffic than a service can take
    aliases: [traffic spike, load spike, surge, flash crowd, organic traffic, ddos]
  noisy_neighbour:
    about: another workload starves a shared node
    aliases: [noisy neighbor, node saturation, node contention, cpu steal, cpu contention]
  expired_certificate:
    about: a TLS certificate ran out
    aliases: [expired cert, cert expiry, certificate expiry, cert expired, certificate expired, tls expiry,
      tls cert expiry, expired tls certificate]
  poison_record:
    about: one bad message blocks a consumer; no commit made it
    aliases: [poison message, poison pill, bad data, bad record, malformed record, corrupt record]
  disk_full:
    about: unrotated logs filled a disk; no commit did it
    aliases: [disk_full_var_log, disk is full, full disk, no space left, missing log rotation, no log rotation,
      out of disk space, disk exhaustion]
  instance_failure:
    about: a part's own hardware is failing
    aliases: [hardware failure, hardware fault, disk failure, host failure, degraded hardware]
  false_alarm:
    about: the alert is wrong and users see no harm
    aliases: [none, no fault, false positive, no incident, monitoring error, flapping monitor]

actions:
  rollback:
    about: undo one commit, or with no target the latest deploy
    aliases: [roll back deploy, rollback deploy, rollback deployment, revert, revert commit, revert deploy]
    applies_to: &applications [gateway, service, worker]
    target: commit
  config_revert:
    about: as rollback, for a setting
    aliases: [revert config, revert configuration, rollback config, restore config]
    applies_to: *applications
    target: commit
  roll_forward:
    about: ship a fix for one commit
    aliases: [fix forward, hotfix, patch]
    applies_to: *applications
    target: commit
  fix_memory_leak:
    about: patch a commit's leak
    aliases: [fix_webhook_handler_memory_leak, fix leak, patch leak, patch memory leak]
    applies_to: *applications
    target: commit
  add_index:
    about: index a commit's query
    aliases: [add_index_orders_status_created, create_index, add missing index]
    applies_to: [database]
    target: commit
  optimize_query:
    about: rewrite a commit's query
    aliases: [optimise query, fix query, rewrite query, batch queries, add limit, add pagination]
    applies_to: [database, gateway, service, worker]
    target: commit
  run_migration:
    about: add the column that a commit needs
    aliases: [apply migration, migrate, run migrations, add column]
    applies_to: [database]
    target: commit
  feature_flag_disable:
    about: turn a flag off
    aliases: [disable flag, disable feature flag, turn off flag, flag off, revert flag, kill switch]
    target: flag
  restart:
    about: restart its processes
    aliases: [restart_service, reboot, restart pods, rolling restart, bounce]
    applies_to: &ours [gateway, service, worker, database, cache, queue, dns, node]
  scale:
    about: double its replicas
    aliases: [scale up, scale out, add replicas, add capacity, increase replicas, autoscale]
    applies_to: *ours
  rate_limit:
    about: shed excess outside traffic
    aliases: [shed load, load shedding, throttle, throttle traffic, rate limiting]
    applies_to: *applications
  failover:
    about: switch to its standby
    aliases: [switch provider, promote replica, switch region, use backup]
  reschedule:
    about: move pods off a node
    aliases: [drain node, cordon node, cordon and drain, evict, evict pod, move pods]
    applies_to: [node, gateway, service, worker]
  rotate_cert:
    about: renew its TLS certificate
    aliases: [rotate certificate, renew cert, renew certificate, replace certificate]
  purge_bad_data:
    about: dead-letter the message at a queue's head
    aliases: [skip message, dead letter, purge poison message, remove bad record, skip offset]
    applies_to: [queue, worker]
  clear_old_logs:
    about: delete old log files
    aliases: [truncate_logs, delete_old_logs, clear logs, delete logs, free disk space, clean up logs]
    applies_to: *ours
  configure_log_rotation:
    about: rotate and cap its logs
    aliases: [add_log_rotation, log rotation, rotate logs, enable log rotation, logrotate]
    applies_to: *ours
  resize_disk:
    about: grow its volume
    aliases: [expand disk, increase disk, increase disk size, grow volume, expand volume]
    applies_to: *ours
  increase_memory_limit:
    about: give it more memory
    aliases: [increase_memory, increase_heap_size, raise memory limit, add memory]
    applies_to: *ours
  increase_connection_pool:
    about: allow more database connections
    aliases: [increase_max_connections, increase pool, increase pool size, raise pool size]
    applies_to: [database, gateway, service, worker]
  increase_timeout:
    about: wait longer for its callees
    aliases: [raise timeout, increase deadline, raise deadline, extend timeout]
    applies_to: *applications
  add_read_replica:
    about: spread a database's reads
    aliases: [read replica, add replica]
    applies_to: [database]
  kill_slow_queries:
    about: cancel running queries
    aliases: [kill queries, cancel queries, terminate queries, kill long running queries]
    applies_to: [database]
  escalate_upstream:
    about: open a case with a provider or cloud
    aliases: [contact provider, contact vendor, open support ticket, escalate to vendor]
