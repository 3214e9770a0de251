"""Drafts an alert storm: many alerts that read alike, of which only some are real.

The set of alerting services is drawn first, and the origins evenly from all that would explain it with
the right amount of noise. So alerts and graph alone can do no better than a guess among those.
"""

import math
from itertools import combinations
from random import Random

import networkx as nx

from rca_mcp.sim.drafting.draft import Draft, UnprovenError
from rca_mcp.sim.drafting.plot import add_ordinary_history, open_draft
from rca_mcp.sim.drafting.risks import Site
from rca_mcp.sim.drafting.stage import set_stage
from rca_mcp.sim.library import faults
from rca_mcp.sim.model.chance import Chance
from rca_mcp.sim.model.topology import Part, System
from rca_mcp.sim.spec import Script

FEWEST_EXPLANATIONS = 3
MAX_ALERT_SETS = 200
THIRD_PARTY_WEIGHT = 5
# These strike at once and leave CPU and memory alone, so neither timing nor the briefing points to them.
STORM_FAULTS = ("instance_failure", "expired_certificate", "provider_outage")

Origins = tuple[Part, ...]


def draft_storm(script: Script, chance: Chance) -> Draft:
    """One draw of an `alertstorm` incident."""
    stage = set_stage(script, chance)
    draft, draw = open_draft(script, stage, chance), chance.stream("storm")
    origins, noisy = _Storm(stage.system, stage.pager, script, draw).cast()
    for part in (*origins, *noisy):
        suited = [name for name in STORM_FAULTS if part.is_a(faults()[name].service)]
        name = draw.choice(suited or STORM_FAULTS[:1]) if part in origins else "false_alarm"
        risk = stage.place(name, faults()[name], Site(part), draw, {})
        risk.start, risk.rise = draft.onset, -math.inf
        (draft.guilty if part in origins else draft.noise).append(risk)
    draft.risks = list(draft.guilty)
    services = stage.system.applications
    add_ordinary_history(draft, services)
    draft.repository.fill_up(draw.randint(*script.tier.commits), services)
    return draft


class _Storm:
    def __init__(self, system: System, pager: Part, script: Script, draw: Random) -> None:
        self._tier, self._draw = script.tier, draw
        self._parts = [part for part in system.parts if system.reliance[pager.at, part.at]]
        self._hit_by = {part: {part, *nx.ancestors(system.graph, part)} for part in self._parts}

    def cast(self) -> tuple[Origins, list[Part]]:
        """The origins, and the healthy parts that alert too."""
        least, most = self._tier.noise_alerts
        possible = self._independent(self._parts)
        for _ in range(MAX_ALERT_SETS if possible else 0):
            alerting = self._grown(self._hit(self._draw.choice(possible)), self._draw.randint(least, most))
            explanations = [
                origins
                for origins in self._independent([part for part in self._parts if part in alerting])
                if least <= len(alerting - self._hit(origins)) <= most
            ]
            if len(explanations) >= (FEWEST_EXPLANATIONS if most else 1):
                origins = self._draw.choice(explanations)
                return origins, [part for part in self._parts if part in alerting - self._hit(origins)]
        raise UnprovenError("the topology is too small for this many origins and noise alerts")

    def _independent(self, parts: list[Part]) -> list[Origins]:
        return [
            origins
            for origins in combinations(parts, self._tier.origins)
            if not any(a in self._hit_by[b] or b in self._hit_by[a] for a, b in combinations(origins, 2))
        ]

    def _hit(self, origins: Origins) -> set[Part]:
        return {part for origin in origins for part in self._hit_by[origin]}

    def _grown(self, alerting: set[Part], more: int) -> set[Part]:
        """Adds parts whose callers all alert already: a lone alert would be known for noise."""
        for _ in range(more):
            fringe = [part for part in self._parts if self._hit_by[part] - alerting == {part}]
            weights = [THIRD_PARTY_WEIGHT if part.kind == "external" else 1 for part in fringe]
            alerting = alerting | set(self._draw.choices(fringe, weights) if fringe else ())
        return alerting
