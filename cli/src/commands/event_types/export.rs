//! `hookferry event-types export`

use std::fs;
use std::path::PathBuf;

use hookferry_openapi::Document;

use super::catalogue;
use crate::failure::{Failure, Result};
use crate::output::{self, count};
use crate::session::Session;

#[derive(clap::Args)]
pub struct Export {
    /// Where to write it: as YAML if it ends in .yaml or .yml, and else as JSON [default: print it]
    file: Option<PathBuf>,
    /// Write YAML, whatever the file is called
    #[arg(long)]
    yaml: bool,
}

impl Export {
    pub async fn run(self, session: &Session) -> Result {
        let file = self.file.filter(|file| file != "-");
        let extension = file.as_ref().and_then(|file| file.extension()).unwrap_or_default();
        let as_yaml =
            self.yaml || ["yaml", "yml"].iter().any(|it| extension.eq_ignore_ascii_case(it));

        let entries = catalogue::read_all(&session.api).await?;
        let webhooks: Result<_> = entries.values().map(catalogue::as_webhook).collect();
        let document = Document::of(webhooks?);
        let text = if as_yaml { document.to_yaml() } else { document.to_json() };

        let Some(file) = file else { return output::payload(&text) };
        fs::write(&file, text).map_err(|error| {
            Failure::Unsuccessful(format!("cannot write {}: {error}", file.display()))
        })?;
        let written = count(entries.len() as u64, "event type");
        output::note(format_args!("Wrote {written} to {}.", file.display()));
        Ok(())
    }
}
