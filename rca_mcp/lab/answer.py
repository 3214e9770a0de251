"""Writes the answer key of a proven scenario, with its debrief."""

import json
from collections.abc import Sequence

from rca_mcp.domain.actions import NONE, Remediation
from rca_mcp.domain.answer_key import AnswerKey, RequiredEvidence
from rca_mcp.domain.proven_fault import FaultyLines, ProvenFault, Witness
from rca_mcp.lab.harm import ComparedRequest, differences
from rca_mcp.lab.history import RepositoryHistory
from rca_mcp.lab.manifest import flat_toml, manifest_of
from rca_mcp.lab.proof.blame import BlameProof
from rca_mcp.lab.proof.impact import Impact
from rca_mcp.lab.runtime.changes import ProviderTrouble
from rca_mcp.lab.scenario.builder import LabScenario
from rca_mcp.lab.scenario.plan import PlannedFault
from rca_mcp.lab.source import definition_at
from rca_mcp.text import count, one_line

_STEPS_PER_FAULT = 18
_HARM_WORDS = {
    "failed": "had requests fail",
    "slow": "were served far more slowly",
    "wrong": "got wrong answers",
}


def lab_answer_key(
    scenario: LabScenario,
    proofs: Sequence[tuple[Impact, BlameProof]],
    fixes: Sequence[Remediation],
    harm_per_minute: float,
    difficulty: str | None,
) -> AnswerKey:
    """`proofs` has an entry for each fault, and none for a false alarm."""
    proven = [(fault, *proof) for fault, proof in zip(scenario.faults, proofs, strict=False)]
    faults = [_proven_fault(scenario, *one) for one in proven]
    stories = [_debrief(scenario, *one) for one in proven] or [scenario.faults[0].story]
    decoys = scenario.distractors.decoys
    stories.append(
        f"Other commits hold slips too: {len(decoys.unreached)} that today's traffic doesn't reach, "
        f"{len(decoys.harmless)} that harm nobody, and {count(len(decoys.old_errors), 'old error')}."
    )
    gateway = manifest_of(scenario.application.files).gateway
    evidence = [
        one
        for fault, parts in zip(faults, proven, strict=True)
        for one in _evidence(fault, parts[2], gateway, scenario.history.commits[-1].sha)
    ]
    return AnswerKey.model_validate(
        {
            "faults": faults or [ProvenFault(mechanism=scenario.faults[0].mechanism, services=(NONE,))],
            "fixes": fixes,
            "decoys": [scenario.history.by_label[one.label] for one in scenario.distractors.commits],
            "evidence": evidence or [_no_errors(scenario)],
            "optimal_steps": _STEPS_PER_FAULT * len(scenario.faults) + len(fixes),
            "difficulty": difficulty,
            "fault": "+".join(fault.mechanism for fault in scenario.faults),
            "debrief": "\n\n".join(stories),
            "expected_harm": round(harm_per_minute, 2),
        }
    )


def _proven_fault(
    scenario: LabScenario, fault: PlannedFault, impact: Impact, blame: BlameProof
) -> ProvenFault:
    history, time_of = scenario.history, scenario.timeline.time_of
    slips = [(one.label, one.slip) for one in fault.culprits if one.slip]
    locations = [history.location_of(label) for label, _ in slips] + [(one,) for one in fault.locations]
    # Where a feature is to blame too, any place or service that it changed is as fair to name as the slip's.
    features = [history.by_label[one.label] for one in fault.culprits if not one.slip] + list(
        blame.contributing
    )
    locations += [_places_changed(history, sha) for sha in features]
    services = [*fault.services, *(name for sha in features for name in sorted(history.services_of(sha)))]
    outcome = blame.witness.outcome
    got, expected = _answers(blame.witness)
    return ProvenFault(
        mechanism=fault.mechanism,
        services=tuple(dict.fromkeys(services)),
        commits=scenario.shas(fault),
        also_right_commits=blame.contributing,
        locations=tuple(group for group in locations if group),
        cohort=impact.cohort,
        requests=impact.requests,
        harm=impact.kind,
        onset=time_of(impact.harmed[0].outcome.at).replace(tzinfo=None),
        faulty_lines=tuple(
            FaultyLines(path=path, first_line=line, text=text)
            for path, line, text in (history.faulty_lines(label) for label, _ in slips)
        ),
        slip=tuple(slip.kind for _, slip in slips),
        witness=Witness(
            trace_id=outcome.trace_id,
            time=time_of(outcome.at).replace(tzinfo=None),
            method=outcome.request.method,
            path=outcome.request.path,
            got=got,
            expected=expected,
        ),
    )


