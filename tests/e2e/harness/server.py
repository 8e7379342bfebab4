"""The embedded runtime: a `hookferry serve` process that a test starts, kills and restarts."""

import email
import email.policy
import os
import selectors
import socket
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from .paths import HOOKFERRY
from .waiting import eventually

OPERATOR_KEY = "operator-key-for-tests-only-0123456789"
NOT_INHERITED = "HOOKFERRY", "AWS_", "OTEL_"


class Server:
    """A server on a free loopback port, with its data and output in `workdir`.

    As a context manager it starts on entry and is killed on exit. `flags` go to `serve`, and `env`
    is added to its environment. `open_files` is its `ulimit -n`. Each start takes a new port, so
    read `url` again after one.
    """

    def __init__(
        self,
        workdir: Path,
        *flags: str | Path,
        allow_loopback: bool = True,
        env: Mapping[str, str] | None = None,
        open_files: int | None = None,
    ) -> None:
        workdir.mkdir(parents=True, exist_ok=True)
        self.operator_key = OPERATOR_KEY
        self.data_dir = workdir / "data"
        self.stdout = workdir / "stdout"  # of the latest start
        self.stderr = workdir / "stderr"  # of all starts
        self.command: list[str | Path] = [HOOKFERRY, "serve", "--listen", "127.0.0.1:0"]
        self.command += ["--data-dir", self.data_dir]
        if allow_loopback:
            self.command += ["--allow-networks", "127.0.0.0/8"]
        self.command += flags
        if open_files:
            self.command[:0] = ["sh", "-c", f'ulimit -n {open_files} && exec "$@"', "sh"]
        self.env = {
            **{
                name: text
                for name, text in os.environ.items()
                if not name.startswith(NOT_INHERITED)
            },
            # No destination may reach AWS itself, and nothing can listen on port 0.
            "HOOKFERRY_DESTINATIONS_ENDPOINT_URL": "http://127.0.0.1:0",
            "HOOKFERRY_OPERATOR_KEY": OPERATOR_KEY,
            **(env or {}),
        }

    def start(self) -> None:
        """Starts the process and waits until it listens."""
        with self.stdout.open("w") as stdout, self.stderr.open("a") as stderr:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, env=self.env
            )
        try:
            self.url = eventually(self._announced_url, what="the server to listen")
        except BaseException:
            self.kill()
            raise

    def kill(self) -> None:
        """Ends the process with SIGKILL."""
        self.process.kill()
        self.process.wait()

    def stop(self) -> int:
        """Ends the process with SIGTERM and returns its exit code."""
        self.process.terminate()
        return self.process.wait(timeout=90)

    def restart(self) -> None:
        """Kills the process and starts another on the same data."""
        self.kill()
        self.start()

    def connect(self) -> socket.socket:
        """A bare connection, for what an HTTP client would not send."""
        address = urlsplit(self.url)
        return socket.create_connection((address.hostname, address.port or 80), timeout=60)

    def log(self) -> str:
        return self.stdout.read_text() + self.stderr.read_text()

    def emails(self) -> list[dict[str, Any]]:
        """The emails in the outbox, oldest first."""
        files = (self.data_dir / "outbox").glob("*.eml")
        return [parse_email(file.read_bytes()) for file in sorted(files, key=os.path.getmtime)]

    def _announced_url(self) -> str | None:
        if self.process.poll() is not None:
            raise RuntimeError(f"the server exited with {self.process.returncode}:\n{self.log()}")
        first_line, newline, _ = self.stdout.read_text().partition("\n")
        return first_line.removeprefix("Listening on ") if newline else None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


def answers(sockets: Iterable[socket.socket], timeout: float = 25) -> list[str]:
    """The start of each answer that has come, in lower case. Waits up to `timeout` for one."""
    with selectors.DefaultSelector() as selector:
        for sock in sockets:
            selector.register(sock, selectors.EVENT_READ, sock)
        return [key.data.recv(4096).decode().lower() for key, _ in selector.select(timeout)]


def parse_email(raw: bytes) -> dict[str, Any]:
    """Reads a MIME message into the shape of `Runtime.emails`."""
    message = email.message_from_bytes(raw, policy=email.policy.default)
    parts = {part.get_content_type(): part for part in message.walk()}
    return {
        "to": [address.addr_spec for address in message["to"].addresses],
        "subject": str(message["subject"]),
        "text": parts["text/plain"].get_content(),
        "html": parts["text/html"].get_content(),
    }
