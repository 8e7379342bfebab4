//! What an import of the catalogue did, and what it could not do.

use std::collections::BTreeMap;
use std::fmt::Display;

use hookferry_openapi::LeftOut;
use serde::Serialize;
use serde_json::{Value, json};

use crate::failure::{Failure, Result};
use crate::output::{self, count};

#[derive(Default, Serialize)]
pub struct Report {
    dry_run: bool,
    created: Vec<String>,
    /// The fields that changed, by type.
    updated: BTreeMap<String, Vec<&'static str>>,
    unchanged: u64,
    left_out: Vec<Value>,
    skipped: Vec<Value>,
    #[serde(skip)]
    remarks: Vec<String>,
    #[serde(skip)]
    unenforced: u64,
}

impl Report {
    pub fn new(dry_run: bool) -> Self {
        Self { dry_run, ..Self::default() }
    }

    /// `changed` is `None` for a new type.
    pub fn saved(&mut self, name: String, changed: Option<Vec<&'static str>>, unenforced: bool) {
        self.unenforced += u64::from(unenforced);
        match changed {
            Some(fields) => _ = self.updated.insert(name, fields),
            None => self.created.push(name),
        }
    }

    pub fn unchanged(&mut self) {
        self.unchanged += 1;
    }

    pub fn left_out(&mut self, name: &str, parts: Vec<LeftOut>) {
        for LeftOut { part, reason } in parts {
            self.remarks.push(format!("{name}: left out {part}, because {reason}"));
            self.left_out.push(json!({"type": name, "part": part, "reason": reason}));
        }
    }

    /// `problem` names the webhook itself.
    pub fn skipped(&mut self, name: &str, problem: impl Display) {
        self.remarks.push(format!("skipped: {problem}"));
        self.skipped.push(json!({"type": name, "problem": problem.to_string()}));
    }

    pub fn print(&self, as_json: bool) -> Result {
        if as_json {
            return output::json_line(&serde_json::to_string(self)?);
        }
        for name in &self.created {
            output::line(format_args!("new      {name}"))?;
        }
        for (name, fields) in &self.updated {
            output::line(format_args!("changed  {name}: {}", fields.join(", ")))?;
        }
        self.remarks.iter().for_each(output::note);
        if self.unenforced > 0 {
            let schemas = count(self.unenforced, "new schema");
            output::note(format_args!("Not enforced: {schemas}. --enforce-schemas does that."));
        }
        let (new, changed, same) = (self.created.len(), self.updated.len(), self.unchanged);
        let caveat = if self.dry_run { " This was a dry run, and nothing was saved." } else { "" };
        output::line(format_args!("{new} new, {changed} changed, {same} unchanged.{caveat}"))
    }

    /// What is past a limit is no fault of the file's, but a webhook that cannot be read is.
    pub fn verdict(&self) -> Result {
        if self.skipped.is_empty() {
            return Ok(());
        }
        let skipped = count(self.skipped.len() as u64, "webhook");
        Err(Failure::Unsuccessful(format!("skipped {skipped}; mend the file and import it again")))
    }
}
