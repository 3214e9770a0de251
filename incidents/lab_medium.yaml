version: 1
suite: lab
description: Real code, one plain fault, and an exception or a graph to follow.
difficulty: medium
max_steps: 60
lab:
  application: shop
  mechanisms: {crash: 12, slow_query: 2, leak: 2, provider_outage: 2, false_alarm: 2}
  without_slips: [dropped_clamp, dropped_sql_condition, min_for_max, off_by_one, wrong_default, wrong_key, wrong_sign, wrong_unit]
