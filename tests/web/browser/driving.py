"""What a person does on the pages."""

import secrets
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

PHONE = ("screen", {"width": 390, "height": 800})
A4 = ("print", {"width": 718, "height": 1040})


def served(settings):
    """Gives a test a `server` with these settings, or with those that `settings(request)` returns."""
    return pytest.mark.parametrize("server", [settings], indirect=True, ids=[""])


def start(page, server):
    """Opens the incident that is being served, and returns its episode."""
    page.goto(server.url)
    page.get_by_role("button", name="Open the incident").click()
    expect(page.get_by_role("region", name="Briefing")).to_be_visible()
    return server.registry.episodes()[-1].episode


def settle(page):
    """Waits until the page has no request under way."""
    expect(page.get_by_role("tabpanel")).to_have_attribute("aria-busy", "false")


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def listed_calls(page):
    return page.locator(".steps li")


def press(page, name, within=None):
    """Clicks a button that makes a call, and waits until the call is listed."""
    before = listed_calls(page).count()
    (within or page.get_by_role("tabpanel")).get_by_role("button", name=name).first.click()
    expect(listed_calls(page)).to_have_count(before + 1)
    settle(page)


def fill_in(area, **fields):
    """Fills in a form by the names of the tool's arguments."""
    for name, value in fields.items():
        control = area.locator(f"[name={name}]")
        is_select = control.evaluate("control => control.tagName") == "SELECT"
        (control.select_option if is_select else control.fill)(value)


def submit(page, tab, action, /, **fields):
    """Opens a tab, fills in one of its forms, and sends it."""
    open_tab(page, tab)
    fill_in(page.get_by_role("form", name=action), **fields)
    press(page, action)


@contextmanager
def answered_by(page, answer):
    """Meanwhile `answer(path, body)` replies to the page with a status and a text. If it gives None, the request fails.

    It stands in for `fetch`, since Playwright's own routes don't get a request's body from Firefox.
    """
    name = f"answer{secrets.token_hex(4)}"
    page.expose_function(name, answer)
    page.evaluate(
        """(name) => {
            window.usualFetch = fetch;
            window.fetch = async (path, { body }) => {
                const reply = await window[name](`/${path}`, body);
                if (!reply) throw new TypeError("Failed to fetch");
                return new Response(reply[1], { status: reply[0] });
            };
        }""",
        name,
    )
    yield
    page.evaluate("() => { window.fetch = usualFetch; }")


def reply_of(server, path, body):
    reply = server.http.post(path, content=body)
    return [reply.status_code, reply.text]


def drag_across(page, area, start, end):
    """Drags between two shares of the width of `area`."""
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    middle = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + start * box["width"], middle)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], middle, steps=2)
    page.mouse.up()
    settle(page)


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


def assert_fits(page):
    """Nothing lies beside the page or is squeezed to a few letters a line. Only the graph may scroll sideways."""
    usual = page.viewport_size
    can_emulate_print = page.context.browser.browser_type.name == "chromium"
    for media, size in (PHONE, A4) if can_emulate_print else (PHONE,):
        page.emulate_media(media=media)
        page.set_viewport_size(size)
        misfits = page.evaluate(
            """() => [...document.querySelectorAll("body, .card, td, dd, pre, input, select, button")]
                .filter((one) => one.checkVisibility() && !one.closest(".graph-view"))
                .filter((one) => {
                    const { right, width, height } = one.getBoundingClientRect();
                    const isSqueezed = one.textContent.length > 3 && width < 40 && height > 120;
                    return right > innerWidth + 1 || isSqueezed;
                })
                .map((one) => one.textContent.slice(0, 60))"""
        )
        assert misfits == [], media
        assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
        if media == "print":
            cut = "all => all.filter((one) => one.scrollWidth > one.clientWidth + 1).length"
            assert page.locator(".steps *").evaluate_all(cut) == 0
    page.emulate_media(media="screen")
    page.set_viewport_size(usual)
