"""Agents. Each is a function of a `Toolbox`; only the oracle can see more."""
