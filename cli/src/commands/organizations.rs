//! `hookferry organizations`

use hookferry_domain::Name;
use serde_json::{Value, json};

use crate::api::{Call, Object, Paging, Record};
use crate::failure::Result;
use crate::input::{parse_organization, parse_pair, parse_policy_field, trimmed};
use crate::output::{self, Column, excerpt};
use crate::session::{Confirmation, Run, Session};

const COLUMNS: &[Column] = &[
    ("ID", |row| row.text("id")),
    ("NAME", |row| excerpt(&row.text("name"))),
    ("PRESET", |row| {
        row.get("policy").map(|policy: Record| policy.text("preset")).unwrap_or_default()
    }),
    ("OWNERS", |row| excerpt(&row.text("owner_emails"))),
];

/// What `set` sends back unless it is told otherwise. Only the operator key may send the last.
const SETTINGS: &[&str] =
    &["name", "external_id", "metadata", "owner_emails", "receives_operations", "policy"];

#[derive(clap::Args)]
pub struct Organizations {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List organizations (the default)
    List(Paging),
    /// Show an organization, with the policy in force
    Show {
        /// The organization's id or external id
        #[arg(value_parser = parse_organization)]
        id: Name,
    },
    /// Create an organization, or change the settings that you name and keep the rest
    #[command(visible_aliases = ["create", "update"])]
    Set(Set),
    /// Delete an organization, with its keys, endpoints and events
    Delete {
        /// The organization's id or external id
        #[arg(value_parser = parse_organization)]
        id: Name,
        #[command(flatten)]
        confirmation: Confirmation,
    },
}

#[derive(clap::Args)]
struct Set {
    /// Your own id for it, such as the customer's
    #[arg(value_parser = parse_organization)]
    id: Name,
    /// A name for people
    #[arg(long)]
    name: Option<String>,
    /// A second id, which can be changed and which every command accepts; '' for none
    #[arg(long, value_name = "ID")]
    external_id: Option<String>,
    /// Store a note of your own with it; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_pair)]
    metadata: Vec<(String, Value)>,
    /// Who is told about failing endpoints, in place of the present owners; '' for nobody
    #[arg(long, value_name = "EMAIL,...", value_delimiter = ',')]
    owners: Option<Vec<String>>,
    /// Start the policy afresh from this preset
    #[arg(long, value_parser = ["standard", "persistent", "brief"])]
    preset: Option<String>,
    /// Override a field of the policy, such as 'retry_delays_seconds=[5,60]'; repeatable
    #[arg(long, value_name = "FIELD=VALUE", value_parser = parse_policy_field)]
    policy: Vec<(String, Value)>,
    /// Whether it gets Hookferry's own events about all other organizations
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    receives_operations: Option<bool>,
}

impl Run for Organizations {
    async fn run(self, session: &Session) -> Result {
        let show = async |call| session.show(&session.api.fetch(call).await?, print_organization);
        match self.action.unwrap_or(Action::List(Paging::default())) {
            Action::List(paging) => {
                session.list(Call::get("organizations"), paging, COLUMNS, "organizations").await
            }
            Action::Show { id } => show(Call::get(format!("organizations/{id}"))).await,
            Action::Set(set) => {
                let is_operator: bool =
                    session.api.fetch(Call::get("me")).await?.get("operator")?;
                let kept = &SETTINGS[..SETTINGS.len() - usize::from(!is_operator)];
                let call = session.api.edit(format!("organizations/{}", set.id), kept).await?;
                let external_id = set.external_id.map(|id| Some(id).filter(|id| !id.is_empty()));
                let call = call
                    .optional("name", set.name)
                    .optional("external_id", external_id)
                    .members("metadata", set.metadata)
                    .optional("owner_emails", set.owners.as_deref().map(trimmed))
                    .optional("policy", set.preset.map(|preset| json!({ "preset": preset })))
                    .members("policy", set.policy)
                    .optional("receives_operations", set.receives_operations);
                show(call).await
            }
            Action::Delete { id, confirmation } => {
                confirmation.ask(format_args!("Delete the organization {id} and all its data?"))?;
                let call = Call::delete(format!("organizations/{id}"));
                session.perform(call, format_args!("Deleted {id}; its data is being erased.")).await
            }
        }
    }
}

fn print_organization(organization: &Record) -> Result {
    output::fields(
        organization,
        &[
            "id",
            "external_id",
            "name",
            "metadata",
            "owner_emails",
            "receives_operations",
            "created_at",
        ],
    )?;
    output::heading("Policy")?;
    let policy: Object = organization.get("policy")?;
    let values = policy.iter().map(|(field, json)| (field.as_str(), json.get().replace('"', "")));
    output::labelled(values)
}
