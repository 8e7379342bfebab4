"""Times the import of GitHub's webhooks, which it fetches with npm, and checks their round trip.

Run it with target/tools/tests/bin/python. HOOKFERRY_PROGRAM chooses the binary.
"""

import json
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

from harness import Server
from harness.cli import Cli

PACKAGE = "@octokit/openapi-webhooks@12.1.0"
MEMBER = "package/generated/api.github.com.json"


def fetch(into: Path) -> Path:
    packed = subprocess.check_output(["npm", "pack", "--silent", PACKAGE], cwd=into, text=True)
    with tarfile.open(into / packed.strip()) as archive:
        member = archive.extractfile(MEMBER)
        assert member
        (into / "github.json").write_bytes(member.read())
    return into / "github.json"


with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch)) as server:
    cli, original = Cli(server.url, server.operator_key), fetch(Path(scratch))
    webhooks = len(json.loads(original.read_bytes())["webhooks"])
    began = time.monotonic()
    report = cli.json("event-types", "import", original)
    print(f"Imported {len(report['created'])} types in {time.monotonic() - began:.1f} s")
    assert len(report["created"]) == webhooks
    for part in report["left_out"]:
        print(f"  {part['type']}: without {part['part']}")

    for export in [Path(scratch, "export.json"), Path(scratch, "export.yaml")]:
        cli.run("event-types", "export", export)
        assert cli.json("event-types", "import", export)["unchanged"] == webhooks
    print("Importing either export changes nothing")
