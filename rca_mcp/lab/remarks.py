"""What people write during an incident. Each says only what its author could know."""

from collections.abc import Iterator, Sequence
from itertools import islice

from rca_mcp.lab.customers import Dice
from rca_mcp.lab.harm import ComparedRequest, differences, who
from rca_mcp.lab.proof.impact import Impact
from rca_mcp.lab.runtime.changes import Deploy, ProviderTrouble
from rca_mcp.lab.runtime.records import Outcome
from rca_mcp.lab.scenario.builder import LabScenario
from rca_mcp.lab.spec import LabSettings
from rca_mcp.lab.timeline import WARM_UP_MINUTES, Remark

_EVERYDAY_TICKETS = 2
_VAGUE = "what I was shown doesn't look right"
_KNOWN_ERROR = (
    "For whoever is on call: {route} has failed for a few customers for days. We know, and it can wait."
)
_NEW_CUSTOMERS = (
    "We are moving more kinds of customer over from the old platform this hour. Others follow next week."
)
_THEORIES = (
    'I\'m fairly sure it is {sha} ("{subject}"). It went out to {service} at {time:%H:%M}, just when this began. '
    "Revert it.",
    '{service} was deployed at {time:%H:%M} with {sha} ("{subject}"), and that diff looks wrong. That is it.',
    'Last time this was {service} too. {sha} ("{subject}") went out at {time:%H:%M}; I\'d revert that.',
)


def write_remarks(
    scenario: LabScenario, impacts: Sequence[Impact], outcomes: Sequence[Outcome], settings: LabSettings
) -> tuple[Remark, ...]:
    """Tickets from some harmed customers and from some who were rightly served, and the observers' words."""
    dice, page = Dice(f"{scenario.timeline.workload.seed}/remarks"), scenario.timeline.page_minute * 60
    remarks = []
    for impact in impacts:
        early = [one for one in impact.shown if one.harm == impact.kind and one.outcome.at < page - 180]
        for one in dice.shuffled(early)[: settings.tickets]:
            complaint = _complaint(one, dice.chance(settings.vague_tickets))
            remarks.append(_ticket(scenario, one.outcome, complaint, dice))
    refused = [
        one for one in outcomes if one.visit and 400 <= one.status < 500 and one.at >= WARM_UP_MINUTES * 60
    ]
    for outcome in dice.shuffled(refused)[:_EVERYDAY_TICKETS]:
        remarks.append(_ticket(scenario, outcome, _refusal(outcome), dice))
    harmed = {one.who for impact in impacts for one in impact.harmed}
    mistaken = _mistaken_tickets(scenario, outcomes, harmed, settings.vague_tickets, dice)
    remarks += islice(mistaken, settings.mistaken_tickets)
    remarks += _notices(scenario, dice)
    if scenario.observers.has_theory:
        remarks += _theory(scenario, dice)
    for fault in scenario.faults:
        for cause in fault.causes:
            if isinstance(cause, ProviderTrouble):
                text = "We are looking into reports of higher error rates."
                remarks.append(
                    Remark(page + dice.between(8, 25) * 60, "status", cause.provider, text, cause.provider)
                )
    return tuple(sorted(remarks, key=lambda one: one.at))


def _notices(scenario: LabScenario, dice: Dice) -> Iterator[Remark]:
    """What colleagues said before anything went wrong."""
    texts = [_NEW_CUSTOMERS]
    if known := scenario.distractors.decoys.old_error:
        texts.append(_KNOWN_ERROR.format(route=" or ".join(known.routes)))
    for text in texts:
        at = WARM_UP_MINUTES * 60 + dice.between(10, 300)
        yield Remark(at, "chat", dice.choice(scenario.application.spec.engineers), text)


def _ticket(scenario: LabScenario, outcome: Outcome, complaint: str, dice: Dice) -> Remark:
    assert outcome.visit
    customer, timeline = outcome.visit.customer.id, scenario.timeline
    at = min(outcome.at + dice.between(120, 600), timeline.page_minute * 60 - dice.between(1, 60))
    words = f"I was {outcome.request.doing}, and {complaint}."
    text = f'Customer {customer}, about {timeline.time_of(outcome.at):%H:%M}: "{words}"'
    return Remark(at, "ticket", "support", text)


def _complaint(harmed: ComparedRequest, is_vague: bool) -> str:
    outcome = harmed.outcome
    if 400 <= outcome.status < 500:
        return _refusal(outcome)
    if outcome.dead_letters and outcome.status < 400:
        return "it seemed to work, but nothing came of it afterwards"
    if harmed.harm == "failed":
        return "I got an error page"
    if harmed.harm == "slow" or not harmed.healthy:
        return "it took ages"
    path, _, _ = next(differences(outcome.body, harmed.healthy.body), ("answer", None, None))
    return _VAGUE if is_vague else _doubt(path)


def _doubt(path: str) -> str:
    """A customer knows which figure looks wrong, and not what it should be."""
    name = path.rpartition(".")[2].partition("[")[0].replace("_", " ")
    return f"what it says for {name} doesn't look right"


def _mistaken_tickets(
    scenario: LabScenario, outcomes: Sequence[Outcome], harmed: set[str], vague_share: float, dice: Dice
) -> Iterator[Remark]:
    """Customers who doubt a figure that is right."""
    since, until = (
        min(fault.onset for fault in scenario.faults) - 120,
        scenario.timeline.page_minute * 60 - 180,
    )
    sound = [one for one in outcomes if one.visit and one.status == 200 and since <= one.at < until]
    for outcome in {who(one): one for one in dice.shuffled(sound) if _figures(one)}.values():
        if who(outcome) not in harmed:
            is_vague = dice.chance(vague_share)
            yield _ticket(
                scenario, outcome, _VAGUE if is_vague else _doubt(dice.choice(_figures(outcome))), dice
            )


def _figures(outcome: Outcome) -> list[str]:
    return [name for name, value in outcome.body.items() if type(value) is int and value > 100]


def _refusal(outcome: Outcome) -> str:
    return f"I was turned away ({str(outcome.body.get('error', outcome.status)).replace('_', ' ')})"


def _theory(scenario: LabScenario, dice: Dice) -> list[Remark]:
    """A colleague blames a commit with a slip that harms nobody today, deployed near an onset."""
    history, timeline = scenario.history, scenario.timeline
    decoys = [one for one in scenario.distractors.commits if one.release]
    if not decoys:
        return []
    decoy = dice.choice([one for one in decoys if one.slip] or decoys)
    sha = history.by_label[decoy.label]
    commit, services = history.commit(sha), history.services_of(sha)
    shipping = (one for one in timeline.changes if isinstance(one, Deploy) and one.service in services)
    deploy = next((one for one in shipping if history.commit(one.sha).ts >= commit.ts), None)
    if deploy is None:
        return []
    subject, time = commit.message.partition("\n")[0], timeline.time_of(deploy.at)
    text = dice.choice(_THEORIES).format(sha=sha[:8], subject=subject, service=deploy.service, time=time)
    author = dice.choice(scenario.application.spec.engineers)
    return [Remark(timeline.page_minute * 60 - dice.between(30, 300), "chat", author, text)]
