"""Drafts an incident: who the suspects are, when each ships, and what else muddies the water."""

import math
from collections import defaultdict
from itertools import cycle

from rca_mcp.sim.drafting.clutter import Clutter
from rca_mcp.sim.drafting.draft import Draft
from rca_mcp.sim.drafting.history import Repository
from rca_mcp.sim.drafting.risks import Risk
from rca_mcp.sim.drafting.stage import Stage, set_stage
from rca_mcp.sim.drafting.suspects import Lineup
from rca_mcp.sim.drafting.wording import flag_name
from rca_mcp.sim.model.chance import Chance
from rca_mcp.sim.model.topology import APPLICATIONS, Part
from rca_mcp.sim.spec import CommitSpec, Script
from rca_mcp.sim.tiers import BASELINE_MINUTES, LAST_CHANGE_MINUTES, LONGEST_LEAD_MINUTES

FLAGGED_SHARE = 0.4
MOST_ON_BUSY_ROUTES = 0.9
SERVICES_WITH_BURSTS = 3
_CODE = (".go", ".py", ".java", ".ts")


def open_draft(script: Script, stage: Stage, chance: Chance) -> Draft:
    """A draft in which nothing has happened yet."""
    onset = BASELINE_MINUTES + script.tier.deploy_minutes + LONGEST_LEAD_MINUTES
    onset += chance.stream("onset").randint(0, 4)
    repository = Repository(chance.stream("repository"), onset + LAST_CHANGE_MINUTES)
    return Draft(script, chance, stage.system, stage.pager, onset, repository)


def draft_incident(script: Script, chance: Chance) -> Draft:
    """One draw of a `triage` or `oncall` incident."""
    stage = set_stage(script, chance)
    return _Plot(open_draft(script, stage, chance), stage).written()


