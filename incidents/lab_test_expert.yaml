version: 1
suite: lab_test
description: Real code, two faults that hide, and observers who mislead.
difficulty: expert
max_steps: 150
lab:
  application: billing
  faults: 2
  mechanisms:
    {cohort: 3, wrong_answers: 16, new_traffic: 36, two_changes: 70, bad_rows: 6, unsafe_rollback: 6,
     setting_drift: 2, overload: 1}
  quiet: 3
  same_route: 0.6
  tickets: 1
  vague_tickets: 1
  mistaken_tickets: 9
  new_customers: 6
  observers: 0.8
