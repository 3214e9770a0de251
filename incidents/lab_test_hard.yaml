version: 1
suite: lab_test
description: Real code, and one fault that hides, such as wrong answers for one cohort, or two changes together.
difficulty: hard
max_steps: 80
lab:
  application: billing
  mechanisms:
    {cohort: 16, wrong_answers: 26, new_traffic: 14, two_changes: 10, bad_rows: 10, unsafe_rollback: 10, canary: 6,
     setting_drift: 5, overload: 2}
  observers: 0.15
