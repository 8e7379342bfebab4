"""The main path in both browsers, in a frame of another site over HTTPS, and on both runtimes."""

import re

import pytest
from playwright.sync_api import expect

from harness import Listener, Reply, Server, new_org, retries
from harness.browser import PATIENCE_MS, framing, launched
from harness.tls_front import tls_front

POLICY = retries(transformations=True)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def either_browser(request):
    with launched(request.param) as browser:
        yield browser


@pytest.fixture
def tab(either_browser):
    thrown = []
    with either_browser.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(PATIENCE_MS)
        tab = context.new_page()
        tab.on("pageerror", lambda error: thrown.append(error.message))
        yield tab
    assert thrown == []


def add_debug_transform_and_redeliver(view, org, receiver):
    """`view` is a page or a frame that shows the organization's endpoints."""

    def press(label):
        scope = view.locator("dialog[open], body:not(:has(dialog[open]))")
        scope.get_by_role("button", name=label, exact=True).click()

    def follow(name):
        view.get_by_role("link", name=name, exact=True).click()

    follow("Add endpoint")
    view.get_by_label("URL", exact=True).fill(receiver.url)
    view.get_by_label("Every event").check()
    press("Add endpoint")
    expect(view.get_by_role("dialog")).to_contain_text("whsec_")
    receiver.answer(Reply(400, "missing_text_or_fallback"))
    event = org.publish("order.paid")
    org.listed(1, "/v1/dead-letters")
    press("Done")

    follow("Settings")
    follow("Add a script")
    press("Slack")
    expect(view.locator(".editor .lines")).to_contain_text("Slack")
    press("Run preview")
    expect(view.get_by_role("region", name="Preview").locator("pre")).to_contain_text("order.paid")
    press("Save transformation")
    expect(view.get_by_role("link", name="Edit script")).to_be_visible()

    follow("Dead letters")
    expect(view.locator("tbody tr")).to_contain_text("missing_text_or_fallback")
    receiver.answer(200)
    press("Redeliver a window")
    press("Count first")
    press("Redeliver 1")
    expect(view.get_by_text("No dead letters")).to_be_visible()
    assert (receiver.wait(2)[1].id, receiver.requests[1].json()["text"]) == (
        event["id"],
        "order.paid",
    )
    follow("Audit log")
    expect(view.locator("tbody tr").first).to_contain_text(re.compile("redelivered.*user-42"))


def test_the_main_path_in_a_tab(org, receiver, tab):
    org.configure(policy=POLICY)
    tab.goto(org.post("/v1/portal-links", actor="user-42")["url"])
    add_debug_transform_and_redeliver(tab, org, receiver)
    tab.reload()
    expect(tab.locator("h1")).to_have_text("Audit log")


def test_the_main_path_in_another_sites_frame_over_https(tmp_path, ca, receiver, tab):
    with (
        Listener(ca.issue_cert("127.0.0.1")) as site,
        Server(tmp_path, "--portal-origins", site.origin) as server,
        tls_front(server.url, ca) as origin,
    ):

        def host_page(org):
            token = org.post("/v1/portal-links", actor="user-42")["token"]
            return framing(site, f"{origin}/dashboard#token={token}")

        org, other = new_org(server, policy=POLICY), new_org(server)
        frame = tab.frame_locator("iframe")
        tab.goto(host_page(org))
        add_debug_transform_and_redeliver(frame, org, receiver)
        tab.goto(host_page(other))
        expect(frame.locator(".whereabouts")).to_have_text(other.id)
        tab.evaluate("history.back()")
        expect(frame.locator(".whereabouts")).to_have_text(org.id)
