//! Importing an application as an organization that has its id.

use hookferry_domain::Name;
use hookferry_domain::organization::Profile;
use hookferry_domain::policy::PolicyChoice;
use serde_json::json;

use super::svix::Application;
use super::{Importer, differing};
use crate::api::Call;
use crate::failure::Result;

/// Svix's own, so that no slow receiver starts to fail.
const TIMEOUT_SECONDS: u32 = 15;

/// A record's id, and its uid if it has one.
pub fn named(id: impl std::fmt::Display, uid: Option<&String>) -> String {
    uid.map_or_else(|| id.to_string(), |uid| format!("{id} ({uid})"))
}

impl Importer<'_> {
    pub(super) async fn import_application(&self, theirs: &Application) -> Result {
        let subject = format!("application {}", named(&theirs.id, theirs.uid.as_ref()));
        let imported = async {
            let is_new = self.import_organization(&subject, theirs).await?;
            self.import_endpoints(&subject, &theirs.id, is_new).await
        };
        self.report.contain(&subject, imported.await)
    }

    /// Sets `transformations` in the organization's policy, and keeps all else.
    pub(super) async fn allow_transformations(&self, app: &Name) -> Result {
        let path = format!("organizations/{app}");
        // In a dry run a new organization is not there.
        let Some(ours) = self.api.find(Call::get(&path)).await? else { return Ok(()) };
        let policy: PolicyChoice = ours.get("policy")?;
        if policy.transformations == Some(true) {
            return Ok(());
        }
        let kept = ["name", "external_id", "metadata", "owner_emails", "receives_operations"];
        let put = kept.iter().fold(Call::put(path), |put, name| put.optional(name, ours.raw(name)));
        let policy = PolicyChoice { transformations: Some(true), ..policy };
        self.write(put.field("policy", policy).repeatable()).await
    }

    /// Says whether the organization is new.
    async fn import_organization(&self, subject: &str, theirs: &Application) -> Result<bool> {
        if let Some(rate) = theirs.throttle_rate.or(theirs.rate_limit) {
            let problem = format!("Its limit of {rate} messages a second was left out.");
            self.report.problem(subject, problem, "Set a limit on each of its endpoints instead.");
        }
        let path = format!("organizations/{}", theirs.id);
        let wanted = [
            ("name", json!(Some(&theirs.name).filter(|name| !name.is_empty()))),
            ("external_id", json!(theirs.uid)),
            ("metadata", json!(theirs.metadata)),
        ];
        let put = Call::put(&path).fields(&wanted).repeatable();
        let Some(ours) = self.api.find(Call::get(path)).await? else {
            let policy = Profile::for_svix_receivers().policy;
            let policy = PolicyChoice { timeout_seconds: Some(TIMEOUT_SECONDS), ..policy };
            self.write(put.field("policy", policy)).await?;
            self.report.created(subject);
            return Ok(true);
        };
        let changed = differing(&wanted, &ours);
        if !changed.is_empty() {
            let kept = ["owner_emails", "policy", "receives_operations"];
            self.write(kept.iter().fold(put, |put, name| put.optional(name, ours.raw(name))))
                .await?;
        }
        self.report.updated(subject, &changed);
        Ok(false)
    }
}
