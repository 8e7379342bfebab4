"""Runs `sam build` for real, and sees its output deliver a webhook over HTTPS on the emulator.

    target/tools/tests/bin/python tests/e2e/check_sam_build.py

The release build takes too long for CI. Its output stays in .aws-sam/build.
"""

import tempfile
from pathlib import Path

import trustme
from standardwebhooks import Webhook

from harness import OPERATOR_KEY, ROOT, Listener, new_org
from harness.emulator import Emulator
from harness.sam import TEMPLATE, sam

BUILD = ROOT / ".aws-sam" / "build"


def deliver(workdir: Path) -> None:
    """The receiver fails once, so that a retry is part of it."""
    ca = trustme.CA()
    emulator = Emulator(
        workdir,
        operator_key=OPERATOR_KEY,
        extra_ca_pem=ca.cert_pem.bytes().decode(),
        portal_origins=[],
        binaries=BUILD,
    )
    with emulator, Listener(ca.issue_cert("127.0.0.1")) as listener:
        org, receiver = new_org(emulator), listener.receiver()
        receiver.answer(500, 200)
        endpoint = org.endpoint(receiver.url)
        event = org.publish()
        request = receiver.wait(2)[-1]
        Webhook(endpoint["secret"]).verify(request.body, request.headers)
        org.delivery(endpoint, event, status="delivered")
        print(f"Delivered {event['id']} on its second attempt, and its signature verifies.")


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        workdir = Path(directory)
        print("Building the functions for release.")
        arguments = "build", "--template-file", TEMPLATE, "--build-dir", BUILD
        sam(*arguments, workdir=workdir, endpoint="http://127.0.0.1:0")
        deliver(workdir)


if __name__ == "__main__":
    main()
