//! `hookferry keys` and `hookferry whoami`

use hookferry_domain::KeyId;
use hookferry_domain::access::Scope;

use crate::api::{Call, Paging};
use crate::failure::Result;
use crate::output::{Column, excerpt};
use crate::session::{Run, Session};

const COLUMNS: &[Column] = &[
    ("ID", |row| row.text("id")),
    ("NAME", |row| excerpt(&row.text("name"))),
    ("ORGANIZATION", |row| row.get("organization_id").unwrap_or_else(|_| "(all)".to_owned())),
    ("SCOPES", |row| row.text("scopes")),
    ("CREATED", |row| row.text("created_at")),
];

#[derive(clap::Args)]
pub struct Keys {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List API keys (the default)
    List(Paging),
    /// Create a key, and print it this once
    Create {
        /// What it is for
        #[arg(long)]
        name: Option<String>,
        /// What it may do [default: webhooks:read,webhooks:write]
        #[arg(long, value_name = "SCOPE,...", value_delimiter = ',')]
        #[arg(value_parser = Scope::ALL.map(Scope::as_str))]
        scopes: Vec<String>,
        /// Let it name any organization, as a producer's key does
        #[arg(long)]
        all_organizations: bool,
    },
    /// Revoke a key at once
    Revoke {
        /// The key's id (key_…), not the key itself
        id: KeyId,
    },
}

impl Run for Keys {
    async fn run(self, session: &Session) -> Result {
        match self.action.unwrap_or(Action::List(Paging::default())) {
            Action::List(paging) => {
                session.list(Call::get("api-keys"), paging, COLUMNS, "keys").await
            }
            Action::Create { name, scopes, all_organizations } => {
                let call = Call::post("api-keys")
                    .optional("name", name)
                    .list("scopes", &scopes)
                    .field("all_organizations", all_organizations);
                let key = session.api.issue(call, "key").await?;
                session.show_fields(&key, &["id", "name", "organization_id", "scopes", "key"])
            }
            Action::Revoke { id } => {
                session
                    .perform(Call::delete(format!("api-keys/{id}")), format_args!("Revoked {id}."))
                    .await
            }
        }
    }
}

#[derive(clap::Args)]
pub struct Whoami {}

impl Run for Whoami {
    async fn run(self, session: &Session) -> Result {
        let fields = ["operator", "all_organizations", "organization_id", "scopes", "expires_at"];
        session.show_fields(&session.api.fetch(Call::get("me")).await?, &fields)
    }
}
