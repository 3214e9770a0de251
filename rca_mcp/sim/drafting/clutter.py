"""All that muddies an incident without being to blame: flag flips, noise alerts, stray errors, bad clocks."""

import math

from rca_mcp.sim.drafting.draft import Draft
from rca_mcp.sim.drafting.history import Flip
from rca_mcp.sim.drafting.risks import Risk, Site
from rca_mcp.sim.drafting.stage import Stage
from rca_mcp.sim.drafting.suspects import Lineup
from rca_mcp.sim.drafting.wording import flag_name, words_for
from rca_mcp.sim.library import noises
from rca_mcp.sim.model.knobs import Change, Setting
from rca_mcp.sim.model.topology import APPLICATIONS, Part
from rca_mcp.sim.tiers import BASELINE_MINUTES, LAST_CHANGE_MINUTES

PLAIN_FLIPS = 2
TRICKLE_RPS, MOST_TRICKLE = 0.2, 0.01
NEAR_WEIGHT = 4
"""How much likelier noise is on a service that the paging one relies on, where it can mislead."""


class Clutter:
    """Adds to a draft whose suspects and history are settled."""

    def __init__(self, draft: Draft, stage: Stage, lineup: Lineup) -> None:
        self._draft, self._stage, self._lineup = draft, stage, lineup
        self._tier, self._draw = draft.script.tier, draft.chance.stream("clutter")

    def add(self) -> None:
        """As much as the tier has."""
        self._flip_flags()
        self._add_noise()
        self._graze()
        services = self._draft.system.applications
        self._draft.terse = set(self._draw.sample(services, round(self._tier.terse_share * len(services))))
        if self._tier.confusing:
            self._confuse()

    def _graze(self) -> None:
        """Sends a few requests a minute down the broken routes of some decoys."""
        draft = self._draft
        calm = [
            risk for risk in draft.risks if risk.sha and risk.start < draft.onset and risk.rise == math.inf
        ]
        loud = [risk for risk in calm if risk.fault.routed and risk.fault.logs[0].traced]
        for risk in self._draw.sample(loud, min(self._tier.grazed, len(loud))):
            risk.rise = draft.onset - self._draw.randint(0, 2)
            risk.peak = min(TRICKLE_RPS / (risk.numbers["share"] * risk.numbers["rps"]), MOST_TRICKLE)

    def _flip_flags(self) -> None:
        """Decoy flips are as real as a guilty one, on a route with no traffic."""
        draft, draw = self._draft, self._draw
        decoys = [self._lineup.one("feature_flag") for _ in range(self._tier.decoy_flags)]
        for n, decoy in enumerate(filter(None, decoys)):
            decoy.start = draw.randint(BASELINE_MINUTES if n else draft.onset - 2, draft.onset)
            draft.risks.append(decoy)
        for risk in draft.risks:
            if risk.fault.trigger == "flag":
                risk.flag = risk.words.setdefault("flag", flag_name(risk.words, draw))
                self._turn_on(risk.flag, risk.site.service, risk.start - draw.uniform(0.05, 0.9))
            elif risk.flag:
                state = "on" if risk.flag_on else "off"
                draft.flips.append(Flip(0, risk.site.service, risk.flag, "unset", state, "flag-sync"))
        for service in draw.choices(draft.system.applications, k=PLAIN_FLIPS):
            flag = flag_name(words_for(service, draw), draw)
            if all(flip.flag != flag for flip in draft.flips):
                self._turn_on(
                    flag, service, draw.uniform(BASELINE_MINUTES, draft.onset + LAST_CHANGE_MINUTES)
                )

    def _turn_on(self, flag: str, service: Part, minute: float) -> None:
        self._draft.flips.append(Flip(minute, service, flag, "off", "on", self._draft.repository.author()))

    def _add_noise(self) -> None:
        draft, draw = self._draft, self._draw
        for pin in draft.script.spec.noise:
            part = draft.system.named[pin.service] if pin.service else draw.choice(draft.system.applications)
            self._noise(pin.fault, part, pin.values)
        tripping = [name for name, noise in noises().items() if noise.metric]
        for part in self._bystanders()[: draw.randint(*self._tier.noise_alerts)]:
            self._noise(draw.choice(tripping), part, {})
        errors = noises()["stray_errors"].values["error"]
        for part, error in zip(
            self._bystanders(), draw.sample(errors, self._tier.stray_errors), strict=False
        ):
            self._noise("stray_errors", part, {"error": str(error)})

    def _bystanders(self) -> list[Part]:
        """Every service but the paging one, in a random order that favours those near it."""
        services = [part for part in self._draft.system.applications if part is not self._draft.pager]
        near = set(self._stage.scope)
        return sorted(services, key=lambda part: self._draw.expovariate(NEAR_WEIGHT if part in near else 1))

    def _noise(self, name: str, part: Part, values: dict[str, str]) -> Risk:
        risk = self._stage.place(name, noises()[name], Site(part), self._draw, values)
        risk.start = 0 if risk.fault.trigger == "standing" else self._draft.onset + self._draw.randint(-2, 1)
        self._draft.noise.append(risk)
        return risk

    def _confuse(self) -> None:
        """None of this touches a guilty site, so the evidence stays whole."""
        draft = self._draft
        spared = {part for risk in draft.guilty for part in risk.site.parts}
        callers = [call.caller for call in draft.system.calls_to[draft.guilty[0].site.service]]
        wedgeable = [part for part in callers if part.kind in APPLICATIONS and part not in spared]
        if wedgeable and not draft.is_false_alarm:
            spared.add(wedged := self._draw.choice(wedgeable))
            draft.brittle = Change((Setting("brittle", wedged.at, "=", 1.0),))
        spared |= {risk.site.service for risk in draft.noise if risk.fault.metric}
        others = [part for part in self._bystanders() if part not in spared]
        if len(others) >= 2:
            draft.dark = others[0]
            draft.skew[others[1]] = -self._noise("skewed_clock", others[1], {}).numbers["seconds"] / 60
