version: 1
name: alertstorm
revision: 1
formula: alertstorm
ask: >-
  Many alerts are firing. Most are symptoms, and some may be noise. Name with diagnose exactly the services
  where the trouble began, which may be more than one, and then call grade. Querying an origin by its name and
  suppressing a noise alert earn points, two such steps at most; suppressing a real alert and extra steps cost.
  No cause or fix is asked for.
weights:
  correctness: 0.75
  investigation: 0.15
  efficiency: 0.10
origin_reward: 0.1
noise_reward: 0.1
real_alert_cost: 0.05
full_investigation: 0.2
