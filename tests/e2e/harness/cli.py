"""Runs the `hookferry` client, and other programs that print as they go."""

import json
import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Self

from .api import Json, Org
from .paths import HOOKFERRY
from .waiting import eventually

Argument = str | Path


class Running:
    """A program in the background, with the lines that it has printed. Killed on exit."""

    def __init__(self, command: Sequence[Argument], env: Mapping[str, str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, stderr=pipe)
        self.stdout: list[str] = []
        self.stderr: list[str] = []
        self._readers = [
            threading.Thread(target=_collect, args=pair, daemon=True)
            for pair in [(self.process.stdout, self.stdout), (self.process.stderr, self.stderr)]
        ]

    def write(self, text: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(text.encode())
        self.process.stdin.flush()

    def lines(self, count: int) -> list[str]:
        """Standard output, once it has at least `count` lines."""
        eventually(lambda: len(self.stdout) >= count, what=f"{count} lines of output")
        return list(self.stdout)

    def records(self, count: int) -> list[Json]:
        return [json.loads(line) for line in self.lines(count)]

    def announced_url(self) -> str:
        """The last word of the line in which it says where it listens."""

        def announcements() -> list[str]:
            return [line for line in self.stdout + self.stderr if line.startswith("Listening")]

        return eventually(announcements, what="the program to listen")[0].split()[-1]

    def __enter__(self) -> Self:
        for reader in self._readers:
            reader.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        for reader in self._readers:
            reader.join()
        self.process.__exit__(None, None, None)


class Cli:
    """The client, set up through its variables for the server at `url`."""

    def __init__(self, url: str, key: str = "hf_test", organization: str | None = None) -> None:
        inherited = {name: text for name, text in os.environ.items() if "HOOKFERRY" not in name}
        self.env = {**inherited, "HOOKFERRY_URL": url, "HOOKFERRY_API_KEY": key}
        if organization:
            self.env["HOOKFERRY_ORGANIZATION"] = organization

    @classmethod
    def of(cls, org: Org) -> Self:
        return cls(org.runtime.url, org.runtime.operator_key, org.id)

    def run(
        self, *arguments: Argument, stdin: bytes = b"", code: int = 0
    ) -> subprocess.CompletedProcess[str]:
        """Runs a command to its end, and checks its exit code."""
        command = [HOOKFERRY, *arguments]
        done = subprocess.run(
            command, env=self.env, input=stdin, capture_output=True, timeout=120, check=False
        )
        # Decoded here because text mode would translate line endings.
        stdout, stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == code, f"exit code {done.returncode}\n{stdout}{stderr}"
        return subprocess.CompletedProcess(command, code, stdout, stderr)

    def text(self, *arguments: Argument) -> str:
        return self.run(*arguments).stdout

    def error(self, *arguments: Argument, code: int = 1) -> str:
        return self.run(*arguments, code=code).stderr

    def json(self, *arguments: Argument) -> Json:
        return json.loads(self.text(*arguments, "--json"))

    def records(self, *arguments: Argument, stdin: bytes = b"", code: int = 0) -> list[Json]:
        """The lines of a command that prints JSON Lines."""
        stdout = self.run(*arguments, "--json", stdin=stdin, code=code).stdout
        return [json.loads(line) for line in stdout.splitlines()]

    def start(self, *arguments: Argument) -> Running:
        return Running([HOOKFERRY, *arguments], self.env)


def _collect(stream: IO[bytes], lines: list[str]) -> None:
    for line in stream:
        lines.append(line.decode().removesuffix("\n"))
