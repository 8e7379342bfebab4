"""How the client treats a server's answers. A scripted listener plays the server."""

import json
import os
import subprocess

import pytest

from harness import HOOKFERRY, Reply
from harness.cli import Cli

ENDPOINT = "whk_" + "0" * 26
ACCEPTED = Reply(202, json.dumps({"id": "whe_" + "0" * 26, "delivery_count": 1}))


@pytest.fixture
def cli(receiver):
    return Cli(receiver.url + "/")


def answer(**body):
    return Reply(200, json.dumps(body))


def refusal(status, name="Refused", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply(status, json.dumps({"error": {"name": name, "message": "not now"}}), headers)


def test_a_busy_server_is_waited_for_and_asked_again_with_the_same_key(cli, receiver):
    busy = [refusal(503, retry_after="1"), refusal(429, retry_after="1")]
    receiver.answer(*busy, refusal(409, "RequestInProgress"), ACCEPTED)
    cli.run("send", "ping", "{}")

    first, second, third, _ = receiver.requests
    assert first.path == "/v1/events"
    assert second.arrived - first.arrived >= 1
    assert third.arrived - second.arrived >= 1
    assert len({request.headers["idempotency-key"] for request in receiver.requests}) == 1


@pytest.mark.parametrize(
    ("reply", "code", "message"),
    [
        (refusal(429, retry_after="7200"), 3, "try again in 7200 s"),
        (refusal(422), 1, "not now (HTTP 422)"),
        (Reply(301, headers={"location": "/moved"}), 1, "redirects to /moved"),
        (Reply(404, "<html>"), 1, "check HOOKFERRY_URL"),
        (Reply(200, "<html>"), 1, "check HOOKFERRY_URL"),
    ],
)
def test_what_a_retry_would_not_mend_is_reported_at_once(cli, receiver, reply, code, message):
    receiver.answer(reply)
    assert message in cli.error("send", "ping", "{}", code=code)
    assert len(receiver.requests) == 1


def test_only_the_events_that_the_server_could_not_store_are_sent_again(cli, receiver):
    accepted, unstored = (
        json.loads(ACCEPTED.body),
        json.loads(refusal(503, "ServiceUnavailable").body),
    )
    tried = []

    def fail_the_second_once(request):
        data = [event["data"] for event in request.json()["events"]]
        results = [unstored if n == 2 and n not in tried else accepted for n in data]
        tried.extend(data)
        return answer(data=results)

    receiver.answer(fail_the_second_once)
    lines = "".join(f'{{"type":"ping","data":{n}}}\n' for n in (1, 2, 3))
    assert cli.run("send", stdin=lines.encode()).stdout == "Accepted 3 events.\n"
    assert sorted(tried) == [1, 2, 2, 3]


def test_a_server_that_is_not_there_gives_exit_code_3(unreachable_url):
    assert "no answer from Hookferry" in Cli(unreachable_url).error("endpoints", code=3)


def test_wrong_usage_gives_exit_code_2_and_no_request(cli, receiver):
    assert "HOOKFERRY_API_KEY" in Cli(receiver.url, key="").error("endpoints", code=2)
    assert "is not an id" in cli.error("attempts", "../api-keys", code=2)
    assert "no offset" in cli.error("replay", ENDPOINT, "--since", "2026-01-31T09:30:00", code=2)
    assert "nothing to change" in cli.error("endpoints", "update", ENDPOINT, code=2)
    assert receiver.requests == []


def test_help_does_not_show_the_key(cli):
    assert "hf_test" not in cli.text("endpoints", "--help")


def test_a_list_goes_on_past_an_empty_page_and_says_when_there_is_more(cli, receiver):
    pages = [([{"id": 1}], "a"), ([], "b"), ([{"id": 2}, {"id": 3}], None)]
    replies = [answer(data=data, next_cursor=cursor) for data, cursor in pages]
    receiver.answer(*replies, *replies)

    assert cli.json("endpoints", "list", "--all") == [{"id": 1}, {"id": 2}, {"id": 3}]
    assert receiver.requests[2].path == "/v1/webhooks?limit=100&starting_after=b"
    limited = cli.run("endpoints", "list", "--limit", "2")
    assert len(limited.stdout.splitlines()) == 3
    assert "There are more" in limited.stderr


def test_replay_goes_on_past_the_cap_with_the_same_end(cli, receiver):
    since, middle, until = (f"2026-01-31T0{hour}:00:00.000Z" for hour in (1, 2, 3))
    replay = {"id": "whr_" + "0" * 26, "until": until, "skipped": 0}
    started = answer(**replay, status="queued", queued=0)
    capped = answer(**replay, status="finished", queued=10_000, since=since, next_since=middle)
    rest = answer(**replay, status="finished", queued=2_000, since=middle, next_since=None)
    receiver.answer(started, started, capped, started, rest)

    replays = cli.records("replay", ENDPOINT, "--since", since, "--skip-unattempted", "--wait")

    assert [replay["queued"] for replay in replays] == [10_000, 2_000]
    assert [request.json() for request in receiver.requests if request.method == "POST"] == [
        {"since": since, "include_unattempted": False},
        {"since": middle, "until": until, "include_unattempted": False},
    ]


def test_a_bulk_call_follows_its_cursor_and_reports_what_it_did_before_a_failure(cli, receiver):
    receiver.answer(
        answer(requeued=500, next_cursor="a"), answer(requeued=7, next_cursor="b"), refusal(403)
    )
    assert cli.records("dead-letters", "redeliver", code=1) == [{"requeued": 507}]
    assert [request.json().get("starting_after") for request in receiver.requests] == [
        None,
        "a",
        "b",
    ]
    assert len({request.headers["idempotency-key"] for request in receiver.requests}) == 3


def test_a_key_whose_first_answer_was_lost_is_not_passed_off_as_made(cli, receiver):
    receiver.answer(Reply(504), answer(id="key_1"))
    assert "key_1 was created, but" in cli.error("keys", "create")


@pytest.mark.parametrize("command", [["completions", "bash"], ["send", "ping", "{}"]])
def test_a_closed_pipe_ends_the_command_quietly(cli, receiver, command):
    receiver.answer(ACCEPTED)
    read_end, write_end = os.pipe()
    os.close(read_end)
    with os.fdopen(write_end, "wb") as closed:
        done = subprocess.run(
            [HOOKFERRY, *command], env=cli.env, stdout=closed, stderr=subprocess.PIPE, check=False
        )
    assert (done.returncode, done.stderr) == (141, b"")


def test_completions_are_a_script_that_bash_accepts(cli):
    script = cli.text("completions", "bash")
    assert "dead-letters" in script
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
