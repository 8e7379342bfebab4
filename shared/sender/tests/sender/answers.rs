//! What the sender makes of answers that are sloppy, compressed or missing.

use hookferry_domain::exchange::{Outcome, Reply};

use crate::loopback_sender;
use crate::receiver::{HANG_UP, Receiver};

fn answer(status: u16, header_lines: &str, body: &[u8]) -> Vec<u8> {
    let length = body.len();
    let head = format!("HTTP/1.1 {status} X\r\n{header_lines}content-length: {length}\r\n\r\n");
    [head.as_bytes(), body].concat()
}

async fn reply_to(answer: &[u8]) -> Reply {
    let receiver = Receiver::start(&[answer]).await;
    let reply = receiver.call(&loopback_sender(8)).await;
    assert_eq!(receiver.requests(), 1);
    reply
}

#[tokio::test]
async fn sloppy_headers_do_not_spoil_a_success() {
    for lines in [
        "X-A : 1\r\n",
        "X-A: 1\r\n  folded\r\n",
        "Set-Cookie: a=\x01\x7f\r\n",
        "no colon\r\n",
        ": no name\r\n",
        "X A(é): 1\r\n",
        "X-A: bare line feed\n",
        &"Set-Cookie: a=b\r\n".repeat(300),
    ] {
        let reply = reply_to(&answer(200, lines, b"")).await;
        assert_eq!(reply.outcome(), Outcome::Status(200), "{lines:?}: {reply:?}");
    }
}

#[tokio::test]
async fn a_compressed_body_is_dropped_and_a_plain_one_kept() {
    let gzipped = b"\x1f\x8b\x08\0\0\0\0\0\x02\x03\xcb\xcb\x07\0\xaf\x02\x53\x67\x02\0\0\0";
    for (lines, sent, kept) in [
        ("Content-Encoding: gzip\r\n", &gzipped[..], ""),
        ("", gzipped, ""),
        ("Content-Encoding: BR\r\n", b"\x8b\0\x80no\x03", ""),
        ("Content-Encoding: identity\r\n", b"no", "no"),
        ("Content-Encoding: UTF-8\r\n", b"no", "no"),
    ] {
        let reply = reply_to(&answer(500, lines, sent)).await;
        let fits = matches!(&reply, Reply::Answered { body, .. } if body == kept.as_bytes());
        assert!(fits, "{lines:?}: {reply:?}");
    }
}

#[tokio::test]
async fn a_missing_status_is_explained() {
    for (answer, words) in [
        (HANG_UP, "closed the connection without answering"),
        (b"SSH-2.0-OpenSSH\r\n", "not valid HTTP/1.1"),
    ] {
        let reply = reply_to(answer).await;
        let fits = matches!(&reply, Reply::Unanswered { detail, .. } if detail.contains(words));
        assert!(fits, "{reply:?}");
    }
}
