//! What every client command works with: the API, and the choice between tables and JSON.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::time::Duration;

use hookferry_domain::replay::RunStatus;

use crate::api::{Call, Client, Connection, Pages, Paging, Record};
use crate::failure::{Failure, Result};
use crate::input::time::When;
use crate::output::{self, Column, JsonArray};

/// A command that calls the API.
pub trait Run: clap::Args {
    async fn run(self, session: &Session) -> Result;
}

// A command, with the options that all client commands take. A doc comment would become help text.
#[derive(clap::Args)]
pub struct Remote<Command: Run> {
    #[command(flatten)]
    command: Command,
    #[command(flatten, next_help_heading = "Common options")]
    connection: Connection,
    /// Print JSON, for scripts
    #[arg(long, global = true, help_heading = "Common options")]
    json: bool,
}

impl<Command: Run> Remote<Command> {
    pub async fn run(self) -> Result {
        self.command.run(&Session { api: Client::new(self.connection)?, json: self.json }).await
    }
}

pub struct Session {
    pub api: Client,
    pub json: bool,
}

impl Session {
    /// Prints a record as JSON, or else as `for_people` does.
    pub fn show(&self, record: &Record, for_people: impl FnOnce(&Record) -> Result) -> Result {
        if self.json { output::json_line(record.json()) } else { for_people(record) }
    }

    pub fn show_fields(&self, record: &Record, names: &[&str]) -> Result {
        self.show(record, |record| output::fields(record, names))
    }

    /// Prints a list as a JSON array or as a table. `things` names what it lists.
    pub async fn list(
        &self,
        list: Call,
        paging: Paging,
        columns: &[Column],
        things: &str,
    ) -> Result {
        let mut pages = Pages::new(&self.api, list, paging.most().saturating_add(1));
        let (mut array, mut rows) = (JsonArray::default(), Vec::new());
        let mut left = paging.most();
        while left > 0
            && let Some(row) = pages.next().await?
        {
            left -= 1;
            if self.json { array.push(&row)? } else { rows.push(row) }
        }
        if self.json {
            array.finish()?;
        } else if rows.is_empty() {
            output::note(format_args!("No {things}."));
        } else {
            output::table(columns, &rows)?;
        }
        if pages.next().await?.is_some() {
            output::note(format_args!("There are more {things}; --all shows them."));
        }
        Ok(())
    }

    /// Makes a call that has no result to print, and says that it was `done`.
    pub async fn perform(&self, call: Call, done: impl Display) -> Result {
        self.api.send(call).await?;
        if self.json { Ok(()) } else { output::line(done) }
    }

    /// The long job at `path`: as it is now, or with `wait` once it has finished.
    pub async fn job(&self, path: String, counted: &str, wait: bool) -> Result<Record> {
        if wait {
            self.wait_for(path, counted).await
        } else {
            self.api.fetch(Call::get(path)).await
        }
    }

    /// Reads the long job at `path` until it has finished, and shows its progress and its `counted`
    /// field meanwhile.
    pub async fn wait_for(&self, path: String, counted: &str) -> Result<Record> {
        // The operator's jobs go through their window once for each organization.
        let walks_once = !path.starts_with("operator/");
        let (mut bar, mut pause) = (output::progress(None), Duration::from_millis(100));
        loop {
            let job = self.api.fetch(Call::get(&path)).await?;
            if job.get::<RunStatus>("status")? == RunStatus::Finished {
                return Ok(job);
            }
            if let Some((walked, whole)) = window_walked(&job).filter(|_| walks_once) {
                if bar.length().is_none() {
                    bar.finish_and_clear();
                    bar = output::progress(Some(whole));
                }
                bar.set_position(walked);
            }
            bar.set_message(format!("{} {counted} so far", job.get::<u64>(counted)?));
            tokio::time::sleep(pause).await;
            pause = Duration::from_secs(1).min(pause * 2);
        }
    }
}

/// How many milliseconds of its window a job has gone through, and of how many, if it says.
fn window_walked(job: &Record) -> Option<(u64, u64)> {
    let millis = |field| job.get(field).ok().map(|When(time)| time.millis());
    let since = millis("since")?;
    Some((millis("reached")?.abs_diff(since), millis("until")?.abs_diff(since)))
}

// For what cannot be undone. Only a person at a terminal is asked.
#[derive(clap::Args)]
pub struct Confirmation {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Confirmation {
    pub fn ask(&self, question: impl Display) -> Result {
        if self.yes || !io::stdin().is_terminal() {
            return Ok(());
        }
        output::note(format_args!("{question} This cannot be undone. [y/N]"));
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).map_err(Failure::unsuccessful)?;
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(Failure::Unsuccessful("cancelled; nothing was changed".into())),
        }
    }
}
