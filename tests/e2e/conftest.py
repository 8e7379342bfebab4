"""Fixtures shared by the end-to-end tests. A test that takes `org` runs on both runtimes."""

import socket

import pytest
import trustme

from harness import OPERATOR_KEY, Listener, Server, new_org


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keeps the emulator's tests on one worker, so that it starts once, and names them for `-k`."""
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if "aws" in item.fixturenames or parameters.get("runtime") == "aws":
            item.add_marker(pytest.mark.xdist_group("aws"))
            item.extra_keyword_matches.add("aws")


@pytest.fixture(scope="session")
def ca():
    """The certificate authority that both runtimes trust."""
    return trustme.CA()


@pytest.fixture(scope="session")
def portal_site():
    """A site that both runtimes let frame the dashboard. `.receiver()` gives a page on it."""
    with Listener() as site:
        yield site


@pytest.fixture(scope="session")
def portal_origin(portal_site):
    return portal_site.origin


@pytest.fixture(scope="session")
def embedded(tmp_path_factory, ca, portal_origin):
    workdir = tmp_path_factory.mktemp("embedded")
    ca_file = workdir / "ca.pem"
    ca.cert_pem.write_to_path(ca_file)
    with Server(workdir, "--extra-ca-file", ca_file, "--portal-origins", portal_origin) as server:
        yield server


@pytest.fixture(scope="session")
def aws(tmp_path_factory, ca, portal_origin):
    from harness.emulator import Emulator

    with Emulator(
        tmp_path_factory.mktemp("aws"),
        operator_key=OPERATOR_KEY,
        extra_ca_pem=ca.cert_pem.bytes().decode(),
        portal_origins=[portal_origin],
    ) as emulator:
        yield emulator


@pytest.fixture(scope="session", params=["embedded", "aws"])
def runtime(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def make_org():
    """`make_org(runtime, **settings)` is `new_org`, but deletes the organization afterwards."""
    made = []

    def make(runtime, **settings):
        made.append(new_org(runtime, **settings))
        return made[-1]

    yield make
    for org in made:
        assert org.http.delete(f"/v1/organizations/{org.id}").status_code in (202, 404)


@pytest.fixture
def org(runtime, make_org):
    return make_org(runtime)


@pytest.fixture(scope="session")
def empty_org(runtime):
    """An organization for requests that must be refused, and so leave it as empty as it was."""
    return new_org(runtime)


@pytest.fixture(scope="session")
def listener():
    """`listener.receiver()` gives a further receiver."""
    with Listener() as listener:
        yield listener


@pytest.fixture
def receiver(listener):
    return listener.receiver()


@pytest.fixture(scope="session")
def https_listener(ca):
    with Listener(ca.issue_cert("127.0.0.1")) as listener:
        yield listener


@pytest.fixture
def https_receiver(https_listener):
    return https_listener.receiver()


@pytest.fixture(scope="session")
def unreachable_url():
    """A loopback port that refuses connections, held so that nothing else can take it."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}/hook"
