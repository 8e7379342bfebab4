"""A thin client for Hookferry's API. It knows nothing of which runtime it talks to."""

import contextlib
import secrets
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol

import httpx

from .waiting import eventually

Json = Any

# Without keep-alive, clients need no closing and never meet a connection that the server dropped.
_TRANSPORT = httpx.HTTPTransport(limits=httpx.Limits(max_keepalive_connections=0))


class Runtime(Protocol):
    """A running Hookferry: a `Server` or an `Emulator`."""

    @property
    def url(self) -> str: ...

    @property
    def operator_key(self) -> str: ...

    def emails(self) -> list[dict[str, Any]]:
        """Every email so far, with `to` (a list), `subject`, `text` and `html`."""


class Api:
    """Calls the API with one key.

    The verbs expect success and return the JSON answer. Their keywords are the query of a GET and
    the body of the others. `http` is the httpx client underneath, for everything else.
    """

    def __init__(self, runtime: Runtime, key: str | None, organization: str | None = None) -> None:
        self.runtime = runtime
        self.key = key
        self._headers = {"authorization": f"Bearer {key}"} if key else {}
        if organization:
            self._headers["x-organization-id"] = organization

    @property
    def http(self) -> httpx.Client:
        # Made anew each time, since a restarted server has a new port.
        return httpx.Client(
            base_url=self.runtime.url,
            headers=self._headers,
            timeout=60,
            transport=_TRANSPORT,
            trust_env=False,
        )

    def get(self, path: str, /, **query: Any) -> Json:
        return _json(self.http.get(path, params=query))

    def post(self, path: str, /, **body: Json) -> Json:
        return _json(self.http.post(path, json=body))

    def put(self, path: str, /, **body: Json) -> Json:
        return _json(self.http.put(path, json=body))

    def patch(self, path: str, /, **body: Json) -> Json:
        return _json(self.http.patch(path, json=body))

    def delete(self, path: str, /) -> Json:
        return _json(self.http.delete(path))

    def rows(self, path: str, /, **query: Any) -> Iterator[Json]:
        """Every row of a list, page after page."""
        while True:
            page = self.get(path, **query)
            yield from page["data"]
            if page["next_cursor"] is None:
                return
            query["starting_after"] = page["next_cursor"]


class Org(Api):
    """The operator key acting for one organization, with the steps that most tests take."""

    def __init__(self, runtime: Runtime, id: str) -> None:
        super().__init__(runtime, runtime.operator_key, id)
        self.id = id

    def configure(self, **settings: Json) -> Json:
        """Creates the organization, or replaces its settings."""
        return self.put(f"/v1/organizations/{self.id}", **settings)

    def with_key(self, **fields: Json) -> Api:
        """A client with a new API key of this organization."""
        return Api(self.runtime, self.post("/v1/api-keys", **fields)["key"])

    def endpoint(self, url: str, **fields: Json) -> Json:
        """Creates an endpoint, by default subscribed to everything."""
        return self.post("/v1/webhooks", **{"url": url, "events": ["*"], **fields})

    def publish(self, type: str = "order.created", data: Json = None, **fields: Json) -> Json:
        return self.post("/v1/events", type=type, data={} if data is None else data, **fields)

    def wait_for(self, path: str, /, **fields: Json) -> Json:
        """Returns the resource at `path` once it has these fields."""

        def probe() -> Json:
            found = self.get(path)
            assert {name: found.get(name) for name in fields} == fields, found
            return found

        return eventually(probe, what=f"{path} to have {fields}")

    def delivery(self, endpoint: Json, event: Json, **fields: Json) -> Json:
        """Returns the event's delivery to the endpoint once it has these fields."""
        return self.wait_for(at(endpoint, "deliveries", event["id"]), **fields)

    def listed(self, count: int, path: str, /, **query: Any) -> list[Json]:
        """Returns a list's rows once there are exactly `count`, which must not be zero."""

        def probe() -> list[Json]:
            rows = list(self.rows(path, **query))
            assert len(rows) == count, rows
            return rows

        return eventually(probe, what=f"{count} rows in {path}")

    def replay(self, endpoint: Json, **window: Json) -> Json:
        """Starts a replay and returns its record once it has finished."""
        replay = self.post(at(endpoint, "replay"), **window)
        return self.wait_for(at(endpoint, "replays", replay["id"]), status="finished")

    def backfill(self, endpoint: Json, **window: Json) -> Json:
        """Starts a backfill and returns its record once it has finished."""
        backfill = self.post(at(endpoint, "backfill"), **window)
        return self.wait_for(at(endpoint, "replays", backfill["id"]), status="finished")

    def cancel(self, route: str = "/v1/cancellations", /, **selection: Json) -> Json:
        """Starts a cancellation and returns its record once it has finished."""
        return self.wait_for(f"{route}/{self.post(route, **selection)['id']}", status="finished")

    def emails(self) -> list[dict[str, Any]]:
        """The emails to the owner that `new_org` gives an organization."""
        return [email for email in self.runtime.emails() if self.owner in email["to"]]

    @property
    def owner(self) -> str:
        return f"{self.id}@example.com"


def operator(runtime: Runtime) -> Api:
    """The operator key, naming no organization."""
    return Api(runtime, runtime.operator_key)


def new_org(runtime: Runtime, **settings: Json) -> Org:
    """Creates an organization with an id and an owner's address of its own."""
    org = Org(runtime, f"org-{secrets.token_hex(5)}")
    org.configure(**{"owner_emails": [org.owner], **settings})
    return org


@contextlib.contextmanager
def held(runtime: Runtime, **fields: Json) -> Iterator[Json]:
    """Holds everything, and releases it whatever happens: other tests share the runtime."""
    try:
        yield operator(runtime).put("/v1/operator/hold", **fields)
    finally:
        operator(runtime).delete("/v1/operator/hold")


def at(endpoint: Json, *below: str) -> str:
    """The path of an endpoint, or of something below it."""
    return "/".join(["/v1/webhooks", endpoint["id"], *below])


def retries(*delays: int, **policy: Json) -> Json:
    """A policy with exactly these waits between attempts. Without any, a failure is final."""
    exact = {"retry_delays_seconds": delays, "jitter": 0, "throttle_floor_seconds": 0}
    return {**exact, "timeout_seconds": 30, **policy}


def from_now(**offset: float) -> str:
    """An RFC 3339 time, offset by the keywords of `timedelta`."""
    return (datetime.now(UTC) + timedelta(**offset)).isoformat()


def _json(response: httpx.Response) -> Json:
    request = response.request
    assert response.is_success, f"{request.method} {request.url}: {response} {response.text}"
    return response.json() if response.content else None
