import math

import pytest

from rca_mcp.sim.drafting.draft import UnprovenError
from rca_mcp.sim.drafting.plot import draft_incident
from rca_mcp.sim.model.chance import Chance
from rca_mcp.sim.proof import prove
from rca_mcp.sim.spec import read_script
from tests.sim.drawing import path_of, proven


def fresh_draft():
    return draft_incident(read_script(path_of("medium_cascading_timeout")), Chance("a test"))


def test_a_draft_whose_decoy_does_harm_too_is_rejected():
    prove(fresh_draft())
    draft = fresh_draft()
    for risk in draft.risks:
        if risk.start < draft.onset and not risk.twin and risk not in draft.guilty:
            risk.rise = -math.inf
    with pytest.raises(UnprovenError, match="harm without the guilty change"):
        prove(draft)


def test_a_draft_whose_culprit_meets_no_pressure_is_rejected():
    draft = fresh_draft()
    draft.guilty[0].rise = math.inf
    with pytest.raises(UnprovenError, match="too little harm"):
        prove(draft)


def test_blast_radius_and_path_follow_the_harm_and_leave_out_red_herrings():
    key = proven("medium_cascading_timeout", 1).key
    assert set(key.blast_radius) == {"order-service", "api-gateway", "web-frontend"}
    assert [(link.source, link.target) for link in key.propagation_path] == [
        ("postgres-primary", "order-service"),
        ("order-service", "api-gateway"),
        ("api-gateway", "web-frontend"),
    ]
    assert proven("hard_memory_leak", 1).key.blast_radius == ("notification-service",)


@pytest.mark.parametrize("name", ["oncall_hard", "oncall_expert"])
def test_the_path_reaches_the_whole_blast_radius_from_the_origins(name):
    for seed in range(6):
        key = proven(name, seed).key
        reached = {origin.service for origin in key.origins}
        for link in key.propagation_path:
            assert link.source in reached
            reached.add(link.target)
        assert reached >= set(key.blast_radius)
