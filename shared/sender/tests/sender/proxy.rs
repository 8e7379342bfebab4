//! What the proxy is asked for, and whose fault its answers are. `tests/e2e/test_network.py` has the
//! sender meet a packaged proxy.

use std::io;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use hookferry_domain::exchange::{NoAnswer, Outcome, Peer, Reply, Request};
use hookferry_ports::{Fault, Sender};
use hookferry_sender::{HttpSender, Lookup, Proxy};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use crate::request;

const URL: &str = "http://receiver.test:8080/hook";
const OPEN: &str = "HTTP/1.1 200 Connection established\r\n\r\n";
const ACCEPTED: &str = "HTTP/1.1 204 No Content\r\n\r\n";

struct ThreeAddresses;

#[async_trait]
impl Lookup for ThreeAddresses {
    async fn addresses(&self, _: &str) -> io::Result<Vec<IpAddr>> {
        Ok([[127, 9, 0, 1], [127, 0, 0, 2], [127, 0, 0, 3]].map(IpAddr::from).into())
    }
}

/// Sends through a proxy that connects to nothing, and answers each head with the next of `script`.
/// Returns the result, and the lines that the proxy read.
async fn through(script: &[&'static str], request: Request) -> (Result<Reply, Fault>, Vec<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proxy = format!("http://ada:p%40ss@{}", listener.local_addr().unwrap());
    let (heard, mut script) = (Arc::new(Mutex::new(Vec::new())), Vec::from(script).into_iter());
    let hearing = heard.clone();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let mut lines = BufReader::new(stream).lines();
            while let Ok(Some(line)) = lines.next_line().await {
                if !line.is_empty() {
                    hearing.lock().unwrap().push(line);
                } else if let Some(answer) = script.next() {
                    lines.get_mut().write_all(answer.as_bytes()).await.unwrap();
                } else {
                    break;
                }
            }
        }
    });
    let sender = HttpSender::new("127.0.0.0/24".parse().unwrap(), None, 8).unwrap();
    let sender = sender.with_lookup(Arc::new(ThreeAddresses)).with_proxy(proxy.parse().ok());
    let result = sender.send(request).await;
    (result, heard.lock().unwrap().clone())
}

fn asked_for(heard: &[String]) -> Vec<&str> {
    heard.iter().filter_map(|line| line.strip_prefix("CONNECT ")?.split(' ').next()).collect()
}

#[tokio::test]
async fn the_proxy_is_asked_for_each_allowed_address_and_never_for_the_name() {
    let bad_gateway = "HTTP/1.1 502 Bad Gateway\r\ncontent-length: 0\r\n\r\n";
    let (reply, heard) = through(&[bad_gateway, OPEN, ACCEPTED], request(URL.into())).await;
    assert_eq!(reply.unwrap().outcome(), Outcome::Status(204));
    assert_eq!(asked_for(&heard), ["127.0.0.2:8080", "127.0.0.3:8080"]);

    let (to_proxy, to_receiver) =
        heard.split_at(heard.iter().position(|line| line == "POST /hook HTTP/1.1").unwrap());
    assert!(to_proxy.contains(&"Proxy-Authorization: Basic YWRhOnBAc3M=".into()), "{heard:?}");
    assert!(to_receiver.contains(&"host: receiver.test:8080".into()), "{heard:?}");
    assert!(!to_receiver.concat().contains("YWRhOnBAc3M="));
}

#[tokio::test]
async fn an_address_that_the_guard_refuses_is_not_asked_for() {
    let url = "http://127.9.0.1:8080/";
    let (reply, heard) = through(&[OPEN, ACCEPTED], request(url.into())).await;
    assert_eq!(reply.unwrap().outcome(), Outcome::NoAnswer(NoAnswer::AddressRefused));
    assert_eq!(heard, [""; 0]);

    let operators = Request { peer: Peer::Aws, ..request(url.into()) };
    assert_eq!(asked_for(&through(&[OPEN, ACCEPTED], operators).await.1), ["127.9.0.1:8080"]);
}

#[tokio::test]
async fn a_proxy_that_hangs_up_or_refuses_its_password_is_our_fault() {
    let refusal = "HTTP/1.1 407 Proxy Authentication Required\r\ncontent-length: 0\r\n\r\n";
    for script in [&[][..], &[refusal], &["SSH-2.0\r\n\r\n"]] {
        let fault = through(script, request(URL.into())).await.0.unwrap_err();
        assert!(matches!(fault, Fault::Unavailable { service: "the egress proxy", .. }), "{fault}");
    }
}

#[test]
fn a_proxy_is_a_plain_http_address() {
    for text in ["proxy.test:3128", "https://proxy.test", "socks5://proxy.test", "http://a/b", ""] {
        assert!(text.parse::<Proxy>().is_err(), "{text}");
    }
}
