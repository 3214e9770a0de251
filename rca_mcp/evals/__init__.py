"""Evaluating agents: running episodes into a folder, and the statistics and exports of what it holds."""
