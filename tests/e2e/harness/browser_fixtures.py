"""The pytest plugin of the dashboard's tests."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, ConsoleMessage, Page, ViewportSize, expect

from .api import Api, Org, new_org
from .browser import PATIENCE_MS, dashboard_link, foreground, launched, too_wide
from .server import Server
from .waiting import eventually

SCREENS: dict[str, ViewportSize] = {
    "desktop": {"width": 1280, "height": 720},
    "phone": {"width": 390, "height": 720},
}


@pytest.fixture
def shop(tmp_path: Path, portal_origin: str) -> Iterator[Org]:
    """An organization on a server of its own, since pages show the catalogue, the hold and more."""
    with Server(tmp_path, "--portal-origins", portal_origin) as server:
        yield new_org(server)


# Not for the session: Playwright keeps an event loop running, which would upset `asyncio.run`.
@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with launched() as browser:
        yield browser


@pytest.fixture(params=SCREENS)
def on_each_screen(request: pytest.FixtureRequest, page: Page) -> Iterator[None]:
    """Runs a test at a desktop's width and at a phone's. Its last page must fit."""
    page.set_viewport_size(SCREENS[request.param])
    yield
    assert too_wide(page) == []


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A fresh tab. The test fails if a script throws or the page breaks its own security policy."""
    problems: list[str] = []

    def note(message: ConsoleMessage) -> None:
        # The browser also logs each refusal by the API, which tests bring about on purpose.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            problems.append(message.text)

    with browser.new_context(
        permissions=["clipboard-read", "clipboard-write"], timezone_id="UTC"
    ) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: problems.append(f"{error.stack}"))
        yield page
    assert problems == []


@pytest.fixture
def visit(page: Page) -> Callable[..., None]:
    """Opens a `dashboard_link`, and waits until its page has replaced the one before."""

    def visit(api: Api, path: str = "/endpoints", query: str = "") -> None:
        page.goto(dashboard_link(api, path, query))
        expect(page).not_to_have_url(re.compile("token="))
        expect(page.locator("main")).not_to_have_attribute("aria-busy", "true")

    return visit


@pytest.fixture
def press(page: Page) -> Callable[[str], None]:
    """`press(label)` clicks the button with that label, in the open dialog if there is one."""

    def press(label: str) -> None:
        foreground(page).get_by_role("button", name=label, exact=True).click()

    return press


@pytest.fixture
def copied(page: Page, press: Callable[[str], None]) -> Callable[[str], str]:
    """`copied(what)` presses "Copy <what>" and returns the clipboard's text."""

    def copied(what: str) -> str:
        page.evaluate("navigator.clipboard.writeText('')")
        press(f"Copy {what}")
        return eventually(lambda: str(page.evaluate("navigator.clipboard.readText()")))

    return copied
