"""Scores an episode by whether it names the commit that caused the fault. RootCauseBench's scenarios use it."""

from rca_mcp.domain.actions import Remediation
from rca_mcp.domain.vocabulary import squash
from rca_mcp.grading.facts import EpisodeFacts, jaccard, names_commit
from rca_mcp.grading.rubric import Rubric, ScoreWeights, Share, Verdict, deduction, part, right_or_wrong


class _ScoreWeights(ScoreWeights):
    service: Share
    blast_radius: Share
    remediation: Share


class Culprit(Rubric):
    """The `culprit` formula: 1 and a pass for the right commit, and 0 for a decoy.

    Any other answer gets partial credit for the service, the blast radius and the remediation.
    """

    partial_credit: Share
    """The most that a wrong commit scores."""
    weights: _ScoreWeights
    """Shares of the partial credit."""

    def judge(self, facts: EpisodeFacts) -> Verdict:
        diagnosis, match, key = facts.diagnosis, facts.first_suspect, facts.key
        named = diagnosis.suspects[0].commit if diagnosis else None
        decoy = not match.commit and any(names_commit(named, sha) for sha in key.decoys)
        overlap = jaccard(diagnosis.blast_radius, key.blast_radius) if diagnosis else 0.0
        remedy = bool(diagnosis and key.remediation) and squash(_remediation(facts)) == squash(
            key.remediation or ""
        )
        components = [
            part(name, weight * self.partial_credit, share, f"The {noun} is {right_or_wrong(share)}.")
            for name, noun, weight, share in (
                ("service", "first failing service", self.weights.service, match.service),
                ("blast_radius", "blast radius", self.weights.blast_radius, overlap),
                ("remediation", "remediation", self.weights.remediation, remedy),
            )
        ]
        if not key.blast_radius and not overlap:
            why = "The key lists no blast radius, so this earns nothing."
            components[1] = components[1].model_copy(update={"explanation": why})
        partial = sum(component.score for component in components)
        why = (
            "The commit is right, which makes up the whole score."
            if match.commit
            else "The commit is wrong or not given."
        )
        components.insert(0, part("culprit", round(1 - partial, 6), match.commit, why))
        if decoy:
            components.append(deduction("decoy", partial, "The commit is a decoy, which scores 0."))
        signals = {
            "commit_correct": match.commit,
            "origin_correct": match.service,
            "blast_radius_jaccard": overlap,
            "remediation_correct": remedy,
            "fell_for_decoy": decoy,
        }
        return Verdict(components, match.commit, signals)


def _remediation(facts: EpisodeFacts) -> str:
    """The remediation that the diagnosis names, or else the action of the last `remediate` call, or else ""."""
    if facts.diagnosis and facts.diagnosis.remediation:
        return facts.diagnosis.remediation
    actions = [call.move.action for call in facts.transcript.calls if isinstance(call.move, Remediation)]
    return actions[-1] if actions else ""
