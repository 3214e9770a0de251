version: 1
name: triage
revision: 1
formula: triage
ask: >-
  Find the service where the fault began and its cause, and record them with diagnose (service, root_cause).
  End the incident with remediate, so that it stays ended when left alone. Then call grade. Looking at the
  evidence earns points; wrong diagnoses, needless actions and extra steps cost.
weights:
  investigation: 0.20
  diagnosis: 0.30
  remediation: 0.40
  efficiency: 0.10
service_alone_share: 0.3333333333
stopgap_share: 0.25
needless_action_cost: 0.05
wrong_diagnosis_cost: 0.05
cap_without_diagnosis: 0.25
