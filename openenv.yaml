spec_version: 1
name: rca-mcp
version: 0.1.0
description: A production incident to investigate, diagnose and fix through tools, with a graded outcome.
type: space
runtime: docker
port: 8000
validation:
  reward:
    # Scores run from 0 to 1. A single step can be negative, since the last one settles the rest.
    range: [-1.0, 1.0]
    oracle_tolerance: 0.05
    floor_margin: 0.5
  resources:
    cpu: 1.0
    memory_mb: 2048
    disk_mb: 1024
    episode_timeout_s: 1800.0
  capabilities:
    verifier:
      kind: reward_channel
  types:
    tags: [sre, incident-response, root-cause-analysis]
