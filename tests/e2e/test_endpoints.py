"""Managing endpoints, and choosing which events each receives."""

import base64
import time
from collections import Counter
from threading import Event

import pytest

from harness import Reply, at, eventually, refused, retries


def test_an_endpoint_is_created_read_edited_and_deleted(org, receiver):
    fields = {"url": receiver.url, "events": ["order.created"], "description": "Orders <b>"}
    answer = org.http.post("/v1/webhooks", json=fields)
    endpoint = answer.json()
    assert answer.status_code == 201
    assert endpoint.pop("secret").startswith("whsec_")
    expected = {"status": "active", "filter": None, "organization_id": org.id, **fields}
    assert endpoint.items() >= expected.items()
    assert org.get(at(endpoint)) == endpoint
    assert org.get("/v1/webhooks")["data"] == [endpoint]

    edited = org.patch(at(endpoint), events=["order.*"], description="")
    assert (edited["events"], edited["url"]) == (["order.*"], receiver.url)
    assert "description" not in edited
    assert edited["updated_at"] > endpoint["updated_at"]
    for name, value in {"secret": "a" * 32, "signing": "ed25519", "status": "degraded"}.items():
        refused(org.http.patch(at(endpoint), json={name: value}), 422, name)

    assert org.http.delete(at(endpoint)).status_code == 204
    refused(org.http.get(at(endpoint)), 404)
    refused(org.http.delete(at(endpoint)), 404)
    assert org.publish()["delivery_count"] == 0


def test_endpoints_are_sorted_filtered_and_counted(org, receiver):
    for letter in "bca":
        org.endpoint(f"{receiver.url}/{letter}")

    def letters(**query):
        return "".join(row["url"][-1] for row in org.rows("/v1/webhooks", limit=2, **query))

    assert letters() == "acb"
    assert letters(order="asc") == "bca"
    assert letters(sort="url", order="asc") == "abc"
    assert letters(sort="url", order="desc") == "cba"
    assert letters(url=f"{receiver.url}/c") == "c"
    assert org.get("/v1/webhooks", limit=1, include_total=True)["total"] == 3
    assert "total" not in org.get("/v1/webhooks")
    refused(org.http.get("/v1/webhooks?sort=colour"), 422, "sort")


def test_the_very_next_event_follows_a_change(org, receiver):
    assert org.publish("a")["delivery_count"] == 0
    endpoint = org.endpoint(f"{receiver.url}/old", events=["a"])
    org.publish("a")
    assert receiver.wait(1)[-1].path == "/old"

    org.patch(at(endpoint), url=f"{receiver.url}/new", events=["b"])
    assert [org.publish(type)["delivery_count"] for type in "ab"] == [0, 1]
    assert receiver.wait(2)[-1].path == "/new"


def test_subscriptions_are_exact_or_a_prefix_at_any_depth(org, receiver):
    org.endpoint(receiver.url, events=["order.*", "order.paid", "user.created"])
    expected = {
        "order.paid": 1,
        "order.line.added": 1,
        "user.created": 1,
        "order": 0,
        "orders.paid": 0,
        "user.created.twice": 0,
    }
    assert {type: org.publish(type)["delivery_count"] for type in expected} == expected


def test_match_narrows_by_content_until_it_is_cleared(org, receiver):
    match = {
        "/data/region": "eu",
        "/data/total": {"gte": 100, "lt": 1000},
        "/data/plan": {"in": ["pro", "team"]},
        "/data/test": {"exists": False},
        "/type": {"prefix": "order."},
    }
    endpoint = org.endpoint(receiver.url, match=match)
    assert endpoint["match"] == match
    data = {"region": "eu", "total": 100, "plan": "pro"}
    for change in [{"region": "us"}, {"total": 99.5}, {"total": 1000}, {"plan": 1}, {"test": None}]:
        assert org.publish(data=data | change)["delivery_count"] == 0, change
    assert org.publish("user.created", data)["delivery_count"] == 0
    wanted = org.publish(data=data)
    assert receiver.wait()[0].id == wanted["id"]

    org.patch(at(endpoint), match=None)
    assert org.publish("user.created")["delivery_count"] == 1


