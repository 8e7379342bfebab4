"""Whose data a frame or a tab shows, and what of a frame is in sight."""

import pytest
from playwright.sync_api import expect

from harness import new_org
from harness.browser import DENY_STORAGE, fill_in, framing, link, page_of, region

pytest_plugins = ["harness.browser_fixtures"]
pytestmark = pytest.mark.usefixtures("on_each_screen")


@pytest.mark.parametrize("storage", ["allowed", "blocked"])
def test_each_frame_keeps_its_own_customer_through_back(shop, portal_site, receiver, page, storage):
    other = new_org(shop.runtime)
    shop.endpoint(receiver.url, description="Ours")
    other.endpoint(receiver.url, description="Theirs")
    ours = framing(portal_site, shop.post("/v1/portal-links", read_only=True)["url"])
    theirs = framing(portal_site, other.post("/v1/portal-links")["url"])
    if storage == "blocked":
        page.add_init_script(DENY_STORAGE)

    frame = page.frame_locator("iframe")
    page.goto(ours)
    frame.get_by_role("link", name="Ours").click()
    expect(frame.locator("h1")).to_have_text("Ours")
    page.goto(theirs)
    expect(frame.locator(".row-link")).to_have_text("Theirs")

    page.go_back()
    expect(frame.locator("h1")).to_have_text("Ours")
    expect(frame.locator("#masthead")).to_contain_text(f"{shop.id}Read-only")
    expect(frame.get_by_role("link", name="Edit")).to_have_count(0)
    page.go_forward()
    expect(frame.locator(".row-link")).to_have_text("Theirs")


def test_a_link_puts_the_tabs_key_aside_and_says_so(shop, page, press):
    page.goto(f"{shop.runtime.url}/dashboard#/organizations")
    fill_in(page, {"API key": shop.key})
    press("Sign in")
    expect(link(page, "Unhealthy")).to_be_visible()

    url = shop.post("/v1/portal-links", read_only=True)["url"]
    page.goto(url)
    page.reload()
    expect(region(page, "Link in use")).to_be_visible()
    expect(page.get_by_text("Read-only")).to_be_visible()
    press("Back to my key")
    expect(link(page, "All organizations")).to_be_visible()

    page.goto(f"{url[:-4]}…")
    expect(page.get_by_role("alert")).to_contain_text("not valid")
    press("Back to my key")
    expect(link(page, "All organizations")).to_be_visible()


def test_toasts_and_dialogs_are_in_sight_in_a_tall_frame(shop, portal_site, receiver, page):
    endpoint = shop.endpoint(receiver.url)
    token = shop.post("/v1/portal-links")["token"]
    url = f"{shop.runtime.url}/dashboard#{page_of(endpoint)}?token={token}"
    page.set_viewport_size({**page.viewport_size, "height": 500})
    page.goto(framing(portal_site, url.replace("127.0.0.1", "localhost"), height=800))
    # A toast goes by itself, and must not while a slow machine is looking for it.
    frame = page.frame_locator("iframe")
    frame.locator("h1").evaluate("() => { window.setTimeout = () => 0 }")

    frame.get_by_role("button", name="Pause").click()
    page.evaluate("scrollTo(0, 0)")
    expect(frame.get_by_role("dialog")).to_be_in_viewport(ratio=1)
    frame.get_by_role("dialog").get_by_role("button", name="Pause").click()
    expect(frame.get_by_text("Endpoint paused")).to_be_in_viewport(ratio=1)
