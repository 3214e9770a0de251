version: 1
suite: lab_test
description: Real code, one plain fault, and an exception or a graph to follow.
difficulty: medium
max_steps: 60
lab:
  application: billing
  mechanisms: {crash: 12, slow_query: 2, leak: 2, provider_outage: 2, false_alarm: 2}
