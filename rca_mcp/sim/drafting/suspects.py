"""Draws the suspects of an incident, and only then which of them is guilty."""

from itertools import cycle, islice
from random import Random

from rca_mcp.sim.drafting.draft import UnprovenError
from rca_mcp.sim.drafting.risks import Risk, Site, measures_of
from rca_mcp.sim.drafting.stage import LEAST_RELIANCE, Stage
from rca_mcp.sim.library import Line, faults
from rca_mcp.sim.spec import FaultSpec
from rca_mcp.sim.tiers import NO_COMMIT_SHARE, Tier

LIBRARY_SHARE = 0.6
MAX_LIBRARY_USERS = 3


class Lineup:
    """Places risks on a stage. Nothing here treats a culprit-to-be differently from a decoy."""

    def __init__(self, stage: Stage, tier: Tier, draw: Random) -> None:
        self._stage, self._tier, self._draw = stage, tier, draw
        self.suspects: list[Risk] = []
        """Commits that go live before onset, any of which could be given the pressure."""

    def pin(self, wanted: FaultSpec) -> Risk:
        """The fault that a script asks for."""
        risk = self.one(wanted.fault, wanted)
        if risk is None:
            raise UnprovenError(f"the other faults leave no site for {wanted.fault}")
        if wanted.peer:
            self._stage.reserve(risk)
        if wanted.logs:
            lines = [Line.model_validate({"rate": "8 * active", "text": text}) for text in wanted.logs]
            risk.fault = risk.fault.model_copy(update={"logs": tuple(lines)})
        if risk.fault.trigger == "commit":
            self.suspects += filter(None, [risk, self.one(wanted.fault) if self._tier.paired else None])
        return risk

    def fill(self) -> None:
        """Adds suspects until there is one more than the tier's distractors."""
        self._narrow_scope()
        together = 2 if self._tier.paired else 1
        for name in self._shuffled("commit") * 3:
            if len(self.suspects) > self._tier.distractors:
                break
            fault = faults()[name]
            hosts = {site.service for site in self._stage.sites(name, fault)}
            if len(hosts) >= (1 if fault.routed else together):
                self.suspects += filter(None, [self.one(name) for _ in range(together)])
        for risk in self.suspects if self._tier.paired else ():
            if risk.diff and risk.diff.library and self._draw.random() < LIBRARY_SHARE:
                self._share_as_library(risk)

    def choose_guilty(self) -> list[Risk]:
        """As many faults as the tier has origins, each with symptoms of its own."""
        by_commit = self._draw.random() >= NO_COMMIT_SHARE
        may_lurk = by_commit and self._tier.origins > 1 and self._draw.random() < self._tier.lurking_share
        if may_lurk and (pair := self._loud_and_lurking()):
            return pair
        guilty: list[Risk] = []
        while len(guilty) < self._tier.origins and all(risk.fault.origin for risk in guilty):
            found = (by_commit and self._culprit(guilty)) or self._outsider(guilty, harmful=bool(guilty))
            if not found:
                break
            guilty.append(found)
            by_commit = by_commit and self._draw.random() < 0.5
        if not guilty:
            raise UnprovenError("no fault fits this system")
        return guilty

    def lookalikes(self) -> list[Risk]:
        """Risky commits for the draft to make harmless by other means than calm."""
        found: list[Risk] = []
        for name, _ in zip(cycle(self._shuffled("commit")), range(60), strict=False):
            if len(found) < self._tier.lookalikes:
                found += filter(None, [self.one(name)])
        return found

    def rivals(self) -> list[Risk]:
        """Further commits on every suspect's service, of the suspects' own fault types where they suit."""
        found: list[Risk] = []
        routed = [name for name in self._shuffled("commit") if faults()[name].routed]
        for service in dict.fromkeys(risk.site.service for risk in self.suspects):
            own = {risk.name for risk in self.suspects if risk.site.service is service}
            names = sorted(self._draw.sample(routed, len(routed)), key=lambda name: name not in own)
            placed = (self.one(name, FaultSpec(fault=name, service=service.name)) for name in names)
            found += islice(filter(None, placed), self._tier.rivals)
        return found

    def one(
        self, name: str, wanted: FaultSpec | None = None, apart_from: tuple[Risk, ...] = ()
    ) -> Risk | None:
        """A fault at a free site, if there is one."""
        fault = faults()[name]
        sites = [site for site in self._stage.sites(name, fault, wanted) if self._is_apart(site, apart_from)]
        if not sites:
            return None
        # By service first, or the service with the most callees would be the likeliest origin.
        service = self._draw.choice(list(dict.fromkeys(site.service for site in sites)))
        site = self._draw.choice([site for site in sites if site.service is service])
        return self._stage.place(name, fault, site, self._draw, wanted.values if wanted else {})

    def _narrow_scope(self) -> None:
        """Suspects crowd onto a few services, so that finding the origin doesn't find the commit."""
        scope, hosting = self._stage.scope, {risk.site.service for risk in self.suspects}
        services = [part for part in scope if part.kind == "service" and part not in hosting]
        spare = len(services) + len(hosting) - self._tier.suspect_services - 1
        dropped = self._draw.sample(services, min(max(spare, 0), len(services)))
        self._stage.scope = [part for part in scope if part not in dropped]

    def _shuffled(self, *triggers: str) -> list[str]:
        chosen = [name for name, fault in faults().items() if fault.trigger in triggers]
        return self._draw.sample(chosen, len(chosen))

    def _culprit(self, guilty: list[Risk]) -> Risk | None:
        free = [risk for risk in self.suspects if self._is_apart(risk.site, tuple(guilty))]
        return self._draw.choice(free) if free else None

    def _loud_and_lurking(self) -> list[Risk] | None:
        """A fault that pages, and a culprit that is easy to take for one of its victims."""
        by_commit = self._draw.random() < 0.5
        loud = self._culprit([]) if by_commit else self._outsider([], harmful=True)
        if loud is None:
            return None
        reliance = self._stage.system.reliance
        able = [
            risk
            for risk in self.suspects
            if risk.can_lurk
            and risk.site.parts.isdisjoint(loud.site.parts)
            and not any(reliance[part.at, risk.origin.at] for part in loud.site.parts)
        ]
        hidden = [risk for risk in able if reliance[risk.site.service.at, loud.origin.at] >= LEAST_RELIANCE]
        if not able:
            return None
        lurking = self._draw.choice(hidden or able)
        lurking.bursty = True
        return [loud, lurking]

    def _outsider(self, guilty: list[Risk], harmful: bool) -> Risk | None:
        for name in self._shuffled("flag", "outside", "standing"):
            if (faults()[name].origin or not harmful) and (risk := self.one(name, apart_from=tuple(guilty))):
                return risk
        return None

    def _is_apart(self, site: Site, others: tuple[Risk, ...]) -> bool:
        reliance = self._stage.system.reliance
        pairs = [
            (mine.at, theirs.at) for other in others for theirs in other.site.parts for mine in site.parts
        ]
        return not any(reliance[a, b] or reliance[b, a] for a, b in pairs)

    def _share_as_library(self, risk: Risk) -> None:
        assert risk.diff
        fault, users = risk.fault, {risk.site.service}
        values = {key: risk.words[key] for key in (*fault.values, *fault.fitted, *risk.diff.words)}
        for site in self._stage.sites(risk.name, fault):
            measures = risk.numbers | measures_of(site, self._stage.system)
            fits = all(formula(measures) <= risk.numbers[key] for key, formula in fault.fitted.items())
            speaks = risk.diff.language in (None, site.service.runs)
            if fits and speaks and site.service not in users and len(users) < MAX_LIBRARY_USERS:
                users.add(site.service)
                risk.copies.append(self._stage.place(risk.name, fault, site, self._draw, values))
