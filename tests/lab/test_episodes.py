"""Episodes on one drawn incident with a faulty commit. `check_mechanisms.py` draws one of each mechanism."""

import os
from pathlib import Path

import pytest

import rca_mcp
from rca_mcp.agents.oracle import moves
from rca_mcp.errors import InputError
from rca_mcp.lab.application import APPLICATIONS, load_application
from rca_mcp.lab.survey.findings import load_findings


@pytest.fixture
def episode():
    with rca_mcp.open_episode("lab_medium", 0) as opened:
        yield opened


def diagnose(episode):
    episode.call("diagnose", **dict(moves(episode.incident.key))["diagnose"])


def verdicts(episode):
    return [call.effect.verdict for call in episode.transcript.calls if call.effect]


@pytest.mark.slow
def test_the_harm_ends_after_the_revert_and_the_debrief_shows_the_lines(episode):
    (fault,) = episode.incident.key.faults
    sign = "@duration_ms > 300" if fault.harm == "slow" else "status:500"
    failing = {"query": f'{sign} AND route:"{fault_route(fault)}"', "view": "lines", "since": "-5m"}
    before = episode.call("check_logs", **failing).data["total"]
    diagnose(episode)
    assert "was reverted on main" in episode.call("remediate", action="revert", target=fault.commits[0]).text
    assert episode.call("remediate", action="revert", target=fault.commits[0]).is_error
    episode.call("remediate", action="wait", value="9")
    assert episode.call("check_logs", **failing).data["total"] < before / 3
    debrief = episode.call("grade").text
    assert episode.transcript.grade.passed and verdicts(episode) == ["fix"]
    assert fault.witness.trace_id in debrief and fault.faulty_lines[0].text.splitlines()[0].strip() in debrief
    assert episode.transcript.harmed_requests > 0


def fault_route(fault):
    return max(fault.requests.groups(), key=lambda group: group.harmed).values["route"]


@pytest.mark.slow
def test_a_restart_is_needless_and_draining_a_whole_service_is_harmful(episode):
    diagnose(episode)
    episode.call("remediate", action="restart", service="tax")
    episode.call("remediate", action="scale", service="accounts", value="1")
    episode.call("remediate", action="drain", target="accounts-1")
    episode.call("grade")
    assert verdicts(episode) == ["needless", "needless", "harmful"]
    assert episode.transcript.recovery == 0 and not episode.transcript.grade.passed


@pytest.mark.slow
def test_an_action_that_cannot_be_done_is_refused_with_the_cause_and_costs_nothing(episode):
    first = episode.incident.system.history.commits[0].sha
    refusals = [
        ({"action": "revert", "target": first}, "conflicts with later commits"),
        ({"action": "drain", "target": "tax-9"}, "tax-1"),
        ({"action": "run_job", "target": "mend-everything"}, "No job is called"),
        ({"action": "scale", "service": "tax", "value": "99"}, "1 to 12 instances"),
        (
            {"action": "set_setting", "service": "tax", "target": "clients.default.retries", "value": "x"},
            "same kind",
        ),
    ]
    for arguments, cause in refusals:
        step = episode.call("remediate", **arguments)
        assert step.is_error and cause in step.text
    assert episode.call("escalate", team="money", reason="Help.").is_error
    assert episode.transcript.steps == 0


@pytest.mark.slow
def test_the_cache_shows_nothing_of_the_incident(episode):
    (fault,) = episode.incident.key.faults
    stored = list(Path(os.environ["RCA_MCP_CACHE"]).glob("*.lab"))
    assert stored
    for path in stored:
        everything = path.name.encode() + path.read_bytes()
        assert not [
            text for text in ("lab_medium", "services/", fault.commits[0]) if text.encode() in everything
        ]


@pytest.mark.parametrize("name", ["shop", "billing"])
def test_an_application_is_as_it_was_surveyed(name):
    application = load_application(APPLICATIONS / name)
    findings = load_findings(application)
    assert len(findings.slips) > 300 and all(one.slip.fits(application.files) for one in findings.slips)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("{application: bank, mechanisms: {crash: 1}}", "must be one of billing, shop"),
        ("{application: shop, mechanisms: {meteor: 1}}", "meteor"),
        ("{application: shop, mechanisms: {crash: 1}, without_slips: [typo]}", "no kind of slip"),
    ],
)
def test_a_mistake_in_the_yaml_is_named_at_once(tmp_path, settings, cause):
    (path := tmp_path / "own.yaml").write_text(f"version: 1\nlab: {settings}\n")
    with pytest.raises(InputError, match=cause):
        rca_mcp.open_episode(path, 0)
