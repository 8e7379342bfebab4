"""Servers that others wrote, each on a free loopback port, as context managers."""

import contextlib
import json
import os
import signal
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .api import Json
from .paths import TOOLS
from .waiting import eventually


@dataclass(frozen=True)
class Outside:
    port: int
    output: Path

    def records(self) -> list[Json]:
        """The JSON lines that it has printed."""
        lines = self.output.read_text().splitlines()
        return [json.loads(line) for line in lines if line.startswith("{")]


@contextlib.contextmanager
def _serving(command: list[str | Path], output: Path, port_file: Path) -> Iterator[Outside]:
    """`port_file` is where it puts its port, on a first line."""

    def port() -> int | None:
        assert process.poll() is None, output.read_text()
        line, ended, _ = (port_file.read_text() if port_file.exists() else "").partition("\n")
        return int(line) if ended else None

    with output.open("w") as stream:
        process = subprocess.Popen(
            command, stdout=stream, stderr=stream, cwd=output.parent, start_new_session=True
        )
    try:
        yield Outside(eventually(port, what=f"{command[0]} to listen"), output)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def node_server(
    script: str, workdir: Path, *arguments: str | Path
) -> contextlib.AbstractContextManager[Outside]:
    """Runs a script in tests/e2e that prints its port, and then a JSON line for each request."""
    output = workdir / f"{script}.log"
    return _serving(["node", Path(__file__).parents[1] / script, *arguments], output, output)


def proxy(workdir: Path, login: str, port: int = 0) -> contextlib.AbstractContextManager[Outside]:
    """proxy.py. Its output has a line for each tunnel that has closed."""
    port_file = workdir / "proxy.port"
    port_file.unlink(missing_ok=True)
    command: list[str | Path] = [TOOLS / "proxy/bin/proxy", "--basic-auth", login]
    command += ["--hostname", "127.0.0.1", "--port", str(port), "--port-file", port_file]
    command += ["--num-acceptors", "1", "--num-workers", "1", "--data-dir", workdir]
    return _serving(command, workdir / "proxy.log", port_file)
