"""Every way to get back what was missed: replay, redelivery, dead letters, operator recovery."""

import pytest

from harness import at, from_now, operator, refused, retries


def dead_letters(org, endpoint, count=1):
    """Publishes events one after another to an endpoint that fails; returns their deliveries."""
    return [org.delivery(endpoint, org.publish(), status="failed") for _ in range(count)]


def path_of(delivery):
    return f"/v1/webhooks/{delivery['webhook_id']}/deliveries/{delivery['event_id']}"


def redeliver(org, delivery, **body):
    return org.http.post(f"{path_of(delivery)}/redeliver", json=body)


@pytest.fixture
def failing(org, receiver):
    """An endpoint without retries whose receiver answers 500."""
    receiver.answer(500)
    return org.endpoint(receiver.url, policy=retries())


def test_a_replay_sends_what_failed_within_its_inclusive_window(org, receiver, failing):
    made = dead_letters(org, failing, 4)
    since, until = (made[n]["last_response"]["attempted_at"] for n in [1, 2])
    receiver.answer(200)
    replay = org.replay(failing, since=since, until=until)
    expected = {"since": since, "until": until, "queued": 2, "truncated": False, "next_since": None}
    assert replay.items() >= expected.items()
    replay = org.wait_for(at(failing, "replays", replay["id"]), delivered=2)
    assert org.get(at(failing, "replays"))["data"] == [replay]

    for delivery in made[1:3]:
        after = org.wait_for(path_of(delivery), status="delivered")
        assert (after["attempts_used"], after["attempts_total"]) == (1, 2)
        assert after["attempts"][0]["trigger"] == "replay"
    assert sorted(receiver.ids()[4:]) == [delivery["event_id"] for delivery in made[1:3]]
    org.wait_for(at(failing), status="active")


def test_a_failed_replay_attempt_changes_only_the_total(org, failing):
    [before] = dead_letters(org, failing)
    org.replay(failing)
    after = org.wait_for(path_of(before), attempts_total=2)
    for field in ["status", "attempts_used", "settled_at", "next_attempt_at"]:
        assert after[field] == before[field]


def test_a_replay_waits_for_a_resume_and_can_leave_out_the_unattempted(org, receiver):
    endpoint = org.endpoint(receiver.url)
    org.patch(at(endpoint), status="paused")
    [held] = dead_letters(org, endpoint)
    replay = org.replay(endpoint)
    assert (replay["queued"], replay["reason"]) == (0, "endpoint_paused")
    refused(redeliver(org, held), 409, "paused")

    org.patch(at(endpoint), status="active")
    assert org.replay(endpoint, include_unattempted=False)["queued"] == 0
    assert receiver.requests == []
    assert org.replay(endpoint)["queued"] == 1
    assert receiver.wait()[0].id == held["event_id"]


def test_a_bad_window_says_why_and_uses_no_quota(org, receiver):
    org.configure(policy={"replays_per_day": 1})
    path = at(org.endpoint(receiver.url), "replay")
    backwards = {"since": from_now(hours=-1), "until": from_now(hours=-2)}
    refused(org.http.post(path, json=backwards), 422, "since", "until")
    refused(org.http.post(path, json={"since": from_now(hours=1)}), 422, "since")
    refused(org.http.post(path, json={"since": "2026-01-01T00:00:00"}), 422, "since", "offset")
    refused(org.http.post(path, json={"until": "yesterday"}), 422, "until")
    assert org.http.post(path).status_code == 202


def test_past_the_daily_quota_a_replay_gets_429_which_is_not_kept(org, receiver):
    org.configure(policy={"replays_per_day": 1})
    path = at(org.endpoint(receiver.url), "replay")
    # The third is for a test that runs across midnight UTC.
    for key in ["first", "second", "third"]:
        answer = org.http.post(path, headers={"idempotency-key": key})
    error = refused(answer, 429)
    assert (error["code"], error["name"]) == ("E06010", "WebhookReplayQuotaExceeded")
    assert 0 < int(answer.headers["retry-after"]) <= 86400

    org.configure(policy={"replays_per_day": None})
    assert org.http.post(path, headers={"idempotency-key": "third"}).status_code == 202


def test_one_organizations_replay_sends_nothing_to_another(org, make_org, listener, failing):
    other, others_receiver = make_org(org.runtime), listener.receiver()
    others_receiver.answer(500)
    dead_letters(other, other.endpoint(others_receiver.url, policy=retries()))
    [delivery] = dead_letters(org, failing)
    assert org.replay(failing)["queued"] == 1
    org.wait_for(path_of(delivery), attempts_total=2)
    others_receiver.stays_at(1, seconds=1)


