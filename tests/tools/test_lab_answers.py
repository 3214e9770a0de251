"""`diagnose`, `remediate`, the briefing and the debrief on an incident of the lab's kind."""

import json
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from rca_mcp import Toolbox, open_episode
from rca_mcp.agents.oracle import oracle
from rca_mcp.agents.shortcuts.guess import Guess
from rca_mcp.domain.actions import Remediation
from rca_mcp.domain.proven_fault import FaultyLines
from rca_mcp.domain.removals import REMOVED_BY_SLIP
from rca_mcp.domain.transcript import Transcript
from rca_mcp.domain.vocabulary import lab_vocabulary
from rca_mcp.lab.slips import KINDS
from rca_mcp.results.base import MAX_TEXT_CHARS
from tests import small_lab as lab
from tests.small_lab import CULPRIT, FIRST, INNOCENT, MONEY, PARTNER, ROUNDING, TIMEOUT, TOTAL


@pytest.fixture(scope="module")
def snapshot():
    with closing(lab.make_snapshot()) as made:
        yield made


@pytest.fixture
def episode(snapshot):
    return lab.episode_on(snapshot, lab.YEN)


def accepted(episode, tool, **arguments):
    step = episode.call(tool, **arguments)
    assert not step.is_error, step.text
    return episode.transcript.calls[-1].move


def refusal(episode, tool, **arguments):
    step = episode.call(tool, **arguments)
    assert step.is_error, step.text
    assert episode.transcript.steps == 0
    return step.text


@pytest.mark.parametrize(
    "faults",
    [[lab.YEN], [lab.PAIR], [lab.YEN, lab.PRO], [lab.OUTAGE], [lab.OUTAGE, lab.YEN], [lab.FALSE_ALARM]],
)
def test_the_oracle_gets_full_marks_and_its_transcript_opens_again(snapshot, faults, tmp_path):
    episode = lab.episode_on(snapshot, *faults)
    oracle(episode.incident.key)(Toolbox(episode))
    transcript = episode.transcript
    assert [call.text for call in transcript.calls if call.is_error] == []
    assert (transcript.grade.score, transcript.grade.passed) == (1, True)
    assert transcript.calls[0].arguments == {"path": MONEY}
    assert [call.reward for call in transcript.calls[:-1] if call.reward] == []
    assert transcript.harmed_requests == episode.incident.system.harmed
    transcript.save(tmp_path / "t.json")
    assert Transcript.load(tmp_path / "t.json") == transcript


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        (ROUNDING, [ROUNDING]),
        ("money.py::to_minor()", [ROUNDING]),
        ("to_minor in services/pricing/money.py", [ROUNDING]),
        ("services.pricing.money.to_minor", [ROUNDING]),
        ("services/pricing/money:to_minor", [ROUNDING]),
        ("`to_minor`", [ROUNDING]),
        (f"{MONEY}:scale", [ROUNDING]),
        (f"{MONEY}:10", [ROUNDING]),
        (f'File "/app/{MONEY}", line 10, in <lambda>', [ROUNDING]),
        ({"file": MONEY, "function": "to_minor"}, [ROUNDING]),
        ("money.py#L4", [f"{MONEY}:DECIMALS"]),
        ("in_cents", [f"{MONEY}:in_cents"]),
        ("handle", [f"{MONEY}:handle"]),
        ("app.py:2", [TOTAL]),
        ("to_minor and Cart.total", [ROUNDING, TOTAL]),
        ([ROUNDING, "total"], [ROUNDING, TOTAL]),
        (TIMEOUT, [TIMEOUT]),
        ("config/cart.toml:3", [TIMEOUT]),
        ("clients.pricing.timeout_ms = 900", ["clients.pricing.timeout_ms"]),
        ("config/cart.toml:workers", ["config/defaults.toml:workers"]),
        ("001_carts.sql:carts", ["migrations/carts/001_carts.sql"]),
        ("none", []),
    ],
)
def test_a_location_is_resolved_in_the_stored_code(episode, typed, found):
    (suspect,) = accepted(episode, "diagnose", service="pricing", location=typed).suspects
    assert list(suspect.location) == found


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ({"location": "to_minr"}, f"Nearest: {ROUNDING}"),
        ({"location": "mony.py:to_minor"}, "No stored file"),
        ({"location": MONEY}, "DECIMALS, to_minor, handle"),
        ({"location": f"{MONEY}:1"}, "is in no function"),
        ({"location": "handle", "service": "edge"}, "fits several places"),
        ({"affected": "tenant=acme"}, "Fields: country, currency"),
        ({"affected": "currency=EUR"}, "JPY"),
        ({"affected": "?"}, "client_version: 2.1, 2.2, 3.0"),
        ({"service": "none", "commit": CULPRIT}, "false alarm"),
        (
            {"service": ["cart", "pricing"], "affected": ["plan=pro", "all", "all"]},
            "one entry for each fault",
        ),
        ({"root_cause": "?"}, "your own words"),
    ],
)
def test_what_does_not_exist_is_refused_with_the_choices(episode, arguments, hint):
    assert hint in refusal(episode, "diagnose", **{"service": "pricing"} | arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {"service": "pricing", "commit": f"{CULPRIT[:7]}+{PARTNER[:7]}", "location": "to_minor + total"},
        {"service": "pricing", "commit": f"{CULPRIT} and {PARTNER}", "affected": ["country=JP", "plan=*"]},
        {"service": "cart", "commit": [PARTNER, CULPRIT], "root_cause": ["one", "two", "three"]},
        {"service": "pricing+cart", "commit": [[CULPRIT, PARTNER]], "affected": {"currency": ["JPY"]}},
        {"service": ["cart", "pricing"], "commit": f"{CULPRIT}+{PARTNER}", "location": ["total", "to_minor"]},
        {"service": "cart, pricing", "commit": f"{CULPRIT}, {PARTNER}", "affected": '{"currency": "jpy"}'},
    ],
)
def test_a_pair_may_be_given_in_many_ways(snapshot, arguments):
    episode = lab.episode_on(snapshot, lab.PAIR)
    accepted(episode, "diagnose", **{"location": "to_minor", "affected": "JPY"} | arguments)
    signals = episode.call("grade").data["signals"]
    assert signals["commit_correct"] and signals["location_correct"] and signals["cohort_correct"]


