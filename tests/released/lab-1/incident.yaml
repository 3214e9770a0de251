version: 1
suite: ours
description: Every key of a lab incident's file.
difficulty: hard
max_steps: 70
lab:
  application: shop
  mechanisms: {wrong_answers: 3, two_changes: 1}
  faults: 2
  observers: 0.5
  tickets: 2
  vague_tickets: 0.5
  mistaken_tickets: 3
  new_customers: 4
  quiet: 2
  same_route: 0.5
  without_slips: [wrong_unit]
