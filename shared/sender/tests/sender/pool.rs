//! Which connections are kept, and what happens when a kept one turns out to be closed.

use std::time::Duration;

use futures::future::join_all;
use hookferry_domain::exchange::{NoAnswer, Outcome};

use crate::loopback_sender;
use crate::receiver::{HANG_UP, OK, Receiver};

const DELIVERED: Outcome = Outcome::Status(200);
const CUT: Outcome = Outcome::NoAnswer(NoAnswer::Connection);

#[tokio::test]
async fn requests_in_turn_share_a_connection() {
    let (sender, receiver) = (loopback_sender(1), Receiver::start(&[OK]).await);
    for _ in 0..20 {
        assert_eq!(receiver.call(&sender).await.outcome(), DELIVERED);
    }
    assert_eq!(receiver.connections(), 1);
}

#[tokio::test]
async fn idle_connections_are_bounded_over_all_hosts() {
    let sender = loopback_sender(5);
    let receivers = join_all((0..20).map(|_| Receiver::start(&[OK]))).await;
    for receiver in &receivers {
        for reply in join_all((0..3).map(|_| receiver.call(&sender))).await {
            assert_eq!(reply.outcome(), DELIVERED);
        }
    }
    let open = || receivers.iter().map(|each| each.open_connections()).collect::<Vec<_>>();
    while open().iter().sum::<usize>() > 5 {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    // Had the connections merely timed out, the newest would be gone too.
    assert_eq!(open()[18..], [2, 3]);
}

#[tokio::test]
async fn a_kept_connection_that_closes_is_replaced_within_the_attempt() {
    let (sender, receiver) = (loopback_sender(8), Receiver::start(&[OK, OK, HANG_UP, OK]).await);
    join_all([receiver.call(&sender), receiver.call(&sender)]).await;
    assert_eq!(receiver.call(&sender).await.outcome(), DELIVERED);
    // The other kept connection may be as stale, so the repeat took a new one.
    assert_eq!((receiver.requests(), receiver.connections()), (4, 3));
}

#[tokio::test]
async fn a_request_is_repeated_once_and_only_after_a_kept_connection() {
    let last: &[u8] = b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n";
    for (script, requests) in [([OK, HANG_UP], 3), ([last, HANG_UP], 2), ([OK, b"garbage\r\n"], 2)]
    {
        let (sender, receiver) = (loopback_sender(8), Receiver::start(&script).await);
        assert!(receiver.call(&sender).await.outcome().is_success());
        assert_eq!(receiver.call(&sender).await.outcome(), CUT);
        assert_eq!(receiver.requests(), requests);
    }
}
