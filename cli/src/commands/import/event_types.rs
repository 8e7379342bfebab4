//! Importing the catalogue.

use futures::{StreamExt, TryStreamExt, stream};
use hookferry_domain::Time;
use hookferry_domain::catalogue::CatalogueEntry;
use hookferry_domain::event::EventType;
use serde_json::{Value, json};

use super::{Importer, svix};
use crate::api::Call;
use crate::commands::event_types::catalogue;
use crate::failure::{Failure, Result};

const TYPES_AT_ONCE: usize = 8;

impl Importer<'_> {
    pub(super) async fn import_event_types(&self) -> Result {
        let query = [("include_archived", "true"), ("with_content", "true")];
        let types: Vec<svix::EventType> = self.svix.list("event-type", &query).await?;
        let import = async |theirs: svix::EventType| {
            let subject = format!("event type {}", theirs.name);
            self.report.contain(&subject, self.import_event_type(&subject, theirs).await)
        };
        stream::iter(types).map(Ok).try_for_each_concurrent(TYPES_AT_ONCE, import).await
    }

    async fn import_event_type(&self, subject: &str, theirs: svix::EventType) -> Result {
        let name = EventType::parse("its name", &theirs.name).map_err(Failure::unsuccessful)?;
        let path = catalogue::path(&name);
        let ours = self.api.find(Call::get(&path)).await?;

        let mut entry = CatalogueEntry::new(name, Time::EPOCH);
        if let Some(ours) = &ours {
            (entry.schema, entry.example) = (ours.get("schema")?, ours.get("example")?);
            entry.advisory = !ours.get::<bool>("enforce_schema")?;
        }
        let mut versions = Vec::from_iter(theirs.schemas.unwrap_or_default());
        versions.sort_by_key(|(version, _)| version.parse::<u64>().ok());
        if versions.len() > 1 {
            let problem = "Only the latest version of its schema was imported.";
            self.report.problem(subject, problem, "Publish the others in your own documentation.");
        }
        entry.describe_with(versions.pop().map(|(_, schema)| schema));
        if let Err(invalid) = entry.clone().checked() {
            let problem = format!("Imported without its schema: {invalid}");
            self.report.problem(subject, problem, "Change the schema in Svix, and import again.");
            entry.describe_with(None);
        }
        if theirs.feature_flag.is_some()
            || theirs.feature_flags.is_some_and(|flags| !flags.is_empty())
        {
            let problem = "It has feature flags, and here every organization sees it.";
            self.report.problem(
                subject,
                problem,
                "If it must stay hidden, delete it from the catalogue: it can still be published.",
            );
        }
        if theirs.group_name.is_some() {
            self.report.problem(
                subject,
                "Its group's name was left out.",
                "Nothing but the portal's order depends on it.",
            );
        }

        let wanted: [(&str, Value); 6] = [
            ("description", json!(Some(theirs.description).filter(|text| !text.is_empty()))),
            ("schema", json!(entry.schema)),
            ("example", json!(entry.example)),
            ("enforce_schema", json!(!entry.advisory)),
            ("deprecated", json!(theirs.deprecated == Some(true))),
            ("archived", json!(theirs.archived == Some(true))),
        ];
        let changed = ours.as_ref().map(|ours| ours.differing(&wanted));
        if changed.as_ref().is_none_or(|fields| !fields.is_empty()) {
            // As text, the schema keeps its author's order.
            let put = Call::put(path).fields(&wanted).field("schema", &entry.schema);
            self.write(ours.iter().try_fold(put.repeatable(), Call::if_still)?).await?;
        }
        match changed {
            Some(fields) => self.report.updated(subject, &fields),
            None => self.report.created(subject),
        }
        Ok(())
    }
}