def test_a_pair_is_echoed_as_one_fault(snapshot):
    reply = lab.episode_on(snapshot, lab.PAIR).call(
        "diagnose", service="pricing", commit=f"{CULPRIT}+{PARTNER}"
    )
    assert reply.text.count("origin:") == 1 and f"commit: {CULPRIT}+{PARTNER};" in reply.text


def test_the_reply_is_the_same_whatever_the_answer(snapshot):
    said = {"service": "pricing", "commit": CULPRIT, "location": "to_minor", "root_cause": "a unit, dropped"}
    steps = [lab.episode_on(snapshot, fault).call("diagnose", **said) for fault in (lab.YEN, lab.FALSE_ALARM)]
    assert steps[0] == steps[1]
    assert (
        f"cause: a unit, dropped; commit: {CULPRIT}; location: {ROUNDING}; affected: not given"
        in steps[0].text
    )


@pytest.mark.parametrize(
    ("arguments", "carried_out"),
    [
        ({"action": "revert", "target": CULPRIT[:8]}, ("revert", None, CULPRIT, None)),
        ({"action": "git revert", "target": CULPRIT, "service": "Cart"}, ("revert", "cart", CULPRIT, None)),
        ({"action": "rollback", "target": "pricing"}, ("rollback", "pricing", None, None)),
        ({"action": "rollback", "service": "cart", "target": "1"}, ("rollback", "cart", FIRST, None)),
        ({"action": "roll back", "service": "cart", "target": FIRST[:7]}, ("rollback", "cart", FIRST, None)),
        ({"action": "disable_flag", "target": "new-tax"}, ("set_flag", None, "new_tax", "off")),
        ({"action": "set_flag", "target": "new_tax", "value": True}, ("set_flag", None, "new_tax", "on")),
        (
            {"action": "set_setting", "service": "cart-2", "target": TIMEOUT, "value": 2500},
            ("set_setting", "cart-2", "clients.pricing.timeout_ms", "2500"),
        ),
        (
            {"action": "set config", "service": "cart", "target": "a.b=True"},
            ("set_setting", "cart", "a.b", "true"),
        ),
        ({"action": "restart", "service": "pricing"}, ("restart", "pricing", None, None)),
        ({"action": "restart", "service": "pricing-2"}, ("restart", "pricing", "pricing-2", None)),
        ({"action": "drain", "service": "eu-a"}, ("drain", None, "eu-a", None)),
        ({"action": "undrain", "service": "cart", "target": "cart-1"}, ("undrain", "cart", "cart-1", None)),
        ({"action": "scale down", "service": "cart", "value": 1}, ("scale", "cart", None, "1")),
        ({"action": "shed load", "service": "edge", "value": "40%"}, ("limit_traffic", None, None, "40")),
        ({"action": "restore_traffic", "service": "edge"}, ("restore_traffic", None, None, None)),
        ({"action": "run_job", "target": "purge"}, ("run_job", None, "purge", None)),
    ],
)
def test_an_action_reaches_the_system_in_one_form(episode, arguments, carried_out):
    accepted(episode, "remediate", **arguments)
    expected = Remediation(**dict(zip(("action", "service", "target", "value"), carried_out, strict=True)))
    assert episode.incident.system.actions == [expected]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ({"action": "rollback", "target": INNOCENT}, "use revert"),
        ({"action": "rollback", "service": "pricing", "target": INNOCENT}, f"newest first: v1 {FIRST[:7]}"),
        ({"action": "rollback", "target": CULPRIT}, "is the latest deploy of pricing"),
        ({"action": "rollback", "service": "payments"}, "applies to a gateway"),
        ({"action": "revert", "service": "cart"}, "needs a target"),
        ({"action": "set_flag", "target": "new_tax"}, "on or off"),
        ({"action": "set_flag", "target": "tax", "value": "on"}, "Flags: new_tax"),
        ({"action": "disable_flag", "target": "new_tax", "value": "on"}, "means the value off"),
        ({"action": "limit_traffic", "value": 0.5}, "whole number of percent"),
        ({"action": "limit_traffic", "service": "cart", "value": 50}, "applies to a gateway"),
        ({"action": "restore_traffic", "value": 50}, "takes no value"),
        ({"action": "drain", "service": "cart", "target": "eu-a"}, "a zone for all services"),
        ({"action": "wait", "value": 31}, "from 1 to 30"),
        ({"action": "run_job", "target": "mend"}, "No job"),
        ({"action": "add_index"}, "set_setting"),
    ],
)
def test_an_unclear_action_is_refused_and_changes_nothing(episode, arguments, hint):
    assert hint in refusal(episode, "remediate", **arguments)
    assert (episode.incident.system.actions, episode.minutes_passed) == ([], 0)


