//! `hookferry defaults`

use serde_json::{Value, json};

use super::policy::{PolicyFlags, print_policy};
use crate::api::{Call, Record};
use crate::failure::{Failure, Result};
use crate::output;
use crate::session::{Run, Session};

const PATH: &str = "operator/defaults";
const BRANDING: [&str; 4] = ["name", "logo_url", "accent_color", "support_url"];

#[derive(clap::Args)]
pub struct Defaults {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the branding, and the policy of an organization that has none of its own (the default)
    Show,
    /// Change what you name, and keep the rest
    Set(Set),
}

#[derive(clap::Args)]
struct Set {
    #[command(flatten)]
    policy: PolicyFlags,
    /// Your product's name, for the dashboard and the emails; '' for none
    #[arg(long)]
    name: Option<String>,
    /// The HTTPS address of your logo; '' for none
    #[arg(long, value_name = "URL")]
    logo_url: Option<String>,
    /// Such as '#0a66c2'; '' for none
    #[arg(long, value_name = "COLOR")]
    accent_color: Option<String>,
    /// Where customers get help, as https: or mailto:; '' for none
    #[arg(long, value_name = "URL")]
    support_url: Option<String>,
}

impl Run for Defaults {
    async fn run(self, session: &Session) -> Result {
        let call = match self.action.unwrap_or(Action::Show) {
            Action::Show => Call::get(PATH),
            Action::Set(set) => set.into_call(session).await?,
        };
        session.show(&session.api.fetch(call).await?, print_defaults)
    }
}

impl Set {
    async fn into_call(self, session: &Session) -> Result<Call> {
        let values = [self.name, self.logo_url, self.accent_color, self.support_url];
        let member = |(field, text): (&str, Option<String>)| {
            Some((field.to_owned(), json!(Some(text?).filter(|text| !text.is_empty()))))
        };
        let branding: Vec<(String, Value)> =
            BRANDING.into_iter().zip(values).filter_map(member).collect();
        if branding.is_empty() && !self.policy.are_given() {
            return Err(Failure::Usage("nothing to change; --help lists the settings".into()));
        }
        let put = session.api.edit(PATH.to_owned(), &["policy", "branding"]).await?;
        Ok(self.policy.add_to(put).members("branding", branding))
    }
}

fn print_defaults(defaults: &Record) -> Result {
    let branding: Record = defaults.get("branding")?;
    if BRANDING.iter().all(|field| branding.raw(field).is_none()) {
        output::line("No branding.")?;
    } else {
        output::fields(&branding, &BRANDING)?;
    }
    print_policy(defaults, "policy_in_force")
}
