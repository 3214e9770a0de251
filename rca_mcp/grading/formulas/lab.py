"""Scores the lab's incidents: by commits, location, cohort, service and lasting recovery, less the harm done."""

from collections import Counter

from pydantic import Field

from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.domain.transcript import Component
from rca_mcp.grading.facts import EpisodeFacts
from rca_mcp.grading.fault_accuracy import CohortBar, fault_accuracy
from rca_mcp.grading.rubric import Rubric, ScoreWeights, Share, Verdict, deduction, part, right_or_wrong


class _ScoreWeights(ScoreWeights):
    culprit: Share
    location: Share
    cohort: Share
    origin: Share
    recovery: Share


class LabRubric(Rubric):
    """The `lab` formula. All of its reward comes at the end, since the system judges actions only then."""

    expects = ("diagnosis", "remediation")

    weights: _ScoreWeights
    cohort_recall: Share
    """The share of the harmed requests that a right cohort selects."""
    cohort_precision: Share
    """The share of harmed among its requests that a right cohort has, as a share of that of the key's cohort."""
    needless_actions_allowed: int = Field(ge=0)
    cap_without_pass: Share
    needless_action_cost: Share
    harmful_action_cost: Share
    harm_cost: Share
    """The most that is taken off for the requests that were harmed while the agent worked."""
    free_harm_minutes: float = Field(ge=0)
    """Nothing is taken off for as many requests as the untouched incident harms in this time."""
    charged_harm_minutes: float = Field(gt=0)
    """Over this much more, the charge grows evenly to `harm_cost`."""

    def lacks(self, key: AnswerKey) -> str | None:
        return None if key.faults else "faults"

    def judge(self, facts: EpisodeFacts) -> Verdict:
        bar, weights = CohortBar(self.cohort_recall, self.cohort_precision), self.weights
        accuracy = fault_accuracy(facts.diagnosis, facts.key.faults, bar)
        # The key's fixes are only one right plan, so the system's verdict stands even on those.
        verdicts = Counter(call.effect.verdict for call in facts.transcript.calls if call.effect)
        needless, harmful = verdicts["needless"], verdicts["harmful"]
        # A false alarm is healthy from the start, so it pays only an agent that says so.
        recovery = facts.recovery * (accuracy.service if facts.is_false_alarm else 1)
        passed = (
            min(accuracy.commit, accuracy.location, accuracy.cohort, recovery) == 1
            and not harmful
            and needless <= self.needless_actions_allowed
        )
        components = [
            part(name, weight, share, f"The {noun} is {right_or_wrong(share)}.")
            for name, weight, share, noun in (
                ("culprit", weights.culprit, accuracy.commit, "set of commits"),
                ("location", weights.location, accuracy.location, "location"),
                ("cohort", weights.cohort, accuracy.cohort, "cohort"),
                ("origin", weights.origin, accuracy.service, "service"),
            )
        ]
        components.append(part("recovery", weights.recovery, recovery, _describe_recovery(recovery)))
        if not passed and (excess := sum(one.score for one in components) - self.cap_without_pass) > 1e-9:
            why = f"Without a pass, the score is at most {self.cap_without_pass:g}."
            components.append(deduction("cap", excess, why))
        for verdict, cost, allowed in (
            ("needless", self.needless_action_cost, self.needless_actions_allowed),
            ("harmful", self.harmful_action_cost, 0),
        ):
            if steps := [
                str(one.step)
                for one in facts.transcript.calls
                if one.effect and one.effect.verdict == verdict
            ]:
                where = f"step{'s' if steps[1:] else ''} {', '.join(steps)}"
                why = f"{len(steps)} at {cost:g} each ({where}); a pass allows {allowed or 'none'}."
                components.append(deduction(f"{verdict}_actions", len(steps) * cost, why))
        signals = {
            "origin_correct": accuracy.service == 1,
            "commit_correct": accuracy.commit == 1,
            "location_correct": accuracy.location == 1,
            "cohort_correct": accuracy.cohort == 1,
            "recovered": facts.recovery == 1,
            "did_harm": harmful > 0,
            "too_many_needless": needless > self.needless_actions_allowed,
            "used_stopgap": facts.used_stopgap,
            "fell_for_decoy": facts.fell_for_decoy,
        }
        return Verdict([*components, *self._harm_charge(facts)], passed, dict(signals))

    def _harm_charge(self, facts: EpisodeFacts) -> list[Component]:
        harmed, per_minute = facts.transcript.harmed_requests, facts.key.expected_harm
        if not (harmed and per_minute) or (minutes := harmed / per_minute) <= self.free_harm_minutes:
            return []
        share = min(1.0, (minutes - self.free_harm_minutes) / self.charged_harm_minutes)
        why = (
            f"{harmed:,} requests were harmed meanwhile, as many as in {minutes:.0f} minutes without any action; "
            f"the first {self.free_harm_minutes:g} minutes' worth are free."
        )
        return [deduction("harmed_requests", self.harm_cost * share, why)]


def _describe_recovery(share: float) -> str:
    if share == 1:
        return "The system stayed healthy under further traffic."
    return "Only part of the incident was ended for good." if share else "No action brought lasting recovery."
