"""Signatures, checked by other people's libraries and never by our own code."""

import base64
import re

import pytest
import standardwebhooks
import svix.webhooks
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from harness import at, refused, retries

SVIX_SECRET = "whsec_" + base64.b64encode(b"a secret from Svix, 24 B").decode()


def verifies(secret, request):
    try:
        standardwebhooks.Webhook(secret).verify(request.body, request.headers)
    except standardwebhooks.WebhookVerificationError:
        return False
    return True


def next_request(org, receiver):
    count = len(receiver.requests)
    org.publish()
    return receiver.wait(count + 1)[-1]


@pytest.mark.parametrize("kind", ["receiver", "https_receiver"])
def test_standardwebhooks_verifies_a_request(org, kind, request):
    receiver = request.getfixturevalue(kind)
    endpoint = org.endpoint(receiver.url)
    sent = next_request(org, receiver)
    assert verifies(endpoint["secret"], sent)
    assert not verifies(SVIX_SECRET, sent)
    assert (sent.method, sent.headers["content-type"]) == ("POST", "application/json")
    assert re.fullmatch(r"Hookferry/\d+\.\d+\.\d+", sent.headers["user-agent"])
    assert "svix-id" not in sent.headers


def test_the_publishers_bytes_are_sent_and_signed_anew_on_a_retry_and_a_replay(org, receiver):
    data = '{"z":1, "a":1.10,"n":12345678901234567890123,"s":"\\u00e9🙂"}'
    body = f'{{"type":"a","timestamp":"2026-01-02T03:04:05.60Z","data":{data}}}'
    receiver.answer(500, 500, 200)
    endpoint = org.endpoint(receiver.url, policy=retries(1))
    event = org.http.post("/v1/events", content=body.encode()).json()
    org.delivery(endpoint, event, status="failed")
    org.replay(endpoint)

    assert org.delivery(endpoint, event, status="delivered")["payload"] == body
    assert data in org.http.get(f"/v1/events/{event['id']}").text
    first, retry, _ = receiver.requests
    assert int(retry.headers["webhook-timestamp"]) > int(first.headers["webhook-timestamp"])
    for request in receiver.requests:
        assert (request.id, request.body) == (event["id"], body.encode())
        assert verifies(endpoint["secret"], request)


def test_a_receiver_written_for_svix_keeps_its_code_and_its_secret(org, receiver):
    def svix_receiver(request):
        names = ["svix-id", "svix-timestamp", "svix-signature"]
        headers = {name: request.headers[name] for name in names}
        svix.webhooks.Webhook(SVIX_SECRET).verify(request.body, headers)
        return 204

    receiver.answer(svix_receiver)
    policy = retries(svix_headers=True)
    endpoint = org.endpoint(receiver.url, secret=SVIX_SECRET, policy=policy)
    event = org.publish(data={"invoice": 7}, envelope=False)
    org.delivery(endpoint, event, status="delivered")
    [request] = receiver.requests
    assert (request.headers["svix-id"], request.json()) == (event["id"], {"invoice": 7})


def test_ed25519_sends_v2a_for_standardwebhooks_and_v1a_as_the_standard_has_it(org, receiver):
    endpoint = org.endpoint(receiver.url, signing="ed25519")
    public_key = org.get(at(endpoint))["public_key"]
    request = next_request(org, receiver)
    verifier = standardwebhooks.WebhookAsymmetric(endpoint["id"], [public_key])
    assert verifier.verify(request.body, request.headers)["type"] == "order.created"

    signatures = dict(entry.split(",") for entry in request.headers["webhook-signature"].split())
    assert set(signatures) == {"v1a", "v2a"}
    signed = f"{request.id}.{request.headers['webhook-timestamp']}.".encode() + request.body
    key = Ed25519PublicKey.from_public_bytes(base64.b64decode(public_key.removeprefix("whpk_")))
    key.verify(base64.b64decode(signatures["v1a"]), signed)


def test_a_rotated_ed25519_key_overlaps_with_the_old_one(org, receiver):
    endpoint = org.endpoint(receiver.url, signing="ed25519")
    org.post(at(endpoint, "rotate-secret"))
    keys = {endpoint["public_key"], org.get(at(endpoint))["public_key"]}
    assert len(keys) == 2
    request = next_request(org, receiver)
    for key in keys:
        standardwebhooks.WebhookAsymmetric(endpoint["id"], [key]).verify(
            request.body, request.headers
        )


def test_five_secrets_overlap_and_a_rotation_without_overlap_revokes_them(org, receiver):
    endpoint = org.endpoint(receiver.url)
    rotate = at(endpoint, "rotate-secret")
    old = [endpoint["secret"], *(org.post(rotate)["secret"] for _ in range(4))]
    request = next_request(org, receiver)
    assert len(set(old)) == 5
    assert all(verifies(secret, request) for secret in old)
    assert refused(org.http.post(rotate), 422)["name"] == "WebhookTooManySecrets"

    assert org.post(rotate, overlap_seconds=0, secret=SVIX_SECRET) == {"secret": SVIX_SECRET}
    request = next_request(org, receiver)
    assert verifies(SVIX_SECRET, request)
    assert not any(verifies(secret, request) for secret in old)


def test_a_test_send_has_an_ordinary_signature(org, https_receiver):
    endpoint = org.endpoint(https_receiver.url)
    assert org.post(at(endpoint, "test"))["status"] == "delivered"
    assert verifies(endpoint["secret"], https_receiver.requests[0])
