version: 1
suite: lab_test
description: Real code, two faults that hide, and observers who mislead.
difficulty: expert
max_steps: 150
lab:
  application: billing
  faults: 2
  mechanisms:
    {cohort: 3, wrong_answers: 22, new_traffic: 28, two_changes: 44, bad_rows: 6, unsafe_rollback: 6,
     setting_drift: 2, overload: 1}
  quiet: 6
  same_route: 0.6
  tickets: 1
  vague_tickets: 1
  mistaken_tickets: 4
  observers: 0.8