def test_each_single_redelivery_is_one_request(org, receiver, failing):
    [delivery] = dead_letters(org, failing)
    receiver.answer(500, 200)
    assert redeliver(org, delivery).status_code == 202
    org.wait_for(path_of(delivery), status="failed", attempts_total=2, attempts_used=1)
    assert redeliver(org, delivery).status_code == 202
    after = org.wait_for(path_of(delivery), status="delivered", attempts_total=3)
    assert [attempt["trigger"] for attempt in after["attempts"]] == [
        "manual",
        "manual",
        "automatic",
    ]
    assert receiver.ids() == [delivery["event_id"]] * 3


def test_a_full_redelivery_has_a_fresh_budget(org, receiver):
    org.configure(policy=retries(1, redelivery="full"))
    receiver.answer(500, 500, 500, 200)
    [delivery] = dead_letters(org, org.endpoint(receiver.url))
    assert (delivery["failure_reason"], delivery["attempts_used"]) == ("retries_exhausted", 2)
    restarted = redeliver(org, delivery).json()
    expected = {"status": "pending", "attempts_used": 0, "last_response": None, "settled_at": None}
    assert restarted.items() >= expected.items()
    org.wait_for(path_of(delivery), status="delivered", attempts_used=2, attempts_total=4)
    assert org.get("/v1/dead-letters")["data"] == []


def test_only_force_sends_what_was_delivered(org, receiver):
    delivery = org.delivery(org.endpoint(receiver.url), org.publish(), status="delivered")
    refused(redeliver(org, delivery), 409, "force")
    receiver.answer(500)
    assert redeliver(org, delivery, force=True).status_code == 202
    org.wait_for(path_of(delivery), status="delivered", attempts_total=2)


def test_dead_letters_are_listed_and_redelivered_but_for_paused_endpoints(org, receiver, failing):
    paused = org.endpoint(f"{receiver.url}/paused")
    org.patch(at(paused), status="paused")
    made = dead_letters(org, failing, 2)
    org.listed(4, "/v1/dead-letters", limit=3)
    listed = org.listed(2, "/v1/dead-letters", webhook_id=failing["id"])
    assert [row["event_id"] for row in listed] == [row["event_id"] for row in reversed(made)]

    receiver.answer(200)
    path = "/v1/dead-letters/redeliver"
    assert org.post(path, until=from_now(hours=-1)) == {"requeued": 0, "next_cursor": None}
    assert org.post(path) == {"requeued": 2, "next_cursor": None}
    assert {row["webhook_id"] for row in org.listed(2, "/v1/dead-letters")} == {paused["id"]}


def test_pruning_removes_the_dead_letters_from_before_a_time(org, failing):
    dead_letters(org, failing)
    cut = from_now(milliseconds=1)
    [new] = dead_letters(org, failing)
    refused(org.http.post("/v1/dead-letters/prune"), 422, "before")
    assert org.post("/v1/dead-letters/prune", before=cut) == {"pruned": 1, "next_cursor": None}
    assert [row["event_id"] for row in org.rows("/v1/dead-letters")] == [new["event_id"]]


def test_the_operator_recovers_every_organization_with_one_request(runtime, make_org, listener):
    since, parties = from_now(), []
    for policy in [retries(), retries(pause_after_failures=1), retries(pause_on_410=True)]:
        org, receiver = make_org(runtime, policy=policy), listener.receiver()
        receiver.answer(410, 200)
        endpoint = org.endpoint(receiver.url)
        parties.append((org, endpoint, *dead_letters(org, endpoint)))
    *recoverable, (gone_org, gone_endpoint, gone_delivery) = parties
    for org, endpoint, _ in parties[1:]:
        org.wait_for(at(endpoint), status="paused")

    def recover(**options):
        path = "/v1/operator/recoveries"
        started = operator(runtime).post(path, since=since, resume_auto_paused=True, **options)
        return gone_org.wait_for(f"{path}/{started['id']}", status="finished")

    # At least, since endpoints of other tests may have failed within the window too.
    assert recover(dry_run=True)["queued"] >= 2
    assert [org.get(path_of(each))["attempts_total"] for org, _, each in parties] == [1, 1, 1]
    assert recover()["resumed"] >= 1
    for org, endpoint, delivery in recoverable:
        org.wait_for(path_of(delivery), status="delivered")
        org.wait_for(at(endpoint), status="active")
    assert gone_org.get(at(gone_endpoint))["pause_reason"] == "gone"
    assert gone_org.get(path_of(gone_delivery))["attempts_total"] == 1


def test_a_recovery_finishes_whether_its_request_or_its_job_writes_it_first(embedded, make_org):
    org, path = make_org(embedded), "/v1/operator/recoveries"
    started = [org.post(path, since=from_now(minutes=-1), dry_run=True) for _ in range(20)]
    for recovery in started:
        org.wait_for(f"{path}/{recovery['id']}", status="finished")
