"""How far the harm went: the origins, their victims, and the alerts that have nothing to do with either."""

import networkx as nx

from rca_mcp.agents.analyst.blame import Blame
from rca_mcp.agents.analyst.clues.model import Role
from rca_mcp.agents.analyst.clues.unexplained import error_rises
from rca_mcp.agents.analyst.observations import Observations
from rca_mcp.domain.actions import MAX_ORIGINS, Link

_HARMED = 0.2
_SURELY = 0.7


def find_origins(seen: Observations, blame: Blame) -> list[str]:
    """The likeliest service, and any other that surely fails by itself. None unless some service is harmed.

    Where the user has stated an onset, something is known to be wrong, and the slightest lead is given.
    """
    borne_out = (
        one.harm >= _HARMED * (1 if one.weight(Role.ALARM) else 2) for one in blame.profiles.values()
    )
    if not any(borne_out) and (seen.alerts or seen.onset.source != "stated"):
        return []
    origins = list(blame.scores)[:1]
    for name in list(blame.scores)[1:]:
        profile = blame.profiles[name]
        alerting = not seen.alerts or any(
            blame.profiles[one].weight(Role.ALARM) for one in (name, *nx.ancestors(blame.graph, name))
        )
        alerting |= seen.services[name].status == "down"
        if alerting and profile.own >= 2 * _HARMED and min(profile.harm, blame.shares[name][name]) >= _SURELY:
            origins.append(name)
    return origins[:MAX_ORIGINS]


def trace_spread(blame: Blame, origins: list[str]) -> list[Link]:
    """The hops from the origins through every harmed service that depends on them, or that they overload."""
    reached, links = list(origins), []
    for cause in reached:
        overloaded = [one for one in blame.graph.successors(cause) if blame.overloads(cause, one)]
        for effect in dict.fromkeys((*blame.graph.predecessors(cause), *overloaded, *blame.shown_in[cause])):
            backwards = Link(source=effect, target=cause) in links
            if effect not in origins and not backwards and _is_harmed(blame, effect):
                links.append(Link(source=cause, target=effect))
                reached += [effect] * (effect not in reached)
    return links


def find_victims(blame: Blame, origins: list[str], path: list[Link]) -> list[str]:
    """The harmed services but the origins: those on `path`, and those that no path can reach as they have no edge."""
    unmapped = [name for name in nx.isolates(blame.graph) if blame.profiles[name].harm >= _HARMED]
    names = [*(link.target for link in path), *(unmapped if origins else ())]
    return [name for name in dict.fromkeys(names) if name not in origins]


def noise_alerts(seen: Observations, blame: Blame, involved: set[str]) -> list[str]:
    """The firing alerts of services that show no harm.

    One whose errors aren't measured can't be cleared, nor can one whose errors rose outside its error rate.
    """
    measured = {name for name, service in seen.services.items() if service.error_rate is not None} - involved
    harmless = {name for name in measured if blame.profiles[name].harm < _HARMED}
    harmless -= {rise.service for rise in error_rises(seen)}
    return [alert.id for alert in seen.alerts if alert.state == "firing" and alert.service in harmless]


def _is_harmed(blame: Blame, service: str) -> bool:
    """Whether `service` is harmed, by its own clues or because a caller's clues name it."""
    callers = (blame.profiles[caller] for caller in blame.graph.predecessors(service))
    named = any(service in clue.names and clue.weight >= _HARMED for one in callers for clue in one.clues)
    profile = blame.profiles[service]
    return named or profile.harm >= (_HARMED / 4 if profile.weight(Role.ALARM) else _HARMED)
