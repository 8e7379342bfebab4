//! The sender against listeners on loopback. `tests/e2e/test_tls.py` has it meet OpenSSL.

mod answers;
mod dialling;
mod pool;
mod proxy;
mod receiver;

use std::time::Duration;

use hookferry_domain::exchange::Request;
use hookferry_domain::guard::AddressGuard;
use hookferry_sender::HttpSender;

fn loopback_sender(max_idle_connections: usize) -> HttpSender {
    HttpSender::new(AddressGuard::default().with_loopback(), None, max_idle_connections).unwrap()
}

fn request(url: String) -> Request {
    Request::post(url, Vec::new(), String::new(), Duration::from_secs(30))
}
