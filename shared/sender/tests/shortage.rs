//! A program of its own, because the limit on open files holds for a whole process.

use std::time::Duration;

use hookferry_domain::exchange::{NoAnswer, Outcome, Request};
use hookferry_domain::guard::AddressGuard;
use hookferry_ports::{Fault, Sender};
use hookferry_sender::HttpSender;
use rlimit::Resource;
use tokio::net::TcpSocket;

#[tokio::test]
async fn having_no_file_descriptor_is_our_fault_and_not_the_receivers() {
    let refusing = TcpSocket::new_v4().unwrap();
    refusing.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let port = refusing.local_addr().unwrap().port();
    let guard: AddressGuard = "127.0.0.1".parse().unwrap();
    let sender = HttpSender::new(guard, None, 8).unwrap();
    let send = |host| {
        let (url, timeout) = (format!("http://{host}:{port}/"), Duration::from_secs(30));
        sender.send(Request::post(url, Vec::new(), String::new(), timeout))
    };

    let (soft, hard) = Resource::NOFILE.get().unwrap();
    Resource::NOFILE.set(0, hard).unwrap();
    let starved = [send("127.0.0.1").await, send("localhost").await];
    Resource::NOFILE.set(soft, hard).unwrap();

    for outcome in starved {
        assert!(matches!(outcome, Err(Fault::Unavailable { .. })), "{outcome:?}");
    }
    assert_eq!(send("localhost").await.unwrap().outcome(), Outcome::NoAnswer(NoAnswer::Connection));
}
