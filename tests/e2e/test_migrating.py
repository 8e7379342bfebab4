"""The migration guide's recipe, read from the guide itself."""

import re
import shlex

from harness import ROOT, Org, Server
from harness.cli import Cli


def test_the_key_and_the_client_of_the_guide_deliver_a_message(tmp_path, receiver):
    trial = (ROOT / "docs/migrating.md").read_text().partition("### 2.")[2].replace("\\\n", "")
    [command] = re.findall(r"^hookferry (keys create .*)", trial, re.MULTILINE)
    code = re.search(r"```python\n(.*?)```", trial, re.DOTALL)[1]
    with Server(tmp_path) as server:
        acme = Org(server, "acme")
        acme.configure()
        acme.endpoint(receiver.url)
        key = Cli(server.url, server.operator_key).json(*shlex.split(command))["key"]
        code = code.replace("hf_…", key).replace("https://hooks.example.com", server.url)
        assert f'server_url="{server.url}"' in code
        exec(code, {})
        assert receiver.wait()[0].json() == {"order": 1234}
