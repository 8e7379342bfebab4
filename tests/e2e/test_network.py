"""The egress proxy, against proxy.py, and HTTP/2, against Node's server."""

import contextlib

import pytest
from standardwebhooks import Webhook

from harness import Listener, Server, at, eventually, new_org, retries
from harness.cli import Cli
from harness.emulator import STACK
from harness.outside import node_server, proxy

LOGIN = "ada:p@ss"


def address(running):
    return f"http://ada:p%40ss@127.0.0.1:{running.port}"


def tunnelled(running, port):
    """Waits until a tunnel to the address has closed."""
    eventually(lambda: f"CONNECT 127.0.0.1:{port} " in running.output.read_text(), what="a tunnel")


@contextlib.contextmanager
def proxied(tmp_path, ca):
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    flags = "--extra-ca-file", tmp_path / "ca.pem", "--egress-proxy"
    with proxy(tmp_path, LOGIN) as running, Server(tmp_path, *flags, address(running)) as server:
        yield running, new_org(server)


@pytest.mark.parametrize("secure", [False, True])
def test_the_proxy_is_asked_for_the_address_and_the_receiver_for_the_name(tmp_path, ca, secure):
    certificate = ca.issue_cert("localhost") if secure else None
    with proxied(tmp_path, ca) as (running, org), Listener(certificate) as listener:
        receiver = listener.receiver()
        endpoint = org.endpoint(receiver.url.replace("127.0.0.1", "localhost") + "?a=1#b")
        org.delivery(endpoint, org.publish(), status="delivered")
        tunnelled(running, listener.server_port)
    [request] = receiver.requests
    assert (request.path, request.headers["host"]) == ("?a=1", f"localhost:{listener.server_port}")
    assert "proxy-authorization" not in request.headers
    Webhook(endpoint["secret"]).verify(request.body, request.headers)


def test_a_receiver_that_is_down_behind_the_proxy_fails_its_attempt(tmp_path, ca, unreachable_url):
    with proxied(tmp_path, ca) as (_, org):
        endpoint = org.endpoint(unreachable_url, policy=retries())
        [attempt] = org.delivery(endpoint, org.publish(), status="failed")["attempts"]
    assert attempt["failure_reason"] == "connection"
    assert "egress proxy" in attempt["error"]


def test_a_proxy_that_refuses_us_or_is_down_costs_no_attempt(tmp_path, receiver, unreachable_url):
    with proxy(tmp_path, LOGIN) as running:
        wrong = address(running).replace("ada", "bob")
        with Server(tmp_path, "--egress-proxy", wrong) as server:
            org = new_org(server)
            endpoint, event = org.endpoint(receiver.url, policy=retries()), org.publish()
            eventually(lambda: "407" in server.log(), what="a log line about the proxy")
            server.stop()

            server.command[-1] = unreachable_url.removesuffix("/hook")
            server.start()
            assert org.http.post(at(endpoint, "test")).status_code == 503
            assert receiver.requests == []
            server.stop()

            server.command[-1] = address(running)
            server.start()
            assert len(org.delivery(endpoint, event, status="delivered")["attempts"]) == 1
            assert "p%40ss" not in server.log()


def test_a_malformed_proxy_stops_the_start_and_is_not_quoted(tmp_path):
    flags = "--listen", "127.0.0.1:0", "--data-dir", tmp_path, "--egress-proxy"
    error = Cli("http://127.0.0.1:0").error("serve", *flags, "socks5://ada:hunter2@127.0.0.1:0")
    assert "--egress-proxy must be http://" in error
    assert "hunter2" not in error


def test_the_stacks_functions_use_the_proxy(aws, make_org, tmp_path):
    functions, name = aws.client("lambda"), {"FunctionName": f"{STACK}-api"}
    variables = functions.get_function_configuration(**name)["Environment"]["Variables"]

    def configure(url):
        changed = variables | {"HOOKFERRY_EGRESS_PROXY": url}
        functions.update_function_configuration(**name, Environment={"Variables": changed})
        functions.get_waiter("function_updated").wait(**name, WaiterConfig={"Delay": 0.2})

    assert variables["HOOKFERRY_EGRESS_PROXY"] == ""
    org = make_org(aws)
    with proxy(tmp_path, LOGIN) as running, Listener() as listener:
        configure(address(running))
        try:
            result = org.post(at(org.endpoint(listener.receiver().url), "test"))
        finally:
            configure("")
        assert result["status"] == "delivered"
        tunnelled(running, listener.server_port)


def check_http2(org, ca, tmp_path):
    ca.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "h2.pem")
    with node_server("http2_receiver.js", tmp_path, tmp_path / "h2.pem") as receiver:
        endpoint = org.endpoint(f"https://127.0.0.1:{receiver.port}/hook", policy=retries())
        for _ in range(5):
            org.delivery(endpoint, org.publish(), status="delivered")
    assert [request["httpVersion"] for request in receiver.records()] == ["2.0"] * 5
    for request in receiver.records():
        Webhook(endpoint["secret"]).verify(request["body"], request["headers"])


def test_a_receiver_that_speaks_only_http2_is_reached(org, ca, tmp_path):
    check_http2(org, ca, tmp_path)


def test_http2_goes_through_the_proxy(ca, tmp_path):
    with proxied(tmp_path, ca) as (_, org):
        check_http2(org, ca, tmp_path)
