version: 1
name: oncall
revision: 1
formula: oncall
ask: >-
  Record with diagnose: service (where the fault began; "none" if the alert is false and users see no harm),
  root_cause, commit (the sha without which this would not have happened; "none" if no commit is to blame, as
  with a flag flip or an outside event) and blast_radius (the other services whose requests failed or became far
  slower because of it). If there are separate faults, give one of each per fault; errors of a percent or two
  are background, not a fault. End each fault with remediate or escalate, so that it stays ended when left
  alone. Then call grade. Wrong diagnoses, needless actions and extra steps cost.
weights:
  origin: 0.15
  cause: 0.15
  culprit: 0.25
  blast_radius: 0.10
  recovery: 0.25
  efficiency: 0.10
stopgap_share: 0.25
needless_action_cost: 0.05
wrong_diagnosis_cost: 0.05
cap_without_diagnosis: 0.25
