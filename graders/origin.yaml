version: 1
name: origin
revision: 1
formula: origin
ask: >-
  Record with diagnose the service where the fault began, and then call grade. Only the service is graded.
