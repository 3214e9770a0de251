"""Where an incident plays: the system, the service that pages, and the sites that could be to blame."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from random import Random

from rca_mcp.sim.drafting.landscape import generate_topology
from rca_mcp.sim.drafting.risks import Risk, Site, place, sites_of
from rca_mcp.sim.library import Fault, faults
from rca_mcp.sim.model.chance import Chance
from rca_mcp.sim.model.topology import APPLICATIONS, LANGUAGES, Part, PartSpec, System, Topology
from rca_mcp.sim.spec import FaultSpec, Script

LEAST_RELIANCE = 0.3
"""A fault sits where at least this share of the paging service's requests would feel it."""
MAX_PARTS_TRIED = 6_000
"""Over all landscapes. Small ones need many tries: one in thirty has room for a queue and its worker."""


@dataclass
class Stage:
    """Hands out sites, so that no two risks turn the same knob."""

    system: System
    pager: Part
    scope: list[Part]
    """The parts that may host a suspect."""
    _taken: set[object] = field(default_factory=set)

    def sites(self, name: str, fault: Fault, wanted: FaultSpec | None = None) -> list[Site]:
        """The free sites for a fault, among those that `wanted` allows."""
        if fault.origin is None and name in faults():
            return [Site(self.pager)] if not wanted or wanted.service in (None, self.pager.name) else []
        relied_on = self.system.reliance[self.pager.at] >= LEAST_RELIANCE
        hosts = [self.system.named[wanted.service]] if wanted and wanted.service else self.scope
        return [
            site
            for site in sites_of(
                fault, self.system, hosts, any_language=bool(wanted and wanted.commit.language)
            )
            if relied_on[site.service.at]
            and (fault.routed or self._taken.isdisjoint(_claims(name, site)))
            and (not wanted or wanted.peer in (None, site.part("peer").name))
        ]

    def reserve(self, risk: Risk) -> None:
        """Keeps settings of other risks off a risk's call, for a story that must hold as written."""
        self._taken.add(risk.site.call)

    def place(self, name: str, fault: Fault, site: Site, draw: Random, given: dict[str, str]) -> Risk:
        """A risk at `site`, on a route of its own."""
        for _ in range(20):
            risk = place(name, fault, site, self.system, draw, given)
            if (site.service, risk.words["route"]) not in self._taken:
                break
        self._taken.add((site.service, risk.words["route"]))
        if not fault.routed:
            self._taken |= _claims(name, site)
        return risk


def _claims(name: str, site: Site) -> set[object]:
    """A setting's diff needn't name its peer, so two of a kind on one service could not be told apart."""
    return {(name, site.service), *filter(None, [site.call])}


def set_stage(script: Script, chance: Chance) -> Stage:
    """A stage on which all of the script's faults fit, or an `InputError` that says why there is none."""
    size = len(script.topology.services) if script.topology else script.tier.services[0]
    for attempt in range(MAX_PARTS_TRIED // size):
        draw = chance.stream("stage", attempt)
        topology = script.topology or _landscape(script, draw)
        system = System(topology, Chance(f"{chance.root}/{attempt}"))
        for stage in _stages(script, system, draw):
            if all(stage.sites(pin.fault, faults()[pin.fault], pin) for pin in script.spec.faults):
                return stage
    raise _no_site(script, system)


def _stages(script: Script, system: System, draw: Random) -> Iterator[Stage]:
    """Best first: those whose paging service relies on enough others, in random order."""
    tier, page = script.tier, script.spec.page
    pagers = [system.named[page]] if page else system.applications
    stages = []
    for pager in draw.sample(pagers, len(pagers)):
        scope = [part for part in system.parts if system.reliance[pager.at, part.at] >= LEAST_RELIANCE]
        stages.append(Stage(system, pager, [p for p in scope if p is not pager or not tier.pages_a_victim]))
    yield from sorted(
        stages,
        key=lambda stage: -min(sum(part.kind == "service" for part in stage.scope), tier.suspect_services),
    )


def _landscape(script: Script, draw: Random) -> Topology:
    """A generated topology in which some parts bear the names that the script uses."""
    spec = script.spec
    topology = generate_topology(draw.randint(*script.tier.services), draw)
    parts = topology.services
    wanted: dict[str | None, tuple[str, ...]] = {pin.service: ("service",) for pin in spec.noise}
    wanted |= {look.service: ("service",) for look in spec.evidence} | {spec.page: ("gateway",)}
    for pin in spec.faults:
        wanted |= {pin.service: faults()[pin.fault].service, pin.peer: faults()[pin.fault].peer}
    peers = {pin.service: faults()[pin.fault].peer for pin in spec.faults}
    renamed: dict[str, str] = {}
    for name, sorts in wanted.items():
        free = {old: part for old, part in parts.items() if old not in renamed and old not in wanted}
        suited = [old for old, part in free.items() if _is_a(part, sorts)]
        if needed := peers.get(name):
            suited = [old for old in suited if any(_is_a(parts[one], needed) for one in parts[old].calls)]
        if name and name not in parts:
            if not free:
                raise script.file.mistake(("services",), f"leaves no room for {name}; give a larger number")
            renamed[draw.choice(suited or list(free))] = name
    languages = {pin.service: pin.commit.language for pin in spec.faults if pin.commit.language in LANGUAGES}
    return _renamed(topology, renamed, languages) if renamed else topology


def _is_a(part: PartSpec, sorts: tuple[str, ...]) -> bool:
    return part.kind in sorts or part.runs in sorts


def _renamed(
    topology: Topology, names: dict[str, str], languages: Mapping[str | None, str | None]
) -> Topology:
    def follow(name: str, part: PartSpec) -> PartSpec:
        calls = {names.get(callee, callee): share for callee, share in part.calls.items()}
        uses = tuple(names.get(used, used) for used in part.uses)
        consumes = part.consumes and names.get(part.consumes, part.consumes)
        runs = languages.get(name, part.runs) if part.kind in APPLICATIONS else part.runs
        return part.model_copy(update={"calls": calls, "uses": uses, "consumes": consumes, "runs": runs})

    services = {
        names.get(name, name): follow(names.get(name, name), part) for name, part in topology.services.items()
    }
    return topology.model_copy(update={"services": services})


def _needs(fault: Fault) -> str:
    languages = sorted({diff.language or "" for diff in fault.diffs})
    needs = f"a {' or '.join(fault.service)}"
    needs += f" in {' or '.join(languages)} (or your own diff)" if languages and languages[0] else ""
    needs += f" that calls a {' or '.join(fault.peer)}" if fault.peer else ""
    needs += ", with a worker that consumes the queue" if fault.consumed else ""
    needs += ", as its main caller" if fault.main_caller else ""
    return f"{needs}, on which {LEAST_RELIANCE:.0%} of the paging service's requests rely"


def _no_site(script: Script, system: System) -> Exception:
    for n, pin in enumerate(script.spec.faults):
        fault = faults()[pin.fault]
        if not any(stage.sites(pin.fault, fault, pin) for stage in _stages(script, system, Random(0))):
            cause = f"{pin.fault} needs {_needs(fault)}; change the service or the topology"
            return script.file.mistake(("faults", n), cause)
    return script.file.mistake(("topology",), "needs a gateway, service or worker that relies on every fault")
