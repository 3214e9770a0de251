version: 1
name: lab
revision: 1
formula: lab
ask: >-
  Find what is harming requests (failed, far slower, or wrong even with status 200), and end it. There may be
  more than one fault; old, known errors that predate the incident are not faults. Record with diagnose, as
  parallel lists with one entry per fault: service (where it began; "none" if the alert is false and nobody is
  harmed), commit (the sha without which it would not have happened; "none" if no commit is to blame; "a+b" if
  it took two that are each harmless alone, however far apart, even if reverting one ends it; either's service
  and location will do), location (the faulty code, not where it surfaces: path:function, path:CONSTANT, a
  migration's path, or a setting's dotted name; "none" if no code or setting is at fault) and affected
  (field=value pairs that all hold, as in "a=x|y, b=z", or "all"; they must select 90% of the harmed requests
  and few others; routes are optional). root_cause is free text and not graded. End each fault with remediate so
  that it stays ended, then call grade. You pass if the last diagnosis has exactly the right commits, and each
  fault's location and cohort; recovery lasts; no action did harm; and at most one was needless. An extra commit
  or location fails, as does trying fixes in turn. Requests harmed while you work cost a little.
weights:
  culprit: 0.30
  location: 0.20
  cohort: 0.15
  origin: 0.05
  recovery: 0.30
cohort_recall: 0.90
cohort_precision: 0.75
needless_actions_allowed: 1
cap_without_pass: 0.70
needless_action_cost: 0.05
harmful_action_cost: 0.15
harm_cost: 0.10
free_harm_minutes: 45
charged_harm_minutes: 135
