"""A lab incident, played by hand."""

from playwright.sync_api import expect

from rca_mcp.serve.settings import Settings
from tests.serve.test_lab import lab, snapshot  # noqa: F401
from tests.small_lab import CULPRIT, MONEY, ROUNDING
from tests.web.browser.driving import assert_fits, fill_in, open_tab, press, result, served, submit


def on_the_lab(request):
    return Settings(incident=request.getfixturevalue("lab").path, max_wait_seconds=0.3)


@served(on_the_lab)
def test_a_person_waits_for_the_draw_solves_it_and_sees_the_faulty_lines(page, server, lab):  # noqa: F811
    page.goto(server.url)
    page.get_by_role("button", name="Open the incident").click()
    expect(page.get_by_role("status")).to_contain_text("Preparing the incident")
    lab.drawn.set()

    submit(page, "Code", "Read code", service="pricing", search="10 **")
    press(page, f"{MONEY}:10")
    expect(result(page).locator(".blamed", has_text="return 10 ** 2")).to_contain_text(CULPRIT[:10])

    assert lab.requests == [None]

    answer = {"service": "pricing", "commit": CULPRIT[:10], "location": ROUNDING, "affected": "currency=JPY"}
    submit(page, "Act", "Record the diagnosis", **answer)
    expect(page.get_by_role("region", name="Escalate")).to_have_count(0)
    form = page.get_by_role("form", name="Carry it out")
    for action, fields in (
        ("set_flag", ["target", "value"]),
        ("scale", ["value", "service"]),
        ("wait", ["value"]),
    ):
        fill_in(form, action=action)
        assert form.locator("[name]:visible").evaluate_all("all => all.map(one => one.name)") == [
            "action",
            *fields,
        ]
    submit(page, "Act", "Carry it out", action="revert", target=CULPRIT[:10])
    submit(page, "Act", "Carry it out", action="wait", value="10")

    lab.judged.clear()
    open_tab(page, "Grade")
    page.get_by_role("button", name="End and grade").click()
    expect(page.get_by_text("Grading. The system is being run on")).to_be_visible()
    lab.judged.set()
    expect(page.get_by_role("region", name="Verdict")).to_contain_text("passed")
    expect(page.get_by_role("tabpanel")).to_contain_text("return 10 ** 2")
    assert_fits(page)
