"""The OpenAPI description: the server keeps to it, and clients can be generated from it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from harness import TOOLS, Server, new_org, operator, retries

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


def test_schemathesis_finds_no_server_error_and_no_mismatch(tmp_path, receiver):
    with Server(tmp_path) as server:
        receiver.answer(500)
        org = new_org(server, policy=retries())
        endpoint, event = org.endpoint(receiver.url), org.publish()
        org.delivery(endpoint, event, status="failed")
        existing = {"webhook_id": endpoint["id"], "event_id": event["id"]}

        run = subprocess.run(
            [
                *(TOOLS / "tests/bin/schemathesis", "run", f"{server.url}/openapi.json"),
                *("--url", server.url, "--max-redirects", "0"),
                *("--header", f"Authorization: Bearer {server.operator_key}"),
                *("--header", f"X-Organization-Id: {org.id}"),
                *("--checks", ",".join(CHECKS), "--phases", "coverage,fuzzing"),
                *("--seed", os.environ.get("FUZZ_SEED", "1")),
                *("--max-examples", os.environ.get("FUZZ_EXAMPLES", "25")),
                *("--generation-database", "none", "--suppress-health-check", "all"),
            ],
            cwd=tmp_path,
            env={
                "SCHEMATHESIS_HOOKS": str(Path(__file__).parent / "harness/schemathesis_hooks.py"),
                "RECEIVER_URL": receiver.url,
                "EXISTING_IDS": json.dumps(existing),
                "ORGANIZATION": org.id,
            },
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, run.stdout + run.stderr
        assert {row["url"] for row in org.rows("/v1/webhooks")} == {receiver.url}
        assert len(receiver.requests) > 1, "no generated request got as far as sending"


def test_any_json_is_not_described_as_one_of_null_and_any_json(embedded):
    """A null would fit both, which `oneOf` forbids."""
    schemas = operator(embedded).get("/openapi.json")["components"]["schemas"]
    any_json = "#/components/schemas/RawJson"
    assert schemas["RawJson"] == {}
    assert not [
        (name, field)
        for name, schema in schemas.items()
        for field, value in schema.get("properties", {}).items()
        if any(choice.get("$ref") == any_json for choice in value.get("oneOf", []))
    ]


def test_types_from_openapi_typescript_can_express_a_match(tmp_path, embedded):
    package = Path(__file__).with_name("typed_client")
    (tmp_path / "api.json").write_text(operator(embedded).http.get("/openapi.json").text)
    shutil.copy(package / "usage.ts", tmp_path)
    for program, *arguments in [
        ["openapi-typescript", "api.json", "--output", "api.d.ts"],
        ["tsc", "--strict", "--noEmit", "--lib", "es2022", "usage.ts"],
    ]:
        command = [package / "node_modules/.bin" / program, *arguments]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr
