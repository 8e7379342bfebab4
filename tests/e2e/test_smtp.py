"""Owners' emails through a real SMTP server: TLS, logging in, and refusals."""

import contextlib
import socket
import ssl

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from harness import Server, eventually, new_org, retries

OWNERS = ["gone@example.com", "here@example.com"]
SENT, NOT_SENT = "email sent", "email not sent"


class Relay:
    """Gives `replies` to the senders and recipients that they name, and takes all the rest."""

    def __init__(self, replies=None):
        self.replies = replies or {}
        self.delivered = []
        self.greeted_as = None

    async def handle_MAIL(self, server, session, envelope, address, options):
        envelope.mail_from, self.greeted_as = address, session.host_name
        return self.replies.get(address, "250 OK")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.replies:
            envelope.rcpt_tos.append(address)
        return self.replies.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.delivered += envelope.rcpt_tos
        return "250 OK"

    @contextlib.contextmanager
    def listening(self, **options):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        smtp = Controller(self, "127.0.0.1", port, server_hostname="localhost", **options)
        smtp.start()
        try:
            yield f"127.0.0.1:{port}"
        finally:
            smtp.stop()


def log_of_one_email(workdir, receiver, url, *flags):
    """Makes an endpoint of `OWNERS` fail, and returns the log once their email has been tried."""
    receiver.answer(500)
    with Server(workdir, "--smtp-url", url, "--mail-from", "hooks@example.com", *flags) as server:
        org = new_org(server, owner_emails=OWNERS, policy=retries())
        org.endpoint(receiver.url)
        org.publish()
        eventually(lambda: SENT in server.log() or NOT_SENT in server.log(), what="a try to mail")
        return server.log()


@pytest.mark.parametrize("trusted", [True, False])
@pytest.mark.parametrize(
    ("url", "option"),
    [
        ("smtps://{}", "ssl_context"),
        ("smtp://{}?tls=required", "tls_context"),
        ("smtp://{}?tls=opportunistic", "tls_context"),
    ],
)
def test_a_relay_is_trusted_if_its_ca_is_the_extra_one(
    tmp_path, receiver, ca, url, option, trusted
):
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    relay, tls = Relay(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    (ca if trusted else trustme.CA()).issue_cert("127.0.0.1").configure_cert(tls)
    with relay.listening(**{option: tls}) as address:
        flags = ["--extra-ca-file", tmp_path / "ca.pem"]
        log_of_one_email(tmp_path, receiver, url.format(address), *flags)
    assert relay.delivered == (OWNERS if trusted else [])


@pytest.mark.parametrize(("mode", "delivered"), [("required", []), ("opportunistic", OWNERS)])
def test_a_relay_without_tls_is_used_only_if_tls_is_optional(tmp_path, receiver, mode, delivered):
    relay = Relay()
    with relay.listening() as address:
        log_of_one_email(tmp_path, receiver, f"smtp://{address}?tls={mode}")
    assert relay.delivered == delivered


@pytest.mark.parametrize(("password", "delivered"), [("p%40ss+", OWNERS), ("wrong", [])])
def test_the_urls_userinfo_logs_in(tmp_path, receiver, password, delivered):
    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=tuple(given) == (b"me@example.com", b"p@ss+"), handled=False)

    relay = Relay()
    with relay.listening(authenticator=check, auth_require_tls=False) as address:
        log = log_of_one_email(tmp_path, receiver, f"smtp://me%40example.com:{password}@{address}")
    assert relay.delivered == delivered
    assert ("the email was refused" in log) == (not delivered)
    assert password not in log


@pytest.mark.parametrize("refused", [OWNERS[:1], OWNERS[1:], OWNERS])
def test_a_refused_owner_is_logged_and_given_up_and_the_others_get_the_email(
    tmp_path, receiver, refused
):
    relay = Relay(dict.fromkeys(refused, "550 5.1.1 no such user"))
    with relay.listening() as address:
        log = log_of_one_email(tmp_path, receiver, f"smtp://{address}")
    assert relay.delivered == [owner for owner in OWNERS if owner not in refused]
    assert [owner for owner in OWNERS if owner in log] == refused
    assert NOT_SENT not in log


@pytest.mark.parametrize(
    ("replies", "outcome"),
    [
        ({"hooks@example.com": "550 no"}, "the email was refused"),
        (dict.fromkeys(OWNERS, "550 5.7.1 Unable to relay"), "the email was refused"),
        (dict.fromkeys(OWNERS, "530 Authentication required"), "the email was refused"),
        ({OWNERS[1]: "451 4.3.0 try later"}, "unavailable"),
    ],
)
def test_an_email_stays_owed_after_any_other_refusal(tmp_path, receiver, replies, outcome):
    relay = Relay(replies)
    with relay.listening() as address:
        log = log_of_one_email(tmp_path, receiver, f"smtp://{address}")
    assert relay.delivered == []
    assert outcome in log


@pytest.mark.parametrize(("path", "name"), [("", "example.com"), ("/mx.example", "mx.example")])
def test_the_greeting_is_the_senders_domain_or_the_urls_path(tmp_path, receiver, path, name):
    relay = Relay()
    with relay.listening() as address:
        assert SENT in log_of_one_email(tmp_path, receiver, f"smtp://{address}{path}")
    assert relay.greeted_as == name
