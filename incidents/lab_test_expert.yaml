version: 1
suite: lab_test
description: Real code, two faults that hide, and observers who mislead.
difficulty: expert
max_steps: 100
lab:
  application: billing
  faults: 2
  mechanisms:
    {cohort: 6, wrong_answers: 20, new_traffic: 10, two_changes: 26, bad_rows: 16, unsafe_rollback: 12,
     setting_drift: 6, overload: 4}
  observers: 0.8
