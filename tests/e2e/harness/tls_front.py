"""Ends TLS in front of a loopback server, as an operator's load balancer would."""

import contextlib
import select
import socket
import socketserver
import ssl
import threading
from collections.abc import Iterator
from urllib.parse import urlsplit

import trustme


@contextlib.contextmanager
def tls_front(url: str, ca: trustme.CA) -> Iterator[str]:
    """Gives the HTTPS origin. Its host is `localhost`, which is another site than 127.0.0.1."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("localhost").configure_cert(context)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with (
                contextlib.suppress(OSError),
                context.wrap_socket(self.request, server_side=True) as browser,
                socket.create_connection(("127.0.0.1", urlsplit(url).port or 80)) as server,
            ):
                _relay(browser, server)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as front:
        front.daemon_threads = True
        threading.Thread(target=front.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"https://localhost:{front.server_address[1]}"
        finally:
            front.shutdown()


def _relay(browser: ssl.SSLSocket, server: socket.socket) -> None:
    while True:
        ready = [browser] if browser.pending() else select.select([browser, server], [], [])[0]
        for source in ready:
            if not (data := source.recv(65_536)):
                return
            (server if source is browser else browser).sendall(data)
