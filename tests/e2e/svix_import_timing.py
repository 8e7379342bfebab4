r"""Times `hookferry import svix` into the embedded server, from a stand-in for Svix.

    HOOKFERRY_PROGRAM=target/release/hookferry target/tools/tests/bin/python \
        tests/e2e/svix_import_timing.py
"""

import tempfile
import time
from pathlib import Path

from harness import ROOT, Listener, Server
from harness.cli import Cli
from harness.svix_stand_in import TOKEN, StandIn, populate

APPLICATIONS = 2_000

with (
    tempfile.TemporaryDirectory(dir=ROOT / "target") as directory,
    Server(Path(directory)) as server,
    Listener() as listener,
):
    svix = StandIn(listener.receiver(), moody=True)
    populate(svix, APPLICATIONS)
    cli = Cli(server.url, server.operator_key)
    cli.env["SVIX_AUTH_TOKEN"] = TOKEN
    for run in ["first run", "second run"]:
        started = time.monotonic()
        summary = cli.text("import", "svix", "--from", svix.url).strip()
        print(f"{run}: {time.monotonic() - started:.1f} s. {summary}")
        print(f"  so far {len(svix.requests)} requests to Svix,", end=" ")
        print(f"{svix.throttled} throttled and {svix.failed} failed")
