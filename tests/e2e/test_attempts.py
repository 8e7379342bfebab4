"""What becomes of a request on a real socket, and what the log then says."""

import gzip
import itertools
import socket
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from harness import Org, Reply, Server, at, new_org, refused, retries

KEPT = 16 * 1024
TEXT = {"content-type": "text/plain"}


def only_attempt(org, url, status, **policy):
    """Publishes to `url` without retries; returns the attempt once the delivery has `status`."""
    endpoint = org.endpoint(url, policy=retries(**policy))
    [attempt] = org.delivery(endpoint, org.publish(), status=status)["attempts"]
    return attempt


def endless(piece, pause=0.0):
    while True:
        yield piece
        time.sleep(pause)


def test_a_failure_is_retried_on_schedule_and_every_attempt_is_logged(org, receiver):
    receiver.answer(Reply(500, "down"), 404, 200)
    endpoint, event = org.endpoint(receiver.url, policy=retries(1, 2, 600)), org.publish()
    delivery = org.delivery(endpoint, event, status="delivered")

    first, second, third = receiver.requests
    assert second.arrived - first.arrived >= 1
    assert third.arrived - second.arrived >= 2
    counts = [delivery[f"attempts_{name}"] for name in ["used", "allowed", "total"]]
    assert counts == [3, 4, 3]
    assert delivery["next_attempt_at"] is None
    assert delivery["settled_at"] > delivery["created_at"]
    assert delivery["last_response"]["response_status_code"] == 200

    log = org.get(at(endpoint, "attempts"))["data"]
    assert log == delivery["attempts"]
    assert [row["response_status_code"] for row in log] == [200, 404, 500]
    expected = {
        "event_id": event["id"],
        "event_type": "order.created",
        "status": "failed",
        "url": receiver.url,
        "response_body": "down",
        "trigger": "automatic",
    }
    assert log[2].items() >= expected.items()
    assert log[2]["request_headers"].items() <= first.headers.items()
    assert "webhook-signature" in log[2]["request_headers"]


def test_attempts_and_deliveries_are_filtered_and_summed_up(org, receiver):
    receiver.answer(200, 500, 200, 200)
    endpoint = org.endpoint(receiver.url, policy=retries())
    statuses = ["delivered", "failed", "delivered", "delivered"]
    made = [org.delivery(endpoint, org.publish(), status=status) for status in statuses]

    def found(what, **query):
        ids = [delivery["event_id"] for delivery in made]
        return [
            ids.index(row["event_id"]) for row in org.rows(at(endpoint, what), limit=1, **query)
        ]

    for what in ["attempts", "deliveries"]:
        assert found(what) == [3, 2, 1, 0]
        assert found(what, status="failed") == [1]
        assert found(what, status="delivered") == [3, 2, 0]
    assert found("attempts", before=made[2]["attempts"][0]["attempted_at"]) == [1, 0]
    assert found("attempts", after=made[2]["attempts"][0]["attempted_at"]) == [3]
    assert found("deliveries", since=made[1]["created_at"], until=made[2]["created_at"]) == [2, 1]

    stats = org.get(at(endpoint, "stats"))
    assert (stats["sample_size"], stats["success_rate"]) == (4, 0.75)
    assert stats["counts"] == {"pending": 0, "retrying": 0, "delivered": 3, "failed": 1}
    assert stats["latency_ms"]["p50"] <= stats["latency_ms"]["p99"]


def test_one_event_has_a_retry_chain_for_each_endpoint(org, listener):
    receivers = [listener.receiver() for _ in range(3)]
    for failures, receiver in enumerate(receivers):
        receiver.answer(500, *[500] * failures, 200)
    endpoints = [org.endpoint(receiver.url, policy=retries(1, 1, 1)) for receiver in receivers]
    event = org.publish()
    used = [org.delivery(each, event, status="delivered")["attempts_used"] for each in endpoints]
    assert used == [len(receiver.requests) for receiver in receivers] == [2, 3, 4]


SUCCESSES = {
    "empty 200": lambda: Reply(200),
    "204": lambda: Reply(204),
    "299": lambda: Reply(299, "fine"),
    "NUL in the text": lambda: Reply(200, b"o\0k", TEXT),
    "sloppy headers": lambda: Reply(200, headers={"x-a ": "1\r\n folded", "set-cookie": "a=\1"}),
    "cut off mid-body": lambda: Reply(200, [b"par"], {"content-length": "1000"}),
    "endless body": lambda: Reply(200, endless(b"x" * 8192)),
    "body that outlasts the timeout": lambda: Reply(200, endless(b"x", pause=0.2)),
}


@pytest.mark.parametrize("case", SUCCESSES)
def test_a_2xx_status_line_is_a_success_whatever_follows(org, receiver, case):
    receiver.answer(SUCCESSES[case]())
    attempt = only_attempt(org, receiver.url, "delivered", timeout_seconds=3)
    assert "response_body" not in attempt
    assert len(receiver.requests) == 1