def test_a_shortcut_undoes_its_commit_with_the_action_that_the_briefing_lists(episode):
    Guess(("pricing",), commit=CULPRIT, rollbacks=(("pricing", CULPRIT),)).play(Toolbox(episode))
    assert episode.call("grade").data["signals"]["recovered"]


def test_no_two_actions_share_a_spelling():
    known = lab_vocabulary()
    for name, entry in known.actions.items():
        assert {known.action(spelling) for spelling in (name, *entry.spellings)} == {name}


def test_waiting_moves_the_clock_and_is_not_judged(episode):
    assert "Waited 25 minutes." in episode.call("remediate", action="wait", value="25 min").text
    accepted(episode, "remediate", action="revert", target=CULPRIT)
    assert episode.minutes_passed == 28
    episode.call("grade")
    assert [call.effect and call.effect.verdict for call in episode.transcript.calls] == [None, "fix", None]


def test_the_briefing_lists_the_actions_and_fields(episode):
    status = episode.call("get_status")
    assert "  set_flag(target=FLAG, value=on or off): turn a feature flag on or off" in status.text
    assert "  rollback(service, [target=VERSION or SHA])" in status.text
    assert "  currency: JPY, USD, INR" in status.text
    assert [one["name"] for one in status.data["actions"]] == list(lab_vocabulary().actions)
    assert status.data["capabilities"]["cohort_fields"]["plan"] == ["free", "pro"]
    assert len(status.data["services"]) == 4


