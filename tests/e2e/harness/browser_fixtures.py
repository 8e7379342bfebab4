"""The pytest plugin of the dashboard's tests."""

import re
from collections.abc import Callable, Iterator

import pytest
from playwright.sync_api import Browser, ConsoleMessage, Page, expect

from .api import Api, Org, Runtime
from .browser import PATIENCE_MS, chromium, dashboard_link
from .waiting import eventually


@pytest.fixture
def shop(embedded: Runtime, make_org: Callable[[Runtime], Org]) -> Org:
    """An organization on one runtime, for the behaviour of the pages themselves."""
    return make_org(embedded)


# Not for the session: Playwright keeps an event loop running, which would upset `asyncio.run`.
@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A fresh tab. The test fails if a script throws or the page breaks its own security policy."""
    problems: list[str] = []

    def note(message: ConsoleMessage) -> None:
        # The browser also logs each refusal by the API, which tests bring about on purpose.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            problems.append(message.text)

    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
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
        scope = page.locator("dialog[open], body:not(:has(dialog[open]))")
        scope.get_by_role("button", name=label, exact=True).click()

    return press


@pytest.fixture
def copied(page: Page, press: Callable[[str], None]) -> Callable[[str], str]:
    """`copied(what)` presses "Copy <what>" and returns the clipboard's text."""

    def copied(what: str) -> str:
        page.evaluate("navigator.clipboard.writeText('')")
        press(f"Copy {what}")
        return eventually(lambda: str(page.evaluate("navigator.clipboard.readText()")))

    return copied
