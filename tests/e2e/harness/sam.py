"""The SAM command line, kept off the network, and the templates that it reads."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

import yaml

from .paths import ROOT, TOOLS

TEMPLATE = ROOT / "template.yaml"
REGION = "us-east-1"


def loopback_environment(endpoint: str) -> dict[str, str]:
    """Variables that point any AWS tool at `endpoint`, and away from a real account."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": REGION,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
    }


def sam(*arguments: str | Path, workdir: Path, endpoint: str) -> str:
    """Runs SAM in `workdir`, expects success and returns its output."""
    # A fresh time of the last check keeps SAM from asking PyPI for a newer version.
    (workdir / "metadata.json").write_text(json.dumps({"lastVersionCheck": time.time()}))
    tools = TOOLS / "sam" / "bin"
    environment = {
        **{name: text for name, text in os.environ.items() if not name.startswith("AWS_")},
        **loopback_environment(endpoint),
        "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        "SAM_CLI_TELEMETRY": "0",
        "SAM_CLI_POLL_DELAY": "0.5",
        "__SAM_CLI_APP_DIR": str(workdir),
    }
    done = subprocess.run(
        [tools / "sam", *arguments],
        cwd=workdir,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, f"sam {arguments[0]} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def load_template(path: Path = TEMPLATE) -> Any:
    """Reads a template, with short forms such as `!Sub x` spelled out as `{"Fn::Sub": x}`."""
    return yaml.load(path.read_text(), _TemplateLoader)


def resources(template: Any, kind: str) -> dict[str, Any]:
    """The template's resources of one type, by logical id."""
    return {name: found for name, found in template["Resources"].items() if found["Type"] == kind}


class _TemplateLoader(yaml.SafeLoader):
    def intrinsic(self, name: str, node: yaml.Node) -> dict[str, Any]:
        argument: Any
        if isinstance(node, yaml.SequenceNode):
            argument = self.construct_sequence(node, deep=True)
        else:
            argument = node.value.split(".", 1) if name == "GetAtt" else node.value
        return {name if name == "Ref" else f"Fn::{name}": argument}


_TemplateLoader.add_multi_constructor("!", _TemplateLoader.intrinsic)
