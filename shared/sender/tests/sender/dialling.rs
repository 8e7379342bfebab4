//! The guard at the moment of dialling, with a fake resolver and listeners on loopback.

use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use hookferry_domain::exchange::{NoAnswer, Outcome, Request};
use hookferry_domain::guard::AddressGuard;
use hookferry_ports::{Fault, Sender};
use hookferry_sender::{HttpSender, Lookup};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::request;

const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
const REFUSED: Outcome = Outcome::NoAnswer(NoAnswer::AddressRefused);

/// Gives its answers in turn; `None` is a failed lookup.
struct Script(Mutex<Vec<Option<Vec<IpAddr>>>>);

#[async_trait]
impl Lookup for Script {
    async fn addresses(&self, _: &str) -> io::Result<Vec<IpAddr>> {
        self.0.lock().unwrap().remove(0).ok_or_else(|| io::Error::other("no such host"))
    }
}

fn sender(allowed: &str, answers: Vec<Option<Vec<IpAddr>>>) -> HttpSender {
    let lookup = Arc::new(Script(Mutex::new(answers)));
    HttpSender::new(allowed.parse().unwrap(), None, 8).unwrap().with_lookup(lookup)
}

/// Answers 204 in plain HTTP and closes. Returns its port, and its count of connections.
async fn listen() -> (u16, Arc<AtomicUsize>) {
    let listener = TcpListener::bind((LOOPBACK, 0)).await.unwrap();
    let (port, connections) =
        (listener.local_addr().unwrap().port(), Arc::new(AtomicUsize::new(0)));
    let counter = connections.clone();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            counter.fetch_add(1, Ordering::SeqCst);
            assert!(stream.read(&mut [0; 8192]).await.unwrap() > 0);
            stream
                .write_all(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n")
                .await
                .unwrap();
        }
    });
    (port, connections)
}

async fn post(sender: &HttpSender, url: String) -> Outcome {
    sender.send(request(url)).await.unwrap().outcome()
}

#[tokio::test]
async fn no_spelling_of_loopback_makes_a_connection() {
    let (port, connections) = listen().await;
    for host in ["127.0.0.1", "[::ffff:127.0.0.1]", "2130706433", "0x7f.1", "localhost"] {
        assert_eq!(
            post(&sender("", vec![]), format!("https://{host}:{port}/")).await,
            REFUSED,
            "{host}"
        );
    }
    assert_eq!(connections.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn a_name_that_resolves_to_loopback_makes_no_connection() {
    let (port, connections) = listen().await;
    let sender =
        sender("", vec![Some(vec![LOOPBACK, Ipv4Addr::LOCALHOST.to_ipv6_mapped().into()])]);
    assert_eq!(post(&sender, format!("https://receiver.test:{port}/")).await, REFUSED);
    assert_eq!(connections.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn a_name_is_judged_again_for_every_connection() {
    let (port, _) = listen().await;
    let sender = sender("127.0.0.1", vec![Some(vec![LOOPBACK]), Some(vec![[127, 0, 0, 2].into()])]);
    let url = format!("http://receiver.test:{port}/");
    assert_eq!(post(&sender, url.clone()).await, Outcome::Status(204));
    assert_eq!(post(&sender, url).await, REFUSED);
}

#[tokio::test]
async fn a_resolver_that_fails_once_fails_one_request() {
    let (port, _) = listen().await;
    let sender = sender("127.0.0.1", vec![None, Some(vec![LOOPBACK])]);
    let url = format!("http://receiver.test:{port}/");
    assert_eq!(post(&sender, url.clone()).await, Outcome::NoAnswer(NoAnswer::Dns));
    assert_eq!(post(&sender, url).await, Outcome::Status(204));
}

#[tokio::test]
async fn a_shortage_while_resolving_is_a_fault_of_ours() {
    struct Short(i32);

    #[async_trait]
    impl Lookup for Short {
        async fn addresses(&self, _: &str) -> io::Result<Vec<IpAddr>> {
            Err(io::Error::from_raw_os_error(self.0))
        }
    }

    for code in [libc::EMFILE, libc::ENFILE, libc::ENOMEM, libc::ENOBUFS, libc::EADDRNOTAVAIL] {
        let sender = sender("127.0.0.1", vec![]).with_lookup(Arc::new(Short(code)));
        let outcome = sender.send(request("http://receiver.test/".into())).await;
        assert!(matches!(outcome, Err(Fault::Unavailable { .. })), "{code}: {outcome:?}");
    }
}

#[tokio::test]
async fn a_server_that_does_not_speak_tls_is_a_tls_failure() {
    let (port, _) = listen().await;
    let outcome = post(&sender("127.0.0.1", vec![]), format!("https://127.0.0.1:{port}/")).await;
    assert_eq!(outcome, Outcome::NoAnswer(NoAnswer::Tls));
}

#[test]
fn an_extra_ca_that_is_no_certificate_is_refused_at_the_start() {
    for pem in
        ["", "not a certificate", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"]
    {
        assert!(
            HttpSender::new(AddressGuard::default(), Some(pem.as_bytes()), 8).is_err(),
            "{pem}"
        );
    }
}

/// Linux ignores attempts to connect to a listener whose backlog is full.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_dead_address_leaves_time_for_the_next() {
    let ((port, _), dead) = (listen().await, IpAddr::from([127, 0, 0, 2]));
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind((dead, port).into()).unwrap();
    let _full = (socket.listen(0).unwrap(), TcpStream::connect((dead, port)).await.unwrap());

    let sender = sender("127.0.0.0/8", vec![Some(vec![dead]), Some(vec![dead, LOOPBACK])]);
    let url = format!("http://receiver.test:{port}/");
    for (seconds, outcome) in [(1, Outcome::NoAnswer(NoAnswer::Timeout)), (4, Outcome::Status(204))]
    {
        let request = Request { timeout: Duration::from_secs(seconds), ..request(url.clone()) };
        assert_eq!(sender.send(request).await.unwrap().outcome(), outcome);
    }
}
