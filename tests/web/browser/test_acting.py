"""The forms that diagnose and act."""

import pytest
from playwright.sync_api import expect

from rca_mcp.serve.settings import Settings
from tests.web.browser.driving import (
    answered_by,
    fill_in,
    listed_calls,
    open_tab,
    press,
    reply_of,
    result,
    served,
    settle,
    start,
    submit,
)
from tests.web.plays import BYSTANDER, INCIDENT, ORIGIN, VICTIM

RECORD = "Record the diagnosis"


def origin(page, number):
    return page.get_by_role("group", name=f"Origin {number}")


def diagnosis(episode):
    return episode.transcript.calls[-1].move


@served(Settings(incident="oncall_hard", seed=4242))
def test_an_empty_commit_is_asked_about(page, server):
    episode = start(page, server)
    (answer,) = episode.incident.key.origins
    open_tab(page, "Act")
    fill_in(origin(page, 1), service=answer.service, root_cause=answer.root_cause)
    page.get_by_role("button", name=RECORD).click()
    expect(page.get_by_role("alert")).to_contain_text("Commit is empty")
    assert episode.transcript.calls == ()
    press(page, "No commit is to blame")
    assert diagnosis(episode).suspects[0].commit == answer.commit == "none"


@served(Settings(incident=INCIDENT))
def test_a_second_origin_keeps_its_own_fields_and_can_be_removed(page, server):
    episode = start(page, server)
    sha = episode.incident.key.decoys[0]
    open_tab(page, "Act")
    fill_in(origin(page, 1), service=ORIGIN, root_cause="memory_leak")
    for _ in range(2):
        page.get_by_role("button", name="Add another origin").click()
    fill_in(origin(page, 2), commit=sha)
    page.get_by_role("button", name=RECORD).click()
    expect(origin(page, 2).locator("[name=service]")).to_be_focused()
    assert episode.transcript.calls == ()

    fill_in(origin(page, 2), service=BYSTANDER)
    page.get_by_role("button", name=RECORD).click()
    press(page, "I don't know the commit")
    recorded = [(one.service, one.root_cause, one.commit) for one in diagnosis(episode).suspects]
    assert recorded == [(ORIGIN, "memory_leak", None), (BYSTANDER, None, sha)]

    origin(page, 2).get_by_role("button", name="Remove").click()
    fill_in(origin(page, 1), commit="none")
    press(page, RECORD)
    assert [one.service for one in diagnosis(episode).suspects] == [ORIGIN]


@served(Settings(incident=INCIDENT))
def test_enter_sends_no_half_filled_form_and_a_chain_may_be_long(page, server):
    episode = start(page, server)
    open_tab(page, "Act")
    fill_in(origin(page, 1), service=ORIGIN, commit="none")
    page.keyboard.press("Enter")
    fill_in(page.get_by_role("form", name="Carry it out"), action="rollback", service=ORIGIN, target="")
    page.keyboard.press("Enter")
    submit(page, "Act", RECORD, propagation_path=f"{ORIGIN} -> {VICTIM} → {BYSTANDER}")
    assert len(episode.transcript.calls) == 1
    hops = [(link.source, link.target) for link in diagnosis(episode).propagation_path]
    assert hops == [(ORIGIN, VICTIM), (VICTIM, BYSTANDER)]


@served(Settings(incident=INCIDENT))
def test_an_action_touches_the_service_that_its_form_names(page, server):
    episode = start(page, server)
    submit(page, "Changes", "Check changes")
    changes = episode.history[0][1]["changes"]
    other = next(one for one in changes if one["kind"] == "deploy" and one["service"] != ORIGIN)
    open_tab(page, "Act")
    fill_in(origin(page, 1), service=ORIGIN, commit="none")
    press(page, RECORD)
    form = page.get_by_role("form", name="Carry it out")
    fill_in(form, action="rollback")
    expect(form.get_by_role("status")).to_have_text(f"This will act on {ORIGIN}.")
    fill_in(form, target=other["commits"][0][:10])
    expect(form.get_by_role("status")).to_have_text(
        f"This will act on {other['service']}. Your diagnosis names {ORIGIN}."
    )
    press(page, "Carry it out")
    assert episode.transcript.calls[-1].move.service == other["service"]


@served(Settings(incident=INCIDENT))
@pytest.mark.parametrize("has_run", [True, False], ids=["reply lost", "request lost"])
def test_an_action_runs_once_whatever_is_lost(page, server, has_run):
    def lose_calls(path, body):
        is_call = path == "/console/call"
        reply = reply_of(server, path, body) if has_run or not is_call else None
        return None if is_call else reply

    episode = start(page, server)
    open_tab(page, "Act")
    fill_in(page.get_by_role("form", name="Carry it out"), action="restart", service=ORIGIN)
    with answered_by(page, lose_calls):
        page.get_by_role("button", name="Carry it out").click()
        expect(page.get_by_text("it will not run twice")).to_be_visible()
        assert episode.transcript.steps == has_run
    expect(result(page)).to_contain_text("Step 1")
    settle(page)
    expect(page.get_by_text("it will not run twice")).to_have_count(0)
    assert episode.transcript.steps == listed_calls(page).count() == 1
