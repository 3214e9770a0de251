version: 1
suite: lab_test
description: Real code, two faults that hide, and observers who mislead.
difficulty: expert
max_steps: 100
lab:
  application: billing
  faults: 2
  mechanisms:
    {cohort: 3, wrong_answers: 20, new_traffic: 14, two_changes: 60, bad_rows: 10, unsafe_rollback: 9,
     setting_drift: 3, overload: 2}
  quiet: 3
  same_route: 0.6
  mistaken_tickets: 5
  observers: 0.8
