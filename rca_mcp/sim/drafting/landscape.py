"""Generated topologies: a gateway, tiers of services, their stores, and the infrastructure they share."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from random import Random

from rca_mcp.sim.library import names
from rca_mcp.sim.model.topology import LANGUAGES, PartSpec, Topology

MAX_TIER = 3
APPLICATION_SHARE = 0.42
ALL_INFRASTRUCTURE_FROM = 15
"""Smaller systems show only one piece of their infrastructure."""
_BACKENDS = ("postgres", "provider", "queue", "postgres", "redis", "elasticsearch", "dynamodb")
_STORES = {
    "postgres": ("database", "db"),
    "redis": ("cache", "cache"),
    "elasticsearch": ("database", "index"),
    "dynamodb": ("storage", "table"),
}


@dataclass
class _Sketch:
    kind: str
    runs: str
    domain: str = ""
    tier: int = 0
    calls: dict[str, float] = field(default_factory=dict)
    uses: list[str] = field(default_factory=list)
    consumes: str | None = None


def generate_topology(size: int, draw: Random) -> Topology:
    """A system of exactly `size` parts."""
    return _Landscape(size, draw).topology()


class _Landscape:
    def __init__(self, size: int, draw: Random) -> None:
        self._size, self._draw = size, draw
        self._parts: dict[str, _Sketch] = {}
        self._services: list[str] = []

    def topology(self) -> Topology:
        infrastructure = self._infrastructure()
        self._add_services(max(2, round(APPLICATION_SHARE * (self._size - 1))))
        self._add_backends(self._size - len(infrastructure))
        self._add_infrastructure(infrastructure)
        services = {
            name: PartSpec.model_validate(
                {key: getattr(part, key) for key in ("kind", "runs", "calls", "uses", "consumes")}
            )
            for name, part in self._parts.items()
        }
        return Topology(services=services)

    def _infrastructure(self) -> list[str]:
        if self._size < ALL_INFRASTRUCTURE_FROM:
            return [self._draw.choice(["kubelet", "coredns", "region"])]
        return ["coredns", "region", *["nat"] * (self._size > 24), *["kubelet"] * (1 + self._size // 18)]

    def _add(self, name: str, part: _Sketch) -> str:
        numbered: Iterator[str] = (name if n == 1 else f"{name}-{n}" for n in count(1))
        name = next(candidate for candidate in numbered if candidate not in self._parts)
        self._parts[name] = part
        return name

    def _add_services(self, number: int) -> None:
        draw = self._draw
        gateway = self._parts[self._add(draw.choice(names().gateways), _Sketch("gateway", "go"))]
        domains = draw.sample(list(names().domains), len(names().domains))
        suffix = draw.choice(["-service", "-api", "-svc"])
        fronts = 1 + number // 7 + (number > 3)
        for n in range(number):
            domain = domains[n % len(domains)]
            above = [self._parts[name] for name in self._services if self._parts[name].tier < MAX_TIER]
            caller = (
                gateway if n < fronts else min(draw.choices(above, k=2), key=lambda part: len(part.calls))
            )
            name = self._add(
                domain + suffix, _Sketch("service", draw.choice(LANGUAGES), domain, caller.tier + 1)
            )
            caller.calls[name] = self._share() * (min(1, 2.5 / fronts) if caller is gateway else 1)
            peers = [part for part in above if part.tier == caller.tier and part is not caller]
            if peers and draw.random() < 0.3:
                draw.choice(peers).calls[name] = self._share() / 2
            self._services.append(name)

    def _add_backends(self, size: int) -> None:
        others = self._draw.sample(_BACKENDS[1:], len(_BACKENDS) - 1)
        owners = self._draw.sample(self._services, len(self._services))
        for n in count():
            room = size - len(self._parts)
            if room <= 0:
                break
            runs = (_BACKENDS[0], *others)[n % len(_BACKENDS)]
            owner = self._parts[owners[n % len(owners)]]
            if runs != "queue" or room > 1:
                owner.calls[self._add_backend(runs, owner.domain)] = self._share()
        databases = [name for name, part in self._parts.items() if part.runs == "postgres"]
        for name in self._services:
            calls = self._parts[name].calls
            if not calls or (calls.keys().isdisjoint(databases) and self._draw.random() < 0.5):
                calls[self._draw.choice(databases)] = self._share()

    def _add_backend(self, runs: str, domain: str) -> str:
        if runs == "provider":
            unused = [name for name in names().providers if name not in self._parts]
            return self._add(self._draw.choice(unused or names().providers), _Sketch("external", runs))
        if runs == "queue":
            queue = self._add(f"{domain}-events", _Sketch("queue", self._draw.choice(["kafka", "rabbitmq"])))
            self._add(f"{domain}-worker", _Sketch("worker", self._draw.choice(LANGUAGES), consumes=queue))
            return queue
        kind, suffix = _STORES[runs]
        return self._add(f"{domain}-{suffix}", _Sketch(kind, runs))

    def _add_infrastructure(self, pieces: list[str]) -> None:
        draw, parts = self._draw, self._parts
        services = [parts[name] for name in self._services]
        external = {name for name, part in parts.items() if part.kind == "external"}
        managed = [part for part in parts.values() if part.kind in ("database", "storage", "queue")]
        tenants = draw.sample(services, len(services))
        hosts = pieces.count("kubelet")
        for n, runs in enumerate(pieces):
            if runs == "kubelet":
                name, kind, users = (
                    f"node-{draw.getrandbits(16):04x}",
                    "node",
                    tenants[n % hosts :: hosts + 1],
                )
            elif runs == "coredns":
                name, kind, users = "coredns", "dns", draw.sample(services, 1 + len(services) // 2)
            elif runs == "nat":
                users = [part for part in services if external & part.calls.keys()] or services[:1]
                name, kind = "nat-gateway", "network"
            else:
                users = draw.sample(managed, 1 + len(managed) // 2)
                name, kind = draw.choice(names().regions), "network"
            name = self._add(name, _Sketch(kind, runs))
            for user in users:
                user.uses.append(name)

    def _share(self) -> float:
        return round(self._draw.uniform(0.7, 0.95), 2)
