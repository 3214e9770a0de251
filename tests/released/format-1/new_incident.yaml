# An incident for rca-mcp. Whatever you leave out is drawn from the seed and the name of this file.
#   rca-mcp audit FILE               proves it, and checks that it can be solved and can't be guessed
#   rca-mcp serve --incident FILE    puts an agent on call
version: 1
suite: oncall
description: An incident of our own.  # Shown in listings: don't give the answer away.
seed: 1  # Used when no --seed is given. Without it, each episode is a fresh draw.

# easy, medium, hard or expert. It sets the system's size, the noise and the step limit.
difficulty: medium

# Innocent commits that look as risky as the culprit, and were deployed before onset too.
distractors: 5

faults:
  # One of: bad_dependency, broken_token_validation, cache_stampede, deadline_too_tight, debug_logging,
  # disk_full, dns_degradation, expired_certificate, false_alarm, feature_flag, incompatible_schema,
  # instance_failure, memory_leak, missing_index, missing_migration, n_plus_one_queries,
  # noisy_neighbour, null_dereference, poison_record, pool_too_small, provider_outage, race_condition,
  # region_impairment, removed_batching, removed_initialisation, retry_budget_too_low, retry_storm,
  # search_mapping_change, traffic_surge, unbounded_query.
  - fault: memory_leak
    # service: "checkout"
    # The culprit. Agents tell it from the decoys by its diff, so keep its message neutral.
    commit:
      # message: "checkout: tidy the export handler"
      # files: ["services/checkout/export.go"]
      # diff_file: culprit.diff  # Your own diff, instead of one of the fault's.
    # Names for the diff, the logs and the metrics to agree on.
    # values: {entity: invoice, verb: export, field: currency}

# Your own system, instead of a generated one. It can also be the path of a file.
# topology:
#   services:
#     storefront: {kind: gateway, calls: [checkout]}
#     checkout: {runs: go, calls: {orders-db: 0.9, card-provider: 0.4}}  # shares of its requests
#     orders-db: {kind: database}
#     card-provider: {kind: external}
