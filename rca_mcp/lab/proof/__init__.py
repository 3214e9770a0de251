"""Runs a scenario with and without its faults, and keeps it only if the answer is shown to be true."""
