"""Times opening an endpoint's page in Chromium, against the length of the endpoint's history.

dashboard_timing.py [PROGRAM]   PROGRAM is a `hookferry`, by default the debug build
"""

import statistics
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page

from harness import Json, Listener, Org, Server, new_org
from harness.browser import dashboard_link, launched

HISTORIES = (100, 1_000, 100_000)
BATCH = 100
ROUNDS = 21

# Measured inside the page, from the change of address to the frame after the chart appears.
TIME_OPENING = """address => new Promise(resolve => {
  const start = performance.now();
  location.hash = address;
  const look = () => document.querySelector(".chart")
    ? resolve(performance.now() - start)
    : requestAnimationFrame(look);
  look();
})"""


def endpoint_with(org: Org, listener: Listener, deliveries: int) -> Json:
    receiver = listener.receiver()
    event = {"type": f"history.{deliveries}", "data": {}}
    endpoint = org.endpoint(receiver.url, events=[event["type"]])
    for published in range(0, deliveries, BATCH):
        receiver.wait(published - 20 * BATCH)
        org.post("/v1/events/batch", events=[event] * BATCH)
    receiver.wait(deliveries)
    return endpoint


def opening_ms(page: Page, org: Org, endpoint: Json) -> float:
    page.goto(dashboard_link(org, "/event-types"))
    page.get_by_role("heading", name="Event types", exact=True).wait_for()
    return float(page.evaluate(TIME_OPENING, f"/endpoints/{endpoint['id']}"))


def main() -> None:
    with tempfile.TemporaryDirectory() as workdir, Listener() as listener:
        server = Server(Path(workdir))
        server.command[:1] = sys.argv[1:] or server.command[:1]
        with server, launched() as browser:
            org = new_org(server)
            endpoints = [endpoint_with(org, listener, size) for size in HISTORIES]
            page = browser.new_page()
            # Taking turns spreads the machine's noise evenly.
            rounds = [[opening_ms(page, org, each) for each in endpoints] for _ in range(ROUNDS)]
    for size, times in zip(HISTORIES, zip(*rounds, strict=True), strict=True):
        print(f"{size:>7,} deliveries: median {statistics.median(times):.0f} ms")


if __name__ == "__main__":
    main()
