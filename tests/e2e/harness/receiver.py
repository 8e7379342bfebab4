"""A scriptable webhook receiver on loopback, which records requests as they came."""

import contextlib
import json
import secrets
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

import trustme

from .waiting import eventually


@dataclass(frozen=True)
class Request:
    method: str
    path: str  # what follows the receiver's `url`, query included, undecoded
    headers: dict[str, str]  # names in lower case
    body: bytes
    arrived: float  # by `time.time()`

    @property
    def id(self) -> str:
        return self.headers["webhook-id"]

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass(frozen=True)
class Reply:
    status: int = 200
    # Pieces are streamed, and the connection is then closed, whatever the headers promised.
    body: str | bytes | Iterable[bytes] = b""
    headers: Mapping[str, str] = field(default_factory=dict)
    delay: float = 0  # seconds before the status line


Step = int | Reply | Callable[[Request], int | Reply]


class Receiver:
    """One URL, and the paths below it, on a `Listener`. It answers 200 until told otherwise."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.requests: list[Request] = []
        self._script: list[Step] = [200]
        self._lock = threading.Lock()

    def answer(self, *script: Step) -> None:
        """Sets the next answers, in order. The last one repeats."""
        with self._lock:
            self._script = list(script)

    def wait(self, count: int = 1, timeout: float = 60) -> list[Request]:
        """Returns all requests so far, once there are at least `count`."""
        eventually(lambda: len(self.requests) >= count, timeout, f"{count} requests to {self.url}")
        return list(self.requests)

    def stays_at(self, count: int, seconds: float = 2) -> None:
        """Checks that no more than `count` requests come. A slow machine cannot make it fail."""
        time.sleep(seconds)
        assert len(self.requests) == count, self.requests

    def ids(self) -> list[str]:
        """The `webhook-id` of each request so far."""
        return [request.id for request in self.requests]

    def receive(self, request: Request) -> Reply:
        with self._lock:
            step = self._script.pop(0) if len(self._script) > 1 else self._script[0]
            self.requests.append(request)
        reply = step(request) if callable(step) else step
        return Reply(reply) if isinstance(reply, int) else reply


class Listener(ThreadingHTTPServer):
    """A loopback port that serves any number of receivers, as a context manager.

    Tests share one and each gets a path of its own, so that a late retry from one test can never
    reach a port that has since been given to something else.
    """

    request_queue_size = 1024

    def __init__(self, tls: trustme.LeafCert | ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if isinstance(tls, trustme.LeafCert):
            certificate, tls = tls, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(tls)
        if tls:
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.receivers: dict[str, Receiver] = {}

    def receiver(self) -> Receiver:
        prefix = f"/{secrets.token_hex(6)}"
        self.receivers[prefix] = Receiver(self.origin + prefix)
        return self.receivers[prefix]

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Listener

    def handle(self) -> None:
        # The sender is entitled to hang up: on a timeout, a long body or a bad certificate.
        with contextlib.suppress(OSError):
            super().handle()

    def do_POST(self) -> None:
        length = int(self.headers.get("content-length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionAbortedError
        for prefix, receiver in self.server.receivers.copy().items():
            if self.path.startswith(prefix):
                names = {name.lower() for name in self.headers}
                headers = {name: ", ".join(self.headers.get_all(name, [])) for name in names}
                path = self.path.removeprefix(prefix)
                self._send(
                    receiver.receive(Request(self.command, path, headers, body, time.time()))
                )
                return
        self._send(Reply(404))

    do_GET = do_PUT = do_PATCH = do_DELETE = do_POST

    def _send(self, reply: Reply) -> None:
        time.sleep(reply.delay)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        if isinstance(body, bytes):
            self.send_header("content-length", str(len(body)))
            body = [body]
        else:
            self.send_header("connection", "close")
        self.end_headers()
        for piece in body:
            self.wfile.write(piece)

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps the access log out of the tests' output."""
