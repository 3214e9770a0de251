"""Evaluating agents: `eval` plays episodes into a run's folder, and `report` reads them back.

To run: `request` makes a `plan`, `runner` hands its episodes to `workers`, each of which calls `play` under
`supervision`, and `folder` saves each `result`. To report: `loading` reads the results, `report` applies
`statistics`, and `tables` or `trajectories` writes them out.
"""
