//! `hookferry portal-link`

use hookferry_domain::KeyId;

use crate::api::Call;
use crate::failure::Result;
use crate::input::time::parse_seconds;
use crate::output;
use crate::session::{Run, Session};

#[derive(clap::Args)]
pub struct PortalLink {
    /// How long the link works [default: 1h]
    #[arg(long, value_name = "DURATION", value_parser = parse_seconds)]
    expires_in: Option<u64>,
    /// Let its holder look, and change nothing
    #[arg(long)]
    read_only: bool,
    /// Revoke the link with this id, instead of making one
    #[arg(long, value_name = "ID", conflicts_with_all = ["expires_in", "read_only"])]
    revoke: Option<KeyId>,
}

impl Run for PortalLink {
    async fn run(self, session: &Session) -> Result {
        if let Some(id) = self.revoke {
            let call = Call::delete(format!("portal-links/{id}"));
            return session.perform(call, format_args!("Revoked {id}.")).await;
        }
        let call = Call::post("portal-links")
            .optional("expires_in_seconds", self.expires_in)
            .field("read_only", self.read_only);
        session.show(&session.api.issue(call, "token").await?, |link| {
            // Only the link goes to standard output, so that `open $(…)` works.
            output::line(link.text("url"))?;
            let (expiry, id) = (link.text("expires_at"), link.text("id"));
            output::note(format_args!(
                "It works until {expiry}, or: hookferry portal-link --revoke {id}"
            ));
            Ok(())
        })
    }
}
