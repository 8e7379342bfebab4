"""A headless Chromium for the dashboard."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, expect, sync_playwright

from .api import Api, Org

# Like `eventually`'s timeout, it is there to end a broken test and not to measure speed.
PATIENCE_MS = 60_000


@contextmanager
def chromium() -> Iterator[Browser]:
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "Chromium is not on PATH: run tests/run --install-only, or set CHROMIUM"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as it:
        yield it


def dashboard_link(api: Api, path: str = "/endpoints", query: str = "") -> str:
    """A link that signs in with the client's key and opens `path` in its organization."""
    org = f"&org={api.id}" if isinstance(api, Org) else ""
    return f"{api.runtime.url}/dashboard#{path}?token={api.key}{org}&{query}"
