"""The embedded server under kills, signals, a full disk and too much load."""

import collections
import contextlib
import http.client
import json
import random
import resource
import sys
import threading
import time

import pytest

from harness import Org, Reply, Server, at, eventually, new_org, operator, retries
from harness.server import answers


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as server:
        yield server


@pytest.fixture
def held(receiver):
    """Keeps the receiver's answers back until the event is set."""
    release = threading.Event()
    receiver.answer(lambda _: 200 if release.wait(120) else 500)
    yield release
    release.set()


@contextlib.contextmanager
def publishing(org, accepted, producers=4):
    """Publishes without pause, adding ids to `accepted`, until the block has ended the server."""
    headers = {"authorization": f"Bearer {org.key}", "x-organization-id": org.id}

    def publish(sock):
        connection = http.client.HTTPConnection("localhost")
        # It must never reconnect: a dead server's port may be someone else's by then.
        connection.sock, connection.auto_open = sock, False
        with sock, contextlib.suppress(OSError, http.client.HTTPException):
            while True:
                connection.request("POST", "/v1/events", '{"type":"load","data":{}}', headers)
                response = connection.getresponse()
                answer = json.loads(response.read())
                if response.status == 202:
                    accepted.append(answer["id"])

    sockets = [org.runtime.connect() for _ in range(producers)]
    threads = [threading.Thread(target=publish, args=(sock,), daemon=True) for sock in sockets]
    before = len(accepted)
    for thread in threads:
        thread.start()
    eventually(lambda: len(accepted) >= before + 20, what="the load to be under way")
    yield
    for thread in threads:
        thread.join()


def all_arrive(receiver, ids):
    eventually(lambda: set(ids) <= set(receiver.ids()), 120, "every accepted event to arrive")


def assert_unavailable(response):
    assert response.status_code == 503, response.text
    assert response.json()["error"]["type"] == "service_unavailable_error"
    assert int(response.headers["retry-after"]) >= 1


def test_twenty_kills_under_load_lose_no_accepted_event(server, receiver):
    org = new_org(server, policy=retries(1, 1, 1, timeout_seconds=3))
    endpoint = org.endpoint(receiver.url)
    receiver.answer(Reply(delay=0.02))
    accepted, pauses = [], random.Random(4)
    for _ in range(20):
        with publishing(org, accepted):
            time.sleep(pauses.uniform(0, 0.15))
            server.kill()
        server.start()

    all_arrive(receiver, accepted)

    def all_recorded():
        rows = org.rows(at(endpoint, "deliveries"), limit=100)
        return set(accepted) <= {row["event_id"] for row in rows if row["status"] == "delivered"}

    eventually(all_recorded, what="every delivery to be recorded")
    assert max(collections.Counter(receiver.ids()).values()) > 1, "no kill hit a running attempt"


def test_an_interrupted_delivery_resumes_within_the_timeout_and_ten_seconds(server, receiver, held):
    org = new_org(server, policy=retries(timeout_seconds=5))
    endpoint = org.endpoint(receiver.url)
    event = org.publish()
    receiver.wait(1)
    server.restart()
    restarted = time.time()
    held.set()

    again = receiver.wait(2)[1]
    assert again.id == event["id"]
    assert again.arrived - restarted < 5 + 10
    org.delivery(endpoint, event, status="delivered")


def test_sigterm_refuses_new_work_and_lets_running_deliveries_end(server, receiver, held):
    org = new_org(server, policy=retries())
    endpoint = org.endpoint(receiver.url)
    event = org.publish()
    receiver.wait(1)

    server.process.terminate()
    eventually(lambda: org.http.get("/readyz").status_code == 503, what="the drain to begin")
    assert_unavailable(org.http.post("/v1/events", json={"type": "late", "data": 1}))
    assert org.http.get("/healthz").status_code == 200
    held.set()
    assert server.process.wait(timeout=60) == 0

    server.start()
    assert org.get(at(endpoint, "deliveries", event["id"]))["status"] == "delivered"
    receiver.stays_at(1, seconds=1)


