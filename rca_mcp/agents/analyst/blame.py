"""Passing blame down the dependency graph, until it rests where nothing else explains the harm.

Each service starts with blame for its own clues. It keeps a part that grows with the evidence that harm
arises in it, and passes the rest to the dependencies that are in trouble too.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import networkx as nx

from rca_mcp.agents.analyst.case import Case
from rca_mcp.agents.analyst.clues import Clue, Role, combined
from rca_mcp.agents.analyst.corroboration import weigh_clues
from rca_mcp.agents.analyst.weights import Weights

_HARM = (Role.SYMPTOM, Role.FAULT)
_SAME_TIME = timedelta(minutes=3)
"""Onsets this close are not told apart: metrics are sampled, and clocks differ."""
_MOST_HOPS = 30


@dataclass(frozen=True)
class Profile:
    """One service's clues, the heaviest first, and what they add up to."""

    clues: tuple[Clue, ...]

    def weight(self, *roles: Role) -> float:
        """From 0 to 1. Clues of one signal mostly repeat each other, so each counts half of the last."""
        seen: dict[str, int] = defaultdict(int)
        parts = []
        for clue in self.clues:
            if clue.role in roles:
                parts.append(clue.weight / 2 ** seen[clue.signal])
                seen[clue.signal] += 1
        return combined(parts)

    @cached_property
    def harm(self) -> float:
        """How surely it fails or is slow."""
        return self.weight(*_HARM)

    @cached_property
    def trouble(self) -> float:
        """How surely something is wrong with it."""
        return combined((self.harm, self.weight(Role.STRAIN, Role.AMPLIFIER) / 2))

    @cached_property
    def own(self) -> float:
        """How surely the trouble is of its own making."""
        return combined((self.weight(Role.FAULT), self.weight(Role.STRAIN, Role.AMPLIFIER) / 2))

    def onset(self, *roles: Role) -> datetime | None:
        """The first time of its heavier clues. Metrics date a change best: one stray line can come early."""
        timed = [clue for clue in self.clues if clue.ts and clue.role in (roles or _HARM)]
        timed = [clue for clue in timed if clue.signal == "metrics"] or timed
        return min(
            (clue.ts for clue in timed if clue.ts and clue.weight >= timed[0].weight / 3), default=None
        )


