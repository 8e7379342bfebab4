//! Just enough of an SMTP server to take emails on loopback.

use std::io;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

/// An email's recipients and its data.
type Received = (Vec<String>, String);

pub struct SmtpServer {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

impl SmtpServer {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("smtp://{}", listener.local_addr().unwrap());
        let server = Self { url, received: Arc::default() };
        let received = server.received.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(converse(client, received.clone()));
            }
        });
        server
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}

async fn converse(mut client: TcpStream, received: Arc<Mutex<Vec<Received>>>) -> io::Result<()> {
    let (reader, mut writer) = client.split();
    let (mut lines, mut recipients) = (BufReader::new(reader).lines(), Vec::new());
    writer.write_all(b"220 ready\r\n").await?;
    while let Some(command) = lines.next_line().await? {
        if let Some(address) = command.strip_prefix("RCPT TO:") {
            recipients.push(address.trim_matches(['<', '>']).to_owned());
        } else if command == "DATA" {
            writer.write_all(b"354 go on\r\n").await?;
            let mut data = String::new();
            while let Some(line) = lines.next_line().await?.filter(|line| line != ".") {
                data.extend([line.strip_prefix('.').unwrap_or(&line), "\r\n"]);
            }
            received.lock().unwrap().push((std::mem::take(&mut recipients), data));
        }
        writer.write_all(b"250 ok\r\n").await?;
    }
    Ok(())
}
