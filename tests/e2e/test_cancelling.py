"""Cancellations and the hold on everything, on both runtimes."""

import pytest

from harness import Server, at, eventually, from_now, held, new_org, operator, refused, retries

EVERYWHERE = "/v1/operator/cancellations"
CANCELLED = {"status": "failed", "failure_reason": "cancelled"}
MODES = [{"mode": "parallel"}, {"mode": "ordered"}, {"mode": "batched", "max_wait_seconds": 1}]


def counts(cancellation):
    return cancellation["cancelled"], cancellation["already_delivered"]


def hour():
    return {"since": from_now(hours=-1)}


def test_hold_look_cancel_release_in_every_mode(org, receiver):
    endpoints = [org.endpoint(receiver.url, delivery=mode) for mode in MODES]
    polling = org.post("/v1/webhooks", events=["*"], delivery={"mode": "polling"})
    escaped = org.publish("invoice.sent", "escaped")
    for endpoint in endpoints:
        org.delivery(endpoint, escaped, status="delivered")

    with held(org.runtime):
        wrong, right = org.publish("invoice.sent", "wrong"), org.publish("order.paid", "right")
        assert counts(org.cancel(**hour(), type="invoice.*", dry_run=True)) == (5, 3)
        assert counts(org.cancel(**hour(), type="invoice.*")) == (5, 3)
        assert len(receiver.requests) == 3

    for endpoint in endpoints:
        org.delivery(endpoint, right, status="delivered", attempts_total=1)
        org.delivery(endpoint, wrong, **CANCELLED, attempts_total=0)
        assert org.get(at(endpoint))["status"] == "active"
        assert org.get(at(endpoint, "stats"))["success_rate"] == 1
    assert not any(b"wrong" in request.body for request in receiver.requests)
    assert [item["id"] for item in org.get(at(polling, "messages"))["data"]] == [right["id"]]


def test_a_dry_run_stops_nothing(org, receiver):
    endpoint = org.endpoint(receiver.url)
    with held(org.runtime):
        event = org.publish()
        assert counts(org.cancel(event_id=event["id"], dry_run=True)) == (1, 0)
    org.delivery(endpoint, event, status="delivered")


def test_a_tag_and_an_endpoint_narrow_it_and_later_events_flow(org, listener):
    chosen, other = (org.endpoint(listener.receiver().url) for _ in range(2))
    with held(org.runtime):
        tagged, untagged = org.publish(tags=["run-7"]), org.publish()
        narrowed = {"until": from_now(hours=1), "tag": "run-7", "webhook_id": chosen["id"]}
        assert counts(org.cancel(**hour(), **narrowed)) == (1, 0)
    later = org.publish(tags=["run-7"])
    for endpoint, event in [(other, tagged), (chosen, untagged), (chosen, later)]:
        org.delivery(endpoint, event, status="delivered")
    org.delivery(chosen, tagged, **CANCELLED)


def test_the_operator_cancels_retries_and_delayed_events_everywhere(org, make_org, receiver):
    receiver.answer(500)
    second, tag = make_org(org.runtime), f"wrong-{org.id}"
    ours, theirs = (it.endpoint(receiver.url, policy=retries(3600)) for it in (org, second))
    retrying, delayed = (
        org.publish(tags=[tag]),
        second.publish(tags=[tag], deliver_at=from_now(days=1)),
    )
    org.delivery(ours, retrying, status="retrying")

    assert counts(org.cancel(EVERYWHERE, **hour(), tag=tag)) == (2, 0)
    org.delivery(ours, retrying, **CANCELLED, next_attempt_at=None)
    second.delivery(theirs, delayed, **CANCELLED)


def test_what_was_cancelled_is_sent_again_only_on_request(org, receiver):
    endpoint = org.endpoint(receiver.url)
    with held(org.runtime):
        events = [org.publish() for _ in range(3)]
        org.cancel(**hour())
    org.listed(3, "/v1/dead-letters")
    assert org.replay(endpoint, include_unattempted=True)["queued"] == 0
    assert org.post("/v1/dead-letters/redeliver")["requeued"] == 0
    assert (
        org.post("/v1/dead-letters/redeliver", include_cancelled=True, dry_run=True)["requeued"]
        == 3
    )
    receiver.stays_at(0)

    org.post(at(endpoint, "deliveries", events[0]["id"], "redeliver"))
    org.delivery(endpoint, events[0], status="delivered")
    assert org.replay(endpoint, include_cancelled=True)["queued"] == 2
    org.listed(3, at(endpoint, "deliveries"), status="delivered")
    assert sorted(receiver.ids()) == sorted(event["id"] for event in events)


@pytest.mark.parametrize("route", ["/v1/cancellations", EVERYWHERE])
def test_a_selection_that_makes_no_sense_is_refused_and_leaves_no_trace(org, route):
    before = from_now()
    for selection, param in [
        ({}, "since"),
        ({"since": from_now(hours=-1), "until": from_now(hours=-2)}, "since"),
        ({**hour(), "event_id": org.publish()["id"]}, "event_id"),
        ({**hour(), "type": "a b"}, "type"),
    ]:
        refused(org.http.post(route, json=selection), 422, param)
    assert list(org.rows("/v1/operator/audit", action="cancellation.started", since=before)) == []


def test_a_hold_sends_only_tests_and_its_release_keeps_the_order(org, receiver):
    endpoint = org.endpoint(receiver.url, delivery={"mode": "ordered"})
    member = org.with_key()
    with held(org.runtime, reason="Bad deploy") as hold:
        assert (hold["active"], hold["reason"]) == (True, "Bad deploy")
        assert (
            org.put("/v1/operator/hold", reason="Bad deploy")
            == hold
            == org.get("/v1/operator/hold")
        )
        assert member.get("/v1/me")["hold"] == {"active": True, "since": hold["since"]}
        events = [org.publish() for _ in range(4)]
        assert org.post(at(endpoint, "test"))["status"] == "delivered"
        receiver.stays_at(1)

    org.delivery(endpoint, events[-1], status="delivered", attempts_used=1)
    assert receiver.ids()[1:] == [event["id"] for event in events]
    assert org.delete("/v1/operator/hold") == {"active": False, "since": None}
    assert member.get("/v1/me")["hold"] is None


def test_a_hold_lasts_through_a_kill_and_shows_as_a_metric(tmp_path, receiver):
    with Server(tmp_path) as server:
        org = new_org(server)
        endpoint = org.endpoint(receiver.url)
        with held(server):
            event = org.publish()
            server.restart()
            receiver.stays_at(0)
            assert "\nhookferry_hold 1" in operator(server).http.get("/metrics").text
        org.delivery(endpoint, event, status="delivered", attempts_total=1)
        eventually(lambda: "\nhookferry_hold 0" in operator(server).http.get("/metrics").text)