def add_ordinary_history(draft: Draft, near: list[Part]) -> None:
    """Books deploys that carry no risk, some of them to the services `near` the page."""
    draw = draft.chance.stream("ordinary deploys")
    services = draft.system.applications
    # A deploy restarts its service, which would undo a slow fault's build-up.
    building_up = {risk.site.service for risk in draft.guilty if risk.fault.lead > LAST_CHANGE_MINUTES}
    for _ in range(3 + draft.script.tier.distractors // 3):
        service = draw.choice(draw.choice([near or services, services]))
        last = draft.onset + (-LONGEST_LEAD_MINUTES if service in building_up else LAST_CHANGE_MINUTES)
        draft.repository.schedule(service, draw.randint(BASELINE_MINUTES, last))


def _can_be_flagged(risk: Risk) -> bool:
    """A flag guards a route's code, not a file of settings."""
    return risk.fault.routed and risk.diff is not None and risk.diff.file.endswith(_CODE)


def _share_out_traffic(risks: list[Risk]) -> None:
    """A service's busy routes can't carry more than all of its requests. All shrink alike, guilty or not."""
    busy = [risk for risk in risks if risk.fault.routed and risk.is_pressed]
    totals: dict[Part, float] = defaultdict(float)
    for risk in busy:
        totals[risk.site.service] += risk.numbers["share"]
    for risk in busy:
        risk.numbers["share"] *= min(1, MOST_ON_BUSY_ROUTES / totals[risk.site.service])


class _Plot:
    def __init__(self, draft: Draft, stage: Stage) -> None:
        self._draft, self._stage = draft, stage
        self._spec, self._tier = draft.script.spec, draft.script.tier
        self._draw = draft.chance.stream("plot")
        self._lineup = Lineup(stage, self._tier, draft.chance.stream("suspects"))
        self._services = draft.system.applications
        self._near = [part for part in stage.scope if part.kind in APPLICATIONS] or self._services

    def written(self) -> Draft:
        draft, lineup = self._draft, self._lineup
        pinned = {lineup.pin(wanted): wanted.commit for wanted in self._spec.faults}
        lineup.fill()
        self._draw.shuffle(lineup.suspects)
        for risk in lineup.suspects:
            self._book(risk, pinned)
        draft.guilty = list(pinned) or lineup.choose_guilty()
        for risk in draft.guilty:
            self._make_matter(risk)
        lookalikes = lineup.lookalikes()
        for risk, excuse in zip(lookalikes, cycle(("twin", "undeployed", "after onset", "flag off"))):
            self._excuse(risk, excuse)
        rivals = lineup.rivals()
        for risk in rivals:
            self._excuse(risk, self._draw.choice(("twin", "flag off")))
        committed = [*lineup.suspects, *lookalikes, *rivals]
        self._write_history(committed, pinned)
        copies = [copy for risk in committed for copy in risk.copies]
        draft.risks = list(dict.fromkeys([*committed, *copies, *draft.guilty]))
        if self._tier.lurking_share:
            self._send_bursts()
        _share_out_traffic(draft.risks)
        Clutter(draft, self._stage, lineup).add()
        return draft

    def _suspect_minute(self) -> int:
        return BASELINE_MINUTES + self._draw.randint(0, self._tier.deploy_minutes)

    def _book(self, risk: Risk, pinned: dict[Risk, CommitSpec]) -> None:
        risk.start = self._suspect_minute()
        if risk in pinned and pinned[risk] != CommitSpec():
            risk.copies.clear()
        if (
            _can_be_flagged(risk)
            and self._tier.paired
            and risk not in pinned
            and self._draw.random() < FLAGGED_SHARE
        ):
            risk.flag = flag_name(risk.words, self._draw)

    def _make_matter(self, risk: Risk) -> None:
        begins = self._draft.onset - risk.fault.lead
        risk.numbers["onset"] = self._draft.onset
        if risk.fault.trigger == "commit" and self._draw.random() < self._tier.late_share:
            risk.rise = begins
        else:
            risk.start, risk.rise = 0 if risk.fault.trigger == "standing" else begins, -math.inf

    def _excuse(self, risk: Risk, excuse: str) -> None:
        """All but the late one meet the pressure, so that a rise in pressure doesn't mark the culprit."""
        building_up = any(other.site.service is risk.site.service for other in self._draft.guilty)
        if excuse == "after onset" and not building_up:
            risk.start = self._draft.onset + self._draw.randint(2, LAST_CHANGE_MINUTES)
            return
        is_late = self._draw.random() < self._tier.late_share
        risk.rise = (
            self._draft.onset - risk.fault.lead - self._draw.choice((0, 0, 1)) if is_late else -math.inf
        )
        if excuse != "undeployed":
            risk.start = self._suspect_minute()
        if excuse == "flag off" and _can_be_flagged(risk):
            risk.flag, risk.flag_on = flag_name(risk.words, self._draw), False
        elif excuse != "undeployed":
            risk.twin = True

    def _send_bursts(self) -> None:
        """Batch clients call the busy routes of a few services, so that bursts don't mark the culprit."""
        draft = self._draft
        steady = {risk.site.service for risk in draft.guilty if not risk.bursty}
        busy = [r for r in draft.risks if r.fault.routed and r.is_pressed and r.site.service not in steady]
        self._draw.shuffle(busy)
        services = dict.fromkeys(risk.site.service for risk in sorted(busy, key=lambda risk: not risk.bursty))
        for service in list(services)[:SERVICES_WITH_BURSTS]:
            first = draft.onset + self._draw.randint(0, 2)
            for risk in busy:
                if risk.site.service is service:
                    risk.rise, risk.bursty = first, True

    def _write_history(self, committed: list[Risk], own: dict[Risk, CommitSpec]) -> None:
        draft, repository = self._draft, self._draft.repository
        # A culprit that strikes at once can't have its deploy moved, so the others join it.
        for risk in sorted(committed, key=lambda risk: not (risk in draft.guilty and risk.rise < 0)):
            if math.isfinite(risk.start):
                risk.start = repository.schedule(risk.site.service, int(risk.start))
            for copy in risk.copies:
                repository.schedule(copy.site.service, self._suspect_minute())
        add_ordinary_history(draft, self._near)
        slow = {risk.site.service for risk in draft.guilty if risk.fault.lead > LAST_CHANGE_MINUTES}
        bystanders = [part for part in self._near if part not in slow]
        if self._tier.changes_at_onset and bystanders:
            repository.schedule(self._draw.choice(bystanders), draft.onset - self._draw.randint(0, 1))
        for risk in committed:
            repository.commit_risk(risk, own.get(risk, CommitSpec()))
        repository.fill_up(self._draw.randint(*self._tier.commits), self._services)
