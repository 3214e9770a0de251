version: 1
suite: lab
description: Real code, two faults that hide, and observers who mislead.
difficulty: expert
max_steps: 100
lab:
  application: shop
  faults: 2
  mechanisms:
    {cohort: 6, wrong_answers: 20, new_traffic: 10, two_changes: 26, bad_rows: 16, unsafe_rollback: 12,
     setting_drift: 6, overload: 4}
  observers: 0.8
  without_slips: [dropped_clamp, dropped_sql_condition, min_for_max, off_by_one, wrong_default, wrong_key, wrong_sign, wrong_unit]
