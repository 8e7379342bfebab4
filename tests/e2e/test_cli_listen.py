"""`hookferry listen`, receiving from the embedded runtime."""

import base64

import pytest
from standardwebhooks import Webhook

from harness import Reply, at, retries
from harness.cli import Cli

SECRET, OTHER_SECRET = (f"whsec_{base64.b64encode(byte * 24).decode()}" for byte in (b"a", b"b"))


@pytest.fixture
def org(embedded, make_org):
    return make_org(embedded, policy=retries())


@pytest.fixture
def listen(org):
    return lambda *flags: Cli.of(org).start("listen", "--port", "0", *flags)


def test_it_verifies_with_any_of_its_secrets_and_prints_what_arrives(org, listen):
    with listen("--secret", OTHER_SECRET, "--secret", SECRET) as listening:
        endpoint = org.endpoint(listening.announced_url(), secret=SECRET)
        event = org.publish("order.paid", {"note": "\x9b2J"})
        org.delivery(endpoint, event, status="delivered")
        heading, body = listening.lines(2)

    assert heading.endswith(f"order.paid  {event['id']}  verified  -> 200")
    assert '"data":{"note":"\\u009b2J"}' in body


def test_a_public_key_verifies_its_own_endpoint_only(org, listen, unreachable_url):
    endpoint = org.endpoint(unreachable_url, signing="ed25519")
    with listen("--secret", endpoint["public_key"], "--json") as listening:
        org.patch(at(endpoint), url=listening.announced_url())
        stranger = org.endpoint(listening.announced_url(), signing="ed25519")
        assert org.post(at(endpoint, "test"))["status"] == "delivered"
        rejected = org.post(at(stranger, "test"))
        assert [arrival["verified"] for arrival in listening.records(2)] == [True, False]

    assert rejected["response_status_code"] == 401
    assert "no signature matches" in rejected["response_body"]


def test_it_fails_on_purpose_and_then_recovers(org, listen):
    with listen("--fail", "429", "--fail-first", "1", "--retry-after", "2s", "--json") as listening:
        endpoint = org.endpoint(listening.announced_url(), policy=retries(1))
        org.delivery(endpoint, org.publish(), status="delivered")
        first, second = listening.records(2)

    assert (first["status"], second["status"], second["verified"]) == (429, 200, None)
    assert (
        int(second["headers"]["webhook-timestamp"]) - int(first["headers"]["webhook-timestamp"])
        >= 2
    )


def test_a_stalled_request_times_out_and_is_printed_all_the_same(org, listen):
    with listen("--stall", "1m", "--headers") as listening:
        endpoint = org.endpoint(listening.announced_url(), policy={"timeout_seconds": 2})
        event = org.publish()
        delivery = org.delivery(endpoint, event, status="failed")
        assert f"    webhook-id: {event['id']}" in listening.lines(9)
    assert delivery["last_response"]["failure_reason"] == "timeout"


def test_it_forwards_a_request_that_still_verifies_and_relays_the_answer(org, listen, receiver):
    receiver.answer(Reply(418, "short and stout", {"content-type": "text/plain"}))
    with listen("--secret", SECRET, "--forward", receiver.url + "/hooks?a=1") as listening:
        result = org.post(at(org.endpoint(listening.announced_url(), secret=SECRET), "test"))
        org.post(at(org.endpoint(listening.announced_url(), secret=OTHER_SECRET), "test"))

    (request,) = receiver.requests
    assert request.path == "/hooks?a=1"
    assert Webhook(SECRET).verify(request.body, request.headers)["data"] == {"test": True}
    assert (result["response_status_code"], result["response_body"]) == (418, "short and stout")


def test_an_application_that_is_down_gives_502(org, listen, unreachable_url):
    with listen("--forward", unreachable_url) as listening:
        result = org.post(at(org.endpoint(listening.announced_url()), "test"))
    assert result["response_status_code"] == 502
    assert result["response_body"].startswith("could not forward")


def test_a_bad_secret_or_a_taken_port_is_explained(org, listener):
    cli = Cli.of(org)
    assert "base64" in cli.error("listen", "--port", "0", "--secret", "hf_wrong", code=2)
    assert "try another --port" in cli.error("listen", "--port", str(listener.server_port))
