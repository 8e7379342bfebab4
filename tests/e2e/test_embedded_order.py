"""Order on the embedded runtime, while its process is killed again and again."""

import collections
import random
import threading

import httpx

from harness import Server, eventually, new_org, retries

EVENTS, KEYS, KILLS, BATCH = 20_000, 100, 20, 100


def test_twenty_kills_lose_and_reorder_none_of_twenty_thousand_events(tmp_path, receiver):
    dice = random.Random(1)
    with Server(tmp_path) as server:
        org = new_org(server, policy=retries(1, 1, 1, timeout_seconds=1))
        org.endpoint(receiver.url, delivery={"mode": "ordered"})

        def publish(first):
            """Whether the batch was acknowledged."""
            events = [
                {
                    "type": "load",
                    "data": number,
                    "ordering_key": f"key-{number // 10 % KEYS}",
                    "idempotency_key": f"event-{number}",
                }
                for number in range(first, first + BATCH)
            ]
            try:
                answer = org.http.post("/v1/events/batch", json={"events": events})
            except httpx.TransportError:
                return False
            return answer.status_code == 202 and all("id" in it for it in answer.json()["data"])

        for first in range(0, EVENTS, BATCH):
            if first % (EVENTS // KILLS) == EVENTS // KILLS // 2:
                # The kill falls into this publish, and among the deliveries of the earlier ones.
                killer = threading.Timer(dice.uniform(0, 0.1), server.kill)
                killer.start()
                acknowledged = publish(first)
                killer.join()
                server.start()
                if acknowledged:
                    continue
            assert publish(first)

        def all_have_arrived():
            return len(receiver.requests) >= EVENTS and len(set(receiver.ids())) == EVENTS

        eventually(all_have_arrived, 400, "every event to arrive")

    arrived = collections.defaultdict(list)
    for request in receiver.requests:
        seen = (int(request.headers["webhook-sequence"]), request.json()["data"])
        key = arrived[request.headers["webhook-ordering-key"]]
        if key[-1:] != [seen]:
            key.append(seen)
    for key in range(KEYS):
        published = [number for number in range(EVENTS) if number // 10 % KEYS == key]
        assert arrived[f"key-{key}"] == list(enumerate(published, 1))
