"""A draw of each mechanism, played by the oracle through the tools. `.ci/checks/lab.sh` runs this."""

import pytest

import rca_mcp
from rca_mcp.agents.oracle import oracle
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.frozen_set import built_in_sets, load_frozen_set
from rca_mcp.lab.scenario.builder import MECHANISMS

# Two to an incident where they can be, since each incident takes a draw.
DRAWS = [
    ("shop", ["cohort", "wrong_answers"]),
    ("billing", ["two_changes", "new_traffic"]),
    ("billing", ["bad_rows", "setting_drift"]),
    ("shop", ["unsafe_rollback", "provider_outage"]),
    ("shop", ["overload"]),
    ("billing", ["canary"]),
    ("shop", ["leak"]),
    ("billing", ["slow_query", "crash"]),
    ("billing", ["false_alarm"]),
]


def test_every_mechanism_is_drawn():
    assert {name for _, names in DRAWS for name in names} == set(MECHANISMS)


@pytest.mark.parametrize(("application", "mechanisms"), DRAWS, ids=["+".join(names) for _, names in DRAWS])
def test_the_oracle_passes_and_sees_the_evidence(tmp_path, application, mechanisms):
    settings = (
        f"application: {application}, faults: {len(mechanisms)}, mechanisms: {dict.fromkeys(mechanisms, 1)}"
    )
    (path := tmp_path / "sample.yaml").write_text(f"version: 1\nlab: {{{settings}, observers: 0.5}}\n")
    with rca_mcp.open_episode(path, 0) as episode:
        key = episode.incident.key
        oracle(key)(Toolbox(episode))
    calls, grade = episode.transcript.calls, episode.transcript.grade
    assert sorted(fault.mechanism for fault in key.faults) == sorted(mechanisms)
    assert [call.text for call in calls if call.is_error] == []
    assert [
        one for one, call in zip(key.evidence, calls, strict=False) if (one.shows or "") not in call.text
    ] == []
    places = [(fault, group[0].split("/")) for fault in key.faults for group in fault.locations]
    assert [path for fault, path in places if path[0] == "services" and path[1] not in fault.services] == []
    assert grade.passed and grade.score >= 0.95, grade
    assert {call.effect.verdict for call in calls if call.effect} <= {"fix"}


def test_no_feature_shares_the_blame_for_a_query_that_is_slow_only_under_load():
    with rca_mcp.open_episode("lab_test_medium", 1006) as episode:
        (fault,) = episode.incident.key.faults
    assert (fault.mechanism, fault.services, fault.also_right_commits) == ("slow_query", ("pricebook",), ())


def test_an_instance_of_the_frozen_set_is_drawn_as_its_manifest_has_it():
    instance = load_frozen_set(built_in_sets()["lab_test_v1"]).instances[6]  # The one above, so it is cached.
    with rca_mcp.open_episode(instance.incident, instance.seed) as episode:
        assert episode.incident.content_hash == instance.content_hash
