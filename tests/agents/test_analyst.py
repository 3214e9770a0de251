"""The analyst as an agent: its vocabulary, its findings and its use of steps."""

from dataclasses import replace

import pytest

from rca_mcp import open_episode
from rca_mcp.agents.analyst import Findings, investigate, play
from rca_mcp.agents.analyst.signatures import FEATURE_FLAG, SIGNATURES
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.catalogue import load_incident
from rca_mcp.domain.vocabulary import vocabulary
from rca_mcp.episode import Episode


def test_every_signature_uses_the_public_vocabulary():
    for signature in (*SIGNATURES, FEATURE_FLAG):
        assert signature.cause in (*vocabulary().causes, "lock_contention", "connection_leak")
        assert signature.remedy in vocabulary().actions


def test_investigating_makes_no_move_and_gives_findings_that_survive_json():
    with open_episode("hard_memory_leak") as episode:
        findings = investigate(Toolbox(episode))
        assert not [call for call in episode.transcript.calls if call.move or call.is_error]
    assert Findings.model_validate_json(findings.model_dump_json()) == findings


@pytest.mark.parametrize("most", [1, 2, 5, 8])
def test_a_diagnosis_is_made_however_few_the_steps(most):
    with Episode(replace(load_incident("hard_memory_leak"), max_steps=most)) as episode:
        play(Toolbox(episode))
        assert "diagnose" in [call.tool for call in episode.transcript.calls if not call.is_error]
