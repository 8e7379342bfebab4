"""Deployment defaults, PATCH for organizations, and ETags, on both runtimes."""

import pytest

from harness import at, eventually, operator, refused, retries

DEFAULTS = "/v1/operator/defaults"
BRANDING = {
    "name": "Shop <Hooks>",
    "logo_url": "https://example.com/logo.png",
    "accent_color": "#0a66c2",
    "support_url": "mailto:help@example.com",
}


@pytest.fixture
def defaults(runtime):
    """Sets the defaults, and clears them afterwards: other tests share the runtime."""
    yield lambda **fields: operator(runtime).put(DEFAULTS, **fields)
    operator(runtime).put(DEFAULTS)


def test_the_default_policy_lies_under_all_who_name_no_preset(org, defaults, receiver):
    stored = defaults(policy=retries(60, timeout_seconds=9))
    assert stored == org.get(DEFAULTS)
    assert stored["policy_in_force"]["timeout_seconds"] == 9

    assert org.configure(policy={"preset": "standard"})["policy"] == stored["presets"]["standard"]
    own = org.configure(policy={"jitter": 0.1})
    assert own["policy"] == stored["policy_in_force"] | {"jitter": 0.1}
    assert own["policy_overrides"] == {"jitter": 0.1}
    endpoint = org.endpoint(receiver.url)
    org.delivery(endpoint, org.publish(), status="delivered", attempts_allowed=2)


def test_the_branding_reaches_every_key_and_the_emails(org, defaults, receiver):
    defaults(branding=BRANDING)
    assert org.with_key().get("/v1/me")["branding"] == BRANDING
    receiver.answer(500)
    org.endpoint(receiver.url, policy=retries())
    org.publish()
    [email] = eventually(org.emails, what="an email")
    assert BRANDING["name"] in email["text"]
    assert "Shop &lt;Hooks&gt;" in email["html"]
    assert BRANDING["logo_url"] in email["html"]


def test_defaults_that_are_wrong_change_nothing(runtime, defaults):
    api, before = operator(runtime), defaults(branding=BRANDING)
    for part, field, value in [
        ("branding", "logo_url", "http://example.com/logo.png"),
        ("branding", "support_url", "javascript:alert(1)"),
        ("branding", "accent_color", "red"),
        ("policy", "timeout_seconds", 0),
    ]:
        refused(api.http.put(DEFAULTS, json={part: {field: value}}), 422, field)
    assert api.get(DEFAULTS) == before


def test_a_patch_of_an_organization_changes_only_what_it_names(org):
    path = f"/v1/organizations/{org.id}"
    before = org.configure(
        owner_emails=[org.owner], policy={"preset": "brief"}, metadata={"a": "b"}
    )
    renamed = org.patch(path, name="Acme")
    moving = {"name": None, "updated_at": None, "etag": None}
    assert (renamed["name"], renamed | moving) == ("Acme", before | moving)

    cleared = org.patch(path, name=None, policy=None)
    assert "name" not in cleared
    assert (cleared["policy"]["preset"], cleared["owner_emails"]) == ("standard", [org.owner])
    refused(org.http.patch("/v1/organizations/nobody", json={"name": "x"}), 404)


def test_organizations_are_searched_by_any_of_their_names(org, make_org):
    make_org(org.runtime)
    org.configure(name=f"Müller {org.id[4:]} GmbH", external_id=f"crm-{org.id[4:]}")
    for text in [org.id.upper(), f"MÜLLER {org.id[4:]}", f"crm-{org.id[4:]}"]:
        assert [row["id"] for row in org.rows("/v1/organizations", search=text)] == [org.id]


@pytest.mark.usefixtures("defaults")
@pytest.mark.parametrize("kind", ["endpoint", "organization", "event type", "defaults"])
def test_a_write_with_a_tag_that_no_longer_holds_is_refused(org, receiver, kind):
    path, methods, edit = {
        "endpoint": (at(org.endpoint(receiver.url)), ["PATCH", "DELETE"], "description"),
        "organization": (f"/v1/organizations/{org.id}", ["PUT", "PATCH", "DELETE"], "name"),
        "event type": (f"/v1/event-types/{org.id}", ["PUT", "DELETE"], "description"),
        "defaults": (DEFAULTS, ["PUT"], "branding"),
    }[kind]

    def write(method, text, tag=None):
        body = {edit: {"name": text} if edit == "branding" else text}
        headers = {"if-match": tag} if tag else {}
        return org.http.request(
            method, path, json=None if method == "DELETE" else body, headers=headers
        )

    stale = write(methods[0], "first").headers["etag"]
    assert org.http.get(path).headers["etag"] == org.get(path)["etag"] == stale
    second = write(methods[0], "second", stale).json()
    for method in methods:
        assert refused(write(method, "third", stale), 412)["name"] == "PreconditionFailed"
    assert org.get(path) == second
    assert write(methods[-1], "fourth", second["etag"]).is_success


def test_health_leaves_an_endpoints_tag_alone(org, receiver):
    receiver.answer(500)
    endpoint = org.endpoint(receiver.url, policy=retries())
    org.publish()
    assert org.wait_for(at(endpoint), status="degraded")["etag"] == endpoint["etag"]
    rotate = {"url": at(endpoint, "rotate-secret"), "headers": {"if-match": endpoint["etag"]}}
    assert org.http.post(**rotate).is_success
    refused(org.http.post(**rotate), 412)