def test_the_debrief_shows_the_faulty_lines_and_the_witness_but_not_in_an_exam(snapshot):
    practice, exam = (lab.episode_on(snapshot, lab.YEN, exam=exam).call("grade") for exam in (False, True))
    for secret in ("hundredfold", "return 10 ** 2", "f00d" * 8, "50000", ROUNDING, "JPY"):
        assert secret in practice.text
        assert secret in json.dumps(practice.data)
        assert secret not in exam.text + json.dumps(exam.data)
    assert "requests" not in practice.data["answer"]["faults"][0]


def test_a_long_debrief_keeps_every_witness_within_the_limit(snapshot):
    lines = (FaultyLines(path=MONEY, first_line=1, text=f"{'x' * 300}\n" * 50),) * 9
    witness = lab.YEN.witness.model_copy(update={"got": "y" * 9_000})
    long = lab.YEN.model_copy(update={"faulty_lines": lines, "witness": witness})
    step = lab.episode_on(snapshot, long, long).call("grade")
    assert step.text.count("should have got: 500") == 2
    assert step.text.endswith("hundredfold.")
    assert len(json.dumps(step.data)) < MAX_TEXT_CHARS


@pytest.mark.slow
def test_other_incidents_record_the_new_arguments_and_store_nothing_new_without_them():
    with open_episode("easy_disk_full") as episode:
        accepted(episode, "diagnose", service="api-server")
        accepted(episode, "remediate", action="restart")
        status = episode.call("get_status").data
        stored = (
            episode.transcript.model_dump_json() + episode.incident.key.model_dump_json() + json.dumps(status)
        )
        for name in (
            "location",
            "affected",
            "value",
            "faults",
            "harmed_requests",
            "cohort_fields",
            "actions",
        ):
            assert f'"{name}"' not in stored
        assert "takes no value" in episode.call("remediate", action="scale", value=9).text
        (suspect,) = accepted(
            episode, "diagnose", service="api-server", location="a, b", affected="who?"
        ).suspects
    assert (suspect.location, suspect.affected) == (("a, b",), "who?")


def test_an_alert_that_resolves_between_two_actions_is_told_once():
    with closing(lab.make_snapshot()) as own:
        episode = lab.episode_on(own, lab.YEN)
        episode.call("remediate", action="wait", value="2")
        episode.call("check_changes")
        now = episode.transcript.calls[-1].clock
        times = [now - timedelta(minutes=9), now]
        own.append("alerts", {"ts": times, "id": ["late"] * 2, "state": ["firing", "resolved"]})
        episode.call("check_changes")
        for resolved in (1, 0):
            assert (
                f"{resolved} resolved meanwhile" in episode.call("remediate", action="wait", value="2").text
            )


def test_none_is_echoed_as_none_and_only_silence_as_not_given(episode):
    text = episode.call("diagnose", service="pricing", commit="none", location="None").text
    assert "commit: none; location: none; affected: not given" in text
    text = episode.call("diagnose", service="pricing", affected="none").text
    assert "location: not given; affected: none" in text


@pytest.mark.parametrize(
    ("slip", "is_said"), [(("dropped_guard",), True), (("boundary",), False), ((), False)]
)
def test_the_debrief_says_when_the_fault_is_code_that_was_removed(snapshot, slip, is_said):
    text = lab.episode_on(snapshot, lab.YEN.model_copy(update={"slip": slip})).call("grade").text
    assert ("Removed at or next to these lines: an early return" in text) == is_said


def test_every_stored_slip_that_only_deletes_lines_is_known_as_a_removal():
    files = (Path(__file__).parents[2] / "incidents" / "lab").glob("*/slips.json")
    slips = [one["slip"] for path in files for one in json.loads(path.read_text("utf-8"))["slips"]]
    deleting = {
        one["kind"] for one in slips if set(one["after"].splitlines()) < set(one["before"].splitlines())
    }
    assert deleting and deleting <= REMOVED_BY_SLIP.keys() <= KINDS.keys()


def test_commits_are_searched_by_text_or_by_a_regular_expression(snapshot):
    episode = lab.episode_on(snapshot, lab.YEN)

    def found(search):
        return {one["sha"][0] for one in episode.call("query_commits", search=search).data["commits"]}

    assert "c" in found("decimals.get(") and found("in_cents|return 2") == set()
    assert found(r"/^\+.*return 2$/") == {"d"}
    assert "not a regular expression" in episode.call("query_commits", search="/(/").text