def _places_changed(history: RepositoryHistory, sha: str) -> tuple[str, ...]:
    """The functions, constants and settings of the newest code that a commit has changed."""
    head, places = history.commits[-1].files, []
    for path, lines in history.lines_of(sha, head).items():
        if path.endswith(".py"):
            places += [f"{path}:{one.name}" for line in lines if (one := definition_at(head[path], line))]
        elif path.endswith(".toml"):
            old, new = (
                flat_toml(history.files_before(sha).get(path, "")),
                flat_toml(history.commit(sha).files[path]),
            )
            places += [f"{path}:{name}" for name, value in new.items() if old.get(name) != value]
    return tuple(dict.fromkeys(places))


def _answers(witness: ComparedRequest) -> tuple[str, str]:
    """What a request got and what it should have got, in a few words."""
    outcome, healthy = witness.outcome, witness.healthy
    if healthy is None:
        return f"status {outcome.status}", "no failure"
    if outcome.status != healthy.status:
        return f"status {outcome.status} {outcome.body.get('error', '')}".strip(), f"status {healthy.status}"
    if outcome.dead_letters:
        return (
            f"status {outcome.status}, and a message that could not be consumed",
            "all its messages consumed",
        )
    if witness.harm == "slow":
        return f"an answer after {outcome.seconds:.2f} s", f"an answer after {healthy.seconds:.2f} s"
    found = list(differences(outcome.body, healthy.body))[:3]
    got, expected = (
        ", ".join(f"{one[0]} = {one_line(json.dumps(one[side]), 80)}" for one in found) for side in (1, 2)
    )
    return got, expected


def _debrief(scenario: LabScenario, fault: PlannedFault, impact: Impact, blame: BlameProof) -> str:
    history, sentences = scenario.history, []
    for culprit in fault.culprits:
        commit = history.commit(history.by_label[culprit.label])
        subject = commit.message.partition("\n")[0]
        named = f'Commit {commit.sha[:10]} ("{subject}")'
        if culprit.slip:
            sentences.append(
                f"{named} held a slip in {history.location_of(culprit.label)[0]}. {culprit.slip.explanation}"
            )
        else:
            sentences.append(f"{named} did just what it says.")
    cohort = " and ".join(f"{field} {' or '.join(values)}" for field, values in impact.cohort.items())
    began = scenario.timeline.time_of(impact.harmed[0].outcome.at)
    sentences += [
        fault.story,
        f"From {began:%H:%M} until the page, {count(len(impact.harmed), 'customer')} {_HARM_WORDS[impact.kind]}"
        + (f"; the cohort is {cohort}." if cohort else "."),
    ]
    if blame.cleared:
        sentences.append(
            f"The witness stays harmed without any one of {blame.cleared} other commits that it ran."
        )
    return " ".join(sentences)


def _evidence(fault: ProvenFault, blame: BlameProof, gateway: str, newest: str) -> list[RequiredEvidence]:
    """The witness in the logs, each culprit's diff, and the faulty lines as the commit `newest` numbers them."""
    outcome, service = blame.witness.outcome, fault.services[0]
    search = {"query": f"trace_id:{outcome.trace_id}", "view": "lines", "service": gateway}
    evidence = [RequiredEvidence(tool="check_logs", service=gateway, shows=outcome.route, arguments=search)]
    evidence += [
        RequiredEvidence(tool="query_commits", service=service, shows=sha[:7], arguments={"sha": sha})
        for sha in fault.commits
    ]
    for lines in fault.faulty_lines:
        shown = max(lines.text.splitlines(), key=len).strip()[:60]
        place = {
            "path": lines.path,
            "at": newest,
            "lines": f"{lines.first_line}-{lines.first_line + lines.text.count(chr(10)) + 1}",
        }
        evidence.append(RequiredEvidence(tool="read_code", service=service, shows=shown, arguments=place))
    return evidence


def _no_errors(scenario: LabScenario) -> RequiredEvidence:
    return RequiredEvidence(tool="check_logs", service=scenario.timeline.dead_exporters[0].target)


def failover_of(scenario: LabScenario) -> str | None:
    """The flag that switches away from the provider that fails, if one does."""
    troubles = (one for fault in scenario.faults for one in fault.causes if isinstance(one, ProviderTrouble))
    return next((scenario.application.spec.failovers[one.provider] for one in troubles), None)
