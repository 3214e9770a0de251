"""Writes the answer key from a draft and its proof."""

import re

import networkx as nx

from rca_mcp.grading.key import AnswerKey, Evidence, Origin
from rca_mcp.moves import NONE, Action, Escalation, Link
from rca_mcp.sim.draft import Draft
from rca_mcp.sim.formula import fill
from rca_mcp.sim.proof import Proof
from rca_mcp.sim.risks import Risk
from rca_mcp.sim.topology import Part
from rca_mcp.vocabulary import vocabulary

MAX_SHOWN_CHARS = 40
_VARIABLE = re.compile(r"\{\{\w+\}\}|\S*\d\S*|[\"'\\\n]")


def fixes_of(draft: Draft, wedged: list[Part]) -> tuple[Action | Escalation, ...]:
    """Moves that should together bring lasting recovery. The caller has them rehearsed."""
    spec = draft.script.spec
    fixes = [_move(action, risk) for risk in draft.guilty for action in spec.fixes or risk.fault.fixes]
    if spec.suite == "triage":
        fixes = [Action(action=action, service=draft.guilty[0].origin.name) for action in spec.fixes] or fixes
    return (*fixes, *(Action(action="restart", service=part.name) for part in wedged))


def answer_key(draft: Draft, proof: Proof, wedged: list[Part], noise_alerts: tuple[str, ...]) -> AnswerKey:
    """The key to a proven draft."""
    spec, guilty = draft.script.spec, draft.guilty
    origins = {risk.origin for risk in guilty}
    harmed = dict.fromkeys(part for parts in proof.harmed for part in parts if part not in origins)
    links = [
        link for risk, parts in zip(guilty, proof.harmed, strict=True) for link in _path(risk, parts, draft)
    ]
    culprits = {risk.sha for risk in guilty}
    return AnswerKey(
        rubric=spec.suite,
        origins=tuple(map(_origin, guilty)),
        blast_radius=tuple(part.name for part in harmed),
        propagation_path=tuple(dict.fromkeys(links)),
        remediation=guilty[0].fault.remediation,
        fixes=fixes_of(draft, wedged),
        decoys=tuple(sorted({risk.sha for risk in draft.risks if risk.sha and risk.sha not in culprits})),
        noise_alerts=noise_alerts,
        evidence=spec.evidence or _evidence(draft, wedged),
        optimal_steps=draft.script.tier.optimal_steps,
        difficulty=spec.difficulty,
        fault="+".join(risk.name for risk in guilty),
        debrief=_debrief(draft, wedged),
    )


def _origin(risk: Risk) -> Origin:
    if risk.fault.origin is None:
        return Origin(service=NONE, root_cause=risk.fault.cause)
    aliases = (risk.site.part(risk.fault.alias).name,) if risk.fault.alias else ()
    return Origin(
        service=risk.origin.name, aliases=aliases, root_cause=risk.fault.cause, commit=risk.sha or NONE
    )


def _move(action: str, risk: Risk) -> Action | Escalation:
    if action == "escalate":
        return Escalation(team=str(risk.fault.team), reason=f"{risk.origin.name} is failing")
    entry = vocabulary().actions[action]
    suited = [part for part in (risk.site.service, risk.origin) if part.kind in entry.applies_to]
    target = {"commit": risk.sha, "flag": risk.flag, None: None}[entry.target]
    return Action(action=action, service=(suited or [risk.site.service])[0].name, target=target)


def _path(risk: Risk, harmed: tuple[Part, ...], draft: Draft) -> list[Link]:
    """Harm passes from callee to caller, and across the fault's own site in either direction."""
    system = draft.system
    spread: nx.DiGraph[Part] = nx.DiGraph()
    spread.add_nodes_from(harmed)
    spread.add_edges_from((call.callee, call.caller) for call in system.calls)
    spread.add_edges_from(system.queues.items())
    if risk.site.call and not risk.site.consumer:
        spread.add_edge(risk.site.service, risk.site.call.callee)
    if risk.site.consumer:
        spread.add_edge(risk.site.service, risk.site.consumer)
    spread.remove_nodes_from([part for part in system.parts if part not in harmed])
    edges = nx.bfs_edges(spread, risk.origin) if risk.origin in spread else ()
    return [Link(source=cause.name, target=effect.name) for cause, effect in edges]


def _evidence(draft: Draft, wedged: list[Part]) -> tuple[Evidence, ...]:
    looks = []
    for risk in draft.guilty:
        fault, line = risk.fault, risk.fault.logs[0]
        phrase = max(_VARIABLE.split(fill(line.text, risk.words)[:160]), key=len).strip()[:MAX_SHOWN_CHARS]
        tool = "check_changes" if line.reason else "check_logs"
        looks.append(Evidence(tool=tool, service=risk.site.part(line.at).name, shows=phrase.strip() or None))
        if draft.script.spec.suite == "alertstorm":
            continue
        gauged = next((gauge.at for gauge in fault.gauges if gauge.metric == fault.metric), "service")
        looks.append(Evidence(tool="check_metrics", service=risk.site.part(gauged).name, shows=fault.metric))
        if risk.sha:
            looks.append(Evidence(tool="query_commits", service=risk.site.service.name, shows=risk.sha[:7]))
        if fault.trigger == "flag":
            looks.append(Evidence(tool="check_changes", service=risk.site.service.name, shows=risk.flag))
    return (
        *looks,
        *(Evidence(tool="check_logs", service=part.name, shows="circuit breaker") for part in wedged),
    )


def _debrief(draft: Draft, wedged: list[Part]) -> str:
    story = []
    for risk in draft.guilty:
        words = risk.words | {"sha": (risk.sha or "")[:7]}
        story.append(" ".join(fill(risk.fault.debrief, words).split()))
        if risk.sha:
            story.append(f"Commit {words['sha']} went live at {draft.time_of(risk.start):%H:%M}.")
        if risk.sha and risk.rise > 0:
            story.append(
                f"It lay quiet until {draft.time_of(risk.rise):%H:%M}, when the traffic that it can't "
                "handle came back; before the deploy, the same traffic did no harm."
            )
    story += [f"{part.name}'s circuit breaker stuck open, so it also needed a restart." for part in wedged]
    if draft.dark:
        story.append(f"{draft.dark.name} sends no telemetry.")
    story += [f"{part.name}'s clock is {-minutes:.0f} minutes slow." for part, minutes in draft.skew.items()]
    if decoys := [risk for risk in draft.risks if risk.sha and risk.sha not in {g.sha for g in draft.guilty}]:
        excuses = {str(risk.sha)[:7]: _excuse(risk, draft) for risk in reversed(decoys)}
        by_excuse = {
            why: [sha for sha in excuses if excuses[sha] == why] for why in sorted(set(excuses.values()))
        }
        story.append(
            "Decoys: " + "; ".join(f"{', '.join(of)} ({why})" for why, of in by_excuse.items()) + "."
        )
    return " ".join(story)


def _excuse(risk: Risk, draft: Draft) -> str:
    if risk.twin:
        return "a safe edit"
    if not risk.flag_on:
        return "its flag is off"
    if risk.start > draft.onset:
        return "shipped after onset" if risk.start < float("inf") else "not deployed"
    return "live, but the metrics show no load that it can't take"
