//! A receiver that answers with exact bytes, and counts its requests and connections.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use hookferry_domain::exchange::Reply;
use hookferry_ports::Sender;
use hookferry_sender::HttpSender;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

pub const OK: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";

/// In a script: close the connection instead of answering.
pub const HANG_UP: &[u8] = b"";

#[derive(Default)]
pub struct Receiver {
    url: String,
    script: Vec<Vec<u8>>,
    requests: AtomicUsize,
    accepted: AtomicUsize,
    closed: AtomicUsize,
}

impl Receiver {
    /// Gives the answers of `script` in turn. The last one repeats.
    pub async fn start(script: &[&[u8]]) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let script = script.iter().map(|answer| answer.to_vec()).collect();
        let receiver = Arc::new(Self { url, script, ..Self::default() });
        let serving = receiver.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                serving.accepted.fetch_add(1, SeqCst);
                tokio::spawn(serving.clone().serve(stream));
            }
        });
        receiver
    }

    async fn serve(self: Arc<Self>, stream: TcpStream) {
        let mut lines = BufReader::new(stream).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            if line.is_empty() {
                let turn = self.requests.fetch_add(1, SeqCst).min(self.script.len() - 1);
                let answer = &self.script[turn];
                if answer == HANG_UP || lines.get_mut().write_all(answer).await.is_err() {
                    break;
                }
            }
        }
        self.closed.fetch_add(1, SeqCst);
    }

    pub async fn call(&self, sender: &HttpSender) -> Reply {
        sender.send(crate::request(self.url.clone())).await.unwrap()
    }

    pub fn requests(&self) -> usize {
        self.requests.load(SeqCst)
    }

    pub fn connections(&self) -> usize {
        self.accepted.load(SeqCst)
    }

    pub fn open_connections(&self) -> usize {
        self.connections() - self.closed.load(SeqCst)
    }
}