class Blame:
    """Where the blame for a case comes to rest."""

    def __init__(self, case: Case, weights: Weights) -> None:
        self._case, self._weights = case, weights
        found: dict[str, list[Clue]] = {name: [] for name in case.services}
        for clue in weigh_clues(case, weights):
            found[clue.service].append(clue)
        self.profiles = {name: Profile(tuple(own)) for name, own in found.items()}
        self.graph = self._dependencies()
        self._witnesses = {name: self._count_witnesses(name) for name in self.profiles}
        self.shares = {name: self._shares(name) for name in self.profiles}
        """For each service, the part of its blame that goes to each other one, and to itself."""
        self.scores = self._settle(self._initial())

    def reassign(self, shows_in: str, made_by: str) -> None:
        """Moves the blame for a fault from where it shows to the service whose commit made it."""
        moved = self.scores[shows_in] * (1 - self._weights.unlikely)
        self.scores[shows_in] -= moved
        self.scores[made_by] = self.scores.get(made_by, 0.0) + moved
        self.scores = _ranked(self.scores)

    def _settle(self, blame: dict[str, float]) -> dict[str, float]:
        """Where `blame` comes to rest, the most first."""
        rested: dict[str, float] = defaultdict(float)
        for _ in range(_MOST_HOPS):
            moving: dict[str, float] = defaultdict(float)
            for name, amount in blame.items():
                for other, share in self.shares[name].items():
                    (rested if other == name else moving)[other] += amount * share
            blame = moving
        return _ranked(rested)

    def kind(self, service: str) -> str | None:
        """What sort of part `service` is, where the data says."""
        return self._case.services[service].kind

    def harmed_at(self, service: str) -> datetime:
        """When harm first showed in `service`; failing that, the first alert, or the end of the data."""
        alerts = (alert.since for alert in self._case.alerts if alert.since)
        return self.profiles[service].onset() or min(alerts, default=self._case.clock)

    def _dependencies(self) -> "nx.DiGraph[str]":
        """The known edges, and those that error messages reveal."""
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.profiles)
        graph.add_edges_from(
            (edge.caller, edge.callee, {"shared": edge.kind != "calls"})
            for edge in self._case.edges
            if edge.caller != edge.callee and {edge.caller, edge.callee} <= self.profiles.keys()
        )
        named = {
            (name, other) for name, one in self.profiles.items() for clue in one.clues for other in clue.names
        }
        # A service that names one of its callers is not saying that it depends on it.
        graph.add_edges_from(
            [pair for pair in sorted(named) if not nx.has_path(graph, *pair[::-1])], named=True
        )
        return graph

    def _initial(self) -> dict[str, float]:
        """Trouble that no alerting service depends on is likely another matter."""
        alerting = {alert.service for alert in self._case.alerts if alert.service in self.profiles}
        relevant = {name for one in alerting if one for name in (one, *nx.descendants(self.graph, one))}
        return {
            name: profile.trouble
            * (self._weights.doubt + profile.own + profile.harm * profile.weight(Role.ALARM))
            * (1 if name in relevant or not alerting else self._weights.unlikely)
            for name, profile in self.profiles.items()
        }

    def _shares(self, name: str) -> dict[str, float]:
        """The likeliest other explanation decides how much is passed on; all of them share it."""
        pulls = {other: self._pull(name, other) for other in self.graph.successors(name)}
        pulls |= {other: 1.0 for other in self.graph.predecessors(name) if self.overloads(other, name)}
        pulls = {other: pull**2 for other, pull in pulls.items() if pull}
        passed = max(pulls.values(), default=0.0)
        kept = (self._weights.doubt + self.profiles[name].own) * (1 - passed) + self._weights.doubt * passed
        total = sum(pulls.values())
        shares = {other: pull / total * passed / (passed + kept) for other, pull in pulls.items()}
        return shares | {name: kept / (passed + kept)}

    def _count_witnesses(self, name: str) -> float:
        """The users of `name` whose harm none of their other dependencies explains."""
        count = 0.0
        for user in self.graph.predecessors(name):
            others = (self.profiles[one].harm for one in self.graph.successors(user) if one != name)
            count += self.profiles[user].harm * (1 - max(others, default=0.0))
        return count

    def _pull(self, caller: str, callee: str) -> float:
        """How well trouble in `callee` would explain that of `caller`."""
        mine, theirs, edge = self.profiles[caller], self.profiles[callee], self.graph.edges[caller, callee]
        # Infrastructure has no requests of its own to fail, so strain is all that it can show.
        pull = max(theirs.trouble, theirs.weight(Role.STRAIN)) if edge.get("shared") else theirs.trouble
        if self._case.services[callee].status == "unknown":
            named = (clue.weight for clue in mine.clues if callee in clue.names)
            pull = combined((pull, self._weights.doubt, *named))
        # Each service that fails beside the caller is a further witness, and so is an error that names it.
        pull = 1 - math.pow(1 - pull, max(1.0, self._witnesses[callee]) + edge.get("named", 0))
        start, their_start = mine.onset(), theirs.onset(*Role)
        too_late = start and their_start and their_start > start + _SAME_TIME
        return pull * self._weights.unlikely if too_late or self.overloads(caller, callee) else pull

    def overloads(self, caller: str, callee: str) -> bool:
        """Whether `caller` brought on the trouble of `callee`: by asking more of it, or by not draining it."""
        mine, theirs = self.profiles[caller], self.profiles[callee]
        began, harmed = mine.onset(Role.AMPLIFIER), theirs.onset()
        if self.kind(callee) == "queue" and harmed and (failed := mine.onset()) and failed < harmed:
            return mine.harm >= theirs.harm / 2
        return bool(began and theirs.weight(Role.LOAD) and (not harmed or began <= harmed))


def _ranked(scores: dict[str, float]) -> dict[str, float]:
    return {name: scores[name] for name in sorted(scores, key=lambda name: -scores[name]) if scores[name]}
