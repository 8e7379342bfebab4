"""Headless browsers for the dashboard, and the steps that its tests share."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from playwright.sync_api import Browser, Locator, Page, Route, expect, sync_playwright

from .api import Api, Json, Org
from .receiver import Listener, Reply

# Like `eventually`'s timeout, it is there to end a broken test and not to measure speed.
PATIENCE_MS = 60_000

# Playwright turns off updates and telemetry. With these, Firefox cannot even look up another host.
FIREFOX_OFFLINE: dict[str, str | float | bool] = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "dom.push.connection.enabled": False,
    "browser.region.update.enabled": False,
}
FIREFOX_DRIVABLE = {
    # Otherwise a click does not reach a frame that another process shows.
    "remote.events.async.mouse.enabled": True,
    # Playwright is not told when Back shows a page from this cache.
    "browser.sessionhistory.max_total_viewers": 0,
}

# What a browser that blocks third-party cookies does to a frame from another site.
DENY_STORAGE = """
Object.defineProperty(window, "sessionStorage", {
  get() { throw new DOMException("Access is denied", "SecurityError") },
})
"""


@contextmanager
def launched(kind: Literal["chromium", "firefox"] = "chromium") -> Iterator[Browser]:
    """The system's browser. Firefox is driven over WebDriver BiDi, so it needs no special build."""
    setting, usual = kind.upper(), {"chromium": "chromium", "firefox": "firefox-esr"}[kind]
    program = shutil.which(os.environ.get(setting, usual))
    assert program, f"{usual} is not on PATH: run tests/run --install-only, or set {setting}"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        if kind == "chromium":
            browser = playwright.chromium.launch(executable_path=program)
        else:
            browser = playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=program,
                firefox_user_prefs=FIREFOX_OFFLINE | FIREFOX_DRIVABLE,
            )
        with browser:
            yield browser


def dashboard_link(api: Api, path: str = "/endpoints", query: str = "") -> str:
    """A link that signs in with the client's key and opens `path` in its organization."""
    org = f"&org={api.id}" if isinstance(api, Org) else ""
    return f"{api.runtime.url}/dashboard#{path}?token={api.key}{org}&{query}"


def page_of(endpoint: Json, *below: str) -> str:
    """The dashboard's path of an endpoint, or of something below it."""
    return "/".join(["/endpoints", endpoint["id"], *below])


def framing(site: Listener, url: str, height: int = 600) -> str:
    """The address of a page on `site` that shows `url` in a frame."""
    host = site.receiver()
    html = (
        '<!doctype html><body style="margin: 0">'
        f'<iframe src="{url}" style="width: 100%; height: {height}px; border: 0"></iframe>'
    )
    host.answer(Reply(200, html, {"content-type": "text/html"}))
    return host.url


def rows(page: Page) -> Locator:
    return page.locator("tbody tr")


def region(page: Page, name: str) -> Locator:
    return page.get_by_role("region", name=name, exact=True)


def link(page: Page, name: str) -> Locator:
    return page.get_by_role("link", name=name, exact=True)


def unfold(page: Page, *sections: str) -> None:
    for section in sections:
        page.locator("summary", has_text=section).click()


def fill_in(page: Page, texts: dict[str, str]) -> None:
    """Types each text into the field with exactly that label, in the open dialog if any."""
    for label, text in texts.items():
        foreground(page).get_by_label(label, exact=True).fill(text)


def foreground(page: Page) -> Locator:
    return page.locator("dialog[open], body:not(:has(dialog[open]))")


def complaint(page: Page, label: str) -> Locator:
    """What is said to be wrong with the field that has this label."""
    field = page.locator(".field", has=page.get_by_label(label, exact=True))
    return field.get_by_role("alert")


def refresh(page: Page) -> None:
    """Has the page's live parts look again now, as they do when its tab comes to the front."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def lose_the_next_answer(page: Page, method: str, path: str) -> None:
    """The server gets the next such request, and the page sees a broken connection."""
    lost: list[Route] = []

    def lose(route: Route) -> None:
        if lost or route.request.method != method:
            route.fallback()
            return
        lost.append(route)
        route.fetch()
        route.abort()

    page.route(re.compile(f"{path}$"), lose)


def too_wide(page: Page) -> list[str]:
    """What makes the page or a dialog scroll sideways, and the controls that are partly cut off."""
    found: list[str] = page.evaluate("""() => {
      const all = (selector) => Array.from(document.querySelectorAll(selector));
      const scrolls = (it) => it.scrollWidth > it.clientWidth + 1;
      const isCut = (it) => it.getBoundingClientRect().right >
        (it.closest(".card, dialog, nav") ?? document.body).getBoundingClientRect().right + 1;
      return [
        ...all("html, dialog, #masthead :is(nav, a, strong)").filter(scrolls),
        ...all(".button, .tabs a").filter((it) => it.checkVisibility() && isCut(it)),
      ].map((it) => `${it.localName}: ${it.textContent.trim().slice(0, 40)}`);
    }""")
    return found