ERROR_BODIES = {
    "not UTF-8": (b"\x1f\x8b\x00\xff", {}, "\x1f\ufffd\x00\ufffd"),
    "NUL in the text": (b"n\0o", TEXT, "n\0o"),
    "character cut by the limit": ("x" * (KEPT - 1) + "é", TEXT, "x" * (KEPT - 1) + "\ufffd"),
    "5 MB": (b"x" * 5_000_000, TEXT, "x" * KEPT),
    "endless": (itertools.repeat(b"x" * 8192), TEXT, "x" * KEPT),
    "cut off": ([b"par"], {"content-length": "1000"}, "par"),
    "JSON": ("{}", {"content-type": "application/problem+json; charset=utf-8"}, "{}"),
    "XML": ("<a/>", {"content-type": "Application/XML"}, "<a/>"),
    "gzipped": (gzip.compress(b"down"), TEXT | {"content-encoding": "gzip"}, None),
    "an image": (b"GIF89a", {"content-type": "image/gif"}, None),
    "empty": (b"", TEXT, None),
}


@pytest.mark.parametrize("case", ERROR_BODIES)
def test_the_log_keeps_the_start_of_a_failures_text(org, receiver, case):
    body, headers, kept = ERROR_BODIES[case]
    receiver.answer(Reply(500, body, headers))
    attempt = only_attempt(org, receiver.url, "failed")
    assert (attempt["response_status_code"], attempt.get("response_body")) == (500, kept)
    assert len(receiver.requests) == 1


def test_reading_a_slow_error_body_stops_at_the_timeout(org, receiver):
    receiver.answer(Reply(500, endless(b"x", pause=0.2)))
    attempt = only_attempt(org, receiver.url, "failed", timeout_seconds=3)
    assert (attempt["response_status_code"], set(attempt["response_body"])) == (500, {"x"})


def test_a_redirect_is_a_failure_and_is_not_followed(org, receiver):
    receiver.answer(Reply(301, headers={"location": f"{receiver.url}/moved"}), 200)
    assert only_attempt(org, receiver.url, "failed")["response_status_code"] == 301
    assert [request.path for request in receiver.requests] == [""]


def test_no_answer_in_time_is_a_timeout(org, receiver):
    receiver.answer(Reply(200, delay=30))
    attempt = only_attempt(org, receiver.url, "failed", timeout_seconds=1)
    assert (attempt["failure_reason"], attempt["response_status_code"]) == ("timeout", None)
    assert attempt["response_duration_ms"] >= 1000
    assert attempt["error"] == "no answer within 1 s"


def test_a_closed_port_is_a_connection_failure(org, unreachable_url):
    attempt = only_attempt(org, unreachable_url, "failed")
    assert (attempt["failure_reason"], attempt["response_status_code"]) == ("connection", None)
    assert "connection was refused" in attempt["error"]


def test_retry_after_and_throttling_lengthen_the_wait(org, receiver):
    in_two_hours = format_datetime(datetime.now(UTC) + timedelta(hours=2), usegmt=True)
    cases = [
        (503, "3600", 3600),
        (503, "3600.0", 3600),
        (503, in_two_hours, 7200),
        (503, "9999999999", 86400),
        (503, "-1", 600),
        (503, "1e30", 600),
        (429, "1", 1800),
    ]

    def reply(request):
        status, retry_after, _ = cases[request.json()["data"]]
        return Reply(status, headers={"retry-after": retry_after})

    receiver.answer(reply)
    endpoint = org.endpoint(receiver.url, policy=retries(600, throttle_floor_seconds=1800))
    for number, (_, retry_after, expected) in enumerate(cases):
        delivery = org.delivery(endpoint, org.publish(data=number), status="retrying")
        times = delivery["next_attempt_at"], delivery["last_response"]["attempted_at"]
        due, attempted = map(datetime.fromisoformat, times)
        assert (due - attempted).total_seconds() == pytest.approx(expected, abs=120), retry_after


# The rest need a server with settings of its own. Both runtimes use the same sender.


def test_proxy_variables_are_ignored(tmp_path, ca, receiver, https_receiver):
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        env = dict.fromkeys(["http_proxy", "https_proxy", "all_proxy"], address) | {"no_proxy": ""}
        env |= {name.upper(): value for name, value in env.items()}
        with Server(tmp_path, "--extra-ca-file", tmp_path / "ca.pem", env=env) as server:
            for each in [receiver, https_receiver]:
                only_attempt(new_org(server), each.url, "delivered")
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


def test_loopback_cannot_be_saved_in_any_spelling_unless_allowed(tmp_path, listener):
    spellings = ["127.0.0.1", "[::ffff:127.0.0.1]", "2130706433", "0x7f.1", "LOCALHOST."]
    with Server(tmp_path, allow_loopback=False) as server:
        http = new_org(server).http
        for host in spellings:
            body = {"url": f"https://{host}:{listener.server_port}/", "events": ["*"]}
            refused(http.post("/v1/webhooks", json=body), 422, "url")


def test_the_address_is_checked_again_when_it_is_dialled(tmp_path, receiver):
    with Server(tmp_path) as server:
        org = new_org(server)
        endpoint = org.endpoint(receiver.url, policy=retries())
    with Server(tmp_path, allow_loopback=False) as server:
        org = Org(server, org.id)
        [attempt] = org.delivery(endpoint, org.publish(), status="failed")["attempts"]
        assert attempt["failure_reason"] == "address_refused"
        assert org.post(at(endpoint, "test"))["status"] == "failed"
    assert receiver.requests == []
