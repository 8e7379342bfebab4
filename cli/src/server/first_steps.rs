//! What `--dev` prints: commands that deliver a first webhook when pasted as they are.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::Request;
use hookferry_domain::endpoint::{Secret, Signing};
use hookferry_domain::links::PublicUrl;
use hookferry_embedded::Database;
use hookferry_ports::{Random, SystemRandom};
use tower::ServiceExt;

use super::Error;

const SECRET_SETTING: &str = "first_webhook_secret";
/// From the default of `hookferry listen` on.
const RECEIVER_PORTS: std::ops::Range<u16> = 8701..8800;

pub struct FirstSteps<'a> {
    pub database: &'a Database,
    pub app: &'a Router,
    pub server_url: &'a str,
    pub public_url: &'a PublicUrl,
    pub key: &'a str,
}

impl FirstSteps<'_> {
    pub async fn text(&self) -> Result<String, Error> {
        let Self { server_url, key, .. } = self;
        let (program, secret, port) = (program()?, self.secret().await?, free_port()?);
        let receiver_url = format!("http://127.0.0.1:{port}/first-webhook");
        let mut commands = vec![
            format!("export HOOKFERRY_URL={} HOOKFERRY_API_KEY={key}", quote(server_url)?),
            format!("{program} listen --port {port} --secret {secret} &"),
        ];
        if !self.has_endpoint(&receiver_url).await {
            commands.push(format!(
                "{program} endpoints create {receiver_url} --events '*' --secret {secret}"
            ));
        }
        commands.push(format!("{program} send order.created '{{\"id\":1}}'"));
        Ok(format!(
            "\nTo deliver a first webhook, paste this into another terminal:\n\n    {}\n\n\
             Dashboard: {}\n",
            commands.join("\n    "),
            self.public_url.portal(key),
        ))
    }

    /// The same at every start, so that it fits the endpoint that an earlier paste made.
    async fn secret(&self) -> Result<String, Error> {
        if let Some(secret) = self.database.setting(SECRET_SETTING)? {
            return Ok(secret);
        }
        let secret = Secret::new(Signing::Hmac, None, SystemRandom.key_material())?.reveal();
        self.database.save_setting(SECRET_SETTING, secret.clone()).await?;
        Ok(secret)
    }

    /// A second endpoint with that URL would make every webhook arrive twice.
    async fn has_endpoint(&self, url: &str) -> bool {
        let listed = async {
            let request = Request::get(format!("/v1/webhooks?url={url}"))
                .header("authorization", format!("Bearer {}", self.key));
            let response =
                self.app.clone().oneshot(request.body(Body::empty()).ok()?).await.ok()?;
            let body = to_bytes(response.into_body(), usize::MAX).await.ok()?;
            serde_json::from_slice::<serde_json::Value>(&body).ok()
        };
        listed.await.is_some_and(|page| page["data"][0].is_object())
    }
}

/// By its path, since after `cargo run` it is not on the `PATH`.
fn program() -> io::Result<String> {
    let path = std::env::current_exe()?;
    quote(&Path::to_string_lossy(&path))
}

fn quote(word: &str) -> io::Result<String> {
    shlex::try_quote(word).map(String::from).map_err(io::Error::other)
}

fn free_port() -> io::Result<u16> {
    let addresses: Vec<_> = RECEIVER_PORTS.map(|port| (Ipv4Addr::LOCALHOST, port).into()).collect();
    Ok(TcpListener::bind(addresses.as_slice())?.local_addr()?.port())
}