def test_sigterm_under_load_loses_nothing_and_repeats_nothing(server, receiver):
    org = new_org(server, policy=retries())
    org.endpoint(receiver.url)
    receiver.answer(Reply(delay=0.05))
    accepted = []
    with publishing(org, accepted):
        assert server.stop() == 0
    server.start()

    all_arrive(receiver, accepted)
    assert sorted(receiver.ids()) == sorted(accepted)


def test_a_second_signal_stops_at_once(server, receiver, held):
    org = new_org(server, policy=retries())
    org.endpoint(receiver.url)
    org.publish()
    receiver.wait(1)
    server.process.terminate()
    eventually(lambda: "signal again" in server.log(), what="the drain to begin")
    assert server.stop() == 1
    assert "resume at the next start" in server.log()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit a running process")
def test_on_a_full_disk_it_answers_503_stops_sending_and_recovers(server, receiver):
    org = new_org(server, policy=retries(*[1] * 20, timeout_seconds=2))
    endpoint = org.endpoint(receiver.url)
    receiver.answer(500)
    accepted = [org.publish()["id"]]
    receiver.wait(2)

    # Writes past this size fail as they do on a full disk, and setting it needs no privilege.
    unlimited = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1 << 20, unlimited[1]))
    large = {"type": "large", "data": "x" * 100_000}
    while (response := org.http.post("/v1/events", json=large)).status_code == 202:
        accepted.append(response.json()["id"])
    assert_unavailable(response)
    assert_unavailable(org.http.get("/readyz"))
    assert_unavailable(org.http.post("/v1/events", json={"type": "small", "data": 1}))
    assert "hookferry_storage_writable 0" in operator(server).http.get("/metrics").text
    assert org.get(at(endpoint))["id"] == endpoint["id"]
    time.sleep(2)  # the timeout of what was already on its way
    receiver.stays_at(len(receiver.requests), seconds=3)

    receiver.answer(200)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)
    eventually(lambda: org.http.get("/readyz").status_code == 200, what="the server to recover")
    for event_id in [*accepted, org.publish()["id"]]:
        org.delivery(endpoint, {"id": event_id}, status="delivered")


def begin_publish(server, framing, body=b""):
    """A connection on which a publish has been sent as far as `body` goes."""
    sock = server.connect()
    head = f"POST /v1/events HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {server.operator_key}\r\n"
    sock.sendall(f"{head}{framing}\r\n\r\n".encode() + body)
    return sock


@pytest.mark.parametrize(
    ("requests", "framing", "body"),
    [
        pytest.param(600, "content-length: 100", b"{", id="many requests"),
        pytest.param(6, "content-length: 2000000", b" " * 1_999_999, id="large bodies"),
        pytest.param(
            6, "transfer-encoding: chunked", b"1f0000\r\n" + b" " * 2_000_000, id="chunked bodies"
        ),
    ],
)
def test_overload_is_refused_with_retry_after_until_it_passes(server, requests, framing, body):
    api = operator(server)
    with contextlib.ExitStack() as stack:
        begun = [stack.enter_context(begin_publish(server, framing, body)) for _ in range(requests)]
        answer = answers(begun)[0]
        assert answer.startswith("http/1.1 503")
        assert "retry-after: " in answer
        assert "connection: close" in answer
        assert api.http.get("/healthz").status_code == 200

    event = {"type": "after", "data": "x" * 200_000}
    eventually(lambda: api.http.post("/v1/events", json=event).status_code == 202)


def test_a_request_is_carried_through_even_if_its_client_hangs_up(server, receiver):
    Org(server, "default").endpoint(receiver.url)
    body = b'{"type":"unwatched","data":1}'
    for _ in range(30):
        begin_publish(server, f"content-length: {len(body)}", body).close()
    assert len({request.id for request in receiver.wait(30)}) == 30


def test_clients_that_stall_are_dropped(server):
    with server.connect() as in_headers, begin_publish(server, "content-length: 9") as in_body:
        in_headers.sendall(b"POST /v1/events HTTP/1.1\r\nhost")
        assert in_headers.recv(4096) == b""
        assert in_body.recv(4096).startswith(b"HTTP/1.1 503")