def test_custom_headers_are_sent_and_never_shown(org, receiver):
    endpoint = org.endpoint(receiver.url, headers={"AUTHORIZATION": "Bearer hunter2"})
    edited = org.patch(at(endpoint), headers={**endpoint["headers"], "X-Tenant": "acme"})
    delivery = org.delivery(endpoint, org.publish(), status="delivered")
    [request] = receiver.requests
    assert request.headers["authorization"] == "Bearer hunter2"
    assert request.headers["x-tenant"] == "acme"
    assert delivery["attempts"][0]["request_headers"]["authorization"] == "********"
    assert "hunter2" not in str([endpoint, edited, delivery, org.get("/v1/webhooks")])


def test_userinfo_becomes_basic_authentication_and_its_password_is_never_shown(org, receiver):
    receiver.answer(500)
    url = receiver.url.replace("//", "//u:p%40ss@") + "/a/?sp=%2Fx"
    endpoint = org.endpoint(url, policy=retries())
    saved_as_shown = org.patch(at(endpoint), url=endpoint["url"])
    delivery = org.delivery(endpoint, org.publish(), status="failed")

    [request] = receiver.requests
    credentials = base64.b64encode(b"u:p@ss").decode()
    assert request.headers["authorization"] == f"Basic {credentials}"
    assert request.path == "/a/?sp=%2Fx"
    shown = str([endpoint, saved_as_shown, delivery, eventually(org.emails)])
    assert not any(password in shown for password in ["p%40ss", "p@ss", credentials])


def test_a_rate_limited_backlog_arrives_without_using_up_attempts(org, receiver):
    endpoint = org.endpoint(receiver.url, rate_limit_per_second=4, policy=retries())
    org.post("/v1/events/batch", events=[{"type": "a", "data": n} for n in range(12)])
    deliveries = org.listed(12, at(endpoint, "deliveries"), status="delivered")
    assert {delivery["attempts_total"] for delivery in deliveries} == {1}
    starts = Counter(row["attempted_at"][:19] for row in org.rows(at(endpoint, "attempts")))
    assert max(starts.values()) <= 4


def test_a_stalled_endpoint_does_not_hold_up_another(org, listener):
    stalled, healthy, release = listener.receiver(), listener.receiver(), Event()
    stalled.answer(lambda _: release.wait(60) and 200)
    slow = org.endpoint(stalled.url, events=["slow"], policy=retries())
    fast = org.endpoint(healthy.url, events=["fast"])
    first = org.publish("slow")
    stalled.wait()
    org.delivery(fast, org.publish("fast"), status="delivered")
    release.set()
    org.delivery(slow, first, status="delivered")


@pytest.mark.parametrize("moment", ["between attempts", "during an attempt"])
def test_a_deleted_endpoint_gets_no_more_requests_and_stays_deleted(org, receiver, moment):
    release = Event()
    receiver.answer(lambda _: release.wait(60) and Reply(500))
    endpoint, event = org.endpoint(receiver.url, policy=retries(*[1] * 20)), org.publish()
    receiver.wait()
    if moment == "between attempts":
        release.set()
        org.delivery(endpoint, event, status="retrying")
        release.clear()  # holds a retry that beats the deletion, so that it is the last
    org.delete(at(endpoint))
    release.set()

    time.sleep(2.5)
    assert len(receiver.requests) <= (2 if moment == "between attempts" else 1)
    refused(org.http.get(at(endpoint)), 404)
    assert org.get("/v1/dead-letters")["data"] == []
    assert endpoint["id"] not in [row["id"] for row in org.rows("/v1/operator/webhooks")]
