"""Svix's official SDKs, unchanged, on every route. Each runs as a program of its own."""

import json
import os
import secrets
import subprocess
import sys
from pathlib import Path

import pytest
from svix.webhooks import Webhook

from harness import TOOLS, Reply, operator

SECRET = "whsec_" + "c3ZpeC1jbGllbnRz" * 2
SCOPES = ["webhooks:read", "webhooks:write", "events:publish", "portal:create"]
HERE = Path(__file__).parent


@pytest.fixture
def producer_key(runtime):
    scopes = [*SCOPES, "organizations:manage"]
    key = operator(runtime).post("/v1/api-keys", scopes=scopes, all_organizations=True)
    yield key["key"]
    operator(runtime).delete(f"/v1/api-keys/{key['id']}")


@pytest.mark.parametrize("version", ["2.9.1", "1.99.1", "1.65.0", "npm"])
def test_an_sdk_drives_every_route(runtime, producer_key, listener, version):
    good, bad, late = listener.receiver(), listener.receiver(), listener.receiver()
    bad.answer(Reply(500, "broken"))
    given = {
        "url": runtime.url,
        "key": producer_key,
        "operator_key": runtime.operator_key,
        "name": f"acme-{secrets.token_hex(4)}",
        "good": good.url,
        "bad": bad.url,
        "late": late.url,
        "secret": SECRET,
        "version": version,
    }
    env = {name: text for name, text in os.environ.items() if not name.lower().endswith("_proxy")}
    if version.startswith("1."):
        [packages] = (TOOLS / f"svix-{version[:4]}").glob("lib/*/site-packages")
        env["PYTHONPATH"] = str(packages)
    python = [sys.executable, HERE / "svix_client.py"]
    command = ["node", HERE / "svix_client.js"] if version == "npm" else python
    subprocess.run(command, input=json.dumps(given), text=True, env=env, check=True)

    first, resent, example = good.requests
    assert first.body == resent.body == '{"z":1,"a":"é"}'.encode()
    assert [(request.id, request.body) for request in late.requests] == [(first.id, first.body)]
    assert (example.json(), first.headers["x-team"]) == ({"n": 1}, "a")
    only_svix = {name: text for name, text in first.headers.items() if name.startswith("svix-")}
    Webhook(SECRET).verify(first.body, only_svix)
