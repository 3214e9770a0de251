version: 1
name: chain
revision: 1
formula: chain
ask: >-
  Record with diagnose: service (the one origin of the cascade, which may be infrastructure such as a node, a
  resolver or a data store), propagation_path (every hop of the failure, from cause to effect, with names as
  the tools spell them) and blast_radius (the services that suffered, without the origin). Then call grade.
  Blaming a victim or reversing a hop scores 0.
weights:
  origin: 0.5
  propagation_path: 0.5
blast_radius_credit: 0.25
