//! What an import changed, and what it could not carry over.

use std::cell::{Cell, RefCell};
use std::fmt::Display;

use serde::Serialize;
use serde_json::json;

use crate::failure::{Failure, Result};
use crate::output::{self, count};

#[derive(Default)]
pub struct Report {
    pub dry_run: bool,
    changes: RefCell<Vec<Change>>,
    unchanged: Cell<u64>,
    problems: RefCell<Vec<Problem>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Change {
    subject: String,
    action: &'static str,
    fields: Vec<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Problem {
    subject: String,
    problem: String,
    remedy: String,
}

impl Report {
    pub fn new(dry_run: bool) -> Self {
        Self { dry_run, ..Self::default() }
    }

    pub fn created(&self, subject: &str) {
        self.change(subject, "create", &[]);
    }

    pub fn deleted(&self, subject: &str) {
        self.change(subject, "delete", &[]);
    }

    /// Without `fields`, it was as it should be.
    pub fn updated(&self, subject: &str, fields: &[&str]) {
        match fields {
            [] => self.unchanged.update(|count| count + 1),
            _ => self.change(subject, "update", fields),
        }
    }

    fn change(&self, subject: &str, action: &'static str, fields: &[&str]) {
        let fields = fields.iter().map(|&field| field.to_owned()).collect();
        self.changes.borrow_mut().push(Change { subject: subject.to_owned(), action, fields });
    }

    pub fn problem(&self, subject: &str, problem: impl Display, remedy: impl Display) {
        let (problem, remedy) = (problem.to_string(), remedy.to_string());
        self.problems.borrow_mut().push(Problem { subject: subject.to_owned(), problem, remedy });
    }

    /// Notes a failure that concerns `subject` alone, so that the rest can go on. Others end the run.
    pub fn contain(&self, subject: &str, outcome: Result) -> Result {
        let (problem, remedy) = match outcome {
            Err(Failure::Refused(refusal))
                if matches!(refusal.status.as_u16(), 404 | 409 | 413 | 422) =>
            {
                let message = refusal.error.message;
                let remedy = match refusal.status.as_u16() {
                    409 => "Delete or rename what has that id in Hookferry",
                    _ if message.starts_with("url cannot be added") => {
                        "Move some endpoints to another application"
                    }
                    _ if message.starts_with("url") => {
                        "Have its owner give a public HTTPS URL, or allow its network"
                    }
                    _ => "Change that in Svix",
                };
                (message, remedy)
            }
            Err(Failure::Unsuccessful(message)) => (message, "Check that in Svix"),
            other => return other,
        };
        self.problem(
            subject,
            format_args!("Not imported: {problem}"),
            format_args!("{remedy}, and import again."),
        );
        Ok(())
    }

    pub fn print(&self, as_json: bool) -> Result {
        let (mut changes, mut problems) = (self.changes.borrow_mut(), self.problems.borrow_mut());
        changes.sort();
        problems.sort();
        let (dry_run, unchanged) = (self.dry_run, self.unchanged.get());
        if as_json {
            let all = json!({"dry_run": dry_run, "changes": *changes, "unchanged": unchanged, "problems": *problems});
            return output::json_line(&all.to_string());
        }
        for Change { subject, action, fields } in changes.iter().filter(|_| dry_run) {
            let colon = if fields.is_empty() { "" } else { ": " };
            output::line(format_args!("{action} {subject}{colon}{}", fields.join(", ")))?;
        }
        let [created, updated, deleted] = ["create", "update", "delete"]
            .map(|action| changes.iter().filter(|it| it.action == action).count());
        let mood = if dry_run { "Would have: " } else { "" };
        output::line(format_args!(
            "{mood}{created} created, {updated} updated, {deleted} deleted, {unchanged} unchanged."
        ))?;
        for Problem { subject, problem, remedy } in problems.iter() {
            output::heading(subject)?;
            output::quoted(&format!("{problem}\n{remedy}"))?;
        }
        Ok(())
    }

    pub fn verdict(&self) -> Result {
        match self.problems.borrow().len() as u64 {
            0 => Ok(()),
            problems => Err(Failure::Unsuccessful(format!(
                "{} could not be carried over",
                count(problems, "thing")
            ))),
        }
    }
}
