"""What the end-to-end tests stand on: the two runtimes, an API client and a webhook receiver."""

from .api import Api, Json, Org, Runtime, at, from_now, held, new_org, operator, retries
from .errors import refused
from .paths import HOOKFERRY, ROOT, TOOLS
from .receiver import Listener, Receiver, Reply, Request
from .server import OPERATOR_KEY, Server
from .waiting import eventually

__all__ = [
    "HOOKFERRY",
    "OPERATOR_KEY",
    "ROOT",
    "TOOLS",
    "Api",
    "Json",
    "Listener",
    "Org",
    "Receiver",
    "Reply",
    "Request",
    "Runtime",
    "Server",
    "at",
    "eventually",
    "from_now",
    "held",
    "new_org",
    "operator",
    "refused",
    "retries",
]
