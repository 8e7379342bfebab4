"""The receiver library's example, behind a real server."""

import base64
import contextlib
import json
import os
import sqlite3

import httpx
import pytest

from harness import HOOKFERRY, at, eventually, retries
from harness.cli import Running

EXAMPLE = HOOKFERRY.parent / "examples" / "sms_costs"
SECRET = "whsec_" + base64.b64encode(b"the example's test secret").decode()


def cost(amount, transaction=None, passthrough=None):
    components = {"transaction_amount": transaction, "passthrough_amount": passthrough}
    return {"amount": amount, "currency_code": "EUR", **components}


# Oldest first. As text, the first timestamp sorts after the next two. In binary floating point,
# 0.1 + 0.2 is not 0.3.
LIFE_OF_AN_SMS = [
    ("sms.accepted", "2026-01-31T09:30:00Z", cost("0.90000", transaction="0.90000")),
    ("sms.sent", "2026-01-31T09:30:00.25Z", cost("0.10000", transaction="0.10000")),
    ("sms.priced", "2026-01-31T09:30:00.500Z", cost("0.20000", passthrough="0.20000")),
    ("sms.delivered", "2026-01-31T09:30:02Z", None),
]


@pytest.fixture
def org(embedded, make_org):
    return make_org(embedded, policy=retries(*[1] * 20))


@pytest.fixture
def database(tmp_path):
    return tmp_path / "sms.db"


def example(database, secret=SECRET):
    return Running([EXAMPLE, database, "127.0.0.1:0"], {**os.environ, "WEBHOOK_SECRETS": secret})


def select(database, query):
    with contextlib.closing(sqlite3.connect(database)) as connection:
        return connection.execute(query).fetchall()


def settled_totals(database):
    waiting = "SELECT id FROM inbox WHERE outcome IS NULL"
    eventually(lambda: not select(database, waiting), what="the inbox to be worked off")
    return select(database, "SELECT sms_id, total, currency_code FROM messages")


def test_retries_in_reverse_order_and_repeats_give_the_exact_total(org, receiver, database):
    types = [event_type for event_type, _, _ in LIFE_OF_AN_SMS]
    tried, arrived = set(), []

    def lossy_network(request):
        """Lets the events through newest first, and loses the first answer to each."""
        event_type = request.json()["type"]
        if not set(types[types.index(event_type) + 1 :]) <= set(arrived):
            return 503
        signing = {name: text for name, text in request.headers.items() if "webhook-" in name}
        answer = httpx.post(url, content=request.body, headers=signing, trust_env=False)
        arrived.append(event_type)
        is_repeat = request.id in tried
        tried.add(request.id)
        return answer.status_code if is_repeat else 504

    with example(database) as running:
        url = running.announced_url()
        receiver.answer(lossy_network)
        endpoint = org.endpoint(receiver.url, secret=SECRET)
        for event_type, timestamp, stated in LIFE_OF_AN_SMS:
            org.publish(event_type, {"sms_id": "sms_1", "cost": stated}, timestamp=timestamp)
        org.listed(4, at(endpoint, "deliveries"), status="delivered")
        assert settled_totals(database) == [("sms_1", "0.30000", "EUR")]

    assert (len(arrived), list(dict.fromkeys(arrived))) == (8, types[::-1])
    assert len(select(database, "SELECT id FROM inbox")) == 4


def test_what_it_answered_for_survives_a_kill_and_a_bad_event_blocks_nothing(
    org, database, unreachable_url
):
    endpoint = org.endpoint(unreachable_url, signing="ed25519")
    for stated in [
        cost("0.1", transaction="0.1"),
        cost("?", passthrough="?"),
        cost("0.2", passthrough="0.2"),
    ]:
        with example(database, endpoint["public_key"]) as running:
            org.patch(at(endpoint), url=running.announced_url())
            event = org.publish("sms.priced", {"sms_id": "sms_1", "cost": stated})
            org.delivery(endpoint, event, status="delivered")

    with example(database):
        assert settled_totals(database) == [("sms_1", "0.3", "EUR")]
    ((body,),) = select(database, "SELECT body FROM inbox WHERE outcome LIKE 'set aside%'")
    assert json.loads(body)["data"]["cost"]["amount"] == "?"


def test_a_request_signed_with_another_secret_is_not_stored(org, database):
    with example(database) as running:
        result = org.post(at(org.endpoint(running.announced_url()), "test"))
    assert result["response_status_code"] == 401
    assert select(database, "SELECT id FROM inbox") == []
