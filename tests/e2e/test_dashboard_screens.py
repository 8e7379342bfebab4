"""Every screen, filled with long text and markup: it fits, shows text as text, and passes axe."""

import pytest
from playwright.sync_api import expect

from harness import ROOT, Org, Reply, at, retries
from harness.browser import page_of, too_wide

pytest_plugins = ["harness.browser_fixtures"]

AXE = ROOT / "tests" / "node_modules" / "axe-core" / "axe.min.js"
MARKUP = "</pre><img src=x onerror='window.ran=1'><script>window.ran=1</script><b>bold</b>"
UNFOLD_ALL = "for (const it of document.querySelectorAll('details')) it.open = true"
LONG_TYPE = "t" * 128
SERIOUS_VIOLATIONS = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
}"""


def awkward_screens(server, receiver):
    """Makes an awkward organization. Lists its screens, and whether each has the markup in it."""
    org = Org(server, "o" * 64)
    org.configure(metadata={"note": MARKUP}, policy=retries(transformations=True))
    org.put("/v1/organizations/named", name=MARKUP)
    org.put("/v1/operator/defaults", branding={"name": MARKUP, "accent_color": "#ffd60a"})
    org.put(f"/v1/event-types/{LONG_TYPE}", description=MARKUP, example={MARKUP: MARKUP})
    org.post("/v1/api-keys", name=MARKUP)
    org.post("/v1/portal-links", actor=MARKUP)

    receiver.answer(Reply(500, MARKUP + "e" * 3_000, {"content-type": "text/html"}))
    code = f"// {MARKUP}\nfunction handler(w) {{ console.log(w.payload.data.note); return w; }}"
    endpoint = org.endpoint(
        f"{receiver.url}/{'u' * 500}",
        description=MARKUP + "d" * 170,
        events=[LONG_TYPE],
        match={"/data/note": MARKUP},
        metadata={MARKUP: MARKUP},
        transformation={"code": code},
    )
    ordered = org.endpoint(receiver.url, delivery={"mode": "ordered"})
    polling = org.post("/v1/webhooks", events=["*"], delivery={"mode": "polling"})
    data = {"note": MARKUP, "long": "p" * 3_000}
    event = org.publish(LONG_TYPE, data, tags=[MARKUP, "g" * 128], ordering_key=MARKUP)
    for each in [endpoint, ordered]:
        org.wait_for(at(each), status="degraded")
    org.listed(1, "/v1/dead-letters")
    org.wait_for(at(endpoint, "replays", org.replay(endpoint)["id"]), failed=1)
    org.patch(at(ordered), description=MARKUP)
    org.put("/v1/operator/hold", reason=MARKUP)

    here = page_of(endpoint)
    with_markup = [
        *(f"/{name}" for name in ["endpoints", "events", "dead-letters", "event-types", "audit"]),
        *(f"/{name}" for name in ["organizations", "unhealthy", "all-audit"]),
        *(f"{here}?tab={tab}" for tab in ["attempts", "replays", "settings"]),
        *[page_of(ordered), f"{here}/edit", f"{here}/deliveries/{event['id']}"],
        *[f"/events/{event['id']}", "/access", "/access?tab=keys"],
    ]
    without = ["/usage", "/all-usage", "/organization", "/organizations/new", "/defaults"]
    without += ["/endpoints/new", f"{page_of(polling)}?tab=polling", "/endpoints/whk_gone"]
    pages = [(address, [], True) for address in with_markup]
    pages += [(address, [], False) for address in without]
    pressed = [
        (f"{here}/transformation", ["Run preview"], True),
        (here, ["Send test", "Send"], True),
        (here, ["Backfill", "Count first"], True),
        *((here, [label], True) for label in ["Replay", "Pause", "Go to a time", "Release"]),
        (f"{here}?tab=settings", ["Rotate secret"], True),
        (f"{here}?tab=settings", ["Delete"], True),
        (f"{here}/edit", ["Add header", "Add entry"], True),
        (page_of(ordered), ["Skip"], True),
        ("/events", ["Cancel deliveries", "Count first"], True),
        ("/dead-letters", ["Redeliver a window", "Count first"], True),
        ("/access", ["New link"], True),
        ("/access", ["New link", "Make link"], True),
        ("/access?tab=keys", ["New key"], True),
        ("/endpoints/new", ["Add endpoint"], False),
        ("/endpoints", ["Sign out"], False),
    ]
    return org, {"pages": pages, "dialogs": pressed}


@pytest.mark.parametrize("kind", ["pages", "dialogs"])
def test_every_screen_fits_keeps_text_as_text_and_is_accessible(
    shop, receiver, page, visit, press, kind
):
    org, screens = awkward_screens(shop.runtime, receiver)
    page.add_init_script(path=AXE)
    used = {"date": "2025-03-01", "events": 9, "deliveries": 9, "attempts": 9, "bytes": 9}
    usage = {"data": [{"organization_id": org.id, **used}], "counted_until": "2025-03-01"}
    page.route("**/usage?*", lambda route: route.fulfill(json=usage))

    faults = []
    for address, buttons, has_markup in screens[kind]:
        path, _, query = address.partition("?")
        visit(org, path, f"{query}&until=2025-03-02" if "usage" in path else query)
        for label in buttons:
            page.evaluate(UNFOLD_ALL)
            press(label)
            expect(page.locator("[aria-busy]")).to_have_count(0)
        page.evaluate(UNFOLD_ALL)
        if has_markup:
            expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("body :is(img[src=x], script, b)").count() == 0, address
        assert page.evaluate("window.ran") is None

        for scheme, width in [("light", 1280), ("dark", 390)]:
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            found = too_wide(page) + page.evaluate(SERIOUS_VIOLATIONS)
            faults += [f"{address} {buttons} {scheme}: {fault}" for fault in found]
        if page.locator(".revealed").count():
            press("Done")
    assert not faults, "\n".join(faults)
