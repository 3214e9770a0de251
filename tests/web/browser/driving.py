"""What a person does on the pages."""

import pytest
from playwright.sync_api import expect


def served(settings):
    """Gives a test a `server` with these settings, or with those that `settings(request)` returns."""
    return pytest.mark.parametrize("server", [settings], indirect=True, ids=[""])


def start(page, server):
    """Opens the incident that is being served, and returns its episode."""
    page.goto(server.url)
    page.get_by_role("button", name="Open the incident").click()
    expect(page.get_by_role("region", name="Briefing")).to_be_visible()
    return server.registry.episodes()[-1].episode


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def press(page, name):
    """Clicks a button that makes a call, and waits until the call is listed."""
    calls = page.get_by_role("region", name="Steps").get_by_role("listitem")
    before = calls.count()
    page.get_by_role("tabpanel").get_by_role("button", name=name).first.click()
    expect(calls).to_have_count(before + 1)
    expect(page.get_by_role("tabpanel")).to_have_attribute("aria-busy", "false")


def submit(page, tab, action, /, **fields):
    """Fills in a form by the names of the tool's arguments, and sends it."""
    open_tab(page, tab)
    form = page.get_by_role("form", name=action)
    for name, value in fields.items():
        control = form.locator(f"[name={name}]")
        (
            control.select_option
            if control.evaluate("control => control.tagName") == "SELECT"
            else control.fill
        )(value)
    press(page, action)


def result(page):
    return page.get_by_role("region", name="Result")


def assert_nothing_overlaps(page):
    """No two nodes of a graph meet, each holds its label, and the page doesn't scroll sideways."""
    assert page.locator(".node").count()
    clashes = page.evaluate(
        """() => {
            const nodes = [...document.querySelectorAll(".node")];
            const box = (node, part) => node.querySelector(part).getBoundingClientRect();
            const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
            const clashes = (node, index) =>
                box(node, "text").right > box(node, "rect").right ||
                nodes.slice(index + 1).some((other) => meet(box(node, "rect"), box(other, "rect")));
            return nodes.filter(clashes).map((node) => node.textContent);
        }"""
    )
    assert clashes == []
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
