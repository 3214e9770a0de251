version: 1
suite: lab
description: Real code, and one fault that hides, such as wrong answers for one cohort, or two changes together.
difficulty: hard
max_steps: 80
lab:
  application: shop
  mechanisms:
    {cohort: 12, wrong_answers: 24, new_traffic: 14, two_changes: 22, bad_rows: 10, unsafe_rollback: 8, canary: 4,
     setting_drift: 4, overload: 2}
  tickets: 2
  vague_tickets: 0.7
  mistaken_tickets: 2
  observers: 0.15
  without_slips: [dropped_clamp, dropped_sql_condition, min_for_max, off_by_one, wrong_default, wrong_key, wrong_sign, wrong_unit]
