"""Bird's official clients, unchanged. Always give them our URL: without it they call Bird."""

import json
import subprocess
from pathlib import Path

import bird
import httpx
import pytest

from harness import from_now, retries


@pytest.fixture
def connect(org):
    with httpx.Client(trust_env=False) as http:
        yield (
            lambda key: (
                bird.Bird(
                    api_key=key, base_url=org.runtime.url, max_retries=0, http_client=http
                ).webhooks
            )
        )


@pytest.fixture
def webhooks(org, connect):
    return connect(org.with_key().key)


def test_the_python_client_works_on_all_nine_routes(org, webhooks, receiver):
    org.configure(policy=retries())
    made = webhooks.create(url=receiver.url, events=["order.created"], description="Orders")
    assert webhooks.get(made.id).description == "Orders"
    assert [endpoint.id for endpoint in webhooks.list()] == [made.id]
    edited = webhooks.update(made.id, events=["order.paid"], description="", filter=None)
    assert (edited.events, edited.description) == (["order.paid"], None)
    assert webhooks.update(made.id, status="paused").status == "paused"
    assert webhooks.update(made.id, status="active").status == "active"
    assert webhooks.test(made.id, event_type="order.paid").status == "delivered"
    secret = webhooks.rotate_secret(made.id).secret

    receiver.answer(500, 200)
    event = org.publish("order.paid", {"id": 7})
    org.delivery({"id": made.id}, event, status="failed")
    webhooks.replay(made.id, since=from_now(hours=-6))
    org.delivery({"id": made.id}, event, status="delivered")
    replayed, failed = webhooks.attempts(made.id).data
    assert (replayed.status, failed.status) == ("delivered", "failed")
    assert (failed.event_id, failed.response_status_code) == (event["id"], 500)
    assert webhooks.attempts(made.id, limit=1, before=replayed.attempted_at).data == [failed]

    request = receiver.requests[-1]
    for valid in [made.secret, secret]:
        unwrapped = webhooks.unwrap(request.body, request.headers, secret=valid).root
        assert (unwrapped.type, unwrapped.data) == ("order.paid", {"id": 7})
    with pytest.raises(bird.WebhookVerificationError):
        webhooks.unwrap(request.body + b" ", request.headers, secret=secret)

    webhooks.delete(made.id)
    assert list(webhooks.list()) == []


def test_the_python_client_reads_failures_without_a_status(org, webhooks, unreachable_url):
    made = webhooks.create(url=unreachable_url, events=["order.created"])
    result = webhooks.test(made.id)
    assert (result.status, result.response_status_code) == ("failed", None)
    org.delivery({"id": made.id}, org.publish(), status="retrying")
    assert webhooks.attempts(made.id).data[0].failure_reason == "connection"
    org.wait_for(f"/v1/webhooks/{made.id}", status="degraded")
    assert webhooks.get(made.id).status == "degraded"


def test_the_python_client_pages(webhooks, receiver):
    urls = [f"{receiver.url}/{number}" for number in range(5)]
    for url in urls:
        webhooks.create(url=url, events=["*"])
    page = webhooks.list(limit=2, sort="url", order="asc", include_total=True)
    assert (len(page.data), page.has_next_page(), page.response["total"]) == (2, True, 5)
    assert [endpoint.url for endpoint in page] == urls


def test_the_python_client_raises_its_typed_errors(org, connect, webhooks, receiver):
    with pytest.raises(bird.ValidationError) as invalid:
        webhooks.create(url="hooks", events=["*"])
    assert (invalid.value.code, invalid.value.details[0].param) == ("E01001", "url")
    assert invalid.value.request_id

    org.configure(policy={"replays_per_day": 1})
    made = webhooks.create(url=receiver.url, events=["*"])
    with pytest.raises(bird.RateLimitError) as limited:
        [webhooks.replay(made.id) for _ in range(3)]
    assert limited.value.code == "E06010"
    assert limited.value.retry_after > 0

    reader = connect(org.with_key(scopes=["webhooks:read"]).key)
    for call, type in [
        (lambda: connect("hf_unknown").get(made.id), "auth_error"),
        (lambda: reader.delete(made.id), "permission_error"),
        (lambda: webhooks.get("whk_" + "0" * 26), "not_found_error"),
    ]:
        with pytest.raises(bird.APIStatusError) as raised:
            call()
        assert raised.value.type == type


def test_the_npm_client_works_on_the_routes_that_it_has(org, receiver):
    endpoint = org.endpoint(receiver.url)
    org.delivery(endpoint, org.publish(), status="delivered")
    [request] = receiver.requests
    given = {
        "baseUrl": org.runtime.url,
        "apiKey": org.with_key().key,
        "endpoint": endpoint,
        "request": {"body": request.body.decode(), "headers": request.headers},
    }
    script = Path(__file__).with_name("bird_client.js")
    subprocess.run(["node", script], input=json.dumps(given), text=True, check=True)
    assert receiver.requests[-1].json()["type"] == "order.paid"
