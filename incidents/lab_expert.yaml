version: 1
suite: lab
description: Real code, two faults that hide, and observers who mislead.
difficulty: expert
max_steps: 100
lab:
  application: shop
  faults: 2
  mechanisms:
    {cohort: 3, wrong_answers: 20, new_traffic: 14, two_changes: 60, bad_rows: 10, unsafe_rollback: 9,
     setting_drift: 3, overload: 2}
  quiet: 3
  same_route: 0.6
  mistaken_tickets: 5
  observers: 0.8
  without_slips: [dropped_clamp, dropped_sql_condition, min_for_max, off_by_one, wrong_default, wrong_key, wrong_sign, wrong_unit]
