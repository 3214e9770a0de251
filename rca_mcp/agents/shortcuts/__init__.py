"""Shortcut policies: ways to answer without understanding the incident. On a fair suite they fail.

`SHORTCUTS` holds those that read no logs, metrics or traces. The others are played only by the audit.
"""

from functools import partial

from rca_mcp.agents.shortcuts.rules import RULES, Rule
from rca_mcp.agents.shortcuts.visible_facts import VisibleFacts
from rca_mcp.agents.toolbox import Agent, Toolbox


def _play(rule: Rule, toolbox: Toolbox) -> None:
    rule(VisibleFacts(toolbox)).play(toolbox)


SHORTCUTS: dict[str, Agent] = {name: partial(_play, rule) for name, rule in RULES.items()}
